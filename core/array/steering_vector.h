// SPDX-License-Identifier: GPL-3.0-or-later
// Estimates a signal's steering vector: how its emitter, and no other, reaches the array.
#pragma once

#include "array/band_covariance.h"
#include <optional>

namespace arraylab {

struct steering_estimate {
    antenna_vector vector; //!< of unit length and arbitrary phase
    double variance;       //!< of its error, in each complex dimension
    double frequency;      //!< Hz: the centroid of the power that was measured
    double impurity; //!< the share of its power, or of its band, from other directions
};

//! Sums over one signal's measurements, each weighted by the inverse of its variance.
struct steering_evidence {
    int measurements = 0;
    double weight = 0, weighted_frequency = 0, weighted_impurity = 0;
    Eigen::MatrixXcd weighted_outer; //!< of v v^H, which is free of v's arbitrary phase

    steering_evidence() = default;
    explicit steering_evidence(const steering_estimate& measured);

    //! Throws std::invalid_argument for evidence from another number of antennas.
    steering_evidence& operator+=(const steering_evidence& other);

    //! As if each antenna's phase led by this much more.
    steering_evidence rotated(const antenna_reals& radians) const;

    //! Throws std::invalid_argument if there is no measurement.
    steering_estimate resolve() const;
};

//! What a band_covariance was made from.
struct covariance_origin {
    double snapshots;              //!< in each bin: the Hann-windowed slices averaged
    double frequency, sample_rate; //!< Hz
    std::optional<antenna_reals> noise = {}; //!< in one bin; else from the quiet bins
};

/*!
 * \brief One measurement for each of `bands`, on two antennas or more.
 *
 * Each is the principal generalised eigenvector of the band's covariance, over the bins
 * that the rest of `bands` and `others` leave to it, against the noise. A band that they
 * cover or overshadow is measured against its flanks.
 */
std::vector<steering_evidence> measure_steering(const band_covariance& covariance,
                                                const covariance_origin& origin,
                                                const bin_ranges& bands,
                                                const bin_ranges& others = {});

} // namespace arraylab
