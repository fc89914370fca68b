// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "array/band_covariance.h"
#include <optional>

namespace arraylab {

/*!
 * \brief Blind MVDR weights for the emitter that fills a band.
 *
 * The band is cut into parts. What all of them share is the wanted emitter, and the
 * harmonic mean of their covariances keeps only that, which gives its steering vector.
 */
class beam_weights
{
public:
    explicit beam_weights(int memory) : d_keep(1 - 1.0 / memory) {}

    //! Starts afresh on another emitter.
    void forget();
    bool is_following() const { return d_steering.size() > 0; }

    //! The beam is weights.dot(antennas). None if the frame is silent or not finite.
    std::optional<antenna_vector>
    update(const band_covariance& frame, bin_range band, int slices);

private:
    bool remember(const band_covariance& frame, bin_range band, int slices);
    antenna_vector whitened_steering(const whitening& noise) const;

    const double d_keep;
    // Sums over the frames remembered, each weighted by its slices.
    std::vector<antenna_matrix> d_parts, d_flanks;
    antenna_matrix d_band;
    antenna_reals d_noise;
    double d_slices = 0;
    int d_part_bins = 0; // in the narrowest part
    antenna_vector d_steering;
};

} // namespace arraylab
