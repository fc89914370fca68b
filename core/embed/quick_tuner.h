// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "embed/plain_fft.h"

namespace arraylab {

//! A signal's stretch of every antenna. The edges are in cycles a sample.
struct boxed_samples {
    antenna_samples antennas;
    long length;
    double lower, upper;
};

struct tuned_samples {
    aligned_vector<sample> samples; //!< at any level
    double rate = 0;                //!< as a share of the input's
    bool is_whole = true;           //!< They reach the end of the input.
};

/*!
 * \brief Beamforms and tunes a signal, and resamples it to about twice its bandwidth.
 *
 * Unlike `extractor` it keeps one set of weights, and takes whichever rate within 6% an
 * inverse FFT gives, so that a short burst costs only tens of microseconds.
 */
class quick_tuner
{
public:
    static constexpr double oversampling = 2;
    static constexpr double flat_share = 0.85; //!< of the output's band

    //! Gives up to `max_count` samples. Input that is not finite counts as zero.
    void tune(const boxed_samples& in, long max_count, tuned_samples& out);

private:
    std::vector<sample>
    max_sinr_weights(const boxed_samples& in, long length, double width, int min_slices);

    plain_fft d_fft;
    std::map<int, aligned_vector<float>> d_windows, d_responses;
    aligned_vector<sample> d_block, d_bins;
};

} // namespace arraylab
