// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "vectors.h"

namespace arraylab {

//! The least power, over a spectrum's greatest, that is more than rounding and leakage.
constexpr float spectrum_dynamic_range = 1e-10f;

//! A power spectrum's noise in one bin: the 30th percentile of its means over 16 bins.
inline float quiet_floor(const float* power, int bins)
{
    constexpr int pool_bins = 16;
    std::vector<float> pooled(std::max(bins / pool_bins, 1));
    pool<pool_bins>(power, bins / pool_bins, pooled.data());
    const auto quiet = pooled.begin() + pooled.size() * 3 / 10;
    std::nth_element(pooled.begin(), quiet, pooled.end());
    return std::max(*quiet, spectrum_dynamic_range * largest(power, bins));
}

} // namespace arraylab
