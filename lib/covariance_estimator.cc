// SPDX-License-Identifier: GPL-3.0-or-later
#include "covariance_estimator.h"
#include "cpu_dispatch.h"

namespace gr::arraylearn {
namespace {

constexpr int lanes = 16;

// Separates real from imaginary parts, so that the products below need no shuffles.
ARRAYLEARN_CPU_CLONES void split(const gr_complex* spectrum,
                                 int bins,
                                 float* __restrict row,
                                 float* __restrict power,
                                 bool first_antenna)
{
    const auto* parts = reinterpret_cast<const float*>(spectrum);
    if (first_antenna) {
        std::fill_n(power, bins, 0.0f);
    }
    for (long bin = 0; bin < bins; bin += lanes) {
#pragma omp simd
        for (long k = 0; k < lanes; k++) {
            const float re = parts[2 * (bin + k)], im = parts[2 * (bin + k) + 1];
            row[2 * bin + k] = re;
            row[2 * bin + lanes + k] = im;
            power[bin + k] += re * re + im * im;
        }
    }
}

struct group_view {
    const float* spectra;
    long antennas, slices, bins, slice_stride, antenna_stride;
    bool first; // of its frame
    float scale;
    float* covariance;
};

void add(const group_view& group, long row, long column, long bin, const float* sum)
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
void multiply(const group_view& group, long i, long j, long bin)
{
    const float* a = group.spectra + i * group.antenna_stride + 2 * bin;
    const float* first_b = group.spectra + j * group.antenna_stride + 2 * bin;
    float re[count][lanes] = {}, im[count][lanes] = {};
    for (long slice = 0; slice < group.slices; slice++) {
#pragma GCC unroll 4
        for (long n = 0; n < count; n++) {
            const float* b = first_b + n * group.antenna_stride;
#pragma omp simd
            for (long k = 0; k < lanes; k++) {
                re[n][k] = re[n][k] + a[k] * b[k] + a[lanes + k] * b[lanes + k];
                im[n][k] = im[n][k] + a[lanes + k] * b[k] - a[k] * b[lanes + k];
            }
        }
        a += group.slice_stride;
        first_b += group.slice_stride;
    }
#pragma GCC unroll 4
    for (long n = 0; n < count; n++) {
        add(group, i, j + n, bin, re[n]);
        if (j + n != i) {
            add(group, j + n, i, bin, im[n]);
        }
    }
}

// Adds the scaled sum of one group's products to the covariance.
ARRAYLEARN_CPU_CLONES void accumulate(const group_view group)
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

} // namespace

covariance_estimator::covariance_estimator(const frame_shape& shape)
    : d_shape(shape),
      // With many antennas nothing fits in cache, and fewer passes over the result win.
      d_group(std::min(shape.slices, shape.antennas <= 4 ? 8 : 16)),
      // The padding keeps the rows out of each other's cache sets.
      d_row_floats(2 * shape.fft_size + 2 * lanes),
      d_fft(shape.fft_size),
      d_spectra(size_t(shape.antennas) * d_group * d_row_floats),
      d_slice_power(shape.samples())
{
}

void covariance_estimator::estimate(const std::vector<const gr_complex*>& in,
                                    int length,
                                    float* covariance)
{
    const int bins = d_shape.fft_size, slices = slices_in(length, bins);
    for (int first = 0; first < slices; first += d_group) {
        const int count = std::min(d_group, slices - first);
        for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
            for (int slice = 0; slice < count; slice++) {
                split(d_fft.spectrum(in[antenna], length, first + slice),
                      bins,
                      &d_spectra[size_t(antenna * d_group + slice) * d_row_floats],
                      &d_slice_power[(first + slice) * bins],
                      antenna == 0);
            }
        }
        accumulate({ d_spectra.data(),
                     d_shape.antennas,
                     count,
                     bins,
                     d_row_floats,
                     d_group * d_row_floats,
                     first == 0,
                     1.0f / slices,
                     covariance });
    }
}

} // namespace gr::arraylearn
