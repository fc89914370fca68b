// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "activity.h"
#include "spectral/slice_fft.h"
#include <gnuradio/arraylearn/signal_meter.h>

namespace gr::arraylearn {

using namespace arraylab;

class signal_meter_impl : public signal_meter
{
public:
    explicit signal_meter_impl(int fft_size);

    int fft_size() const override { return d_bins; }
    std::vector<burst> measure(const frame& frame,
                               const std::vector<band>& bands) override;

private:
    struct cell_range {
        int first, end;
        int size() const { return end - first; }
    };

    struct cell_choice {
        bool own_cells_only;
        int used;
    };

    cell_range cells_of(const band& band) const;
    cell_choice choose_cells(cell_range cells) const;
    void read_power(const frame& frame, cell_range cells, float* power);
    float set_readings(const std::vector<band>& bands, int index);
    std::vector<slice_reading> with_sidelobes(const std::vector<band>& bands,
                                              int index) const;
    void remeasure_edges(const frame& frame,
                         const std::vector<burst>& all,
                         const burst& found,
                         burst& refined);
    void sharpen_times(const frame& frame, burst& burst);

    const int d_bins, d_cells, d_step;
    slice_fft d_step_fft;
    std::vector<float> d_inverse_floor, d_weights, d_cumulative; // [cells]
    std::vector<int> d_occupants;                                // [cells]
    std::vector<slice_reading> d_readings;                       // [slices], of one band
    std::vector<float> d_power, d_excess;                        // [bands, slices]
};

} // namespace gr::arraylearn
