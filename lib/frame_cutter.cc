// SPDX-License-Identifier: GPL-3.0-or-later
#include "frame_cutter.h"
#include "scheduler.h"
#include <utility>

namespace gr::arraylearn {

frame_cutter::frame_cutter(gr::block& block,
                           int frame_samples,
                           double sample_rate,
                           double frequency)
    : d_block(block),
      d_frame_samples(frame_samples),
      d_timeline(block, sample_rate, frequency)
{
}

void frame_cutter::set_when_busy(const std::string& policy)
{
    if (policy != "auto" && policy != "wait" && policy != "skip") {
        throw std::invalid_argument("when_busy must be auto, wait or skip, not '" +
                                    policy + "'");
    }
    d_when_busy = policy == "auto"   ? when_busy::automatic
                  : policy == "wait" ? when_busy::wait
                                     : when_busy::skip;
}

bool frame_cutter::may_skip() const
{
    const when_busy policy = d_when_busy;
    return policy == when_busy::automatic ? !d_timeline.radio().empty()
                                          : policy == when_busy::skip;
}

void frame_cutter::stop()
{
    d_unread_at_stop = state_of_input(d_block, 0).unread;
    if (d_skipped > 0) {
        gr::logger(d_block.alias())
            .info("{} frames skipped to keep up", frames_skipped());
    }
}

int frame_cutter::cut(
    int first, int end, size_t max_frames, size_t room, std::vector<input_frame>& frames)
{
    // Samples that unlock() threw away count, as they do in a recording of the same
    // stream.
    if (!d_timeline.read(first, end)) {
        d_discarded += d_unread_at_stop;
    }
    const int wanted = std::clamp(end - first, 1, d_frame_samples);
    frames.clear();
    while (frames.size() < max_frames && end - first >= wanted) {
        input_frame next{ d_timeline.cut(wanted), first };
        if (may_skip() && (frames.size() >= room || is_falling_behind(first))) {
            if (d_skipped++ == 0) {
                gr::logger(d_block.alias())
                    .warn("cannot keep up with the radio; skipping whole frames");
            }
            d_after_skipped = true;
        } else {
            next.start += d_discarded;
            next.discontinuity |= std::exchange(d_after_skipped, false);
            frames.push_back(next);
        }
        first += next.length;
    }
    return first;
}

// The block itself is too slow if the source is about to run out of room.
bool frame_cutter::is_falling_behind(int used) const
{
    const auto input = state_of_input(d_block, 0);
    const int waiting = input.unread - used;
    return waiting >= 2 * d_frame_samples &&
           waiting > input.capacity - input.capacity / 8;
}

} // namespace gr::arraylearn
