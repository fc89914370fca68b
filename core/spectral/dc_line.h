// SPDX-License-Identifier: GPL-3.0-or-later
// A receiver's own line at DC, on a Hann-windowed spectrum with DC in the middle.
#pragma once

namespace arraylab {

constexpr int dc_line_bins = 3;

constexpr int first_dc_bin(int bins) { return bins / 2 - dc_line_bins / 2; }

//! Whether a band, whose edges are only estimates, is that line and no more.
constexpr bool is_dc_line(float lower, float upper, int bins)
{
    const float dc = bins / 2 + 0.5f;
    return lower < dc && dc < upper && upper - lower < 1.5f * dc_line_bins;
}

} // namespace arraylab
