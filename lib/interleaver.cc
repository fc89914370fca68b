// SPDX-License-Identifier: GPL-3.0-or-later
#include "interleaver.h"
#include "samples/conversion.h"
#include <stdexcept>

namespace gr::arraylearn {

interleaver::interleaver(int num_channels, const std::string& datatype)
    : d_as_shorts(datatype == "ci16_le"),
      d_inputs(num_channels),
      d_rows(sizeof(gr_complex) * most_samples * num_channels)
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
        d_inputs[channel] = static_cast<const gr_complex*>(channels[channel]) + first;
        clipped[channel] += arraylab::count_clipped(d_inputs[channel], count);
    }
    char* rows = d_rows.data();
    if (d_as_shorts) {
        arraylab::interleave(
            d_inputs.data(), total, count, reinterpret_cast<int16_t*>(rows));
    } else {
        arraylab::interleave(
            d_inputs.data(), total, count, reinterpret_cast<float*>(rows));
    }
    return { rows, 2 * (d_as_shorts ? sizeof(int16_t) : sizeof(float)) * total * count };
}

} // namespace gr::arraylearn
