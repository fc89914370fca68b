// SPDX-License-Identifier: GPL-3.0-or-later
#include "slice_fft.h"
#include <algorithm>
#include <cmath>
#include <gnuradio/math.h>
#include <volk/volk.h>

namespace gr::arraylearn {

constexpr int cache_line_samples = 8;

slice_fft::slice_fft(int fft_size) : d_size(fft_size), d_fft(fft_size)
{
    make_window(fft_size);
}

const gr_complex* slice_fft::spectrum(const gr_complex* frame, int length, int slice)
{
    const int used = std::min(length, d_size);
    if (2 * size_t(used) != d_window.size()) {
        make_window(used);
    }
    const gr_complex* in = frame + std::min(slice * d_size, length - used);
    gr_complex* windowed = d_fft.get_inbuf();
    volk_32f_x2_multiply_32f(reinterpret_cast<float*>(windowed),
                             reinterpret_cast<const float*>(in),
                             d_window.data(),
                             2 * used);
    std::fill(windowed + used, windowed + d_size, gr_complex());
    // The next slice comes from memory while this one is transformed.
    for (const auto* next = in + used; next < std::min(in + 2 * used, frame + length);
         next += cache_line_samples) {
        __builtin_prefetch(next, 0, 0);
    }
    d_fft.execute();
    return d_fft.get_outbuf();
}

void slice_fft::make_window(int length)
{
    const auto hann = [length](int n) {
        return length > 1 ? std::pow(std::sin(GR_M_PI * n / length), 2) : 1.0;
    };
    double energy = 0;
    for (int n = 0; n < length; n++) {
        energy += hann(n) * hann(n);
    }
    d_window.resize(2 * length);
    for (int n = 0; n < length; n++) {
        // The alternating sign moves DC to the middle for free.
        d_window[2 * n] = d_window[2 * n + 1] =
            hann(n) / std::sqrt(energy) * (n % 2 ? -1 : 1);
    }
}

} // namespace gr::arraylearn
