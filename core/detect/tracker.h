// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/burst_finder.h"

namespace arraylab {

//! A transmission so far. Its measures are means over its time.
class track
{
public:
    track(const burst& first, uint64_t id);
    void extend(const burst& next);

    uint64_t id() const { return d_id; }
    box place() const { return { d_time, d_band }; }
    float confidence() const;
    double power() const { return d_power / d_weight; }
    double noise() const { return d_noise / d_weight; }
    bool is_line() const { return d_line > 0.5 * d_weight; }
    const steering_evidence& steering() const { return d_steering; }

    //! If it was on when last seen, which was a few steps before `end` at most.
    void continue_to(double end);

    //! Notes a stronger burst that may be hiding this one.
    void shelter(const burst& other);

    //! How well a burst continues this: 0 if it does not.
    double affinity(const burst& next) const;

    //! Whether another track, no longer than this one, is a second look at the same.
    bool is_repeated_by(const track& other, double frame_step, bool array) const;

    //! Takes over the other's time, and leaves it with no confidence.
    void absorb(track& other);

    //! Whether its band should be looked at in the next frame, proposed or not.
    bool is_expected(double horizon, double frame_step) const;

    //! After this time, no burst can continue it.
    double deadline(double frame_step) const;

    //! Whether it has grown by `samples` since it began, or since this was last true.
    bool take_milestone(double samples);
    bool had_milestone() const { return d_milestone.has_value(); }

private:
    double hidden_until() const;

    uint64_t d_id;
    interval d_time;
    std::optional<double> d_milestone;
    double d_step = 0, d_last_power = 0, d_last_contrast = 0, d_covered_until = 0;
    bool d_ongoing = false;
    bool d_at_seam =
        false; // It was on as a run ended, and the next cannot see back to it.
    double d_weight = 0, d_confidence = 0, d_line = 0, d_power = 0, d_noise = 0;
    double d_loud_time = 0;
    // The edges are counted from the first burst's, and weighted by energy.
    interval d_first_band, d_last_band, d_band{}, d_edges{}, d_squared_edges{};
    double d_energy = 0;
    steering_evidence d_steering;
};

//! Joins the bursts of one frame after another into transmissions.
class tracker
{
public:
    tracker(double frame_step, bool array) : d_frame_step(frame_step), d_array(array) {}

    //! Returns the transmissions that are now over.
    std::vector<track> update(const std::vector<burst>& bursts, double horizon);

    std::vector<interval> expected_bands() const;
    std::vector<track>& open_tracks() { return d_tracks; }

    //! Those that were on when last seen are taken to have lasted until `end`.
    void continue_to(double end);

    //! Ends them all, as a retune, a gap or the end of the stream does.
    std::vector<track> flush()
    {
        return update({}, std::numeric_limits<double>::infinity());
    }

private:
    void merge_repeats();

    const double d_frame_step;
    const bool d_array;
    double d_horizon = 0;
    uint64_t d_tracks_made = 0;
    std::vector<track> d_tracks;
};

} // namespace arraylab
