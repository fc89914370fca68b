// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "array/beam_weights.h"
#include "spectral/covariance_estimator.h"

namespace arraylab {

//! Combines the antennas frame by frame, following the emitter that fills a band.
class beam
{
public:
    //! Its weights follow about the last `memory` estimates.
    beam(const frame_shape& shape, int memory);

    //! For when the channels' phases may have changed. Nothing glides across this.
    void restart();
    bool is_fresh() const { return d_fresh; }

    /*!
     * Writes `length` samples. With no band it passes on the first antenna. The weights
     * are renewed from one frame in `interval`, and glide from the old ones over a slice.
     */
    void apply(const antenna_samples& in,
               int length,
               std::optional<bin_range> band,
               int interval,
               sample* out);

    //! The output is the sum of these times the antennas.
    const std::vector<sample>& weights() const { return d_weights; }

private:
    std::vector<sample> next_weights(const antenna_samples& in,
                                     int length,
                                     std::optional<bin_range> band,
                                     int interval);

    const frame_shape d_shape;
    std::optional<covariance_estimator> d_estimator; // One antenna needs none.
    aligned_vector<float> d_covariance;
    beam_weights d_mvdr;
    bin_range d_band{ 0, 0 };
    int d_frames_to_wait = 0;
    bool d_fresh = true;
    std::vector<sample> d_weights;
};

} // namespace arraylab
