// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "vectors.h"

namespace arraylab {

//! A beam: the weighted sum of the antennas, over `count` samples from `first` on.
void combine(const antenna_samples& in,
             const std::vector<sample>& weights,
             long first,
             long count,
             sample* out);

} // namespace arraylab
