// SPDX-License-Identifier: GPL-3.0-or-later
// Between one complex float array a channel, and samples as files hold them: one of each
// channel after another. An integer's full scale is 1.0.
#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <vector>

namespace arraylab {

using sample = std::complex<float>;

//! Reads rows of any SigMF datatype, and of packed 24-bit integers (`ci24_le`).
class deinterleaver
{
public:
    //! Takes the \p picked of \p num_channels. Throws std::invalid_argument.
    deinterleaver(std::string_view datatype,
                  size_t num_channels,
                  std::vector<size_t> picked);

    size_t row_bytes() const { return d_sample_bytes * d_num_channels; }

    //! Whether the rows are one channel's samples, just as we hold them.
    bool only_copies() const { return d_only_copies; }

    //! Writes \p count samples from \p first on, to one output for each picked channel.
    void read(const char* rows, size_t count, sample* const* outputs, size_t first) const;

private:
    size_t d_num_channels, d_sample_bytes;
    std::vector<size_t> d_picked;
    bool d_is_complex, d_swap_bytes, d_only_copies;
    void (*d_read_tile)(const char*, size_t, size_t, bool, bool, float*);
};

//! Writes `cf32_le` rows.
void interleave(const sample* const* channels,
                int num_channels,
                size_t count,
                float* rows);

//! Writes `ci16_le` rows. Values are rounded and clipped, and a NaN becomes zero.
void interleave(const sample* const* channels,
                int num_channels,
                size_t count,
                int16_t* rows);

//! The samples with a part at or over 16 bits' full scale, or a NaN.
size_t count_clipped(const sample* samples, size_t count);

} // namespace arraylab
