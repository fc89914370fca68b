// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/fft.h"

namespace arraylab {

//! A Hann-windowed FFT with DC in the middle. Unit white noise gives unit power in a bin.
class slice_fft
{
public:
    explicit slice_fft(int fft_size);

    /*!
     * One slice of a frame of `length` samples. A last slice that would run past the end
     * overlaps the one before it. A frame shorter than a slice gets a window of its own
     * length.
     */
    void transform(const sample* frame, int length, int slice, float* re, float* im);

private:
    fft d_fft;
    aligned_vector<float> d_window;
};

} // namespace arraylab
