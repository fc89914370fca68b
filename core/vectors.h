// SPDX-License-Identifier: GPL-3.0-or-later
// Aligned storage, and the small loops over it that the compiler vectorises.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <new>
#include <sys/mman.h>
#include <utility>
#include <vector>

namespace arraylab {

using sample = std::complex<float>;
using antenna_samples = std::vector<const sample*>;

//! Aligns to a cache line; or, from one's size up, to a huge page, since a walk across a
//! spectrogram would otherwise miss the TLB at every slice.
template <typename T>
struct aligned_allocator {
    using value_type = T;
    static constexpr size_t cache_line = 64, huge_page = 1 << 21;

    aligned_allocator() = default;
    template <typename U>
    aligned_allocator(const aligned_allocator<U>&)
    {
    }
    static size_t alignment(size_t count)
    {
        return count * sizeof(T) >= huge_page ? huge_page : cache_line;
    }
    T* allocate(size_t count)
    {
        const size_t unit = alignment(count), size = count * sizeof(T);
        void* room = operator new(size, std::align_val_t(unit));
#ifdef MADV_HUGEPAGE
        if (unit == huge_page) {
            madvise(room, size / unit * unit, MADV_HUGEPAGE);
        }
#endif
        return static_cast<T*>(room);
    }
    void deallocate(T* values, size_t count)
    {
        operator delete(values, std::align_val_t(alignment(count)));
    }
    bool operator==(const aligned_allocator&) const { return true; }
    bool operator!=(const aligned_allocator&) const { return false; }
};

template <typename T>
using aligned_vector = std::vector<T, aligned_allocator<T>>;

template <typename To, typename From>
To bit_cast(From value)
{
    To result;
    std::memcpy(&result, &value, sizeof result);
    return result;
}

//! The least power of two that is at least `value`.
inline int power_of_two_over(double value)
{
    return 1 << std::max(int(std::ceil(std::log2(value))), 0);
}

inline float sum(const float* values, long count)
{
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (long n = 0; n < count; n++) {
        total += values[n];
    }
    return total;
}

//! Of values that are not negative.
inline float largest(const float* values, long count)
{
    float result = 0;
#pragma omp simd reduction(max : result)
    for (long n = 0; n < count; n++) {
        result = std::max(result, values[n]);
    }
    return result;
}

inline void
add_to(float* __restrict total, const float* values, long count, float gain = 1)
{
    for (long n = 0; n < count; n++) {
        total[n] += gain * values[n];
    }
}

//! The mean of each run of `width` values.
template <int width>
void pool(const float* __restrict in, long count, float* __restrict out)
{
    for (long n = 0; n < count; n++) {
        float total = 0;
        for (long k = 0; k < width; k++) {
            total += in[width * n + k];
        }
        out[n] = total / width;
    }
}

//! A covariance over the product of two deviations, kept in bounds whatever the rounding.
inline float correlation(float covariance, float deviations)
{
    return std::abs(covariance) < deviations ? covariance / deviations : covariance > 0;
}

//! Within 2e-7, and -127 at zero. The C library's would stop a loop from vectorising.
inline float fast_log2(float x)
{
    // x = 2^exponent * m, with m between 0.71 and 1.41; then the series for atanh.
    const auto bits = bit_cast<int32_t>(x);
    const int32_t exponent = (bits - 0x3f3504f3) >> 23;
    const float m = bit_cast<float>(bits - exponent * (1 << 23));
    const float z = (m - 1) / (m + 1), zz = z * z;
    return exponent +
           z * (2.88539008f + zz * (0.96179669f + zz * (0.57707802f + zz * 0.4343f)));
}

} // namespace arraylab
