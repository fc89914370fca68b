// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "array/beam.h"
#include "spectral/downconverter.h"

namespace arraylab {

//! One band of an array as one stream: beamformed, tuned and resampled.
class extractor
{
public:
    /*!
     * The edges and the rate are shares of the input's rate. `length`, which is about how
     * many samples will come, sets how finely the beam looks at the spectrum.
     */
    extractor(int antennas, double lower, double upper, double rate, int64_t length);

    //! Appends what output is ready. The result depends on where the input is cut.
    void process(antenna_samples in, long count, std::vector<sample>& out);
    void finish(std::vector<sample>& out) { d_downconverter.finish(out); }

    int antennas() const { return d_shape.antennas; }

    //! How many samples were not finite, and were replaced by zero.
    int64_t non_finite() const { return d_non_finite; }

private:
    const frame_shape d_shape;
    const bin_range d_band;
    beam d_beam;
    downconverter d_downconverter;
    aligned_vector<sample> d_combined;
    int64_t d_frames = 0, d_non_finite = 0;
};

} // namespace arraylab
