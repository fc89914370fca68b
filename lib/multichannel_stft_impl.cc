// SPDX-License-Identifier: GPL-3.0-or-later
#include "multichannel_stft_impl.h"
#include "cpu_dispatch.h"
#include <cmath>

namespace gr::arraylearn {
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

multichannel_stft::sptr multichannel_stft::make(
    int num_antennas, int fft_size, int slices, double sample_rate, double frequency)
{
    return gnuradio::make_block_sptr<multichannel_stft_impl>(
        frame_shape(num_antennas, fft_size, slices), sample_rate, frequency);
}

multichannel_stft_impl::multichannel_stft_impl(const frame_shape& shape,
                                               double sample_rate,
                                               double frequency)
    : gr::block("multichannel_stft",
                antenna_ports(shape),
                io_signature::make(1, 1, shape.stft_bytes())),
      framing_block(shape, sample_rate, frequency)
{
    for (int worker = 0; worker < d_pool.size(); worker++) {
        d_ffts.emplace_back(shape.fft_size);
    }
}

bool multichannel_stft_impl::transform(int worker,
                                       const antenna_pointers& in,
                                       int length,
                                       const gr_vector_void_star& out)
{
    auto* tensor = static_cast<float*>(out[0]);
    const int bins = d_shape.fft_size, plane = d_shape.samples();
    const int slices = slices_in(length, bins), planes = 2 * d_shape.antennas;
    moments total;
    for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
        for (int slice = 0; slice < slices; slice++) {
            float* real = tensor + 2 * antenna * plane + slice * bins;
            d_ffts[worker].transform(in[antenna], length, slice, real, real + plane);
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

} // namespace gr::arraylearn
