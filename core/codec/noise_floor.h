// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "filter_bank.h"
#include "moments.h"
#include "spatial_view.h"

namespace array_codec {

constexpr int hidden_snr_db = 35; //!< what is assumed where no noise is seen

//! Powers of one coefficient. All are zero if not even a bound can be measured.
struct antenna_floor {
    //! The passband's noise, as a mean over the chunk; 0 if no noise was seen.
    float measured = 0;
    //! The passband's noise at its quietest. If none was seen, a level that it exceeds
    //! unless the SNR is over hidden_snr_db.
    float passband = 0;
    band_values bands{}; //!< the same in each band, but never over the passband's
    float total = 0;     //!< a lower bound on the same over the whole band
};

struct noise_floor {
    noise_floor() { excess.fill(1); }

    std::array<antenna_floor, max_channels> antennas;
    band_values excess; //!< how many times the noise in each band tops those floors
};

struct analysed_chunk {
    chunk_shape shape;
    const row* rows;           //!< [bands, channels]
    const sample* covariances; //!< [bands, channels, channels], of the clean slots
    const moments* antennas;
};

struct floor_hints {
    //! The share of the band that the receiver passes, in which noise is vouched to show;
    //! 0 if nothing is known.
    double passband;
    //! Whether a chunk in which nothing stands out must be taken for possible signal.
    bool needs_common_signal;
};

//! Finds the noise, and trusts only what is unlike a signal.
noise_floor
estimate_floor(const analysed_chunk& chunk, const floor_hints& hints, filter_bank& bank);

} // namespace array_codec
