// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/standardised_stft.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

struct moments {
    double sum = 0, squares = 0;
};

ARRAYLEARN_CPU_CLONES void
measure(const float* real, const float* imag, int bins, moments& total)
{
    float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (int k = 0; k < bins; k++) {
        const float re = real[k], im = imag[k];
        sum += re + im;
        squares += re * re + im * im;
    }
    total.sum += sum;
    total.squares += squares;
}

ARRAYLEARN_CPU_CLONES void standardise(float* values, int count, float mean, float scale)
{
    for (int n = 0; n < count; n++) {
        values[n] = (values[n] - mean) * scale;
    }
}

} // namespace

bool standardised_stft(slice_fft& fft,
                       const frame_shape& shape,
                       const antenna_samples& in,
                       int length,
                       float* tensor)
{
    const int bins = shape.fft_size, plane = shape.samples();
    const int slices = slices_in(length, bins), planes = 2 * shape.antennas;
    moments total;
    for (int antenna = 0; antenna < shape.antennas; antenna++) {
        for (int slice = 0; slice < slices; slice++) {
            float* real = tensor + 2 * antenna * plane + slice * bins;
            fft.transform(in[antenna], length, slice, real, real + plane);
            measure(real, real + plane, bins, total);
        }
    }
    const double count = double(planes) * slices * bins, mean = total.sum / count;
    const double variance = total.squares / count - mean * mean;
    if (!std::isfinite(variance)) {
        return false;
    }
    const double scale = variance > 0 ? 1 / std::sqrt(variance) : 0;
    for (int index = planes - 1; index >= 0; index--) { // The last are still in cache.
        float* values = tensor + index * plane;
        standardise(values, slices * bins, mean, scale);
        std::fill(values + slices * bins, values + plane, 0.0f);
    }
    return true;
}

} // namespace arraylab
