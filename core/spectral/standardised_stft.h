// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/frame_shape.h"
#include "spectral/slice_fft.h"

namespace arraylab {

//! The array paper's tensor, [2 * antennas, slices, bins]. False if it is not finite.
bool standardised_stft(slice_fft& fft,
                       const frame_shape& shape,
                       const antenna_samples& in,
                       int length,
                       float* tensor);

} // namespace arraylab
