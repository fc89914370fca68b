// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "embed/quick_tuner.h"

namespace arraylab {

/*!
 * \brief Widens a box that holds only the carrier of an amplitude-modulated signal.
 *
 * It demodulates against what the box holds. Sidebands are then in phase, while noise and
 * neighbours share their power evenly with the quadrature, so no noise floor is needed.
 */
class sideband_finder
{
public:
    //! The box's edges, or wider ones.
    std::pair<double, double> edges(const boxed_samples& in);

private:
    bool demodulate(const boxed_samples& in, int count, int centre, int half);

    plain_fft d_fft;
    aligned_vector<sample> d_beam, d_work;
};

} // namespace arraylab
