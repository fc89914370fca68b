// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/slice_fft.h"

namespace arraylab {

slice_fft::slice_fft(int fft_size)
    : d_fft(fft_size), d_window(centring_hann(fft_size, fft_size))
{
}

void slice_fft::transform(
    const sample* frame, int length, int slice, float* re, float* im)
{
    const int size = d_fft.size();
    if (length < size) {
        std::vector<sample> padded(size);
        std::copy_n(frame, length, padded.begin());
        return d_fft.transform(padded.data(), centring_hann(length, size).data(), re, im);
    }
    d_fft.transform(
        frame + std::min(slice * size, length - size), d_window.data(), re, im);
}

} // namespace arraylab
