// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/extractor.h"

namespace arraylab {
namespace {

constexpr int band_bins = 48, min_slices = 8, min_frame_samples = 1 << 16, memory = 8;

// Bins enough to cut the band into parts, if the signal is long enough to give slices
// too.
frame_shape shape_for(int antennas, double width, int64_t length)
{
    const int wanted =
        std::max(power_of_two_over(band_bins / std::max(width, 1e-3)), 256);
    const int most =
        power_of_two_over(std::clamp<int64_t>(length / min_slices, 64, 32768));
    const int fft_size = std::min(wanted, most);
    const int64_t samples =
        std::min<int64_t>(length + fft_size, std::max(min_frame_samples, 16 * fft_size));
    return { antennas, fft_size, std::min<int>(samples / fft_size, 1024) };
}

} // namespace

extractor::extractor(
    int antennas, double lower, double upper, double rate, int64_t length)
    : d_shape(shape_for(antennas, upper - lower, std::max<int64_t>(length, 1))),
      d_band(band_covariance{ nullptr, 0, d_shape.fft_size }.between(
          (lower + 0.5) * d_shape.fft_size + 0.5,
          (upper + 0.5) * d_shape.fft_size + 0.5)),
      d_beam(d_shape, memory),
      d_downconverter((lower + upper) / 2, upper - lower, rate),
      d_combined(d_shape.samples())
{
}

void extractor::process(antenna_samples in, long count, std::vector<sample>& out)
{
    // In frames of one length, since a short last one would give poor weights.
    for (long frames = (count + d_shape.samples() - 1) / d_shape.samples(); frames > 0;
         frames--) {
        const int length = count / frames;
        d_beam.apply(in, length, d_band, ++d_frames > memory ? 2 : 1, d_combined.data());
        if (!std::isfinite(
                sum(reinterpret_cast<float*>(d_combined.data()), 2 * length))) {
            std::replace_if(
                d_combined.begin(),
                d_combined.begin() + length,
                [&](sample value) {
                    const bool bad = !std::isfinite(value.real() + value.imag());
                    d_non_finite += bad;
                    return bad;
                },
                0);
        }
        d_downconverter.process(d_combined.data(), length, out);
        for (auto& antenna : in) {
            antenna += length;
        }
        count -= length;
    }
}

} // namespace arraylab
