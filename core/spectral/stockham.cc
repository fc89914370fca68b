// SPDX-License-Identifier: GPL-3.0-or-later
// An FFT that decimates in frequency. The first pass has radix 16 and, as in Stockham's,
// is transposed; so every later pass works in place on whole vectors, with no shuffles.
#include "spectral/stockham.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectral/stockham.cc"
#include <hwy/foreach_target.h>

#include "complex_vectors.h"

#ifndef ARRAYLAB_STOCKHAM_PASSES
#define ARRAYLAB_STOCKHAM_PASSES
namespace arraylab::stockham {

constexpr long first_radix = 16;

// Of a later pass, with `left` points still to combine. None is left with radix 2.
constexpr long next_radix(long left)
{
    return left == 16 || left == 256 ? 16 : std::min(left, 8L);
}

} // namespace arraylab::stockham
#endif

HWY_BEFORE_NAMESPACE();
namespace arraylab::stockham::HWY_NAMESPACE {

using namespace arraylab::HWY_NAMESPACE;

HWY_INLINE complexes plus(const complexes& a, const complexes& b)
{
    return { hn::Add(a.re, b.re), hn::Add(a.im, b.im) };
}

HWY_INLINE complexes minus(const complexes& a, const complexes& b)
{
    return { hn::Sub(a.re, b.re), hn::Sub(a.im, b.im) };
}

HWY_INLINE complexes times(const complexes& a, reals re, reals im)
{
    return { hn::NegMulAdd(a.im, im, hn::Mul(a.re, re)),
             hn::MulAdd(a.im, re, hn::Mul(a.re, im)) };
}

// The DFT of in[0], in[stride], ..., by radix 2. It unrolls into straight-line code.
template <long size, long stride = 1>
HWY_INLINE void dft(const complexes* in, complexes* out)
{
    if constexpr (size == 1) {
        out[0] = in[0];
    } else {
        constexpr float cosines[] = { 1, 0.92387953f,  0.70710678f,  0.38268343f,
                                      0, -0.38268343f, -0.70710678f, -0.92387953f };
        constexpr long half = size / 2;
        dft<half, 2 * stride>(in, out);
        dft<half, 2 * stride>(in + stride, out + half);
#pragma GCC unroll 8
        for (long k = 0; k < half; k++) {
            const long turn = 16 * k / size; // in sixteenths
            const complexes even = out[k], odd = out[half + k];
            if (turn == 4) {
                out[k] = { hn::Add(even.re, odd.im), hn::Sub(even.im, odd.re) };
                out[half + k] = { hn::Sub(even.re, odd.im), hn::Add(even.im, odd.re) };
                continue;
            }
            const auto cosine = hn::Set(d, cosines[turn]);
            const auto sine = hn::Set(d, -cosines[turn < 4 ? 4 - turn : turn - 4]);
            const complexes turned = turn ? times(odd, cosine, sine) : odd;
            out[k] = plus(even, turned);
            out[half + k] = minus(even, turned);
        }
    }
}

// Stores [16, lanes] as [lanes, 16]. Each unzip moves one bit of the index to the top.
template <long width = lanes>
HWY_INLINE void store_transposed(const reals* rows, float* out)
{
    reals next[first_radix];
#pragma GCC unroll 16
    for (long row = 0; row < first_radix; row++) {
        if constexpr (width == 1) {
            hn::StoreU(rows[row], d, out + row * lanes);
        } else if (row % 2 == 0) {
            const auto [even, odd] = unzip(rows[row], rows[row + 1]);
            next[row / 2] = even;
            next[(first_radix + row) / 2] = odd;
        }
    }
    if constexpr (width > 1) {
        store_transposed<width / 2>(next, out);
    }
}

// The last pass writes to one of these two.
struct planes {
    float *re, *im;

    HWY_INLINE void prepare(long) const {}
    HWY_INLINE void store(long n, const complexes& value) const
    {
        hn::StoreU(value.re, d, re + n);
        hn::StoreU(value.im, d, im + n);
    }
};

// A spectrogram is too large for the cache. Its rows, and the samples that come next, are
// fetched a line at a time while the arithmetic goes on.
struct packed_row {
    slice_row row;
    const float* next_samples;

    HWY_INLINE void prepare(long n) const
    {
        __builtin_prefetch(row.cells + n, 1, 2);
        if (row.first) {
            __builtin_prefetch(row.power + n, 1, 2);
        }
    }
    HWY_INLINE void store(long n, const complexes& value) const
    {
        hn::StoreU(pack(value), cell_tag(), row.cells + n);
        const auto before = row.first ? hn::Zero(d) : hn::LoadU(d, row.power + n);
        hn::StoreU(add_real_product(value, value, before), d, row.power + n);
        __builtin_prefetch(next_samples + n, 0, 2);
    }
};

template <typename Size, typename Out>
HWY_INLINE void first_pass(Size size,
                           const float* in,
                           const float* window,
                           const float* twiddles,
                           planes data,
                           const Out out)
{
    const long columns = size / first_radix;
    for (long column = 0; column < columns; column += lanes) {
        complexes x[first_radix], y[first_radix];
#pragma GCC unroll 16
        for (long k = 0; k < first_radix; k++) {
            const long n = k * columns + column;
            const auto [i, q] =
                unzip(hn::LoadU(d, in + 2 * n), hn::LoadU(d, in + 2 * n + lanes));
            const auto weight = hn::LoadU(d, window + n);
            x[k] = { hn::Mul(i, weight), hn::Mul(q, weight) };
            if (k * lanes % 16 == 0) {
                out.prepare(column * first_radix + k * lanes);
            }
        }
        dft<first_radix>(x, y);
        reals real[first_radix], imag[first_radix];
        const float* turns = twiddles + column / 16 * 32 * first_radix + column % 16;
#pragma GCC unroll 16
        for (long k = 0; k < first_radix; k++, turns += 32) {
            const auto z =
                k ? times(y[k], hn::Load(d, turns), hn::Load(d, turns + 16)) : y[k];
            real[k] = z.re;
            imag[k] = z.im;
        }
        store_transposed(real, data.re + column * first_radix);
        store_transposed(imag, data.im + column * first_radix);
    }
}

// [radix, groups, 16] from `from` on -> the same from `to` on, with `stride` along the
// first axis. Offsets travel in registers: a struct would wait for the stores before it.
template <long radix, bool last, typename Out>
HWY_NOINLINE void later_pass(long groups,
                             const float* twiddles,
                             const planes& data,
                             long from,
                             const Out& output,
                             long to,
                             long stride)
{
    const float *re = data.re + from, *im = data.im + from;
    const Out out = output;
    // One loop, or the compiler would hoist more twiddles than there are registers.
    for (long n = 0, rows = (last ? 1 : groups) * first_radix; n < rows; n += lanes) {
        complexes x[radix], y[radix];
#pragma GCC unroll 16
        for (long k = 0; k < radix; k++) {
            x[k] = { hn::Load(d, re + k * rows + n), hn::Load(d, im + k * rows + n) };
        }
        dft<radix>(x, y);
#pragma GCC unroll 16
        for (long k = 0; k < radix; k++) {
            if (k && !last) {
                const float* turn = twiddles + 2 * (n / first_radix * radix + k);
                y[k] = times(y[k], hn::Set(d, turn[0]), hn::Set(d, turn[1]));
            }
            out.store(to + k * stride + n, y[k]);
        }
    }
}

// What is left is `points` rows of 16 columns. One pass turns it, in place, into `radix`
// smaller transforms, whose outputs interleave; the last writes rows `stride` apart.
template <typename Out>
void later_passes(long points,
                  const float* twiddles,
                  const planes& data,
                  long from,
                  const Out& out,
                  long to,
                  long stride)
{
    const long radix = next_radix(points), groups = points / radix;
    if (groups == 1) {
        const auto pass = radix == 16  ? later_pass<16, true, Out>
                          : radix == 8 ? later_pass<8, true, Out>
                                       : later_pass<4, true, Out>;
        return pass(1, twiddles, data, from, out, to, stride);
    }
    const auto pass =
        radix == 16 ? later_pass<16, false, planes> : later_pass<8, false, planes>;
    const long rows = groups * first_radix;
    pass(groups, twiddles, data, from, data, from, rows);
    for (long k = 0; k < radix; k++) {
        later_passes(groups,
                     twiddles + 2 * points,
                     data,
                     from + k * rows,
                     out,
                     to + k * stride,
                     radix * stride);
    }
}

template <typename Out>
void all_passes(const operands& given, const Out& out)
{
    const auto [size, in, window, twiddles, scratch] = given;
    // The padding keeps the planes in different cache sets.
    const planes data{ scratch, scratch + size + 48 };
    const auto* parts = reinterpret_cast<const float*>(in);
    // Strides that the compiler knows take no registers, which saves an eighth.
    if (constexpr std::integral_constant<long, 2048> usual; size == usual) {
        first_pass(usual, parts, window, twiddles, data, out);
    } else {
        first_pass(size, parts, window, twiddles, data, out);
    }
    later_passes(size / first_radix, twiddles + 2 * size, data, 0, out, 0, first_radix);
}

void to_planes(const operands& given, float* re, float* im)
{
    all_passes(given, planes{ re, im });
}

void to_row(const operands& given, slice_row out)
{
    const auto* next = reinterpret_cast<const float*>(given.in + given.size);
    all_passes(given, packed_row{ out, next });
}

} // namespace arraylab::stockham::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace arraylab::stockham {

HWY_EXPORT(to_planes);
HWY_EXPORT(to_row);

aligned_vector<float> twiddles(int size)
{
    const auto turn = [](long steps, long circle) {
        return std::polar(1.0, -2 * M_PI * steps / circle);
    };
    // The first pass's are [columns / 16, radix, (real, imaginary), 16].
    aligned_vector<float> table(2 * size);
    for (long column = 0; column < size / first_radix; column++) {
        for (long k = 0; k < first_radix; k++) {
            const long place = (column / 16 * first_radix + k) * 32 + column % 16;
            const auto value = turn(column * k, size);
            table[place] = value.real();
            table[place + 16] = value.imag();
        }
    }
    // Each later pass's are [groups, radix, (real, imaginary)].
    for (long left = size / first_radix; left > 1; left /= next_radix(left)) {
        for (long n = 0, radix = next_radix(left); n < left; n++) {
            const auto value = turn(n / radix * (n % radix), left);
            table.insert(table.end(), { float(value.real()), float(value.imag()) });
        }
    }
    return table;
}

void transform(const operands& given, float* re, float* im)
{
    HWY_DYNAMIC_DISPATCH(to_planes)(given, re, im);
}

void transform(const operands& given, slice_row out)
{
    HWY_DYNAMIC_DISPATCH(to_row)(given, out);
}

} // namespace arraylab::stockham
#endif
