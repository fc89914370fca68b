// SPDX-License-Identifier: GPL-3.0-or-later
// Finds the bearing at which an array manifold best matches a steering vector.
#pragma once

#include "array/steering_vector.h"

namespace arraylab {

enum class coverage : int8_t {
    mirrored,  //!< A line of antennas reports this bearing's mirror image in its place.
    uncovered, //!< by the calibration
    covered
};

//! An array's steering vectors at one tuning, on a grid that divides the circle from 0.
struct array_manifold {
    per_antenna<double, 2> positions_s; //!< x and y, over the speed of light
    antenna_reals delays_s;             //!< of the cables
    double delay_frequency;             //!< Hz, at which the delays turn no phase
    Eigen::MatrixXcd gains; //!< [grid, antennas]: unit rows, times the geometry's phases
    std::vector<double> scatter;   //!< [grid]: true vectors' variance, in each dimension
    std::vector<coverage> regions; //!< [grid]
    bool learned;                  //!< from a calibration, or else ideal
    double line_deg; //!< the azimuth along which the antennas lie; NaN if they do not
    double widening; //!< of the intervals
};

//! Azimuths are clockwise from +x, in (-180, 180].
struct bearing {
    double azimuth_deg;
    double error_deg;                     //!< half of the width of its 90% interval
    std::vector<double> alternatives_deg; //!< mirror images, and the best grating lobe
    bool outside_angles; //!< A bearing that the calibration does not cover fits better.
    bool poor_fit;       //!< No bearing explains the steering vector.
};

//! Maximum likelihood for one source: a scan of the grid, then Newton's method.
class bearing_search
{
public:
    explicit bearing_search(array_manifold manifold);

    //! Any number of threads may call it at once.
    bearing locate(const steering_estimate& heard) const;

private:
    class likelihood;

    const array_manifold d_manifold;
    Eigen::MatrixXf d_leads_s;    // [grid, antennas]
    Eigen::MatrixXf d_gain_parts; // [grid, antennas * (real, imaginary)]
};

} // namespace arraylab
