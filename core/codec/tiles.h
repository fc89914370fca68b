// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "sections.h"

// A row is rounded to whole numbers, and stored in tiles of 32 slots. Each goes to the
// section for tiles of its loudness.
namespace array_codec {

constexpr int tile_slots = 32;
constexpr int row_tiles = slots / tile_slots;

using tile_powers = std::array<float, row_tiles>;

//! Each tile's mean power.
tile_powers measure_tiles(const row& values);

/*!
 * \brief Pseudo-random offsets that are added before rounding and taken off after it.
 *
 * The error is then white and independent of the input, however weak that is. So a signal
 * far under the step survives, and faint noise does not turn into blips.
 */
class dither
{
public:
    dither(bool enabled, uint64_t first_sample);

    //! Each call gives the next row's.
    row next();

private:
    const float d_scale;
    uint32_t d_counter;
};

//! Stores the tiles whose bits are set in `kept`. What that loses is left in `values`.
void write_row(row& values, unsigned kept, dither& source, section_writer& out);

void read_row(section_reader& in, dither& source, row& values);

//! Puts white noise of this power into each tile that is all zeros.
void fill_empty_tiles(row& values, dither& source, float power);

} // namespace array_codec
