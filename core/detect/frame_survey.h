// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "detect/networks.h"
#include "detect/ridges.h"
#include "spectral/covariance_estimator.h"
#include "spectral/feature_extractor.h"
#include "spectral/spectrogram.h"
#include <optional>

namespace arraylab {

//! What is known of one frame before any burst is timed.
struct surveyed_frame {
    int64_t start = 0;
    int length = 0;
    bool finite = true;
    int blanked = 0; //!< impulses that were set to zero

    //! Slice j is centred j half-slices into the frame, so slice 0 reaches back out of
    //! it.
    slice_store slices;
    int slice_count = 0;
    index_range whole_slices;        //!< the rest were padded with zeros
    std::vector<sample> head, tail;  //!< [antennas, half a slice]
    aligned_vector<float> pooled;    //!< [slices, cells]: the slices' power
    std::vector<float> total, quiet; //!< [slices]: log2 of the mean and the typical bin

    aligned_vector<float> covariance; //!< as covariance_estimator gives it
    aligned_vector<float> features;   //!< [band_network_rows, cells]
    std::vector<float> gains;         //!< [antennas]: they give noise of unit power
    float quiet_power = 0;            //!< in one bin, summed over the antennas
    aligned_vector<float> mean_power, min_power, tracked_floor; //!< [cells]

    std::vector<proposal> proposals;
    std::vector<ridge> ridges;
    std::vector<float> noise; //!< [bins / 16]: the network's floor, as slices give power
};

constexpr int burst_rows = 16, band_network_rows = feature_rows + burst_rows;

//! One thread's share of the work on frames. The steps are called in this order.
class frame_surveyor
{
public:
    explicit frame_surveyor(const frame_shape& shape);

    //! Needs nothing but the frame's own samples.
    void transform(const antenna_samples& in, surveyed_frame& frame);

    //! Adds what depends on the frame before, if the run has one.
    void join(const surveyed_frame* before, surveyed_frame& frame);

    void propose(const network& bands, surveyed_frame& frame);

private:
    void analyse(const antenna_samples& in, surveyed_frame& frame);
    void analyse_full(const antenna_samples& in, surveyed_frame& frame);
    void analyse_short(const antenna_samples& in, surveyed_frame& frame);
    bool blank_impulses(antenna_samples& in, surveyed_frame& frame);
    void measure_slice(int index, surveyed_frame& frame) const;
    void describe_bursts(surveyed_frame& frame);

    const frame_shape d_shape;
    std::optional<covariance_estimator> d_estimator; // Only short frames need it.
    feature_extractor d_extractor;
    fft d_fft;
    aligned_vector<float> d_window, d_cells;
    aligned_vector<sample> d_padded, d_blanked;
};

} // namespace arraylab
