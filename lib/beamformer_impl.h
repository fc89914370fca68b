// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "array/beam_weights.h"
#include "spectral/covariance_estimator.h"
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
    using antenna_pointers = std::vector<const gr_complex*>;

    struct band {
        double lower = 0, upper = 0; // Hz
    };

    void on_band(const pmt::pmt_t& message);
    int next_frame(int max_length);
    int frames_between_estimates() const;
    std::optional<bin_range> band_in_view();
    std::vector<gr_complex> next_weights(const antenna_pointers& in, int length);

    const frame_shape d_shape;
    const int d_interval;
    int d_frames_to_wait = 0;
    input_timeline d_timeline;
    span d_frame;
    covariance_estimator d_estimator;
    aligned_vector<float> d_covariance;
    beam_weights d_beam;
    bin_range d_bins{ 0, 0 }; // that d_beam has been following
    bool d_fresh = true;      // Nothing comes before the next frame to glide from.

    mutable std::mutex d_mutex; // for the two below
    band d_band;
    std::vector<gr_complex> d_weights;
};

} // namespace gr::arraylearn
