// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/frame_shape.h"
#include "spectral/slice_fft.h"
#include <vector>

namespace arraylab {

//! Turns a frame into per-bin covariances, a few slices at a time so as to stay in cache.
class covariance_estimator
{
public:
    explicit covariance_estimator(const frame_shape& shape);

    //! Writes [antennas, antennas, bins], packed as spatial_covariance documents.
    void estimate(const std::vector<const sample*>& in, int length, float* covariance);

    //! [slices, bins]: the last frame's power, summed over the antennas.
    const float* slice_power() const { return d_slice_power.data(); }

private:
    const frame_shape d_shape;
    const int d_group, d_plane;
    slice_fft d_fft;
    aligned_vector<float> d_spectra; // [antennas, group, (real, imaginary), bins]
    aligned_vector<float> d_slice_power;
};

} // namespace arraylab
