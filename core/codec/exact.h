// SPDX-License-Identifier: GPL-3.0-or-later
// Chunks that hold the input's own integers: 256 samples to a row, with no transform.
#pragma once

#include "sections.h"

namespace array_codec {

//! False unless every sample is a whole multiple of `step`, of 16 bits or fewer.
bool write_exactly(const chunk_shape& shape,
                   const sample* const* antennas,
                   float step,
                   section_writer& out);

//! Fills the antennas that are not null, unless it throws `damaged`. `rows` is scratch.
void read_exactly(const chunk_shape& shape,
                  section_reader& in,
                  row* rows,
                  sample* const* antennas);

} // namespace array_codec
