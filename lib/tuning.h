// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "tag_values.h"
#include <gnuradio/tags.h>

namespace gr::arraylearn {

//! A stream's centre frequency, rate and clock, as its tags have set them.
class tuning
{
public:
    tuning(double sample_rate, double frequency);

    //! Whether the tag marks a retune or a gap. One that repeats what is known does not.
    bool interrupts(const tag_t& tag) const;

    //! Other blocks' tags, and malformed ones, are ignored.
    void apply(const tag_t& tag);

    //! For a flowgraph that starts again, when its buffers are empty and count from zero.
    void forget_time() { d_clock.reset(); }

    double rate() const { return d_rate; }
    double frequency() const { return d_frequency; }
    std::optional<instant> time_at(uint64_t sample) const;

private:
    struct clock_reading {
        uint64_t sample;
        instant time;
    };

    std::optional<instant> new_time(const tag_t& tag) const;
    void set_clock(uint64_t sample, const std::optional<instant>& time);

    double d_rate, d_frequency;
    std::optional<clock_reading> d_clock;
};

//! Throws unless both are finite and the rate is not negative. Zero means unknown.
void check_tuning(double sample_rate, double frequency);

} // namespace gr::arraylearn
