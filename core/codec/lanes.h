// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <array>
#include <cmath>
#include <cstring>

// Sixteen FFTs side by side. No butterfly moves data between lanes, so plain loops fill
// the vector units of any CPU.
namespace array_codec {

constexpr int lanes = 16;
constexpr int longest_fft = 256;

struct alignas(64) pack {
    float re[lanes], im[lanes];
};

#define FOR_EACH_LANE(lane) _Pragma("omp simd") for (int lane = 0; lane < lanes; lane++)

//! exp(-2 pi i cycles)
inline sample turn(double cycles) { return sample(std::polar(1.0, -2 * M_PI * cycles)); }

//! Sets one lane to (re + i im) times a factor.
inline void set_product(pack& to, int lane, float re, float im, float by_re, float by_im)
{
    to.re[lane] = re * by_re - im * by_im;
    to.im[lane] = re * by_im + im * by_re;
}

inline void set_product(pack& to, int lane, float re, float im, const sample& by)
{
    set_product(to, lane, re, im, by.real(), by.imag());
}

class lane_fft
{
public:
    lane_fft()
    {
        for (int i = 0; i < longest_fft; i++) {
            d_turns[i] = turn(double(i) / longest_fft);
            d_reversed[i] = i ? d_reversed[i / 2] / 2 + i % 2 * longest_fft / 2 : 0;
        }
    }

    //! Where run() leaves a bin.
    int place(int bin, int size) const
    {
        return d_reversed[bin] >> (__builtin_ctz(longest_fft) - __builtin_ctz(size));
    }

    //! In place and unscaled, by radix 4. `size` is a power of two.
    void run(pack* data, int size) const
    {
        int span = size;
        for (; span >= 4; span /= 4) {
            for (int first = 0; first < size; first += span) {
                for (int i = 0; i < span / 4; i++) {
                    butterfly(data + first + i, span / 4, i * (longest_fft / span));
                }
            }
        }
        for (int first = 0; span == 2 && first < size; first += 2) {
            pack &a = data[first], &b = data[first + 1];
            FOR_EACH_LANE (l) {
                const float re = b.re[l], im = b.im[l];
                b.re[l] = a.re[l] - re, b.im[l] = a.im[l] - im;
                a.re[l] += re, a.im[l] += im;
            }
        }
    }

private:
    void butterfly(pack* data, int stride, int angle) const
    {
        pack &a = data[0], &b = data[stride], &c = data[2 * stride],
             &d = data[3 * stride];
        const sample once = d_turns[angle], twice = d_turns[2 * angle],
                     thrice = d_turns[3 * angle];
        FOR_EACH_LANE (l) {
            const float even_re = a.re[l] + c.re[l], even_im = a.im[l] + c.im[l];
            const float odd_re = b.re[l] + d.re[l], odd_im = b.im[l] + d.im[l];
            const float ac_re = a.re[l] - c.re[l], ac_im = a.im[l] - c.im[l];
            const float bd_re = b.re[l] - d.re[l], bd_im = b.im[l] - d.im[l];
            a.re[l] = even_re + odd_re, a.im[l] = even_im + odd_im;
            set_product(b, l, even_re - odd_re, even_im - odd_im, twice);
            set_product(c, l, ac_re + bd_im, ac_im - bd_re, once);
            set_product(d, l, ac_re - bd_im, ac_im + bd_re, thrice);
        }
    }

    std::array<sample, longest_fft> d_turns;
    std::array<int, longest_fft> d_reversed;
};

//! Lane j of from(i) becomes lane i of to(j). Both give pointers to `lanes` floats.
template <typename From, typename To>
void transpose(From from, To to)
{
    // Four perfect shuffles, which compilers know how to vectorise.
    constexpr int half = lanes * lanes / 2;
    alignas(64) float square[2][lanes * lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; i++) {
        std::memcpy(square[0] + i * lanes, from(i), sizeof(float) * lanes);
    }
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
#pragma GCC unroll 8
        for (int first = 0; first < half; first += lanes) {
            FOR_EACH_LANE (l) {
                const int i = first + l;
                square[~round & 1][2 * i] = square[round & 1][i];
                square[~round & 1][2 * i + 1] = square[round & 1][half + i];
            }
        }
    }
#pragma GCC unroll 16
    for (int i = 0; i < lanes; i++) {
        std::memcpy(to(i), square[0] + i * lanes, sizeof(float) * lanes);
    }
}

//! The same for both halves of packs, to which `from` and `to` give pointers.
template <typename From, typename To>
void transpose_packs(From from, To to)
{
    transpose([&](int i) { return from(i)->re; }, [&](int i) { return to(i)->re; });
    transpose([&](int i) { return from(i)->im; }, [&](int i) { return to(i)->im; });
}

} // namespace array_codec
