// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "samples/conversion.h"
#include <string>

namespace arraylab {

//! Positioned reads of the samples among a file's bytes. Threads may share it.
struct sample_file {
    std::string name; //!< for messages
    int descriptor;
    size_t extents;           //!< the runs of bytes that hold samples
    const int64_t* offsets;   //!< of each, in the file
    const int64_t* positions; //!< of each and of the end, among the samples' bytes

    //! Both throw input_error.
    void read_bytes(int64_t position, size_t size, char* out) const;
    void read(const deinterleaver& rows,
              int64_t start,
              size_t count,
              sample* const* outputs) const;
};

} // namespace arraylab
