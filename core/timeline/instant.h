// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

namespace arraylab {

//! Far beyond any clock, and small enough for sums and differences not to overflow.
constexpr int64_t max_count = 4'000'000'000'000'000'000;

//! The nearest whole number within max_count.
int64_t nearest_count(long double value);

//! A time since the epoch. One double would be too coarse to tell samples apart.
struct instant {
    int64_t seconds = 0;
    double fraction = 0;

    static instant now();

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

} // namespace arraylab
