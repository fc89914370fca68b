// SPDX-License-Identifier: GPL-3.0-or-later
// What a band does over time, as the timing network sees it.
#pragma once

#include "detect/band_sampler.h"
#include "detect/recent_frames.h"

namespace arraylab {

constexpr int activity_rows = 28;
constexpr int activity_present_row = 19; //!< 1 in the columns that have a reading
//! In a closer look, whether the coarse one took the band to be on, from -1 to 1.
constexpr int activity_coarse_row = activity_rows - 1;

//! One slice's worth. Powers are means over bins.
struct activity_reading {
    float quarters[4], flanks[2];
    float total, quiet; //!< log2, over the whole spectrum
    small_covariance inside, beside;
};

//! Readings a constant step apart.
struct activity {
    interval band;
    double first_time = 0, step = 0;
    std::vector<activity_reading> readings = {};

    double next_time() const { return first_time + step * readings.size(); }

    //! Appends a reading for each of some slices, which must follow on.
    void
    extend(const recent_frames& recent, const spectrogram& source, index_range slices);

    //! Writes [activity_rows, columns], in which column 0 is reading `first`.
    void describe(const recent_frames& recent, int first, int columns, float* rows) const;

    //! Whether two bursts are one, since their power and direction hold across the gap.
    bool goes_on(interval before, interval after, int bins) const;

private:
    struct average {
        float power;
        small_covariance covariance;
    };
    average over(interval time) const;
};

//! Whether every eighth of the newest frame has much of a band's power, and both of its
//! ends one direction.
bool fills_frame(const recent_frames& recent, interval band);

//! Whether two bursts are one, and only a narrower signal within its band came or went.
bool outlasts_intruder(const recent_frames& recent,
                       interval band,
                       interval before,
                       interval after);

//! Whether one direction gives way to another just as the newest frame begins, with no
//! gap.
bool changes_hands_at_start(const recent_frames& recent, interval band);

} // namespace arraylab
