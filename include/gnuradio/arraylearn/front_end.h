// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>
#include <string>

namespace gr::arraylearn {

/*!
 * \brief A block that cuts one stream an antenna into frames, and gives one item a frame.
 *
 * It follows the first input's `rx_freq`, `rx_rate`, `rx_time`, `rx_gain` and `gap` tags.
 * A retune, a gap, a new gain or the end of the stream cuts a frame short.
 *
 * Each item is tagged `frame_start` and `frame_length`, in samples, and `rx_freq`,
 * `rx_rate`, `rx_time` and `rx_gain` where known. The first after a retune or a gap is
 * also tagged `discontinuity`, as is the first after a frame that was left out.
 */
class ARRAYLEARN_API front_end : virtual public gr::block
{
public:
    //! How many frames were left out because they held a NaN or an infinity.
    virtual uint64_t frames_dropped() const = 0;

    /*!
     * \brief What to do with a frame when this block or its readers cannot keep up.
     *
     * `wait` holds the source back, which suits files. `skip` leaves the frame out before
     * any work is done on it, so that a radio never overruns. `auto`, the default, skips
     * if the stream has a `radio` tag, as those from this module's radio sources do.
     */
    virtual void set_when_busy(const std::string& policy) = 0;

    //! How many frames were left out to keep up.
    virtual uint64_t frames_skipped() const = 0;
};

} // namespace gr::arraylearn
