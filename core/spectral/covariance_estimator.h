// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/frame_shape.h"
#include "spectral/slice_fft.h"
#include <functional>
#include <vector>

namespace arraylab {

//! A few slices' spectra, [antennas, slices, (real, imaginary), bins], with their
//! strides.
struct slice_group {
    const float* spectra;
    long antennas, slices, bins, plane, antenna_stride; //!< `bins` is a multiple of 16
    bool first;                                         //!< It replaces the sum so far.
    float scale;
    float* covariance;
};

//! Adds the scaled sum of a group's products to its covariance.
void add_covariance(slice_group group);

//! Turns a frame into per-bin covariances, a few slices at a time so as to stay in cache.
class covariance_estimator
{
public:
    explicit covariance_estimator(const frame_shape& shape);

    //! Hears each spectrum while it is still in cache.
    using listener =
        std::function<void(int antenna, int slice, const float* re, const float* im)>;

    //! Writes [antennas, antennas, bins], packed as spatial_covariance documents. False
    //! if it is not finite.
    bool estimate(const std::vector<const sample*>& in,
                  int length,
                  float* covariance,
                  const listener& hear = {});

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
