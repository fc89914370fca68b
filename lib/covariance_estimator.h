// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_shape.h"
#include "slice_fft.h"
#include <vector>

namespace gr::arraylearn {

//! Turns a frame into per-bin covariances, a few slices at a time so as to stay in cache.
class covariance_estimator
{
public:
    explicit covariance_estimator(const frame_shape& shape);

    //! Writes [antennas, antennas, bins], packed as spatial_covariance documents.
    void
    estimate(const std::vector<const gr_complex*>& in, int length, float* covariance);

    //! [slices, bins]: the last frame's power, summed over the antennas.
    const float* slice_power() const { return d_slice_power.data(); }

private:
    const frame_shape d_shape;
    const int d_group, d_row_floats;
    slice_fft d_fft;
    volk::vector<float>
        d_spectra; // [antennas, group] rows of 16 reals, 16 imaginaries, ...
    volk::vector<float> d_slice_power;
};

} // namespace gr::arraylearn
