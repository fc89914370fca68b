// SPDX-License-Identifier: GPL-3.0-or-later
// Sums each bin's spatial covariance over a few slices, on Highway's portable vectors.
#pragma once

#include "spectral/spectrogram.h"

namespace arraylab {

//! Spectra as cells, or as floats whose imaginary parts follow the real ones by `plane`.
template <typename Value>
struct slice_group {
    static constexpr int max_slices = 16;

    long antennas, antenna_stride, plane;
    long count = 0;
    const Value* slices[max_slices] = {}; //!< the first antenna's first bin in each
};

//! With many antennas nothing fits in cache, and fewer passes over the result win.
inline int group_slices(int antennas) { return antennas <= 4 ? 8 : 16; }

struct covariance_sum {
    float* packed; //!< [antennas, antennas, bins], as band_covariance reads it
    long bins;     //!< a multiple of 16
    float scale;   //!< on what is added
    bool first;    //!< What is added replaces the sum so far.
};

void add_covariance(const slice_group<float>& group, const covariance_sum& sum);
void add_covariance(const slice_group<cell>& group, const covariance_sum& sum);

} // namespace arraylab
