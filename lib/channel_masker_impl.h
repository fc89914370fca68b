// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/frame_shape.h"
#include <atomic>
#include <gnuradio/arraylearn/channel_masker.h>
#include <random>

namespace gr::arraylearn {

using namespace arraylab;

class channel_masker_impl : public channel_masker
{
public:
    channel_masker_impl(const frame_shape& shape, int antenna, unsigned seed);

    void set_antenna(int antenna) override;
    int antenna() const override { return d_antenna; }

    int work(int noutput_items,
             gr_vector_const_void_star& input_items,
             gr_vector_void_star& output_items) override;

private:
    const frame_shape d_shape;
    std::atomic<int> d_antenna;
    std::mt19937 d_random;
};

} // namespace gr::arraylearn
