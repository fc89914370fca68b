// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/frame_survey.h"

namespace arraylab {

//! The newest frame of a run and those just before it, as one spectrogram.
struct recent_frames {
    const surveyed_frame& newest;
    const surveyed_frame* previous; //!< null in a run's first frame
    spectrogram all;                //!< from which samples can be synthesised
    spectrogram whole;  //!< the same, with each padded slice replaced by its neighbour
    spectrogram pooled; //!< `whole`'s power alone, in means of four bins
    std::vector<float> total, quiet; //!< [slices]: log2 of the mean and the typical bin
    interval run;                    //!< so far
    double earlier_horizon;          //!< as it was when the last frame was the newest
    bool closing;                    //!< no frame follows

    //! Oldest first. With `again`, the last of them has already been looked at.
    recent_frames(const frame_shape& shape,
                  const std::vector<const surveyed_frame*>& frames,
                  double run_start,
                  bool again);

    //! Up to here, every sample is in the spectrogram at its full weight.
    double horizon() const { return closing ? run.high : all.last_time(); }
    interval seen() const { return { all.first_time, horizon() }; }

    //! What to sum a band's power from: `pooled` is quicker, and fine enough for a wide
    //! one.
    const spectrogram& power_for(const spectrogram& source, double width) const
    {
        return &source == &whole && width >= 32 * cell_bins ? pooled : source;
    }

    //! The mean noise in one of a band's bins, as slices give power.
    float noise_in(interval band) const;

    //! Whether a band has the previous frame's direction, and its power within 6 dB.
    bool is_unchanged(interval band) const;

    //! The proposal that best supports a band, its confidence scaled by their IoU.
    proposal support_for(interval band) const;
};

} // namespace arraylab
