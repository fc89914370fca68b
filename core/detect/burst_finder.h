// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/backstop.h"
#include "detect/burst_timer.h"
#include <list>

namespace arraylab {

/*!
 * \brief Turns a frame's proposed bands into bursts.
 *
 * Each band is timed, and the zoom network then judges each burst. That may reveal more
 * bands, such as a hop under a packet or the channels of a cluster, which get a second
 * round. A band that is steady needs no timing, and is judged only if it is in doubt.
 */
class burst_finder
{
public:
    burst_finder(networks models, bool steering, bool with_backstop)
        : d_models(std::move(models)),
          d_steering(steering),
          d_with_backstop(with_backstop)
    {
    }

    //! `expected` are the bands of transmissions that may still be going on.
    std::vector<burst> find(const recent_frames& recent,
                            const std::vector<interval>& expected,
                            tuning_in_hertz tuning);

    void forget();
    bool has_unfinished() const;

    //! How many bursts were left out, because a frame held too many.
    uint64_t bursts_shed() const { return d_shed; }

private:
    const finding* still_on_in(interval band, double min_iou) const;
    bool add_if_steady(const recent_frames& recent,
                       const proposal& proposed,
                       const std::list<watched_band>& earlier,
                       std::vector<finding>& findings) const;
    void coast(const recent_frames& recent, std::vector<finding>& findings) const;
    watched_band* watch(interval band, std::list<watched_band>& earlier);
    void add_timed(const watched_band& watched, std::vector<finding>& findings) const;
    std::vector<box> judge(const recent_frames& recent, std::vector<finding>& findings);

    const networks d_models;
    const bool d_steering, d_with_backstop;
    backstop d_backstop;
    burst_timer d_timer;
    tbb::enumerable_thread_specific<burst_zoom> d_zooms;
    std::list<watched_band> d_watched;
    std::vector<finding> d_still_on; // as the last frame ended, the rejected ones too
    uint64_t d_shed = 0;
};

} // namespace arraylab
