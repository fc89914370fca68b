// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "framing_block.h"
#include "spectral/covariance_estimator.h"
#include "spectral/feature_extractor.h"
#include <deque>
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
    struct workspace {
        explicit workspace(const frame_shape& shape) : estimator(shape), extractor(shape)
        {
        }

        covariance_estimator estimator;
        feature_extractor extractor;
        std::array<aligned_vector<float>, product_count>
            unported; // products with no port
    };

    bool transform(int worker,
                   const antenna_pointers& in,
                   int length,
                   const gr_vector_void_star& out) override;

    const std::vector<product> d_ports;
    std::deque<workspace> d_workspaces; // one a worker
};

} // namespace gr::arraylearn
