// SPDX-License-Identifier: GPL-3.0-or-later
#include "interleaver.h"
#include "cpu_dispatch.h"
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <volk/volk.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "the datatypes are little-endian");

namespace gr::arraylearn {
namespace {

constexpr float short_scale = 32768;
constexpr float full_scale = (short_scale - 1) / short_scale;

// A NaN counts too.
ARRAYLEARN_CPU_CLONES int count_clipped(const float* parts, int count)
{
    int within = 0;
    for (int n = 0; n < count; n++) {
        within += (std::abs(parts[2 * n]) < full_scale) &
                  (std::abs(parts[2 * n + 1]) < full_scale);
    }
    return count - within;
}

template <int Words>
void scatter(const void* samples, int count, uint32_t* rows, int channel, int channels)
{
    constexpr size_t bytes = Words * sizeof(uint32_t);
    for (int n = 0; n < count; n++) {
        std::memcpy(rows + Words * (n * channels + channel),
                    static_cast<const char*>(samples) + n * bytes,
                    bytes);
    }
}

} // namespace

interleaver::interleaver(int num_channels, const std::string& datatype)
    : d_as_shorts(datatype == "ci16_le"),
      d_shorts(most_samples),
      d_rows(2 * most_samples * num_channels)
{
    if (!d_as_shorts && datatype != "cf32_le") {
        throw std::invalid_argument("datatype must be ci16_le or cf32_le");
    }
}

std::string_view interleaver::encode(const gr_vector_const_void_star& channels,
                                     int first,
                                     int count,
                                     std::vector<uint64_t>& clipped)
{
    const int total = channels.size();
    for (int channel = 0; channel < total; channel++) {
        const float* parts = static_cast<const float*>(channels[channel]) + 2 * first;
        clipped[channel] += count_clipped(parts, count);
        if (d_as_shorts) {
            volk_32f_s32f_convert_16i(reinterpret_cast<int16_t*>(d_shorts.data()),
                                      parts,
                                      short_scale,
                                      2 * count);
            scatter<1>(d_shorts.data(), count, d_rows.data(), channel, total);
        } else {
            scatter<2>(parts, count, d_rows.data(), channel, total);
        }
    }
    const size_t sample_bytes = d_as_shorts ? sizeof(uint32_t) : sizeof(gr_complex);
    return { reinterpret_cast<const char*>(d_rows.data()), sample_bytes * total * count };
}

} // namespace gr::arraylearn
