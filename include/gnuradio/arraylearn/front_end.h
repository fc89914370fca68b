// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>

namespace gr::arraylearn {

/*!
 * \brief A block that cuts one stream an antenna into frames, and gives one item a frame.
 *
 * It follows the first input's `rx_freq`, `rx_rate`, `rx_time` and `gap` tags. A retune,
 * a gap or the end of the stream cuts a frame short, so no frame spans one.
 *
 * Each item is tagged `frame_start` and `frame_length`, in samples, and `rx_freq`,
 * `rx_rate` and `rx_time` where they are known. The first after a retune or a gap is also
 * tagged `discontinuity`.
 */
class ARRAYLEARN_API front_end : virtual public gr::block
{
public:
    //! How many frames were left out because they held a NaN or an infinity.
    virtual uint64_t frames_dropped() const = 0;
};

} // namespace gr::arraylearn
