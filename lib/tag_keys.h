// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pmt/pmt.h>

namespace gr::arraylearn {

struct tag_keys {
    const pmt::pmt_t frequency = pmt::intern("rx_freq");
    const pmt::pmt_t rate = pmt::intern("rx_rate");
    const pmt::pmt_t time = pmt::intern("rx_time");
    const pmt::pmt_t gain = pmt::intern("rx_gain");
    const pmt::pmt_t counter = pmt::intern("rf_timestamp");
    const pmt::pmt_t radio = pmt::intern("radio");
    const pmt::pmt_t gap = pmt::intern("gap");
    const pmt::pmt_t frame_start = pmt::intern("frame_start");
    const pmt::pmt_t frame_length = pmt::intern("frame_length");
    const pmt::pmt_t discontinuity = pmt::intern("discontinuity");
    const pmt::pmt_t masked_antenna = pmt::intern("masked_antenna");
};

inline const tag_keys& keys()
{
    static const tag_keys interned;
    return interned;
}

} // namespace gr::arraylearn
