// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <vector>

namespace gr::arraylearn {

//! What one slice shows of a band.
struct slice_reading {
    float power;      //!< mean over the band
    float background; //!< what the power would be without this signal
    float looks;      //!< independent values behind the mean
};

struct slice_run {
    int first, end;
};

/*!
 * The likeliest runs of slices in which a signal is on. It takes evidence to switch, so
 * a signal too weak to time counts as on throughout. Empty if there is no excess power.
 */
std::vector<slice_run> find_activity(const std::vector<slice_reading>& slices,
                                     int longest_pause);

} // namespace gr::arraylearn
