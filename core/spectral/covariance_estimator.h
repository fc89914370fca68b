// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/feature_extractor.h"
#include "spectral/slice_fft.h"
#include <vector>

namespace arraylab {

//! Turns a frame into per-bin covariances, a few slices at a time so as to stay in cache.
class covariance_estimator
{
public:
    explicit covariance_estimator(const frame_shape& shape);

    //! Writes [antennas, antennas, bins], packed as spatial_covariance documents. False
    //! if it is not finite.
    bool estimate(const std::vector<const sample*>& in, int length, float* covariance);

    //! The last frame's.
    power_rows slice_power() const { return { d_slice_power.data(), d_shape.fft_size }; }

private:
    const frame_shape d_shape;
    const int d_group, d_plane;
    slice_fft d_fft;
    aligned_vector<float> d_spectra; // [antennas, group, (real, imaginary), bins]
    aligned_vector<float> d_slice_power;
};

} // namespace arraylab
