// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/spectrogram.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

ARRAYLEARN_CPU_CLONES void pack(const float* re,
                                const float* im,
                                long bins,
                                bool first,
                                cell* __restrict cells,
                                float* __restrict power)
{
    for (long bin = 0; bin < bins; bin++) {
        cells[bin] = to_cell(re[bin], im[bin]);
        power[bin] = re[bin] * re[bin] + im[bin] * im[bin] + (first ? 0.0f : power[bin]);
    }
}

} // namespace

void slice_store::reshape(int antennas, int bins, int count)
{
    d_antennas = antennas;
    d_bins = bins;
    const size_t values = count * stride();
    d_cells.resize(std::max(d_cells.size(), antennas * values));
    d_power.resize(std::max(d_power.size(), values));
}

void slice_store::write(int index, int antenna, const float* re, const float* im)
{
    cell* cells = &d_cells[(long(index) * d_antennas + antenna) * stride()];
    pack(re, im, d_bins, antenna == 0, cells, &d_power[index * stride()]);
}

} // namespace arraylab
