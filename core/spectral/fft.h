// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/spectrogram.h"

struct fftwf_plan_s;

namespace arraylab {

//! A windowed forward FFT whose real and imaginary parts come out in separate planes.
class fft
{
public:
    explicit fft(int size);

    int size() const { return d_size; }

    //! Each array holds size() values.
    void transform(const sample* in, const float* window, float* re, float* im);

    //! The same into a spectrogram, whose next slice is taken to start half of one later.
    void transform(const sample* in, const float* window, slice_row out);

private:
    struct plan;
    static const plan& plan_for(int size);
    const sample* by_fftw(const sample* in, const float* window);

    int d_size;
    const plan* d_plan;
    aligned_vector<float> d_scratch;
};

/*!
 * A periodic Hann window of unit energy, then zeros up to `size`. Its signs alternate,
 * which moves DC to the middle of the spectrum for free.
 */
aligned_vector<float> centring_hann(int length, int size);

} // namespace arraylab
