// SPDX-License-Identifier: GPL-3.0-or-later
// Reduces a spectrum, an autocorrelation or a series to rows of `view_cells` numbers.
#pragma once

#include "embed/signal_views.h"

namespace arraylab {

//! For bins in an FFT's order that sum to one: each cell's share, and its strongest
//! line's.
void spectrum_cells(const float* bins, int size, float* shares, float* lines);

//! The same for a real series, along the logarithm of the period from two samples up.
void period_cells(const float* bins, int size, float* shares, float* lines);

//! Along the logarithm of the lag, up to `lags`. `least` may be null.
void lag_cells(const float* values, int lags, float* most, float* least);

//! Of values from -1 to 1. Each cell has the root of its share of the weight.
void histogram(const float* values, const float* weights, int count, float* row);

struct keying_runs {
    float separation; //!< the share of the variance that two levels explain
    float duty;       //!< the share of the time at the higher level
    float period;     //!< the geometric mean, in samples
};

//! Slices a series between two levels. Three rows get the lengths of its runs.
keying_runs run_cells(const float* series, int count, float* rows);

} // namespace arraylab
