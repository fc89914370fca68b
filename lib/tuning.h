// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/tags.h>
#include <optional>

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

    double rate() const { return d_rate; }
    double frequency() const { return d_frequency; }

    //! The `rx_time` value for a sample, if the time is known.
    std::optional<pmt::pmt_t> time_tag(uint64_t sample) const;

private:
    struct instant {
        uint64_t sample, seconds;
        double fraction;
    };

    static std::optional<instant> parse_time(const tag_t& tag);
    std::optional<instant> time_at(uint64_t sample) const;

    double d_rate, d_frequency;
    std::optional<instant> d_clock;
};

} // namespace gr::arraylearn
