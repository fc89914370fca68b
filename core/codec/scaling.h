// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <cmath>

namespace array_codec {

//! Larger samples count as infinite, so that no sum or step can overflow.
constexpr float largest_sample = 1e30f;

//! A band's step is its antenna's, times 2 to the power of -refinement / 16.
constexpr int refinements_an_octave = 16;

inline float refined(float step, int refinement)
{
    return refinement ? step * std::exp2(-float(refinement) / refinements_an_octave)
                      : step;
}

inline void scale_row(row& values, float factor)
{
#pragma omp simd
    for (int slot = 0; slot < slots; slot++) {
        values.re[slot] *= factor, values.im[slot] *= factor;
    }
}

} // namespace array_codec
