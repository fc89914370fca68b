// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "tags.h"
#include <atomic>

namespace gr::arraylearn {

struct input_frame : span {
    int offset; //!< among the samples that come with it
};

//! Cuts a block's inputs into frames, and leaves some out when a radio must not wait.
class ARRAYLEARN_API frame_cutter
{
public:
    frame_cutter(gr::block& block,
                 int frame_samples,
                 double sample_rate,
                 double frequency);

    void set_when_busy(const std::string& policy);
    bool may_skip() const;
    uint64_t frames_skipped() const { return d_skipped; }

    void start() { d_timeline.start(); }
    void stop();

    /*!
     * \brief Fills \p frames from the input's items \p first to \p end.
     *
     * Less than a frame is taken for the stream's last. Beyond \p room frames, it skips
     * if it may. Returns the first item that it has not used.
     */
    int cut(int first,
            int end,
            size_t max_frames,
            size_t room,
            std::vector<input_frame>& frames);

private:
    enum class when_busy { automatic, wait, skip };

    bool is_falling_behind(int used) const;

    gr::block& d_block;
    const int d_frame_samples;
    input_timeline d_timeline;
    bool d_after_skipped = false;
    uint64_t d_unread_at_stop = 0, d_discarded = 0;
    std::atomic<when_busy> d_when_busy = when_busy::automatic;
    std::atomic<uint64_t> d_skipped = 0;
};

} // namespace gr::arraylearn
