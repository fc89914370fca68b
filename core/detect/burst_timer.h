// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/activity.h"
#include "spectral/channeliser.h"
#include <tbb/enumerable_thread_specific.h>

namespace arraylab {

//! The timing network's probabilities for one burst. An end that is out of view has 0.
struct timing_certainty {
    float on, start, end;
};

struct timed_burst {
    interval time;
    timing_certainty certainty;
};

//! A band to be timed. It keeps its readings, so that each is taken only once.
struct watched_band {
    activity past;
    std::vector<timed_burst>
        bursts = {};         //!< that are new, or have gone on, since the last frame
    bool unfinished = false; //!< one more has only just begun
    double horizon = 0;      //!< a burst that ends here is still on

    explicit watched_band(interval band) : past{ band } {}
    interval band() const { return past.band; }
};

/*!
 * \brief Finds when each band's transmissions start and end.
 *
 * The timing network gives four probabilities for each step: that a transmission is on,
 * its own pauses included; that one starts; that one ends; and that bursts or gaps are
 * too short for these steps. There it is asked again, with steps as short as the
 * bandwidth allows.
 */
class burst_timer
{
public:
    void time(const recent_frames& recent,
              const network& timing,
              const std::vector<watched_band*>& bands);

    //! The step, in samples, at which a band is first looked at. Narrow ones need long
    //! steps.
    static double step_for(double width, double frame_step);

    //! How many steps of a band's past the network is shown, at least.
    static constexpr int window_steps = 128;

private:
    void catch_up(const recent_frames& recent, activity& past);
    activity look_closer(const recent_frames& recent, interval band, interval time);

    tbb::enumerable_thread_specific<channeliser> d_channelisers;
};

} // namespace arraylab
