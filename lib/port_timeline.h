// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "tag_values.h"
#include <deque>
#include <gnuradio/tags.h>
#include <map>

namespace gr::arraylearn {

//! Whether the tag is a well-formed `rf_timestamp`.
bool is_counter(const tag_t& tag);

/*!
 * \brief When each sample of one input was taken, and a position among those samples.
 *
 * An offset counts the samples of this input. A tick counts the radio's sample clock, so
 * samples of different inputs with the same tick were taken together.
 */
class port_timeline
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
        std::optional<double> rate, frequency;
        std::optional<instant> epoch;
    };

    port_timeline(int early_by, double settle_time, epochs& shared);

    //! The first offset whose tags have not been read.
    uint64_t unread_tags() const { return d_known; }

    //! Takes the tags from unread_tags() up to and including offset \p received.
    void read(std::vector<tag_t>& tags, uint64_t received, bool ended, double rate);

    //! Whether read() has yet to see enough of the stream to tell how it is stamped.
    bool undecided() const { return !d_tag_delay; }

    //! Moves past unusable samples. Returns how many consecutive ones follow.
    uint64_t seek_usable();

    void move_to(uint64_t offset) { d_position = std::max(d_position, offset); }
    uint64_t position() const { return d_position; }
    const run& current() const { return d_runs.front(); }
    int64_t tick() const;

    //! Whether the position has entered a new clock since accept_clock().
    bool clock_changed() const { return d_clock_changed; }
    void accept_clock() { d_clock_changed = false; }

    //! Removes and returns the next tag of another block's, on \p count samples from
    //! here.
    std::optional<tag_t> pop_foreign_tag(uint64_t count);

private:
    //! What the tags on one sample say.
    struct news {
        std::optional<uint64_t> counter;
        std::optional<instant> time;
        std::optional<double> rate, frequency, gap;
    };

    void find_tag_delay(const std::vector<tag_t>& tags, uint64_t received, bool ended);
    void note(const tag_t& tag, news& told);
    void apply(uint64_t offset, const news& told, double default_rate);
    std::optional<int64_t> stamped_tick(const news& told, double rate, run& next);

    const int d_early_by;
    const double d_settle_time;
    epochs& d_epochs;
    std::deque<run> d_runs{ run() };
    std::deque<tag_t> d_foreign_tags;
    std::optional<uint64_t> d_tag_delay, d_last_counter;
    std::optional<instant> d_last_time;
    uint64_t d_position = 0, d_known = 0;
    bool d_clock_changed = false;
};

} // namespace gr::arraylearn
