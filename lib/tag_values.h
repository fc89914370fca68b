// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <optional>
#include <pmt/pmt.h>

namespace gr::arraylearn {

//! A tag's value, if it is a finite number.
std::optional<double> parse_number(const pmt::pmt_t& value);

//! An `rx_time`. One double would be too coarse to tell samples apart.
struct instant {
    int64_t seconds = 0;
    double fraction = 0;

    static instant now();
    static std::optional<instant> parse(const pmt::pmt_t& value);
    pmt::pmt_t tag_value() const;

    //! A radio whose clock was never set counts from about zero.
    bool is_utc() const { return seconds >= 1'000'000'000 && seconds < 4'000'000'000; }

    instant after(int64_t samples, double rate) const;

    //! To the nearest sample; negative if \p earlier is not.
    int64_t samples_since(const instant& earlier, double rate) const;

    bool operator==(const instant& other) const
    {
        return seconds == other.seconds && fraction == other.fraction;
    }
};

} // namespace gr::arraylearn
