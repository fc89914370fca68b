// SPDX-License-Identifier: GPL-3.0-or-later
#include "directions.h"
#include "cpu_dispatch.h"
#include <algorithm>
#include <cmath>

namespace array_codec {
namespace {

constexpr float min_prominence = 1.2f; // over the largest eigenvalue of noise alone
constexpr int power_iterations = 5;

float length_of(const sample* vector, int size)
{
    float energy = 0;
    for (int i = 0; i < size; i++) {
        energy += std::norm(vector[i]);
    }
    return std::sqrt(energy);
}

// A stronger signal needs a finer direction, or it would spill into the other rows.
direction rounded(const sample* vector, int size, float snr)
{
    float largest = 0;
    for (int i = 0; i < size; i++) {
        largest = std::max(largest, std::norm(vector[i]));
    }
    const float first = std::abs(vector[0]);
    const sample scale = (first > 1e-6f ? std::conj(vector[0]) / first : 1) *
                         std::min(16 * std::sqrt(snr), 127 / std::sqrt(largest));
    direction result{ size, {}, {} };
    for (int i = 0; i < size; i++) {
        const sample value = vector[i] * scale;
        result.re[i] = std::lrint(value.real());
        result.im[i] = std::lrint(value.imag());
    }
    return result;
}

ARRAYLEARN_CPU_CLONES void reflect(const sample* normal, int size, row* rows)
{
    row along{};
    for (int i = 0; i < size; i++) {
        const float re = normal[i].real(), im = normal[i].imag();
#pragma omp simd
        for (int slot = 0; slot < slots; slot++) {
            along.re[slot] += re * rows[i].re[slot] + im * rows[i].im[slot];
            along.im[slot] += re * rows[i].im[slot] - im * rows[i].re[slot];
        }
    }
    for (int i = 0; i < size; i++) {
        const float re = normal[i].real(), im = normal[i].imag();
#pragma omp simd
        for (int slot = 0; slot < slots; slot++) {
            rows[i].re[slot] -= re * along.re[slot] - im * along.im[slot];
            rows[i].im[slot] -= re * along.im[slot] + im * along.re[slot];
        }
    }
}

ARRAYLEARN_CPU_CLONES void
measure_covariance(const row* rows, int size, const float* weights, sample* out)
{
    for (int i = 0; i < size; i++) {
        row weighted;
#pragma omp simd
        for (int slot = 0; slot < slots; slot++) {
            weighted.re[slot] = rows[i].re[slot] * weights[slot];
            weighted.im[slot] = rows[i].im[slot] * weights[slot];
        }
        for (int j = 0; j <= i; j++) {
            const row &a = weighted, &b = rows[j];
            // Sixteen sums of their own, which compilers turn into one vector.
            float re[16] = {}, im[16] = {};
            for (int slot = 0; slot < slots; slot += 16) {
#pragma omp simd
                for (int k = 0; k < 16; k++) {
                    const int at = slot + k;
                    re[k] += a.re[at] * b.re[at] + a.im[at] * b.im[at];
                    im[k] += a.im[at] * b.re[at] - a.re[at] * b.im[at];
                }
            }
            float sum_re = 0, sum_im = 0;
#pragma omp simd reduction(+ : sum_re, sum_im)
            for (int k = 0; k < 16; k++) {
                sum_re += re[k], sum_im += im[k];
            }
            out[j * size + i] = { sum_re, -sum_im };
            out[i * size + j] = { sum_re, i == j ? 0 : sum_im };
        }
    }
}

} // namespace

std::vector<sample>
measure_covariances(const chunk_shape& shape, const row* rows, const slot_choice& chosen)
{
    const int size = shape.channels;
    const float weight = 1.0f / chosen.count();
    alignas(64) float weights[slots];
    for (int slot = 0; slot < slots; slot++) {
        weights[slot] = chosen[slot] ? weight : 0;
    }
    std::vector<sample> covariances(shape.bands * size * size);
    for (int band = 0; band < shape.bands; band++) {
        measure_covariance(
            rows + band * size, size, weights, &covariances[band * size * size]);
    }
    return covariances;
}

reflection::reflection(const direction& towards) : d_size(towards.size)
{
    for (int i = 0; i < d_size; i++) {
        d_normal[i] = sample(towards.re[i], towards.im[i]);
    }
    d_normal[0] += length_of(d_normal, d_size);
    const float length = length_of(d_normal, d_size);
    for (int i = 0; i < d_size && length > 0; i++) {
        d_normal[i] *= float(M_SQRT2) / length;
    }
}

void reflection::apply(row* rows) const { reflect(d_normal, d_size, rows); }

void reflection::apply(sample* matrix, int stride) const
{
    for (int j = 0; j < d_size; j++) {
        sample along = 0;
        for (int i = 0; i < d_size; i++) {
            along += std::conj(d_normal[i]) * matrix[i * stride + j];
        }
        for (int i = 0; i < d_size; i++) {
            matrix[i * stride + j] -= d_normal[i] * along;
        }
    }
    for (int i = 0; i < d_size; i++) {
        sample along = 0;
        for (int j = 0; j < d_size; j++) {
            along += matrix[i * stride + j] * d_normal[j];
        }
        for (int j = 0; j < d_size; j++) {
            matrix[i * stride + j] -= along * std::conj(d_normal[j]);
        }
    }
}

std::optional<direction>
strongest_direction(const sample* matrix, int size, int stride, int count, float floor)
{
    if (size < 2) {
        return std::nullopt;
    }
    const auto power = [&](int i) { return matrix[i * stride + i].real(); };
    int loudest = 0;
    float total = 0, least = power(0), squares = 0;
    for (int i = 0; i < size; i++) {
        loudest = power(i) > power(loudest) ? i : loudest;
        least = std::min(least, power(i));
        total += power(i);
    }
    if (!(total > floor)) {
        return std::nullopt;
    }
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            squares += std::norm(matrix[i * stride + j] / total);
        }
    }
    const float spread = 1 + std::sqrt(float(size) / std::max(count, 1));
    const auto stands_out = [&](float strength) {
        const float others = std::max((total - strength) / (size - 1), floor);
        return strength > min_prominence * spread * spread * others;
    };
    // No eigenvalue passes this bound, which settles most bands of noise at once.
    const float variance = std::max(squares - 1.0f / size, 0.0f) * (size - 1) / size;
    if (!stands_out(total * (1.0f / size + std::sqrt(variance)))) {
        return std::nullopt;
    }

    // Taking most of the noise off the diagonal speeds the power iteration up.
    const float shift = 0.7f * std::clamp(least, 0.0f, floor);
    sample vector[max_channels] = {}, next[max_channels];
    vector[loudest] = 1;
    float length = 0;
    for (int iteration = 0; iteration < power_iterations; iteration++) {
        for (int i = 0; i < size; i++) {
            next[i] = -shift * vector[i];
            for (int j = 0; j < size; j++) {
                next[i] += matrix[i * stride + j] * vector[j];
            }
            next[i] /= total;
        }
        length = length_of(next, size);
        for (int i = 0; i < size; i++) {
            vector[i] = next[i] / length;
        }
    }
    const float strength = length * total + shift;
    if (!stands_out(strength)) {
        return std::nullopt;
    }
    return rounded(vector, size, strength / floor);
}

} // namespace array_codec
