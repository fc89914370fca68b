// SPDX-License-Identifier: GPL-3.0-or-later
// A burst's own power and steering vector, apart from those of the bursts around it.
#pragma once

#include "array/steering_vector.h"
#include "detect/burst_zoom.h"

namespace arraylab {

//! As much of one transmission as the recent frames show.
struct burst {
    box place;
    bool ongoing; //!< it is still on
    double step;  //!< of the coarsest look at its band, in samples
    float confidence = 0, line = 0;
    double power = 0, noise = 0; //!< in its band, in units of one bin, over all antennas
    steering_evidence steering = {};
    int age = 0;         //!< frames since the above were measured
    double contrast = 0; //!< its power over that of a typical bin, at the time
    bool loud = false;   //!< it holds strong energy that nothing else accounts for
};

//! A burst, and how it was found.
struct finding {
    burst found;
    interval asked;                //!< the band that was proposed or timed
    bool judged = false;           //!< its confidence and edges are settled
    int steady_frames = 0;         //!< in a row, in which it needed no timing
    bool brief_and_steady = false; //!< it began with this frame, and filled it
    float real = 0; //!< the probability that it is some transmission's, however it fits
    timing_certainty timing = {};
    zoomed_burst zoomed = {};
};

struct tuning_in_hertz {
    double frequency, sample_rate;
};

//! Raises the confidence of boxes that fit badly, but alone account for a transmission.
//! The findings must be in order of confidence.
void promote_unexplained(const recent_frames& recent, std::vector<finding>& findings);

//! Fills in those of age 0, and leaves the widest first.
void measure(const recent_frames& recent,
             tuning_in_hertz tuning,
             bool steering,
             std::vector<finding>& findings);

} // namespace arraylab
