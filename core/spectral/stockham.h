// SPDX-License-Identifier: GPL-3.0-or-later
// Window, FFT and the split into planes as one kernel, on Highway's portable vectors.
// Distributions build FFTW without AVX2 or AVX-512, and it needs two more passes.
#pragma once

#include "spectral/spectrogram.h"

namespace arraylab::stockham {

inline bool covers(int size) { return size >= 256 && (size & (size - 1)) == 0; }

inline size_t scratch_floats(int size) { return 4 * size_t(size) + 256; }

aligned_vector<float> twiddles(int size);

struct operands {
    long size;
    const sample* in;
    const float *window, *twiddles;
    float* scratch;
};

void transform(const operands& given, float* re, float* im);
void transform(const operands& given, slice_row out);

} // namespace arraylab::stockham
