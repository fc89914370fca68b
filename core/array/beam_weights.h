// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "array/band_covariance.h"
#include <optional>

namespace arraylab {

/*!
 * \brief Blind weights for the emitter that fills a band.
 *
 * The band is cut into parts. What all of them share is the wanted emitter, and the
 * harmonic mean of their covariances keeps only that. The weights pass its signature
 * undistorted, and as little else as they can.
 */
class beam_weights
{
public:
    explicit beam_weights(int memory) : d_keep(1 - 1.0 / memory) {}

    //! Starts afresh on another emitter.
    void forget();
    bool is_following() const { return !d_signature.empty(); }

    //! The output is inner(weights, antennas). None if the frame is silent or not finite.
    std::optional<column>
    update(const band_covariance& frame, bin_range band, int slices);

private:
    bool remember(const band_covariance& frame, bin_range band, int slices);
    column wanted_signature(const whitening& noise) const;

    const double d_keep;
    // Sums over the frames remembered, each weighted by its slices.
    std::vector<matrix> d_parts, d_flanks;
    matrix d_band, d_noise;
    double d_slices = 0;
    int d_narrowest = 0; // of the parts and flanks, in bins
    column d_signature;
};

} // namespace arraylab
