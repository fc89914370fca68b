// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <array>

namespace array_codec {

using band_values = std::array<float, max_bands>;

//! One antenna's noise, as the power of one coefficient. All zero if it cannot be
//! measured.
struct antenna_floor {
    float passband = 0;
    band_values bands{}; //!< the local floor, but never over the passband's
};

struct noise_floor {
    std::array<antenna_floor, max_channels> antennas;
    band_values excess; //!< how many times the noise in each band tops those floors
};

/*!
 * \brief Finds the noise under the signals. When in doubt, it answers low.
 *
 * \param covariances one for each band, from measure_covariance()
 * \param quietest each antenna's power at its quietest moment
 * \param passband the share of the band that the receiver passes, or 0 to find it
 */
noise_floor estimate_floor(const chunk_shape& shape,
                           const sample* covariances,
                           const float* quietest,
                           double passband);

} // namespace array_codec
