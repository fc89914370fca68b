// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <functional>
#include <gnuradio/arraylearn/api.h>
#include <gnuradio/sync_block.h>
#include <optional>
#include <string>
#include <vector>

namespace gr::arraylearn {

/*!
 * \brief Interleaves channels into a file, and says where each capture begins.
 *
 * This is the part of the SigMF sink that touches samples. Its owner keeps the files and
 * the metadata, and is called in the block's own thread.
 */
class ARRAYLEARN_API sample_writer : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<sample_writer>;

    struct totals {
        uint64_t samples = 0;
        std::vector<uint64_t> clipped; //!< each channel's samples at or over full scale
    };

    //! What the first input's tags say about a run of contiguous samples.
    struct capture {
        uint64_t lost_before = 0;
        double sample_rate = 0, frequency = 0; //!< 0 if unknown
        std::optional<int64_t> time_ns;        //!< UTC
        std::optional<double> gain;
        std::string radio;
    };

    //! Called before a capture's samples are written. Returns their file, or -1 to end.
    using capture_handler = std::function<int(const capture&, const totals&)>;

    //! Called whenever the block stops, with the errno of a failed write, or 0.
    using stop_handler = std::function<void(const totals&, int)>;

    /*!
     * \p datatype is `ci16_le` or `cf32_le`. \p sample_rate and \p frequency hold until a
     * tag says otherwise. The block ends after \p max_samples, unless that is 0.
     */
    static sptr make(int num_channels,
                     const std::string& datatype,
                     double sample_rate,
                     double frequency,
                     uint64_t max_samples,
                     capture_handler on_capture,
                     stop_handler on_stop);

    virtual uint64_t samples_written() const = 0;
};

} // namespace gr::arraylearn
