// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>
#include <optional>
#include <string>
#include <vector>

namespace gr::arraylearn {

/*!
 * \brief Keeps the channels of a coherent radio in step.
 * \ingroup arraylearn
 *
 * Only the instants that every input has are passed on. Each input is timed by its
 * `rf_timestamp` or `rx_time` tags, or by counting if it has neither.
 *
 * Every output is tagged `rx_rate`, `rx_freq`, `rx_time` and `rx_gain`, as far as they
 * are known, at the start and after each retune or gap. A `gap` tag counts the samples
 * missing before it; 0 means an unknown number. Timestamps are swallowed, and other tags
 * stay with their samples.
 */
class ARRAYLEARN_API channel_aligner : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<channel_aligner>;

    /*!
     * \param num_channels 1 to 16
     * \param sample_rate holds unless the first input is tagged; 0 means unknown
     * \param frequency likewise
     * \param offsets how many samples early each channel is; empty for none
     * \param settle_time the seconds of samples to discard after a retune
     * \param radio names a live radio, in a `radio` tag. Front ends then skip frames
     *        rather than hold it up, and the host's clock dates its samples unless its
     *        own keeps UTC. Empty for files.
     */
    static sptr make(int num_channels,
                     double sample_rate = 0,
                     double frequency = 0,
                     const std::vector<int>& offsets = {},
                     double settle_time = 0,
                     const std::string& radio = "");

    /*!
     * \brief Discards all input, from before a radio is retuned until end_retune().
     *
     * For radios that do not tag their retunes, or that tune one channel at a time.
     */
    virtual void begin_retune() = 0;

    //! Discards what has arrived so far and the settling time, then tags the new values.
    virtual void end_retune(double sample_rate, double frequency) = 0;

    //! The receiver's gain in dB, for the `rx_gain` tag.
    virtual void set_gain(std::optional<double> gain) = 0;

    //! The gaps marked so far, those of retunes included.
    virtual uint64_t gaps() const = 0;

    //! The sum of their lengths, on one channel.
    virtual uint64_t samples_lost() const = 0;
};

} // namespace gr::arraylearn
