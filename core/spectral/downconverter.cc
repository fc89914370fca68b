// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/downconverter.h"
#include "cpu_dispatch.h"
#include <stdexcept>

namespace arraylab {
namespace {

// In widths of the band. The filter spares its roll-off, beyond the 99% edges.
constexpr double pass_widths = 0.65, stop_widths = 0.95;
constexpr double min_width = 1.0 / 32768;
constexpr int overlap_share = 8; // of a block, at each end
constexpr int kernel_phases = 128;

sample turn(double cycles)
{
    return std::polar(1.0f, float(2 * M_PI * (cycles - std::round(cycles))));
}

// [phases + 1, taps, 2]: a sinc under a Nuttall window, with each tap twice, for I and Q.
aligned_vector<float> interpolation_kernel(int taps)
{
    aligned_vector<float> kernel;
    for (int phase = 0; phase <= kernel_phases; phase++) {
        for (int tap = 0; tap < taps; tap++) {
            const float x = M_PI * (tap - (taps / 2 - 1) - 1.0 * phase / kernel_phases);
            const float c = std::cos(2 * x / taps);
            const float window = 0.2115f + c * (0.4496f + c * (0.2885f + c * 0.0504f));
            kernel.insert(kernel.end(), 2, window * (x ? std::sin(x) / x : 1));
        }
    }
    return kernel;
}

} // namespace

downconverter::design::design(double width, double rate)
{
    if (!(width > 0 && rate >= min_width && rate <= 1024)) {
        throw std::invalid_argument(
            "the output rate is out of range, or the band is empty");
    }
    const double room = std::min(rate, 1.0) / 2;
    width = std::max(
        { width, min_width, room / 64 }); // A sharper filter would take too long.
    stop = std::min(stop_widths * width, room);
    pass = std::min(pass_widths * width,
                    std::max(0.8 * stop, std::min(width / 2, 0.95 * stop)));
    decimation = std::max(power_of_two_over(0.25 / stop + 1e-9) / 2, 1);
    fft_size = std::max(
        { power_of_two_over(4 * overlap_share / (stop - pass)), 16 * decimation, 1024 });
}

downconverter::downconverter(double centre, double width, double rate)
    : d_rate(rate),
      d_design(width, rate),
      d_shift(std::lround(centre * d_design.fft_size)),
      d_residual(centre - 1.0 * d_shift / d_design.fft_size),
      d_taps(d_design.stop * d_design.decimation <= 0.26 ? 16 : 48),
      d_forward(d_design.fft_size),
      d_inverse(d_design.fft_size / d_design.decimation),
      d_ones(d_design.fft_size, 1),
      d_re(d_design.fft_size),
      d_im(d_design.fft_size),
      d_block(d_design.fft_size),
      d_bins(d_inverse.size()),
      d_filtered(d_taps),
      d_filled(d_design.fft_size / overlap_share),
      d_first_filtered(-d_taps)
{
    const int size = d_design.fft_size, kept = d_inverse.size();
    const bool all_passes = width >= 0.9 && rate >= 1;
    for (int n = 0; n < kept; n++) {
        const double frequency = 1.0 * std::min(n, kept - n) / size;
        const double place =
            (frequency - d_design.pass) / (d_design.stop - d_design.pass);
        const double gain = (1 + std::cos(M_PI * std::clamp(place, 0.0, 1.0))) / 2;
        d_response.push_back((all_passes ? 1 : gain) / size);
    }
    static const aligned_vector<float> kernels[] = { interpolation_kernel(16),
                                                     interpolation_kernel(48) };
    d_kernel = kernels[d_taps > 16].data();
}

void downconverter::process(const sample* in, long count, std::vector<sample>& out)
{
    d_read += count;
    while (count > 0) {
        const long part = std::min<long>(count, d_block.size() - d_filled);
        std::copy_n(in, part, &d_block[d_filled]);
        in += part;
        count -= part;
        if ((d_filled += part) == d_design.fft_size) {
            filter_block();
        }
    }
    interpolate(std::ceil(d_read * d_rate - 1e-6), out);
}

void downconverter::finish(std::vector<sample>& out)
{
    for (const int64_t end = std::ceil(d_read * d_rate - 1e-6); d_written < end;) {
        std::fill(d_block.begin() + d_filled, d_block.end(), 0);
        filter_block();
        interpolate(end, out);
    }
}

ARRAYLEARN_CPU_CLONES void downconverter::filter_block()
{
    const int size = d_design.fft_size, kept = d_inverse.size(),
              margin = size / overlap_share;
    d_forward.transform(d_block.data(), d_ones.data(), d_re.data(), d_im.data());
    // With its parts swapped on the way in and out, a forward FFT is an inverse one.
    for (int n = 0; n < kept; n++) {
        const int bin = (d_shift + (n < kept / 2 ? n : n - kept)) & (size - 1);
        d_bins[n] = { d_im[bin], d_re[bin] };
    }
    d_inverse.transform(d_bins.data(), d_response.data(), d_re.data(), d_im.data());

    // The shift took the block's own start for time zero, and left the residual.
    const int64_t start = d_blocks++ * (size - 2 * margin) - margin;
    const double lead =
        1.0 * (start % size * d_shift % size) / size + d_residual * (start + margin);
    const double pace = d_residual * d_design.decimation;
    const int first = kept / overlap_share, count = kept - 2 * first;
    const size_t filled = d_filtered.size();
    d_filtered.resize(filled + count);
    constexpr int lanes = 16;
    sample fine[lanes];
    for (int k = 0; k < lanes; k++) {
        fine[k] = turn(-pace * k);
    }
    for (int n = 0; n < count; n += lanes) {
        const sample coarse = turn(-lead - pace * n);
        for (int k = 0; k < std::min(lanes, count - n); k++) {
            const sample value(d_im[first + n + k], d_re[first + n + k]);
            d_filtered[filled + n + k] = value * (coarse * fine[k]);
        }
    }
    std::copy(d_block.end() - 2 * margin, d_block.end(), d_block.begin());
    d_filled = 2 * margin;
}

ARRAYLEARN_CPU_CLONES void downconverter::interpolate(int64_t end,
                                                      std::vector<sample>& out)
{
    const double step = 1 / (d_rate * d_design.decimation);
    const int64_t known = d_first_filtered + d_filtered.size();
    const int floats = 2 * d_taps;
    int64_t first = 0;
    for (; d_written < end; d_written++) {
        const double place = d_written * step;
        const int64_t whole = place + 1e-9;
        first = whole - (d_taps / 2 - 1);
        if (first + d_taps > known) {
            break;
        }
        const float phase = std::max(place - whole, 0.0) * kernel_phases;
        if (phase < 1e-6f) {
            out.push_back(d_filtered[whole - d_first_filtered]);
            continue;
        }
        const int below = std::min<int>(phase, kernel_phases - 1);
        const float *taps = d_kernel + below * floats, share = phase - below;
        const auto* in =
            reinterpret_cast<const float*>(&d_filtered[first - d_first_filtered]);
        float sums[16] = {};
        for (int n = 0; n < floats; n += 16) {
#pragma omp simd
            for (int k = 0; k < 16; k++) {
                sums[k] += in[n + k] *
                           (taps[n + k] + share * (taps[floats + n + k] - taps[n + k]));
            }
        }
        sample total;
        for (int k = 0; k < 16; k += 2) {
            total += sample(sums[k], sums[k + 1]);
        }
        out.push_back(total);
    }
    first = std::min<int64_t>(d_written * step - d_taps, known);
    if (first > d_first_filtered) {
        d_filtered.erase(d_filtered.begin(),
                         d_filtered.begin() + (first - d_first_filtered));
        d_first_filtered = first;
    }
}

} // namespace arraylab
