// SPDX-License-Identifier: GPL-3.0-or-later
// A band's spatial covariance in single slices, from a sample of its bins and antennas.
#pragma once

#include "spectral/spectrogram.h"
#include <array>

namespace arraylab {

//! The covariance of up to four antennas, as 16 reals whose dot product is the trace's.
using small_covariance = std::array<float, 16>;

class band_sampler
{
public:
    //! Four antennas tell emitters apart well enough, and more would cost their square.
    static constexpr int max_antennas = 4, max_runs = 3, run_bins = 16;

    //! It takes the first antennas whose gain is not 0.
    band_sampler(const spectrogram& source, const std::vector<float>& gains);

    //! Adds up to `most` runs of bins, spread over these.
    void add_bins(index_range bins, int most);

    int antennas() const { return d_antennas; }

    //! Writes one covariance for each slice.
    void measure(index_range slices, small_covariance* out) const;

    small_covariance mean(index_range slices) const;

    struct layout {
        int run_count = 0;
        index_range runs[max_runs] = {};
        long offsets[max_antennas] = {};
        small_covariance scales = {};
    };

private:
    const spectrogram& d_source;
    int d_antennas = 0;
    layout d_layout;
};

} // namespace arraylab
