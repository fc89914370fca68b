// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "covariance_estimator.h"
#include "feature_extractor.h"
#include "framing_block.h"
#include <gnuradio/arraylearn/spatial_covariance.h>

namespace gr::arraylearn {

class spatial_covariance_impl : public spatial_covariance, public framing_block
{
public:
    enum product { covariance, features, spectrogram, samples, product_count };

    spatial_covariance_impl(const frame_shape& shape,
                            double sample_rate,
                            double frequency,
                            const std::vector<product>& ports);

private:
    bool transform(const antenna_pointers& in,
                   int length,
                   const gr_vector_void_star& out) override;

    const std::vector<product> d_ports;
    covariance_estimator d_estimator;
    feature_extractor d_extractor;
    std::array<volk::vector<float>, product_count> d_private; // for those with no port
};

} // namespace gr::arraylearn
