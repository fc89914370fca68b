// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>
#include <vector>

namespace gr::arraylearn {

/*!
 * \brief Combines the antennas to favour the emitter that fills a band, and null others.
 * \ingroup arraylearn
 *
 * It needs no geometry or calibration. Weights apply from the frame that renewed them
 * on, and glide from the last ones over one slice, keeping the emitter's phase.
 * The emitter comes out at its rms level on one antenna. The output has the inputs' rate
 * and the first one's tags. While no band is in view, it is the first input.
 *
 * The `band` message port takes a dictionary with `freq_lower_edge` and
 * `freq_upper_edge`, such as a detector sends.
 */
class ARRAYLEARN_API beamformer : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<beamformer>;

    /*!
     * The edges are in Hz, absolute when the centre frequency is known; equal ones mean
     * no band. \p sample_rate and \p frequency hold until a tag says otherwise. The
     * weights are renewed from one frame in each \p interval, and follow about the last
     * \p memory of those. An interval of 0 means every frame, but for a stream from this
     * module's radio sources, at most 200 frames a second.
     */
    static sptr make(int num_antennas,
                     double lower_edge = 0,
                     double upper_edge = 0,
                     double sample_rate = 0,
                     double frequency = 0,
                     int fft_size = 2048,
                     int slices = 32,
                     int memory = 16,
                     int interval = 0);

    virtual void set_band(double lower_edge, double upper_edge) = 0;

    //! The output is the sum of each antenna times its weight.
    virtual std::vector<gr_complex> weights() const = 0;
};

} // namespace gr::arraylearn
