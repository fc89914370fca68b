// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/covariance_estimator.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

constexpr int lanes = 16;

ARRAYLEARN_CPU_CLONES void add_power(
    const float* re, const float* im, long bins, bool first, float* __restrict power)
{
    for (long bin = 0; bin < bins; bin++) {
        power[bin] = re[bin] * re[bin] + im[bin] * im[bin] + (first ? 0.0f : power[bin]);
    }
}

void add(const slice_group& group, long row, long column, long bin, const float* sum)
{
    float* out = group.covariance + (row * group.antennas + column) * group.bins + bin;
#pragma omp simd
    for (long k = 0; k < lanes; k++) {
        out[k] = group.scale * sum[k] + (group.first ? 0.0f : out[k]);
    }
}

// Antenna i against `count` antennas from j on. Several at once keep the multipliers
// busy.
template <int count>
void multiply(const slice_group& group, long i, long j, long bin)
{
    const float* a = group.spectra + i * group.antenna_stride + bin;
    const float* first_b = group.spectra + j * group.antenna_stride + bin;
    float re[count][lanes] = {}, im[count][lanes] = {};
    for (long slice = 0; slice < group.slices; slice++) {
#pragma GCC unroll 4
        for (long n = 0; n < count; n++) {
            const float* b = first_b + n * group.antenna_stride;
#pragma omp simd
            for (long k = 0; k < lanes; k++) {
                re[n][k] =
                    re[n][k] + a[k] * b[k] + a[group.plane + k] * b[group.plane + k];
                im[n][k] =
                    im[n][k] + a[group.plane + k] * b[k] - a[k] * b[group.plane + k];
            }
        }
        a += 2 * group.plane;
        first_b += 2 * group.plane;
    }
#pragma GCC unroll 4
    for (long n = 0; n < count; n++) {
        add(group, i, j + n, bin, re[n]);
        if (j + n != i) {
            add(group, j + n, i, bin, im[n]);
        }
    }
}

} // namespace

ARRAYLEARN_CPU_CLONES void add_covariance(const slice_group group)
{
    for (long bin = 0; bin < group.bins; bin += lanes) {
        for (long i = 0; i < group.antennas; i++) {
            long j = i;
            for (; j + 4 <= group.antennas; j += 4) {
                multiply<4>(group, i, j, bin);
            }
            if (const long left = group.antennas - j; left == 3) {
                multiply<3>(group, i, j, bin);
            } else if (left == 2) {
                multiply<2>(group, i, j, bin);
            } else if (left == 1) {
                multiply<1>(group, i, j, bin);
            }
        }
    }
}

covariance_estimator::covariance_estimator(const frame_shape& shape)
    : d_shape(shape),
      // With many antennas nothing fits in cache, and fewer passes over the result win.
      d_group(std::min(shape.slices, shape.antennas <= 4 ? 8 : 16)),
      // The padding keeps the rows out of each other's cache sets.
      d_plane(shape.fft_size + lanes),
      d_fft(shape.fft_size),
      d_spectra(size_t(shape.antennas) * d_group * 2 * d_plane),
      d_slice_power(shape.samples())
{
}

bool covariance_estimator::estimate(const std::vector<const sample*>& in,
                                    int length,
                                    float* covariance,
                                    const listener& hear)
{
    const int bins = d_shape.fft_size, slices = slices_in(length, bins);
    for (int first = 0; first < slices; first += d_group) {
        const int count = std::min(d_group, slices - first);
        for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
            for (int slice = 0; slice < count; slice++) {
                float* re = &d_spectra[size_t(antenna * d_group + slice) * 2 * d_plane];
                float* power = &d_slice_power[(first + slice) * bins];
                d_fft.transform(in[antenna], length, first + slice, re, re + d_plane);
                add_power(re, re + d_plane, bins, antenna == 0, power);
                if (hear) {
                    hear(antenna, first + slice, re, re + d_plane);
                }
            }
        }
        add_covariance({ d_spectra.data(),
                         d_shape.antennas,
                         count,
                         bins,
                         d_plane,
                         d_group * 2 * d_plane,
                         first == 0,
                         1.0f / slices,
                         covariance });
    }
    for (long antenna = 0; antenna < d_shape.antennas; antenna++) {
        if (!std::isfinite(
                sum(covariance + antenna * (d_shape.antennas + 1) * bins, bins))) {
            return false;
        }
    }
    return true;
}

} // namespace arraylab
