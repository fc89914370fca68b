// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>
#include <string>

namespace gr::arraylearn {

/*!
 * \brief Restores an array's streams from an array_compressor's bytes.
 *
 * It may join a stream anywhere. Damaged chunks are left out, and a `gap` tag counts
 * their samples. Each capture starts with `rx_rate`, `rx_freq`, `rx_time` and
 * `rx_gain` tags, as far as they are known.
 */
class ARRAYLEARN_API array_decompressor : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<array_decompressor>;

    static sptr make(int num_channels = 4);

    //! A channel's samples that were lost between the compressor and here.
    virtual uint64_t samples_lost() const = 0;

    //! Why the block ended early, or nothing.
    virtual std::string error() const = 0;
};

} // namespace gr::arraylearn
