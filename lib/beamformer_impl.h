// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "array/beam.h"
#include "tags.h"
#include <gnuradio/arraylearn/beamformer.h>
#include <mutex>

namespace gr::arraylearn {

class beamformer_impl : public beamformer
{
public:
    beamformer_impl(const frame_shape& shape,
                    double sample_rate,
                    double frequency,
                    int memory,
                    int interval);

    void set_band(double lower_edge, double upper_edge) override;
    std::vector<gr_complex> weights() const override;

    bool start() override;
    void forecast(int noutput_items, gr_vector_int& ninput_items_required) override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

private:
    struct band {
        double lower = 0, upper = 0; // Hz
    };

    void on_band(const pmt::pmt_t& message);
    int next_frame(int max_length);
    int frames_between_estimates() const;
    std::optional<bin_range> band_in_view();

    const frame_shape d_shape;
    const int d_interval;
    input_timeline d_timeline;
    span d_frame;
    beam d_beam;

    mutable std::mutex d_mutex; // for the two below
    band d_band;
    std::vector<gr_complex> d_weights;
};

} // namespace gr::arraylearn
