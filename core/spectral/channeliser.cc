// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/channeliser.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

// With its parts swapped on the way in and out, a forward FFT is an inverse one.
ARRAYLEARN_CPU_CLONES void
unpack_swapped(const cell* cells, long count, sample* __restrict out)
{
    auto* parts = reinterpret_cast<float*>(out);
    for (long n = 0; n < count; n++) {
        parts[2 * n] = imaginary_part(cells[n]);
        parts[2 * n + 1] = real_part(cells[n]);
    }
}

ARRAYLEARN_CPU_CLONES void
add_swapped(const float* re, const float* im, long count, sample* __restrict out)
{
    auto* parts = reinterpret_cast<float*>(out);
    for (long n = 0; n < count; n++) {
        parts[2 * n] += im[n];
        parts[2 * n + 1] += re[n];
    }
}

} // namespace

const sample* channeliser::synthesise(const spectrogram& whole,
                                      channel part,
                                      index_range slices,
                                      int antenna)
{
    const int size = part.bins, hop = size / 2;
    constexpr int room_to_pad = 512;
    const size_t length = long(slices.size() + 1) * hop + room_to_pad;
    d_samples.resize(std::max(d_samples.size(), length));
    std::fill_n(reinterpret_cast<float*>(d_samples.data()), 2 * length, 0.0f);
    d_flat.assign(size, std::sqrt(0.375f / size)); // keeps unit noise at unit power
    d_bins.resize(size);
    d_planes.resize(std::max<size_t>(d_planes.size(), 2 * size));
    const int first = (part.first_bin % whole.bins + whole.bins) % whole.bins;
    const int unwrapped = std::min(size, whole.bins - first);
    auto& inverse = fft_of(size);
    for (int index = 0; index < slices.size(); index++) {
        const cell* cells =
            whole.slices[slices.first + index].cells + antenna * whole.stride();
        unpack_swapped(cells + first, unwrapped, d_bins.data());
        unpack_swapped(cells, size - unwrapped, d_bins.data() + unwrapped);
        inverse.transform(d_bins.data(), d_flat.data(), &d_planes[0], &d_planes[size]);
        add_swapped(&d_planes[0], &d_planes[size], size, &d_samples[index * hop]);
    }
    return &d_samples[hop];
}

const float* channeliser::window_of(resolution wanted)
{
    auto& window = d_windows[{ wanted.fft_size, wanted.window }];
    if (window.empty()) {
        window = centring_hann(wanted.window, wanted.fft_size);
        for (float& value : window) {
            value = std::abs(value); // The channel's first bin stays first.
        }
    }
    return window.data();
}

const spectrogram& channeliser::resolve(const spectrogram& whole,
                                        channel part,
                                        resolution wanted,
                                        double first_time,
                                        double end)
{
    const double period = 2 * whole.step / part.bins; // of the channel's samples
    const double step = wanted.window / 2 * period;
    const double bin_width = double(part.bins) / wanted.fft_size;
    const int count = std::max<int>(std::ceil((end - first_time) / step), 1);
    const double reach = 2 * step + whole.step;
    auto used = whole.slices_between(first_time - reach, end + reach);
    used.first = std::min(used.first, whole.size() - 1);
    used.end = std::max(used.end, used.first + 1);
    const long last_start =
        std::max((used.size() - 1) * part.bins / 2 - wanted.window, 0);
    const double first_start = (first_time - step - whole.time_of(used.first)) / period;

    d_store.reshape(whole.antennas, wanted.fft_size, count);
    const float* window = window_of(wanted);
    auto& forward = fft_of(wanted.fft_size);
    for (int antenna = 0; antenna < whole.antennas; antenna++) {
        const sample* samples = synthesise(whole, part, used, antenna);
        for (int index = 0; index < count; index++) {
            const long start = std::lround(first_start) + index * (wanted.window / 2);
            forward.transform(samples + std::clamp(start, 0L, last_start),
                              window,
                              d_store.row(index, antenna));
        }
    }
    const double lowest = part.first_bin + 0.5 - bin_width / 2;
    d_result = {
        whole.antennas, wanted.fft_size, first_time, step, lowest, bin_width, {}
    };
    for (int index = 0; index < count; index++) {
        d_result.slices.push_back(d_store[index]);
    }
    return d_result;
}

} // namespace arraylab
