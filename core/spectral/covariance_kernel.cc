// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/covariance_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectral/covariance_kernel.cc"
#include <hwy/foreach_target.h>

#include "complex_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace arraylab::HWY_NAMESPACE {

constexpr long tile = 4;

HWY_INLINE complexes load(const float* re, long plane)
{
    return { hn::LoadU(d, re), hn::LoadU(d, re + plane) };
}

HWY_INLINE complexes load(const cell* cells, long)
{
    __builtin_prefetch(cells + 32); // There are more rows than the processor can follow.
    return unpack(hn::LoadU(cell_tag(), cells));
}

// `rows` antennas from i on against `columns` from j on, with every sum in a register.
template <long rows, long columns, bool diagonal, typename Value>
HWY_NOINLINE void add_tile(const slice_group<Value>& group,
                           const covariance_sum sum,
                           long i,
                           long j,
                           index_range bins)
{
    const long stride = group.antenna_stride, plane = group.plane,
               antennas = group.antennas;
    for (long bin = bins.first; bin < bins.end; bin += lanes) {
        complexes sums[rows * columns];
#pragma GCC unroll 16
        for (auto& each : sums) {
            each = { hn::Zero(d), hn::Zero(d) };
        }
        for (long slice = 0; slice < group.count; slice++) {
            const Value* in = group.slices[slice] + bin;
            complexes b[columns];
#pragma GCC unroll 4
            for (long n = 0; n < columns; n++) {
                b[n] = load(in + (j + n) * stride, plane);
            }
#pragma GCC unroll 4
            for (long m = 0; m < rows; m++) {
                const auto a =
                    diagonal ? b[m % columns] : load(in + (i + m) * stride, plane);
#pragma GCC unroll 4
                for (long n = diagonal * m; n < columns; n++) {
                    auto& [re, im] = sums[m * columns + n];
                    re = add_real_product(a, b[n], re);
                    if (!diagonal || n > m) {
                        im = add_imaginary_product(a, b[n], im);
                    }
                }
            }
        }
        const auto add = [&](long row, long column, reals value) HWY_ATTR {
            float* out = sum.packed + (row * antennas + column) * sum.bins + bin;
            const auto before = sum.first ? hn::Zero(d) : hn::LoadU(d, out);
            hn::StoreU(hn::MulAdd(hn::Set(d, sum.scale), value, before), d, out);
        };
#pragma GCC unroll 4
        for (long m = 0; m < rows; m++) {
#pragma GCC unroll 4
            for (long n = diagonal * m; n < columns; n++) {
                add(i + m, j + n, sums[m * columns + n].re);
                if (!diagonal || n > m) {
                    add(j + n, i + m, sums[m * columns + n].im);
                }
            }
        }
    }
}

template <typename Value>
void add_tiles(const slice_group<Value>& group, const covariance_sum& sum)
{
    constexpr decltype(&add_tile<1, 1, true, Value>) diagonal[] = {
        add_tile<1, 1, true, Value>,
        add_tile<2, 2, true, Value>,
        add_tile<3, 3, true, Value>,
        add_tile<4, 4, true, Value>
    };
    // The tiles take turns on a stretch of bins that stays in cache.
    const int stretch = group.antennas > tile ? 128 : sum.bins;
    for (int first = 0; first < sum.bins; first += stretch) {
        const index_range bins{ first, std::min<int>(first + stretch, sum.bins) };
        for (long i = 0; i < group.antennas; i += tile) {
            diagonal[std::min(group.antennas - i, tile) - 1](group, sum, i, i, bins);
            long j = i + tile;
            for (; j + 2 <= group.antennas; j += 2) {
                add_tile<tile, 2, false>(group, sum, i, j, bins);
            }
            if (j < group.antennas) {
                add_tile<tile, 1, false>(group, sum, i, j, bins);
            }
        }
    }
}

void add_floats(const slice_group<float>& group, const covariance_sum& sum)
{
    add_tiles(group, sum);
}

void add_cells(const slice_group<cell>& group, const covariance_sum& sum)
{
    add_tiles(group, sum);
}

} // namespace arraylab::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace arraylab {

HWY_EXPORT(add_floats);
HWY_EXPORT(add_cells);

void add_covariance(const slice_group<float>& group, const covariance_sum& sum)
{
    HWY_DYNAMIC_DISPATCH(add_floats)(group, sum);
}

void add_covariance(const slice_group<cell>& group, const covariance_sum& sum)
{
    HWY_DYNAMIC_DISPATCH(add_cells)(group, sum);
}

} // namespace arraylab
#endif
