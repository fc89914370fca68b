// SPDX-License-Identifier: GPL-3.0-or-later
// What each band's covariance says of its noise, which is at most the power that the
// other antennas cannot predict.
#pragma once

#include "layout.h"
#include <vector>

namespace array_codec {

//! Powers of one coefficient. Those of the noise have had a running median over the
//! bands.
struct antenna_view {
    int channel;
    band_values power;
    band_values likely;   //!< the noise, if the signals come from few directions
    band_values at_least; //!< the same; infinite under signals too strong to see under
};

struct spatial_view {
    /*!
     * \param covariances one for each band, from measure_covariances()
     * \param live the channels that are not silent
     * \param snapshots how many slots the covariances are of; over twice the antennas
     */
    spatial_view(const chunk_shape& shape,
                 const sample* covariances,
                 const std::vector<int>& live,
                 int snapshots);

    int snapshots;
    std::vector<antenna_view> antennas;
    //! The mean of the antennas' sums of squared partial correlations, less what chance
    //! gives. It is about k / (n - k) for strong signals from k directions.
    band_values coherence, smooth_coherence;
};

} // namespace array_codec
