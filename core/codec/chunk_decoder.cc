// SPDX-License-Identifier: GPL-3.0-or-later
#include "chunk_decoder.h"
#include "directions.h"
#include "exact.h"
#include "scaling.h"
#include "tiles.h"
#include <algorithm>

namespace array_codec {
namespace {

//! Leaves the rows in units of their antennas' steps.
void read_band(section_reader& in,
               dither& offsets,
               dither& noise,
               int channels,
               float fill,
               row* rows)
{
    const auto [used, rank] = in.take<std::array<uint8_t, 2>>(band_counts);
    if (used > channels || rank > used) {
        throw damaged();
    }
    for (int i = 0; i < used; i++) {
        read_row(in, offsets, rows[i]);
    }
    std::memset(rows + used, 0, sizeof(row) * (channels - used));
    for (int i = 0; i < channels && fill > 0; i++) {
        fill_empty_tiles(rows[i], noise, fill);
    }

    direction found[max_channels];
    for (int k = 0; k < rank; k++) {
        found[k].size = channels - k;
        for (int i = 0; i < found[k].size; i++) {
            found[k].re[i] = in.take<int8_t>(directions);
            found[k].im[i] = in.take<int8_t>(directions);
        }
    }
    for (int k = rank - 1; k >= 0; k--) {
        reflection(found[k]).apply(rows + k);
    }
    for (int i = 0; i < channels && used > 0; i++) {
        if (const int refinement = in.take<uint8_t>(refinements)) {
            scale_row(rows[i], refined(1, refinement));
        }
    }
}

} // namespace

bool chunk_decoder::decode(const record_header& header,
                           std::string_view frame,
                           sample* const* antennas,
                           float fill)
{
    const chunk_shape shape(header.channels, header.samples);
    d_rows.resize(shape.channels * max_bands);
    float antenna_steps[max_channels];
    try {
        d_in.open(frame, max_bytes(shape));
        const auto kind = d_in.take<coding>(steps);
        if (kind == coding::exact) {
            read_exactly(shape, d_in, d_rows.data(), antennas);
            return true;
        }
        dither offsets(kind == coding::dithered, header.position.first_sample);
        dither noise(true, ~header.position.first_sample);
        for (int antenna = 0; antenna < shape.channels; antenna++) {
            antenna_steps[antenna] = d_in.take<float>(steps);
            if (!std::isfinite(antenna_steps[antenna])) {
                return false;
            }
        }
        for (int band = 0; band < shape.bands; band++) {
            read_band(d_in,
                      offsets,
                      noise,
                      shape.channels,
                      fill,
                      &d_rows[band * shape.channels]);
        }
    } catch (const damaged&) {
        return false;
    }
    if (!d_in.is_used_up()) {
        return false;
    }
    for (int antenna = 0; antenna < shape.channels; antenna++) {
        if (antennas[antenna]) {
            d_bank.synthesise(
                shape, &d_rows[antenna], antenna_steps[antenna], antennas[antenna]);
        }
    }
    return true;
}

} // namespace array_codec
