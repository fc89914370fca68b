// SPDX-License-Identifier: GPL-3.0-or-later
#include "recording_player.h"
#include "spectral/frame_shape.h"

namespace gr::arraylearn {

// Eight usual frames: enough to keep the reader's calls few, and a front end's threads
// busy.
constexpr int buffer_samples = 1 << 19;

recording_player::recording_player(int num_channels,
                                   uint64_t num_samples,
                                   const std::vector<mark>& marks,
                                   bool repeat,
                                   reader read)
    : gr::block("recording_source",
                io_signature::make(0, 0, 0),
                io_signature::make(num_channels, num_channels, sizeof(gr_complex))),
      d_num_samples(num_samples),
      d_repeat(repeat && num_samples > 0),
      d_read(std::move(read))
{
    timeline captures;
    for (const auto& told : marks) {
        captures.add(told);
    }
    while (captures.position() < num_samples) {
        d_captures.push_back(captures.cut(num_samples - captures.position()));
    }
    const int shares = (num_channels + max_antennas - 1) / max_antennas;
    for (int port = 0; port < num_channels; port++) {
        reserve_output(*this, port, buffer_samples / shares);
    }
}

bool recording_player::check_topology(int, int)
{
    d_in_flight.save(*this);
    return true;
}

bool recording_player::start()
{
    d_in_flight.restore(*this, [this](uint64_t behind) {
        mark told =
            rest_of_capture(d_played - std::min(behind, samples_played())).opening();
        told.gap.reset();
        return to_tags(told);
    });
    return true;
}

bool recording_player::stop()
{
    keep_output_sizes(*this);
    return true;
}

int recording_player::general_work(int noutput_items,
                                   gr_vector_int&,
                                   gr_vector_const_void_star&,
                                   gr_vector_void_star& output_items)
{
    if (d_played == d_num_samples && !d_repeat) {
        return WORK_DONE;
    }
    span next = rest_of_capture(d_played);
    const int count = std::min<uint64_t>(noutput_items, next.length);
    if (!d_read(next.start, count, output_items)) {
        return WORK_DONE;
    }
    if (next.starts_capture) {
        next.discontinuity |= next.start == 0 && d_played > 0;
        write_mark(*this, 0, next.opening());
    }
    d_played += count;
    return count;
}

span recording_player::rest_of_capture(uint64_t played) const
{
    const uint64_t sample = played % d_num_samples;
    const auto capture =
        std::partition_point(d_captures.begin(), d_captures.end(), [&](const span& each) {
            return each.start + each.length <= sample;
        });
    return capture->after(sample - capture->start);
}

} // namespace gr::arraylearn
