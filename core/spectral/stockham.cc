// SPDX-License-Identifier: GPL-3.0-or-later
// An FFT that decimates in frequency. The first pass has radix 16 and, as in Stockham's,
// is transposed; so every later pass works in place on whole vectors, with no shuffles.
#include "spectral/stockham.h"

// Vectors of unknown length cannot be kept in arrays.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectral/stockham.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#ifndef ARRAYLAB_STOCKHAM_PASSES
#define ARRAYLAB_STOCKHAM_PASSES
namespace arraylab::stockham {

constexpr long first_radix = 16;

// Of a later pass, with `left` points still to combine. None is left with radix 2.
constexpr long next_radix(long left) { return left == 32 ? 8 : std::min(left, 16L); }

} // namespace arraylab::stockham
#endif

HWY_BEFORE_NAMESPACE();
namespace arraylab::stockham::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using tag = hn::CappedTag<float, 16>;
using reals = hn::Vec<tag>;
constexpr tag d;
constexpr long lanes = hn::MaxLanes(d);

struct complexes {
    reals re, im;
};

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

// Splits two vectors' worth of values into the even and the odd ones.
HWY_INLINE complexes unzip(reals first, reals second)
{
#if HWY_TARGET == HWY_SCALAR
    return { first, second };
#else
    return { hn::ConcatEven(d, second, first), hn::ConcatOdd(d, second, first) };
#endif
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

HWY_INLINE void first_pass(long size,
                           const float* in,
                           const float* window,
                           const float* twiddles,
                           float* re,
                           float* im)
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
        store_transposed(real, re + column * first_radix);
        store_transposed(imag, im + column * first_radix);
    }
}

struct planes {
    float *re, *im;
    planes operator+(long offset) const { return { re + offset, im + offset }; }
};

// [radix, groups, 16] -> the same, with `stride` along the first axis
template <long radix, bool last>
HWY_NOINLINE void
later_pass(long groups, const float* twiddles, planes in, planes out, long stride)
{
    for (long group = 0; group < groups; group++, twiddles += 2 * radix) {
        for (long column = 0; column < first_radix; column += lanes) {
            complexes x[radix], y[radix];
#pragma GCC unroll 16
            for (long k = 0; k < radix; k++) {
                const long n = (k * groups + group) * first_radix + column;
                x[k] = { hn::Load(d, in.re + n), hn::Load(d, in.im + n) };
            }
            dft<radix>(x, y);
#pragma GCC unroll 16
            for (long k = 0; k < radix; k++) {
                if (k && !last) {
                    const float* turn = twiddles + 2 * k;
                    y[k] = times(y[k], hn::Set(d, turn[0]), hn::Set(d, turn[1]));
                }
                const long n = k * stride + group * first_radix + column;
                hn::StoreU(y[k].re, d, out.re + n);
                hn::StoreU(y[k].im, d, out.im + n);
            }
        }
    }
}

// What is left is `points` rows of 16 columns. One pass turns it, in place, into `radix`
// smaller transforms, whose outputs interleave; the last writes rows `stride` apart.
void later_passes(
    long points, const float* twiddles, planes data, planes out, long stride)
{
    const long radix = next_radix(points), groups = points / radix;
    if (groups == 1) {
        const auto pass = radix == 16  ? later_pass<16, true>
                          : radix == 8 ? later_pass<8, true>
                                       : later_pass<4, true>;
        return pass(1, twiddles, data, out, stride);
    }
    const auto pass = radix == 16 ? later_pass<16, false> : later_pass<8, false>;
    pass(groups, twiddles, data, data, groups * first_radix);
    for (long k = 0; k < radix; k++) {
        later_passes(groups,
                     twiddles + 2 * points,
                     data + k * groups * first_radix,
                     out + k * stride,
                     radix * stride);
    }
}

void all_passes(int size,
                const sample* in,
                const float* window,
                const float* twiddles,
                float* scratch,
                float* re,
                float* im)
{
    // The padding keeps the planes in different cache sets.
    const planes data{ scratch, scratch + size + 48 };
    first_pass(
        size, reinterpret_cast<const float*>(in), window, twiddles, data.re, data.im);
    later_passes(size / first_radix, twiddles + 2 * size, data, { re, im }, first_radix);
}

} // namespace arraylab::stockham::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace arraylab::stockham {

HWY_EXPORT(all_passes);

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

void transform(int size,
               const sample* in,
               const float* window,
               const float* twiddles,
               float* scratch,
               float* re,
               float* im)
{
    HWY_DYNAMIC_DISPATCH(all_passes)(size, in, window, twiddles, scratch, re, im);
}

} // namespace arraylab::stockham
#endif
