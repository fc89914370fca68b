// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/feature_extractor.h"
#include "cpu_dispatch.h"
#include "spectral/quiet_floor.h"
#include <cmath>
#include <limits>

namespace arraylab {
namespace {

constexpr int measures = 6;
constexpr float dead_antenna_ratio = 1e-6f;
constexpr float softening = 1e-3f;
constexpr float tiny = std::numeric_limits<float>::min();

// Continues a row round the band, into the room on both sides of it.
void wrap(float* row, int count)
{
    constexpr int reach = 8;
    std::copy_n(row + count - reach, reach, row - reach);
    std::copy_n(row, reach, row + count);
}

template <int width>
void moving_mean(const float* __restrict in, int count, float* __restrict out)
{
    for (long n = 0; n < count; n++) {
        float sum = 0;
        for (long k = -width / 2; k <= width / 2; k++) {
            sum += in[n + k];
        }
        out[n] = sum * (1.0f / width);
    }
}

void smooth(const float* in, int count, int width, float* out)
{
    if (width == 9) {
        moving_mean<9>(in, count, out);
    } else if (width == 3) {
        moving_mean<3>(in, count, out);
    } else {
        std::copy_n(in, count, out);
    }
}

void scaled_log2(float* values, int count, float scale)
{
    for (int n = 0; n < count; n++) {
        values[n] = scale * fast_log2(values[n]);
    }
}

} // namespace

feature_extractor::feature_extractor(const frame_shape& shape)
    : d_shape(shape),
      d_weights(shape.antennas),
      d_plane(shape.fft_size),
      d_cells(shape.cells() + 2 * margin),
      d_scratch(shape.fft_size + 2 * margin),
      d_gain(shape.fft_size),
      d_bin_rows(measures * shape.fft_size)
{
    const auto make_scale = [](int count, int width) {
        const row zeros(count);
        return scale{ count, width, zeros, zeros, { zeros, zeros }, { zeros, zeros } };
    };
    d_scales = { make_scale(shape.fft_size, 1),
                 make_scale(shape.cells(), 1),
                 make_scale(shape.cells(), 3),
                 make_scale(shape.cells(), 9) };
}

ARRAYLEARN_CPU_CLONES void feature_extractor::extract(const float* covariance,
                                                      power_rows slice_power,
                                                      int length,
                                                      float* features,
                                                      float* spectrogram)
{
    const int bins = d_shape.fft_size, count = d_shape.cells();
    const int slices = slices_in(length, bins);
    weigh_antennas(covariance);
    set_levels(covariance);
    add_directions(covariance);
    add_slices(slice_power, slices, spectrogram);

    describe(d_scales[0], slices, d_bin_rows.data());
    for (int measure = 0; measure < measures; measure++) {
        const float* in = &d_bin_rows[measure * bins];
#pragma omp simd
        for (long cell = 0; cell < count; cell++) {
            for (long bin = 0; bin < cell_bins; bin++) {
                features[bin * count + cell] = in[cell * cell_bins + bin];
            }
        }
        features += cell_bins * count;
    }
    for (size_t index = 1; index < d_scales.size(); index++) {
        describe(d_scales[index], slices, features);
        features += measures * count;
    }
    write_context(length, features);
}

void feature_extractor::weigh_antennas(const float* covariance)
{
    const int bins = d_shape.fft_size;
    float best_contrast = 0;
    std::array<float, max_antennas> contrast{};
    for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
        const float* power = covariance + antenna * (d_shape.antennas + 1) * bins;
        d_weights[antenna] = quiet_floor(power, bins);
        contrast[antenna] = sum(power, bins);
    }
    const float dead =
        std::max(dead_antenna_ratio * largest(d_weights.data(), d_shape.antennas), tiny);
    d_live = std::count_if(
        d_weights.begin(), d_weights.end(), [dead](float quiet) { return quiet > dead; });
    for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
        float& weight = d_weights[antenna];
        weight = weight > dead ? 1 / (weight * d_live) : 0;
        if (contrast[antenna] * weight > best_contrast) {
            best_contrast = contrast[antenna] * weight;
            d_best_antenna = antenna;
        }
    }
}

void feature_extractor::set_levels(const float* covariance)
{
    const int bins = d_shape.fft_size;
    float* level = d_scales[0].level.data();
    std::fill_n(level, bins, 0.0f);
    for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
        const float* power = covariance + antenna * (d_shape.antennas + 1) * bins;
        const float weight = d_weights[antenna];
        for (int k = 0; k < bins; k++) {
            level[k] += weight * power[k];
        }
    }
    const float loading = d_loading =
        spectrum_dynamic_range * std::max(largest(level, bins), 1.0f);
    for (int k = 0; k < bins; k++) {
        level[k] += loading;
    }
    pool<cell_bins>(level, d_shape.cells(), cells());
    wrap(cells(), d_shape.cells());
    for (auto& scale : d_scales) {
        const int count = scale.count;
        if (count != bins) {
            smooth(cells(), count, scale.width, scale.level.data());
        }
        for (int n = 0; n < count; n++) {
            scale.inverse_level[n] = 1 / scale.level[n];
        }
        for (auto* sums : { &scale.spatial, &scale.temporal }) {
            std::fill(sums->concentration.begin(), sums->concentration.end(), 0.0f);
            std::fill(sums->turn.begin(), sums->turn.end(), 0.0f);
        }
    }
}

void feature_extractor::add_directions(const float* covariance)
{
    const int bins = d_shape.fft_size;
    for (int i = 0; i < d_shape.antennas; i++) {
        for (int j = 0; j < d_shape.antennas; j++, covariance += bins) {
            // A part off the diagonal stands for two entries of the matrix.
            const float gain =
                std::sqrt(double(d_weights[i]) * d_weights[j] * (i == j ? 1 : 2));
            if (gain == 0) {
                continue;
            }
            const float loading = i == j ? d_loading / d_live : 0;
            for (int k = 0; k < bins; k++) {
                d_plane[k] = gain * covariance[k] + loading;
            }
            add_plane(&scale::spatial);
        }
    }
}

void feature_extractor::add_slices(power_rows slice_power, int slices, float* spectrogram)
{
    const int bins = d_shape.fft_size, count = d_shape.cells();
    std::fill(d_gain.begin(), d_gain.end(), tiny * slices);
    for (int slice = 0; slice < slices; slice++) {
        add_to(d_gain.data(), slice_power[slice], bins);
    }
    for (int k = 0; k < bins; k++) {
        d_gain[k] = d_scales[0].level[k] * slices / d_gain[k];
    }
    for (int slice = 0; slice < slices; slice++) {
        const float* power = slice_power[slice];
        for (int k = 0; k < bins; k++) {
            d_plane[k] = (power[k] + tiny) * d_gain[k];
        }
        add_plane(&scale::temporal);
        if (spectrogram) {
            std::copy_n(cells(), count, spectrogram + slice * count);
        }
    }
    if (spectrogram) {
        std::fill(
            spectrogram + slices * count, spectrogram + d_shape.slices * count, 0.0f);
    }
}

// Adds d_plane, one component of every bin's signature, to the sums at each scale.
void feature_extractor::add_plane(signature scale::*which)
{
    pool<cell_bins>(d_plane.data(), d_shape.cells(), cells());
    wrap(cells(), d_shape.cells());
    float* share = d_scratch.data() + margin;
    for (auto& scale : d_scales) {
        const long count = scale.count, reach = scale.width / 2 + 1;
        const float* values = count == d_shape.fft_size ? d_plane.data() : cells();
        if (scale.width > 1) {
            smooth(values, count, scale.width, share);
            values = share;
        }
        const float* inverse_level = scale.inverse_level.data();
#pragma omp simd
        for (long n = 0; n < count; n++) {
            share[n] = values[n] * inverse_level[n];
        }
        wrap(share, count);
        float* concentration = (scale.*which).concentration.data();
        float* turn = (scale.*which).turn.data();
#pragma omp simd
        for (long n = 0; n < count; n++) {
            const float change = share[n - reach] - share[n + reach];
            concentration[n] += share[n] * share[n];
            turn[n] += change * change;
        }
    }
}

void feature_extractor::describe(const scale& scale, int slices, float* rows) const
{
    const long count = scale.count;
    const float several = d_live > 1, live = d_live, per_slice = 1.0f / slices;
    const float per_other = 1.0f / std::max(d_live - 1, 1);
    const float *level = scale.level.data(), *purity = scale.spatial.concentration.data();
    const float* spatial_turn = scale.spatial.turn.data();
    const float* peakiness = scale.temporal.concentration.data();
    const float* temporal_turn = scale.temporal.turn.data();
    const auto positive_part = [](float x) { return 0.5f * (x + std::abs(x)); };
#pragma omp simd
    for (long n = 0; n < count; n++) {
        const float coherence = positive_part((live * purity[n] - 1) * per_other);
        rows[n] = level[n];
        rows[count + n] = several * 2 * std::sqrt(coherence + softening);
        rows[2 * count + n] = level[n] * (positive_part(1 - purity[n]) + 2 * softening);
        rows[3 * count + n] = several * 2 * std::sqrt(spatial_turn[n] + softening);
        rows[4 * count + n] = peakiness[n] * per_slice;
        rows[5 * count + n] = std::sqrt(temporal_turn[n] * per_slice + softening);
    }
    scaled_log2(rows, count, level_scale);
    scaled_log2(rows + 2 * count, count, several * level_scale);
    scaled_log2(rows + 4 * count, count, 0.5f);
}

void feature_extractor::write_context(int length, float* rows)
{
    const int bins = d_shape.fft_size, count = d_shape.cells();
    const auto& level = d_scales[0].level;
    d_plane[0] = level[0];
    std::reverse_copy(level.begin() + 1, level.end(), d_plane.begin() + 1);
    pool<cell_bins>(d_plane.data(), count, rows);
    scaled_log2(rows, count, level_scale);
    for (int cell = 0; cell < count; cell++) {
        const float from_dc = std::abs(cell - (count - 1) / 2.0f);
        rows[count + cell] = 2 * from_dc / count;
        rows[2 * count + cell] = 1 / from_dc;
    }
    rows += 3 * count;
    for (const float ratio :
         { std::max(d_live, 1) / 4.0f, length / (bins * 32.0f), bins / 2048.0f }) {
        rows = std::fill_n(rows, count, std::log2(ratio) / 3);
    }
}

} // namespace arraylab
