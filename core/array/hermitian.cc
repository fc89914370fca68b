// SPDX-License-Identifier: GPL-3.0-or-later
// Eigen's solvers are slow to compile, so this file alone includes them.
#include "array/hermitian.h"
#include <Eigen/Eigenvalues>

namespace arraylab {
namespace {

// Covariances are summed in single precision, so anything less is rounding.
antenna_reals above_rounding(const antenna_reals& powers)
{
    return powers.cwiseMax(1e-7 * powers.maxCoeff());
}

} // namespace

eigensystem::eigensystem(const antenna_matrix& covariance)
{
    const Eigen::SelfAdjointEigenSolver<antenna_matrix> solver(covariance);
    values = above_rounding(solver.eigenvalues().reverse());
    vectors = solver.eigenvectors().rowwise().reverse();
}

antenna_matrix eigensystem::with_values(const antenna_reals& others) const
{
    const antenna_matrix scaled = vectors * others.asDiagonal();
    return scaled * vectors.adjoint();
}

whitening whitening::of_covariance(const antenna_matrix& background)
{
    const eigensystem parts(background);
    const antenna_reals roots = parts.values.cwiseSqrt();
    return { parts.with_values(roots.cwiseInverse()), parts.with_values(roots) };
}

whitening whitening::of_powers(const antenna_reals& noise)
{
    const antenna_reals roots = above_rounding(noise).cwiseSqrt();
    return { roots.cwiseInverse().cast<std::complex<double>>().asDiagonal(),
             roots.cast<std::complex<double>>().asDiagonal() };
}

antenna_matrix whitening::operator()(const antenna_matrix& covariance) const
{
    return forward * covariance * forward;
}

} // namespace arraylab
