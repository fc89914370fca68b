// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "filter_bank.h"
#include "noise_floor.h"
#include "record.h"
#include "tiles.h"

namespace array_codec {

//! What to keep. The constructor throws std::invalid_argument.
struct settings {
    settings(const std::string& keep, std::optional<double> margin_db, double passband);

    //! The noise floor's power, where the step is one.
    float floor_in_steps() const;

    bool only_signals;
    double margin_db; //!< how far under the noise floor the rounding error stays
    double passband;  //!< the share of the band that the receiver passes; 0 to find it
};

//! One antenna's mean powers in one chunk.
struct antenna_report {
    bool silent = true;
    double floor = 0; //!< the passband's noise; 0 if none was seen
    double noise = 0; //!< over the whole band, at its quietest; 0 if none was seen
    double error = 0;
};

struct chunk_report {
    std::vector<antenna_report> antennas;
    bool exact = false; //!< The input's integers were stored as they are.
    int unusable = 0;   //!< samples that were taken for zero: NaN, infinite, or over 1e30

    //! The worst antenna's error over its noise; NaN if any one's noise is unknown.
    double error_db() const;
};

//! How the samples were stored before they became floats.
struct input_format {
    double step = 0; //!< of its integers; 0 for floats
    bool is_real = false;
};

//! One thread's working memory. No chunk depends on another.
class chunk_encoder
{
public:
    explicit chunk_encoder(const settings& chosen, input_format input = {});

    //! Replaces `record` with the chunk's.
    chunk_report encode(const chunk_shape& shape,
                        const sample* const* antennas,
                        const chunk_position& position,
                        std::string& record);

private:
    //! An antenna is scaled to a peak of about one, and its powers with it.
    struct antenna_levels {
        float scale = 0;
        float step = 0; // in the passband; 0 if the antenna is silent
        std::array<uint8_t, max_bands> refinements;
    };

    bool store_exactly(const chunk_shape& shape,
                       const sample* const* antennas,
                       std::string& record);
    int analyse(const chunk_shape& shape, int antenna, const sample* samples);
    antenna_report
    choose_steps(const chunk_shape& shape, int antenna, const antenna_floor& floor);
    void write_band(const chunk_shape& shape,
                    int band,
                    float excess,
                    dither& offsets,
                    chunk_report& report);
    unsigned tiles_to_keep(const row& values, float noise) const;

    const settings d_settings;
    const input_format d_input;
    const float d_floor_in_steps;
    filter_bank d_bank;
    section_writer d_out;
    std::array<antenna_levels, max_channels> d_levels;
    std::array<moments, max_channels> d_moments;
    std::vector<row> d_rows;
    std::vector<sample> d_covariances, d_cleaned;
    std::string d_exact_record;
};

} // namespace array_codec
