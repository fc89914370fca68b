// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <numeric>
#include <unistd.h>

// Sizing a block's buffers, and what the scheduler knows of them but keeps from work().
namespace gr::arraylearn {

struct input_state {
    int unread, capacity;
    bool ended;
};

inline input_state state_of_input(const gr::block& block, int port)
{
    const auto input = block.detail()->input(port);
    const gr::thread::scoped_lock lock(*input->mutex());
    return { input->items_available(),
             input->max_possible_items_available(),
             input->done() };
}

//! Asks for at least `items` in whole pages; GNU Radio warns of any other size.
inline void reserve_output(gr::block& block, int port, long items)
{
    const long page = sysconf(_SC_PAGESIZE);
    const long item = block.output_signature()->sizeof_stream_item(port);
    const long step = page / std::gcd(page, item);
    block.set_min_output_buffer(port, (items + step - 1) / step * step);
}

//! Call from stop(). The scheduler takes the last size for a maximum, and would then
//! shrink the buffers.
inline void keep_output_sizes(gr::block& block)
{
    for (int port = 0; port < block.detail()->noutputs(); port++) {
        block.set_max_output_buffer(port, -1);
    }
}

//! How many samples to wait for: a whole frame, or what is left of an input that ended.
inline int frame_or_remainder(const gr::block& block, int frame_samples)
{
    int wanted = frame_samples;
    for (int port = 0; port < block.detail()->ninputs(); port++) {
        if (const auto input = state_of_input(block, port); input.ended) {
            wanted = std::min(wanted, input.unread);
        }
    }
    return std::max(wanted, 1);
}

inline int room_in_output(const gr::block& block, int port)
{
    const auto output = block.detail()->output(port);
    const gr::thread::scoped_lock lock(*output->mutex());
    return output->space_available();
}

/*!
 * \brief Call from work() after consuming input without giving any output.
 *
 * Otherwise the scheduler waits for each reader of the outputs to leave its own work(),
 * which a slow model may not do for seconds, and the radio overruns meanwhile.
 */
inline void report_progress(const gr::block& block) { block.detail()->d_produce_or = 1; }

} // namespace gr::arraylearn
