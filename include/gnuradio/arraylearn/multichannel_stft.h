// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/front_end.h>

namespace gr::arraylearn {

/*!
 * \brief The input tensor of arXiv 2307.03327: float [2 * antennas, slices, fft_size].
 * \ingroup arraylearn
 *
 * Slices do not overlap and have a periodic Hann window. DC is in the middle, each
 * antenna's real plane comes before its imaginary one, and each frame has zero mean and
 * unit variance. The slices that a short frame lacks are zero.
 */
class ARRAYLEARN_API multichannel_stft : virtual public front_end
{
public:
    using sptr = std::shared_ptr<multichannel_stft>;

    //! \p sample_rate and \p frequency hold until a tag says otherwise; 0 means unknown.
    static sptr make(int num_antennas,
                     int fft_size = 2048,
                     int slices = 32,
                     double sample_rate = 0,
                     double frequency = 0);
};

} // namespace gr::arraylearn
