// SPDX-License-Identifier: GPL-3.0-or-later
#include "moments.h"
#include "cpu_dispatch.h"
#include "spectral/fft.h"
#include <cmath>

namespace array_codec {
namespace {

constexpr int moment_samples = 32, slice_stride = 512, part_bands = 32;
constexpr float bins_a_snapshot = 2.8f; // The Blackman-Harris window ties bins together.
constexpr float least_of_many = 1.1f;   // The least of many powers reads low.
constexpr float significance = 5;       // standard deviations

struct power_sums {
    float squares = 0, fourths = 0;
};

ARRAYLEARN_CPU_CLONES power_sums sum_powers(const float* __restrict parts,
                                            int count,
                                            float scale,
                                            float* __restrict means)
{
    float fourths[moment_samples] = {};
    const int whole = count / moment_samples;
    for (int moment = 0; moment < whole; moment++, parts += 2 * moment_samples) {
        float energy = 0;
#pragma omp simd reduction(+ : energy)
        for (int i = 0; i < moment_samples; i++) {
            const float re = scale * parts[2 * i], im = scale * parts[2 * i + 1];
            const float power = re * re + im * im;
            energy += power, fourths[i] += power * power;
        }
        means[moment] = energy / moment_samples;
    }
    power_sums sums{ arraylab::sum(means, whole) * moment_samples,
                     arraylab::sum(fourths, moment_samples) };
    for (int i = 0; i < count % moment_samples; i++) {
        const float power = std::norm(scale * sample(parts[2 * i], parts[2 * i + 1]));
        sums.squares += power, sums.fourths += power * power;
    }
    return sums;
}

ARRAYLEARN_CPU_CLONES void
to_power(const float* re, const float* im, int count, float* __restrict out)
{
    for (int i = 0; i < count; i++) {
        out[i] = re[i] * re[i] + im[i] * im[i];
    }
}

using part_sums = std::array<float, max_bands / part_bands>;

ARRAYLEARN_CPU_CLONES part_sums weighted_sums(const band_values& values,
                                              const band_values& weights)
{
    part_sums sums;
    for (size_t part = 0; part < sums.size(); part++) {
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (size_t i = part * part_bands; i < (part + 1) * part_bands; i++) {
            total += values[i] * weights[i];
        }
        sums[part] = total;
    }
    return sums;
}

//! Element k is the least mean of 2^k neighbours, up to `longest` of them.
ARRAYLEARN_CPU_CLONES std::vector<float> least_means(std::vector<float> values,
                                                     int longest)
{
    std::vector<float> result;
    for (int run = 1, count = values.size(); run <= longest && count > 0; run *= 2) {
        float least = INFINITY;
#pragma omp simd reduction(min : least)
        for (int i = 0; i < count; i++) {
            least = values[i] < least ? values[i] : least;
        }
        result.push_back(least);
        count -= run;
#pragma omp simd
        for (int i = 0; i < count; i++) {
            values[i] = (values[i] + values[i + run]) / 2;
        }
    }
    return result;
}

//! Whether chance cannot explain so low a share of the mean: Wilson and Hilferty's test.
bool is_significant(float share, float snapshots)
{
    return std::cbrt(share) <
           1 - 1 / (9 * snapshots) - significance / (3 * std::sqrt(snapshots));
}

//! Of unit energy. Its signs alternate, which moves DC to the middle.
band_values blackman_harris(int size)
{
    band_values window{};
    for (int n = 0; n < size; n++) {
        const double x = 2 * M_PI * (n + 0.5) / size;
        const double value = 0.35875 - 0.48829 * std::cos(x) + 0.14128 * std::cos(2 * x) -
                             0.01168 * std::cos(3 * x);
        window[n] = (n % 2 ? -value : value) / std::sqrt(0.257963 * size);
    }
    return window;
}

} // namespace

void moments::measure(const chunk_shape& shape, const sample* samples, float scale)
{
    d_powers.resize(shape.samples / moment_samples);
    const auto [squares, fourths] = sum_powers(
        reinterpret_cast<const float*>(samples), shape.samples, scale, d_powers.data());
    d_power = squares / shape.samples;
    d_kurtosis = fourths / shape.samples / (d_power * d_power);
    measure_spectrogram(shape, samples, scale);

    // The neighbours of a silent moment may be partly silent, so they go too.
    if (std::count(d_powers.begin(), d_powers.end(), 0.0f)) {
        std::vector<float> heard;
        for (size_t i = 1; i + 1 < d_powers.size(); i++) {
            if (std::min({ d_powers[i - 1], d_powers[i], d_powers[i + 1] }) > 0) {
                heard.push_back(d_powers[i]);
            }
        }
        d_powers = heard;
    }
    d_least_powers = least_means(d_powers, 1024 / moment_samples);
}

void moments::measure_spectrogram(const chunk_shape& shape,
                                  const sample* samples,
                                  float scale)
{
    static const band_values usual_window = blackman_harris(max_bands);
    const int size = shape.bands, count = shape.samples / slice_stride;
    alignas(64) band_values window =
                                size == max_bands ? usual_window : blackman_harris(size),
                            re, im;
    for (float& value : window) {
        value *= scale;
    }
    arraylab::fft transform(size);
    d_spectrogram.resize(count);
    int kept = 0;
    for (int slice = 0; slice < count; slice++) { // The first and last touch the ends.
        const int first = slice * (shape.samples - size) / std::max(count - 1, 1);
        const auto moment = d_powers.begin() + first / moment_samples;
        if (!std::count(moment, moment + size / moment_samples, 0.0f)) {
            transform.transform(samples + first, window.data(), re.data(), im.data());
            to_power(re.data(), im.data(), size, d_spectrogram[kept++].data());
        }
    }
    d_spectrogram.resize(kept);
}

float moments::dip_under(float noise, float bandwidth) const
{
    float dip = 1, snapshots = moment_samples * bandwidth;
    for (const float least : d_least_powers) {
        dip =
            is_significant(least / noise, snapshots) ? std::min(dip, least / noise) : dip;
        snapshots *= 2;
    }
    return dip;
}

float moments::dip_in(const std::vector<int>& bands, const band_values& powers) const
{
    if (bands.empty()) {
        return 1;
    }
    band_values weights{};
    part_sums counts{};
    for (const int band : bands) {
        weights[band] = 1 / powers[band];
        counts[band / part_bands]++;
    }
    std::vector<float> shares;
    part_sums least_sums = counts;
    for (const auto& slice : d_spectrogram) {
        const part_sums sums = weighted_sums(slice, weights);
        shares.push_back(arraylab::sum(sums.data(), sums.size()) / bands.size());
        for (size_t part = 0; part < sums.size(); part++) {
            least_sums[part] = std::min(least_sums[part], sums[part]);
        }
    }
    // A steady carrier may hide the gaps between pulses in all but a part of the band.
    float dip = 1;
    for (size_t part = 0; part < counts.size(); part++) {
        const float share = least_sums[part] / counts[part];
        if (counts[part] > 0 && is_significant(share, counts[part] / bins_a_snapshot)) {
            dip = std::min(dip, share);
        }
    }
    // The margin is kept in every 4,096 samples. A briefer dip has to be significant.
    constexpr int longest = 4096 / slice_stride;
    int run = 1;
    for (const float least : least_means(shares, longest)) {
        if (run == longest ||
            is_significant(least, run * bands.size() / bins_a_snapshot)) {
            dip = std::min(dip, least * least_of_many);
        }
        run *= 2;
    }
    return dip;
}

} // namespace array_codec
