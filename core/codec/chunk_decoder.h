// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "filter_bank.h"
#include "record.h"
#include "sections.h"

namespace array_codec {

//! One thread's working memory.
class chunk_decoder
{
public:
    //! Fills `header.samples` of each antenna that is not null. False, with nothing
    //! written, if the frame is damaged. Noise of the power `fill`, where the step is
    //! one, stands in for what the encoder dropped.
    bool decode(const record_header& header,
                std::string_view frame,
                sample* const* antennas,
                float fill = 0);

private:
    filter_bank d_bank;
    section_reader d_in;
    std::vector<row> d_rows;
};

} // namespace array_codec
