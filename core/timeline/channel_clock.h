// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "timeline/timeline.h"
#include <map>
#include <vector>

namespace arraylab {

/*!
 * \brief When each sample of one input was taken, and a position among those samples.
 *
 * An offset counts the samples of this input. A tick counts the radio's sample clock, so
 * samples of different inputs with the same tick were taken together.
 */
class channel_clock
{
public:
    //! The time of tick zero at each sample rate. The inputs of one radio share these.
    using epochs = std::map<double, instant>;

    //! Consecutive samples at one tuning.
    struct run {
        uint64_t offset = 0;
        int64_t tick = 0;
        uint64_t settled_at = 0; //!< the offset from which the tuner is steady
        bool timed = true;       //!< false if the ticks are in doubt
        bool new_clock = false;  //!< true if they cannot be compared with earlier ones
        std::optional<double> rate, frequency, gain;
        std::optional<instant> epoch;
    };

    //! The input starts at offset \p first.
    channel_clock(uint64_t first, int early_by, double settle_time, epochs& shared);

    //! The first offset whose marks have not been read.
    uint64_t unread_marks() const { return d_known; }

    //! Takes the marks from unread_marks() up to and including offset \p received.
    void read(std::vector<mark> marks, uint64_t received, bool ended, double rate);

    //! Whether read() has yet to see enough of the stream to tell how it is stamped.
    bool undecided() const { return !d_counter_delay; }

    //! Moves past unusable samples. Returns how many consecutive ones follow.
    uint64_t seek_usable();

    void move_to(uint64_t offset) { d_position = std::max(d_position, offset); }
    uint64_t position() const { return d_position; }
    const run& current() const { return d_runs.front(); }
    int64_t tick() const;

    //! Whether the position has entered a new clock since accept_clock().
    bool clock_changed() const { return d_clock_changed; }
    void accept_clock() { d_clock_changed = false; }

private:
    void
    find_counter_delay(const std::vector<mark>& marks, uint64_t received, bool ended);
    void apply(const mark& told, double default_rate);
    std::optional<int64_t> stamped_tick(const mark& told, double rate, run& next);

    const int d_early_by;
    const double d_settle_time;
    epochs& d_epochs;
    std::deque<run> d_runs{ run() };
    std::optional<uint64_t> d_counter_delay, d_last_counter;
    std::optional<instant> d_last_time;
    uint64_t d_first, d_position, d_known;
    bool d_clock_changed = false;
};

} // namespace arraylab
