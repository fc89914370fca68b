// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "spectral/frame_shape.h"
#include "vectors.h"
#include <array>
#include <vector>

namespace arraylab {

//! The row of the features that holds each cell's level.
constexpr int cell_level_row = 24;

//! A ratio of powers on the features' scale, within 36 dB down and 96 up.
inline float relative_level(float power, float reference)
{
    const float ratio = power / reference;
    return level_scale *
           fast_log2(ratio > 0x1p-12f ? std::min(ratio, 0x1p32f) : 0x1p-12f);
}

//! [slices, bins]: a frame's power, summed over the antennas.
struct power_rows {
    const float* first;
    long stride;

    const float* operator[](long slice) const { return first + slice * stride; }
};

//! The fast model's input. python/arraylab/frontend.py is the reference, and says why.
class feature_extractor
{
public:
    explicit feature_extractor(const frame_shape& shape);

    //! Writes `features`, [48, cells], and `spectrogram`, [slices, cells], if there is
    //! one.
    void extract(const float* covariance,
                 power_rows slice_power,
                 int length,
                 float* features,
                 float* spectrogram);

    //! The antenna with the most power over its own floor in the last frame.
    int best_antenna() const { return d_best_antenna; }

    //! On each antenna's power in the last frame: they sum the quiet bins to one.
    const std::vector<float>& weights() const { return d_weights; }

private:
    using row = aligned_vector<float>;

    struct signature {
        row concentration, turn;
    };

    //! The bins themselves, or the cells after smoothing.
    struct scale {
        int count, width;
        row level, inverse_level;
        signature spatial, temporal;
    };

    void weigh_antennas(const float* covariance);
    void set_levels(const float* covariance);
    void add_directions(const float* covariance);
    void add_slices(power_rows slice_power, int slices, float* spectrogram);
    void add_plane(signature scale::*which);
    void describe(const scale& scale, int slices, float* rows) const;
    void write_context(int length, float* rows);
    float* cells() { return d_cells.data() + margin; }

    static constexpr int margin = 16; // room to wrap round the band

    const frame_shape d_shape;
    std::array<scale, 4> d_scales;
    std::vector<float> d_weights;
    int d_live = 0, d_best_antenna = 0;
    float d_loading = 0;
    row d_plane, d_cells, d_scratch, d_gain, d_bin_rows;
};

} // namespace arraylab
