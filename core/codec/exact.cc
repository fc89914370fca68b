// SPDX-License-Identifier: GPL-3.0-or-later
#include "exact.h"
#include "cpu_dispatch.h"
#include "tiles.h"
#include <cmath>

namespace array_codec {
namespace {

constexpr float finest_step = 1.0f / 32768;

//! Whether they are all whole numbers of 16 bits.
ARRAYLEARN_CPU_CLONES bool to_row(const float* parts, int count, float gain, row& values)
{
    int misfits = 0;
#pragma omp simd reduction(| : misfits)
    for (int i = 0; i < count; i++) {
        const float re = values.re[i] = gain * parts[2 * i],
                    im = values.im[i] = gain * parts[2 * i + 1];
        misfits |= (re != std::rint(re)) | (im != std::rint(im)) |
                   (std::abs(re) + std::abs(im) > 65536);
    }
    return !misfits;
}

} // namespace

bool write_exactly(const chunk_shape& shape,
                   const sample* const* antennas,
                   float step,
                   section_writer& out)
{
    if (step < finest_step) {
        return false;
    }
    out.put(steps, step);
    dither none(false, 0);
    for (int antenna = 0; antenna < shape.channels; antenna++) {
        for (int first = 0; first < shape.samples; first += slots) {
            row values{};
            const auto* parts = reinterpret_cast<const float*>(antennas[antenna] + first);
            if (!to_row(
                    parts, std::min(slots, shape.samples - first), 1 / step, values)) {
                return false;
            }
            write_row(values, ~0u, none, out);
        }
    }
    return true;
}

void read_exactly(const chunk_shape& shape,
                  section_reader& in,
                  row* rows,
                  sample* const* antennas)
{
    const float step = in.take<float>(steps);
    const int antenna_rows = (shape.samples + slots - 1) / slots;
    dither none(false, 0);
    for (int index = 0; index < shape.channels * antenna_rows; index++) {
        read_row(in, none, rows[index]);
    }
    if (!in.is_used_up() || !(step >= finest_step && step <= 1)) {
        throw damaged();
    }
    for (int antenna = 0; antenna < shape.channels; antenna++, rows += antenna_rows) {
        for (int n = 0; antennas[antenna] && n < shape.samples; n++) {
            const row& values = rows[n / slots];
            antennas[antenna][n] =
                step * sample(values.re[n % slots], values.im[n % slots]);
        }
    }
}

} // namespace array_codec
