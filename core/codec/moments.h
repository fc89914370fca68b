// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <vector>

namespace array_codec {

/*!
 * \brief How one antenna's level changes within a chunk.
 *
 * The codec's error is steady throughout a chunk, so it must suit the quietest moment.
 * The filter bank cannot show that, since it folds the chunk's halves together.
 * Stretches of exact zeros are passed over: they hold no noise to stay under.
 */
class moments
{
public:
    //! Of `scale * samples`.
    void measure(const chunk_shape& shape, const sample* samples, float scale);

    float power() const { return d_power; }
    //! 2 for Gaussian noise; less for a modulated carrier, more for bursts.
    float kurtosis() const { return d_kurtosis; }
    //! Of any 1,024 samples.
    float quietest_power() const
    {
        return d_least_powers.empty() ? d_power : d_least_powers.back();
    }

    //! The share of `noise` to which the power falls between pulses; 1 if it does not.
    float dip_under(float noise, float bandwidth) const;

    //! The least share of their mean `powers` that these bands ever hold together.
    float dip_in(const std::vector<int>& bands, const band_values& powers) const;

private:
    void
    measure_spectrogram(const chunk_shape& shape, const sample* samples, float scale);

    float d_power = 0, d_kurtosis = 0;
    std::vector<float> d_powers;            // of each 32 samples
    std::vector<float> d_least_powers;      // of 1, 2, 4 and so on of those in a row
    std::vector<band_values> d_spectrogram; // a slice of every 512 samples
};

} // namespace array_codec
