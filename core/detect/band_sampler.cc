// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/band_sampler.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/band_sampler.cc"
#include <hwy/foreach_target.h>

#include "complex_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace arraylab::HWY_NAMESPACE {

constexpr long used = band_sampler::max_antennas, entries = used * used;

// Adding neighbours, again and again, totals every entry's lanes at once.
template <long count = entries>
HWY_INLINE void store_totals(const reals* sums, const float* scales, float* out)
{
    if constexpr (count * lanes == entries) {
#pragma GCC unroll 16
        for (long n = 0; n < count; n++) {
            hn::StoreU(
                hn::Mul(sums[n], hn::LoadU(d, scales + n * lanes)), d, out + n * lanes);
        }
    } else {
        reals halved[count / 2];
#pragma GCC unroll 8
        for (long n = 0; n < count / 2; n++) {
            const auto [even, odd] = unzip(sums[2 * n], sums[2 * n + 1]);
            halved[n] = hn::Add(even, odd);
        }
        store_totals<count / 2>(halved, scales, out);
    }
}

// Each of `count` results is the sum over `together` slices.
void sum_slices(const band_sampler::layout& layout,
                const slice* slices,
                long count,
                long together,
                small_covariance* out)
{
    // The slices are too far apart for the processor to foresee.
    constexpr long ahead = 6;
    const auto prefetch = [&](const slice& later) {
        for (int run = 0; run < layout.run_count; run++) {
            for (const long offset : layout.offsets) {
                __builtin_prefetch(later.cells + offset + layout.runs[run].first);
                __builtin_prefetch(later.cells + offset + layout.runs[run].end - 1);
            }
        }
    };
    const slice* const end = slices + count * together;
    std::for_each(slices, slices + std::min(ahead, end - slices), prefetch);
    for (; slices < end; out++) {
        reals sums[entries];
#pragma GCC unroll 16
        for (auto& each : sums) {
            each = hn::Zero(d);
        }
        for (long n = 0; n < together; n++, slices++) {
            if (end - slices > ahead) {
                prefetch(slices[ahead]);
            }
            for (int run = 0; run < layout.run_count; run++) {
                const auto [first, last] = layout.runs[run];
                for (long bin = first; bin < last; bin += lanes) {
                    const auto inside = hn::FirstN(cell_tag(), last - bin);
                    complexes x[used];
#pragma GCC unroll 4
                    for (long a = 0; a < used; a++) {
                        const cell* cells = slices->cells + layout.offsets[a] + bin;
                        x[a] = unpack(
                            hn::IfThenElseZero(inside, hn::LoadU(cell_tag(), cells)));
                    }
#pragma GCC unroll 16
                    for (long entry = 0; entry < entries; entry++) {
                        const long a = entry / used, b = entry % used;
                        sums[entry] =
                            a <= b ? add_real_product(x[a], x[b], sums[entry])
                                   : add_imaginary_product(x[a], x[b], sums[entry]);
                    }
                }
            }
        }
        store_totals(sums, layout.scales.data(), out->data());
    }
}

} // namespace arraylab::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace arraylab {

HWY_EXPORT(sum_slices);

band_sampler::band_sampler(const spectrogram& source, const std::vector<float>& gains)
    : d_source(source)
{
    float own[max_antennas] = {};
    for (size_t antenna = 0; antenna < gains.size() && d_antennas < max_antennas;
         antenna++) {
        if (gains[antenna] > 0) {
            d_layout.offsets[d_antennas] = antenna * source.stride();
            own[d_antennas++] = gains[antenna];
        }
    }
    for (int entry = 0; entry < max_antennas * max_antennas; entry++) {
        const int a = entry / max_antennas, b = entry % max_antennas;
        d_layout.scales[entry] = own[a] * own[b] * (a == b ? 1 : float(M_SQRT2));
    }
}

void band_sampler::add_bins(index_range bins, int most)
{
    const int count = std::min(
        { (bins.size() + run_bins - 1) / run_bins, most, max_runs - d_layout.run_count });
    for (int run = 0; run < count; run++) {
        const int first = bins.first + bins.size() * run / count;
        const int end = bins.first + bins.size() * (run + 1) / count;
        // One that starts on a cache line needs no second.
        const int spare = std::max(end - first - run_bins, 0), middle = first + spare / 2;
        const int aligned = (middle + run_bins / 2) / run_bins * run_bins;
        const int start =
            aligned >= first && aligned + run_bins <= end ? aligned : middle;
        d_layout.runs[d_layout.run_count++] = { start, std::min(start + run_bins, end) };
    }
}

void band_sampler::measure(index_range slices, small_covariance* out) const
{
    HWY_DYNAMIC_DISPATCH(sum_slices)
    (d_layout, d_source.slices.data() + slices.first, slices.size(), 1, out);
}

small_covariance band_sampler::mean(index_range slices) const
{
    small_covariance total{};
    HWY_DYNAMIC_DISPATCH(sum_slices)
    (d_layout, d_source.slices.data() + slices.first, 1, slices.size(), &total);
    for (float& entry : total) {
        entry /= std::max(slices.size(), 1);
    }
    return total;
}

} // namespace arraylab
#endif
