// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "framing_block.h"
#include "spectral/slice_fft.h"
#include <deque>
#include <gnuradio/arraylearn/multichannel_stft.h>

namespace gr::arraylearn {

class multichannel_stft_impl : public multichannel_stft, public framing_block
{
public:
    multichannel_stft_impl(const frame_shape& shape,
                           double sample_rate,
                           double frequency);

private:
    bool transform(int worker,
                   const antenna_pointers& in,
                   int length,
                   const gr_vector_void_star& out) override;

    std::deque<slice_fft> d_ffts; // one a worker
};

} // namespace gr::arraylearn
