// SPDX-License-Identifier: GPL-3.0-or-later
// Eigen types with a row for each antenna, kept off the heap, and their decompositions.
#pragma once

#include "spectral/frame_shape.h"
#include <Eigen/Core>
#include <complex>

namespace arraylab {

template <typename T, int columns = 1, int max_columns = columns>
using per_antenna =
    Eigen::Matrix<T, Eigen::Dynamic, columns, 0, max_antennas, max_columns>;

using antenna_reals = per_antenna<double>;
using antenna_vector = per_antenna<std::complex<double>>;
using antenna_matrix = per_antenna<std::complex<double>, Eigen::Dynamic, max_antennas>;

//! Of a covariance, largest first. No value is under 1e-7 of the first.
struct eigensystem {
    antenna_reals values;
    antenna_matrix vectors; //!< in columns

    explicit eigensystem(const antenna_matrix& covariance);

    //! The matrix with the same eigenvectors and these eigenvalues.
    antenna_matrix with_values(const antenna_reals& others) const;
    antenna_matrix inverse() const { return with_values(values.cwiseInverse()); }
};

//! Coordinates in which a background, such as the noise, is the identity.
struct whitening {
    antenna_matrix forward, back;

    static whitening of_covariance(const antenna_matrix& background);
    //! For noise that is independent from one antenna to the next.
    static whitening of_powers(const antenna_reals& noise);

    antenna_matrix operator()(const antenna_matrix& covariance) const;
};

} // namespace arraylab
