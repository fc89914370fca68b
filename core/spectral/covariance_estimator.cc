// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/covariance_estimator.h"
#include "cpu_dispatch.h"
#include "spectral/covariance_kernel.h"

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

} // namespace

covariance_estimator::covariance_estimator(const frame_shape& shape)
    : d_shape(shape),
      d_group(std::min(shape.slices, group_slices(shape.antennas))),
      // The padding keeps the rows out of each other's cache sets.
      d_plane(shape.fft_size + lanes),
      d_fft(shape.fft_size),
      d_spectra(size_t(shape.antennas) * d_group * 2 * d_plane),
      d_slice_power(shape.samples())
{
}

bool covariance_estimator::estimate(const std::vector<const sample*>& in,
                                    int length,
                                    float* covariance)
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
            }
        }
        slice_group<float> group{
            d_shape.antennas, d_group * 2 * d_plane, d_plane, count
        };
        for (int slice = 0; slice < count; slice++) {
            group.slices[slice] = &d_spectra[slice * 2 * d_plane];
        }
        add_covariance(group, { covariance, bins, 1.0f / slices, first == 0 });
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
