// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/sync_block.h>

namespace gr::arraylearn {

/*!
 * \brief Zeroes one antenna in each frame from multichannel_stft.
 * \ingroup arraylearn
 *
 * Each frame is tagged `masked_antenna`.
 */
class ARRAYLEARN_API channel_masker : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<channel_masker>;

    static constexpr int random_antenna = -1;

    static sptr make(int num_antennas,
                     int fft_size = 2048,
                     int slices = 32,
                     int antenna = random_antenna,
                     unsigned seed = 0);

    virtual void set_antenna(int antenna) = 0;
    virtual int antenna() const = 0;
};

} // namespace gr::arraylearn
