// SPDX-License-Identifier: GPL-3.0-or-later
#include "channel_masker_impl.h"
#include "tags.h"
#include <cstring>

namespace gr::arraylearn {

channel_masker::sptr channel_masker::make(
    int num_antennas, int fft_size, int slices, int antenna, unsigned seed)
{
    return gnuradio::make_block_sptr<channel_masker_impl>(
        frame_shape(num_antennas, fft_size, slices), antenna, seed);
}

channel_masker_impl::channel_masker_impl(const frame_shape& shape,
                                         int antenna,
                                         unsigned seed)
    : gr::sync_block("channel_masker",
                     io_signature::make(1, 1, shape.stft_bytes()),
                     io_signature::make(1, 1, shape.stft_bytes())),
      d_shape(shape),
      d_random(seed)
{
    set_antenna(antenna);
}

void channel_masker_impl::set_antenna(int antenna)
{
    if (antenna < random_antenna || antenna >= d_shape.antennas) {
        throw std::invalid_argument("antenna must be -1 (random) or 0 to " +
                                    std::to_string(d_shape.antennas - 1) + ", not " +
                                    std::to_string(antenna));
    }
    d_antenna = antenna;
}

int channel_masker_impl::work(int noutput_items,
                              gr_vector_const_void_star& input_items,
                              gr_vector_void_star& output_items)
{
    const auto* in = static_cast<const char*>(input_items[0]);
    auto* out = static_cast<char*>(output_items[0]);
    const size_t antenna_bytes = d_shape.stft_bytes() / d_shape.antennas;
    for (int frame = 0; frame < noutput_items; frame++) {
        int masked = d_antenna;
        if (masked == random_antenna) {
            // The standard distributions differ between libraries; a seed must not.
            masked = d_random() % d_shape.antennas;
        }
        for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
            if (antenna == masked) {
                std::memset(out, 0, antenna_bytes);
            } else {
                std::memcpy(out, in, antenna_bytes);
            }
            in += antenna_bytes;
            out += antenna_bytes;
        }
        add_item_tag(
            0, nitems_written(0) + frame, keys().masked_antenna, pmt::from_long(masked));
    }
    return noutput_items;
}

} // namespace gr::arraylearn
