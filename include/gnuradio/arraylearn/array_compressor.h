// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>
#include <optional>
#include <string>

namespace gr::arraylearn {

/*!
 * \brief Compresses an array's streams, with loss, into one stream of bytes.
 *
 * A retune, a gap or a change of gain on the first input ends a chunk. Each chunk carries
 * its rate, frequency, time and gain; other tags are not carried. Saved by a File Sink,
 * the bytes are a compressed recording.
 */
class ARRAYLEARN_API array_compressor : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<array_compressor>;

    /*!
     * \param keep `all` or `signals`
     * \param margin_db how far under the noise floor the rounding error stays; by default
     * 10, or -1 for `signals`
     * \param passband the share of the band that the receiver passes, in which
     * noise is vouched to show; or 0 to assume nothing
     * \param sample_rate,frequency hold until a tag says otherwise; 0 is unknown
     */
    static sptr make(int num_channels = 4,
                     const std::string& keep = "all",
                     std::optional<double> margin_db = std::nullopt,
                     double passband = 0,
                     double sample_rate = 0,
                     double frequency = 0);

    //! So far, against 16-bit I and Q.
    virtual double ratio() const = 0;

    //! The last chunk's measured error over its noise, on the worst antenna; NaN if it
    //! showed no noise.
    virtual double error_db() const = 0;

    //! Samples that were not finite, and so were sent as zero.
    virtual uint64_t samples_zeroed() const = 0;
};

} // namespace gr::arraylearn
