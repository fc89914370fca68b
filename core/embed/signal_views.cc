// SPDX-License-Identifier: GPL-3.0-or-later
#include "embed/signal_views.h"
#include "cpu_dispatch.h"
#include "embed/view_statistics.h"

namespace arraylab {
namespace {

constexpr float tiny = 1e-12f;
constexpr int min_fft_size = 256, min_samples = 8;
constexpr int floor_rank = 8;       // among the cells that the tuner leaves flat
constexpr float min_contrast = 1.6; // Under this, the first block may hold only noise.
constexpr float pass_widths = 0.55, stop_widths = 0.8;
constexpr int trim_samples = 32;
constexpr float on_share = 0.55; // of the power while it is on
// Averaging twice as many samples halves the variance of noise, but not of slow keying.
constexpr float slow_variance_ratio = 0.77;
constexpr int slope_steps = 8;

enum summary {
    contrast_entry,
    length_entry,
    step_entry,
    mean_amplitude_entry,
    kurtosis_entry,
    sixth_moment_entry,
    separation_entry, // of the envelope, then of the frequency
    duty_entry = separation_entry + 2,
    spread_entry = duty_entry + 2
};

float* row_of(float* views, int row) { return views + row * view_cells; }

int fft_size_for(int count) { return std::max(power_of_two_over(count), min_fft_size); }

float power_of(sample value)
{
    return value.real() * value.real() + value.imag() * value.imag();
}

// The angle over pi, within 2e-4. The C library's would stop a loop from vectorising.
float half_turns(sample value)
{
    const float x = std::abs(value.real()), y = std::abs(value.imag());
    const float t = std::min(x, y) / (std::max(x, y) + tiny), tt = t * t;
    const float octant = t * (0.31683f + tt * (-0.09189f + tt * 0.02525f));
    const float quadrant = y > x ? 0.5f - octant : octant;
    return std::copysign(value.real() < 0 ? 1 - quadrant : quadrant, value.imag());
}

void scale(float* values, long count, float gain)
{
    for (long n = 0; n < count; n++) {
        values[n] *= gain;
    }
}

float* parts_of(aligned_vector<sample>& values)
{
    return reinterpret_cast<float*>(values.data());
}

// The mean of each two, which may be in place.
template <typename T>
void halve(const T* in, int count, T* out)
{
#pragma omp simd
    for (int n = 0; n < count / 2; n++) {
        out[n] = (in[2 * n] + in[2 * n + 1]) * 0.5f;
    }
}

float variance(const sample* values, int count)
{
    float re = 0, im = 0, power = 0;
#pragma omp simd reduction(+ : re, im, power)
    for (int n = 0; n < count; n++) {
        re += values[n].real();
        im += values[n].imag();
        power += power_of(values[n]);
    }
    return (power - (re * re + im * im) / count) / count;
}

// Returns the variance.
float remove_mean(aligned_vector<float>& series)
{
    const int count = series.size();
    const float mean = sum(series.data(), count) / count;
    float power = 0;
#pragma omp simd reduction(+ : power)
    for (int n = 0; n < count; n++) {
        series[n] -= mean;
        power += series[n] * series[n];
    }
    return power / count;
}

} // namespace

// From the first `count` of d_work to d_bins, which then sum to one.
inline void signal_viewer::power_spectrum(int count, int size)
{
    std::fill(d_work.begin() + count, d_work.begin() + size, 0);
    d_fft.forward(d_work.data(), size);
    d_bins.resize(size);
    for (int n = 0; n < size; n++) {
        d_bins[n] = d_fft.re[n] * d_fft.re[n] + d_fft.im[n] * d_fft.im[n];
    }
    scale(d_bins.data(), size, 1 / (sum(d_bins.data(), size) + tiny));
}

inline void
signal_viewer::real_spectrum(const aligned_vector<float>& series, int size, float* rows)
{
    std::copy(series.begin(), series.end(), d_work.begin());
    power_spectrum(series.size(), size);
    period_cells(d_bins.data(), size, rows, rows + view_cells);
}

/*
 * From d_tuned to d_signal, through a Wiener filter and centred on its power, so that
 * errors in the box matter little. Returns the band's power over the floor; 0 if silent.
 */
ARRAYLEARN_CPU_CLONES float signal_viewer::denoise(float* views)
{
    const int count = d_tuned.samples.size(), size = fft_size_for(count);
    const float* parts = parts_of(d_tuned.samples);
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (int n = 0; n < 2 * count; n++) {
        total += std::abs(parts[n]);
    }
    if (count < min_samples || !std::isnormal(total) || !std::isfinite(count / total)) {
        return 0;
    }
    d_work.resize(std::max<size_t>(d_work.size(), size));
    std::copy_n(d_tuned.samples.begin(), count, d_work.begin());
    scale(parts_of(d_work), 2 * count, count / total);
    power_spectrum(count, size);

    const int width = size / view_cells, half = view_cells / 2;
    float cells[view_cells], smooth[view_cells] = {}, gains[view_cells + 2] = {};
    for (int cell = 0; cell < view_cells; cell++) {
        cells[cell] = sum(&d_bins[(cell + half) % view_cells * width], width);
    }
    for (int cell = 1; cell + 1 < view_cells; cell++) {
        smooth[cell] = (cells[cell - 1] + 2 * cells[cell] + cells[cell + 1]) / 4;
    }
    constexpr int tapered = half * (1 - quick_tuner::flat_share) + 1;
    std::vector<float> flat(smooth + tapered, smooth + view_cells - tapered);
    std::nth_element(flat.begin(), flat.begin() + floor_rank, flat.end());
    const float floor = flat[floor_rank];
    const float in_band = sum(cells + half / 2, half) / half + tiny;
    float passed = tiny, moment = 0;
    for (int cell = 0; cell < view_cells; cell++) {
        const float place = cell + 0.5f - half;
        const float taper =
            (stop_widths - std::abs(place) / half) / (stop_widths - pass_widths);
        const float gain = std::clamp(taper, 0.0f, 1.0f) *
                           std::max(1 - floor / (smooth[cell] + tiny), 0.02f);
        gains[cell + 1] = gain;
        passed += gain * gain * cells[cell];
        moment += gain * gain * cells[cell] * place;
        row_of(views, spectrum_db_row)[cell] =
            fast_log2(cells[cell] / in_band + 1e-4f) / 4;
        row_of(views, spectrum_row)[cell] =
            std::min(std::sqrt(smooth[cell] / in_band), 4.0f);
    }

    // The gain is linear between the cells' centres.
    d_pooled.resize(size);
    for (int part = 0; part < 2 * view_cells; part++) {
        const int first = (part + view_cells) % (2 * view_cells) * (width / 2);
        const float* pair = gains + (part + 1) / 2;
        const float slope = (pair[1] - pair[0]) / width;
        const float start = pair[0] + slope * (part % 2 ? 0 : width / 2);
        const float *re = &d_fft.re[first], *im = &d_fft.im[first];
        sample* __restrict out = &d_pooled[first];
        for (int n = 0; n < width / 2; n++) {
            out[n] = sample(im[n], re[n]) * (start + slope * n);
        }
    }
    const int centroid = std::lround(moment / passed * width) & (size - 1);
    std::rotate_copy(
        d_pooled.begin(), d_pooled.begin() + centroid, d_pooled.end(), d_work.begin());
    d_fft.inverse(d_work.data(), size);
    d_signal.resize(count);
    for (int n = 0; n < count; n++) {
        d_signal[n] = { d_fft.re[n], d_fft.im[n] };
    }
    return in_band / (floor + 1e-4f * in_band);
}

// Drops the silence at either end, scales to unit power, and fills d_power and
// d_products.
ARRAYLEARN_CPU_CLONES void signal_viewer::trim()
{
    int count = d_signal.size();
    d_power.resize(count);
    for (int n = 0; n < count; n++) {
        d_power[n] = power_of(d_signal[n]);
    }
    constexpr int hop = trim_samples / 4;
    if (const int hops = count / hop, places = hops - 3; places > 4) {
        d_values.resize(hops);
        pool<hop>(d_power.data(), hops, d_values.data());
        double total = tiny, squares = 0;
        for (int n = 0; n < places; n++) {
            d_values[n] += d_values[n + 1] + d_values[n + 2] + d_values[n + 3];
            total += d_values[n];
            squares += 1.0 * d_values[n] * d_values[n];
        }
        const float threshold = on_share * squares / total;
        int first = 0, last = places - 1;
        while (first < last && d_values[first] < threshold) {
            first++;
        }
        while (last > first && d_values[last] < threshold) {
            last--;
        }
        const int start = (first + (first > 0)) * hop;
        const int end = last + 1 < places ? (last + 3) * hop : count;
        count = end - start;
        d_signal.erase(d_signal.begin(), d_signal.begin() + start);
        d_power.erase(d_power.begin(), d_power.begin() + start);
        d_signal.resize(count);
        d_power.resize(count);
    }
    const float gain = count / (sum(d_power.data(), count) + tiny);
    scale(d_power.data(), count, gain);
    scale(parts_of(d_signal), 2 * count, std::sqrt(gain));
    d_products.resize(count);
    for (int n = 1; n < count; n++) {
        d_products[n] = d_signal[n] * std::conj(d_signal[n - 1]);
    }
    d_products[0] = d_products[1];
}

// How many samples can be averaged without blurring the keying. The product of each
// sample with the last carries both the envelope and the frequency.
ARRAYLEARN_CPU_CLONES int signal_viewer::keying_step()
{
    int count = d_products.size() / 2, step = 1;
    d_pooled.resize(count);
    halve(d_products.data(), 2 * count, d_pooled.data());
    for (float finer = variance(d_pooled.data(), count); step < max_step && count >= 64;
         step *= 2) {
        halve(d_pooled.data(), count, d_pooled.data());
        const float coarser = variance(d_pooled.data(), count /= 2);
        if (!(coarser > slow_variance_ratio * std::exchange(finer, coarser))) {
            break;
        }
    }
    return step;
}

// The rows that need every sample, from the block that has the most energy.
ARRAYLEARN_CPU_CLONES void signal_viewer::view_block(float* views)
{
    const int count = std::min<int>(d_signal.size(), block_samples),
              size = fft_size_for(count);
    int first = 0;
    float energy = tiny;
    for (size_t start = 0; start + count <= d_signal.size(); start += block_samples / 2) {
        if (const float own = sum(&d_power[start], count); own > 1.1f * energy) {
            first = start;
            energy = own;
        }
    }
    const sample* signal = &d_signal[first];
    const float *power = &d_power[first], gain = count / energy;

    float unused[view_cells];
    std::copy_n(signal, count, d_work.begin());
    power_spectrum(count, size);
    spectrum_cells(d_bins.data(), size, unused, row_of(views, lines_row));
    std::copy(d_bins.begin(), d_bins.end(), d_work.begin());
    d_fft.forward(d_work.data(), size);
    for (int n = 0; n < size / 2; n++) {
        d_bins[n] = std::sqrt(power_of({ d_fft.re[n], d_fft.im[n] }));
    }
    lag_cells(d_bins.data(),
              std::min(count, size / 2),
              row_of(views, autocorrelation_row),
              nullptr);

    d_values.resize(count);
    d_phases.resize(count);
    float amplitudes = 0, fourth = 0, sixth = 0;
#pragma omp simd reduction(+ : amplitudes, fourth, sixth)
    for (int n = 0; n < count; n++) {
        const float own = power[n] * gain;
        amplitudes += d_values[n] = std::sqrt(own);
        fourth += own * own;
        sixth += own * own * own;
    }
    float* summary = row_of(views, summary_row);
    summary[mean_amplitude_entry] = 8 * (amplitudes / count - 0.9f);
    summary[kurtosis_entry] = 3 * fast_log2(fourth / count / 1.5f + 0.1f);
    summary[sixth_moment_entry] = fast_log2(sixth / count / 3 + 0.1f);
    for (int n = 0; n < count; n++) {
        d_phases[n] = signal[n] * (1 / std::sqrt(power[n] + tiny));
    }
    for (const int row : { squared_row, fourth_power_row, eighth_power_row }) {
        for (int n = 0; n < count; n++) {
            d_phases[n] *= d_phases[n];
            d_work[n] = d_phases[n] * power[n];
        }
        power_spectrum(count, size);
        spectrum_cells(d_bins.data(), size, row_of(views, row), row_of(views, row + 1));
    }

    for (int n = 0; n < count; n++) {
        d_values[n] = d_values[n] * 0.75f - 1;
    }
    histogram(d_values.data(), nullptr, count, row_of(views, amplitude_row));
}

// The rows that come from the envelope and the frequency, each averaged over `step`.
ARRAYLEARN_CPU_CLONES double signal_viewer::view_keying(int step, float* views)
{
    int count = std::min<int>(d_signal.size(), block_samples * step);
    for (int done = 1; done < step; done *= 2, count /= 2) {
        halve(d_power.data(), count, d_power.data());
        halve(d_products.data(), count, d_products.data());
    }
    d_envelope.resize(count);
    d_frequency.resize(count);
    d_values.resize(count);
    d_weights.resize(count);
    for (int n = 0; n < count; n++) {
        d_envelope[n] = std::sqrt(d_power[n]);
        // Where there is little power, the frequency is only noise.
        d_frequency[n] = half_turns(d_products[n]) * std::min(2 * d_power[n], 1.0f);
    }
    const auto envelope =
        run_cells(d_envelope.data(), count, row_of(views, envelope_runs_row));
    const auto frequency =
        run_cells(d_frequency.data(), count, row_of(views, frequency_runs_row));
    const float spreads[] = { remove_mean(d_envelope), remove_mean(d_frequency) };
    float* summary = row_of(views, summary_row);
    for (int index = 0; index < 2; index++) {
        const auto& runs = index ? frequency : envelope;
        summary[separation_entry + index] = 6 * (runs.separation - 0.7f);
        summary[duty_entry + index] = 4 * (runs.duty - 0.5f);
        summary[spread_entry + index] = fast_log2(spreads[index] * 16 + 0.002f) / 3;
    }

    // Both spectra are real and even, so one FFT gives both autocorrelations.
    const int size = fft_size_for(count), lags = std::min(count, size / 2);
    real_spectrum(d_envelope, size, row_of(views, envelope_spectrum_row));
    d_pooled.assign(d_bins.begin(), d_bins.end());
    real_spectrum(d_frequency, size, row_of(views, frequency_spectrum_row));
    for (int n = 0; n < size; n++) {
        d_work[n] = { d_pooled[n].real(), d_bins[n] };
    }
    d_fft.forward(d_work.data(), size);
    for (const int row :
         { envelope_autocorrelation_row, frequency_autocorrelation_row }) {
        const auto& values = row == envelope_autocorrelation_row ? d_fft.re : d_fft.im;
        lag_cells(values.data(), lags, row_of(views, row), row_of(views, row + 1));
    }
    // The size of the deviation dips between symbols, which gives a line at their rate.
    for (int n = 0; n < count; n++) {
        d_values[n] = d_products[n].real() / (d_power[n] + d_power[n - (n > 0)] + 0.2f);
    }
    remove_mean(d_values);
    real_spectrum(d_values, size, row_of(views, deviation_spectrum_row));

    const auto angles = [&](const sample* products, int length) {
        for (int n = 0; n < length; n++) {
            d_values[n] = half_turns(products[n]);
            d_weights[n] = std::sqrt(power_of(products[n]));
        }
    };
    for (int smoothing = 0, length = count; smoothing < 3; smoothing++, length /= 2) {
        angles(d_products.data(), length);
        scale(d_values.data(), length, 1.4f);
        histogram(d_values.data(),
                  d_weights.data(),
                  length,
                  row_of(views, frequency_row + smoothing));
        if (smoothing < 2) {
            halve(d_products.data(), length, d_products.data());
            halve(d_power.data(), length, d_power.data());
        }
    }
    const int quarter = count / 4, slopes = std::max(quarter - slope_steps / 4, 0);
    for (int n = 0; n < slopes; n++) {
        d_work[n] = d_products[n + slope_steps / 4] * std::conj(d_products[n]);
    }
    angles(d_work.data(), slopes);
    for (int n = 0; n < slopes; n++) {
        d_values[n] = std::copysign(std::sqrt(std::abs(d_values[n])), d_values[n]);
    }
    histogram(d_values.data(), d_weights.data(), slopes, row_of(views, slope_row));
    for (int n = 0; n < quarter; n++) {
        d_values[n] = std::sqrt(d_power[n]) * 0.75f - 1;
    }
    histogram(d_values.data(), nullptr, quarter, row_of(views, amplitude_row + 1));

    const bool by_envelope =
        envelope.separation * spreads[0] > frequency.separation * spreads[1];
    return step * (by_envelope ? envelope : frequency).period;
}

double signal_viewer::view(const boxed_samples& in, float* views)
{
    float contrast = 0;
    int step = 1;
    const auto look = [&](int blocks) {
        std::fill_n(views, view_rows * view_cells, 0);
        d_tuner.tune(in, blocks * block_samples, d_tuned);
        if ((contrast = denoise(views)) > 0) {
            trim();
            step = keying_step();
        }
    };
    if (in.length > 0) {
        look(1);
    }
    if (in.length > 0 && !d_tuned.is_whole) {
        if (contrast < min_contrast || d_signal.size() < block_samples / 2) {
            look(max_step);
        } else if (step > 1) {
            look(std::min(2 * step, max_step));
        }
    }
    if (contrast == 0) {
        std::fill_n(views, view_rows * view_cells, 0);
        return 0;
    }
    float* summary = row_of(views, summary_row);
    summary[contrast_entry] = fast_log2(contrast) / 3 - 1;
    summary[length_entry] = fast_log2(d_signal.size()) / 2 - 5;
    summary[step_entry] = fast_log2(step) / 2;
    view_block(views);
    return view_keying(step, views) / d_tuned.rate;
}

} // namespace arraylab
