// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/burst_timer.h"

namespace arraylab {

constexpr int zoom_rows = 36, zoom_bins = 128;
constexpr int zoom_subject_row = 15; //!< 1 across the band that is asked about
constexpr int zoom_timing_rows = 4;  //!< the last, which hold a timing_certainty

//! A burst's own spectrum and its surroundings, of which it fills about a third.
struct zoomed_burst {
    double lowest, bin_width; //!< on the frame's spectrum
    interval time;            //!< that was averaged: the burst, or the last of a long one
    double resolution;        //!< the width of the FFT's bins, before any padding
    double snapshots;         //!< in each bin, counted as slices that do not overlap
    std::vector<float> power; //!< [bins], as slices give it
    aligned_vector<float>
        covariance; //!< [antennas, antennas, bins], after the frame's gains

    double to_position(double bin) const { return lowest + bin * bin_width; }
    double to_bin(double position) const { return (position - lowest) / bin_width; }
    interval span() const { return { lowest, to_position(power.size()) }; }

    //! The power in a band, in units of one of the frame's bins.
    double power_in(interval band) const;
};

//! For a burst that fills the newest frame: that frame's own bins. It costs far less.
zoomed_burst frame_spectrum(const recent_frames& recent, interval band, bool covariance);

/*!
 * \brief Shows the zoom network a burst at its own scale, in 128 bins.
 *
 * That network's verdict is (lower, upper, confidence, line, real): the burst's true
 * edges, in zoomed bins; the overlap that it expects that box to have with a real
 * transmission; the probability that it is a steady line; and that it holds, or lies
 * within, a transmission at all. Its proposals are every band that it sees there.
 */
class burst_zoom
{
public:
    //! Fills one of `input`'s views.
    zoomed_burst look(const recent_frames& recent,
                      const box& burst,
                      timing_certainty timing,
                      network_input& input,
                      size_t index);

private:
    //! Which of a spectrogram's bins make each zoomed one.
    class rebinning
    {
    public:
        rebinning(const spectrogram& source, const zoomed_burst& zoomed);
        void apply(const float* values, float* out) const;

        index_range bins; //!< that `values` must cover: whole vectors

    private:
        std::array<index_range, zoom_bins> d_sources;
    };

    struct framing {
        const spectrogram* source;
        index_range inside;
    };

    framing frame(const recent_frames& recent, const zoomed_burst& zoomed);
    void describe_time(const recent_frames& recent,
                       const framing& view,
                       zoomed_burst& zoomed,
                       float floor,
                       float* rows);
    void describe_space(const recent_frames& recent,
                        const framing& view,
                        zoomed_burst& zoomed,
                        float* rows);

    channeliser d_channeliser;
    aligned_vector<float> d_planes;
};

} // namespace arraylab
