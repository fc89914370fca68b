// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/combining.h"
#include "cpu_dispatch.h"

namespace arraylab {

ARRAYLEARN_CPU_CLONES void combine(const antenna_samples& in,
                                   const std::vector<sample>& weights,
                                   long first,
                                   long count,
                                   sample* out)
{
    // Short stretches keep every antenna's samples coming from memory at once.
    constexpr long stretch = 64, line = 8;
    for (long done = 0; done < count; done += stretch) {
        const long size = std::min(stretch, count - done);
        auto* sums = reinterpret_cast<float*>(out + done);
        for (size_t k = 0; k < in.size(); k++) {
            const sample* own = in[k] + first + done;
            for (long n = 0; n < stretch; n += line) {
                __builtin_prefetch(own + 4 * stretch + n);
            }
            const auto* parts = reinterpret_cast<const float*>(own);
            const float re = weights[k].real(), im = weights[k].imag();
#pragma omp simd
            for (long n = 0; n < size; n++) {
                const float i = parts[2 * n], q = parts[2 * n + 1];
                sums[2 * n] = re * i - im * q + (k ? sums[2 * n] : 0);
                sums[2 * n + 1] = re * q + im * i + (k ? sums[2 * n + 1] : 0);
            }
        }
    }
}

} // namespace arraylab
