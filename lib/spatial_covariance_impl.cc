// SPDX-License-Identifier: GPL-3.0-or-later
#include "spatial_covariance_impl.h"

namespace gr::arraylearn {
namespace {

using product = spatial_covariance_impl::product;

const std::array<std::string, product::product_count> product_names = {
    "covariance", "features", "spectrogram", "samples"
};

int floats_in(product which, const frame_shape& shape)
{
    return std::array{ shape.antennas * shape.antennas * shape.fft_size,
                       feature_rows * shape.cells(),
                       shape.slices * shape.cells(),
                       2 * shape.samples() }[which];
}

std::vector<product> parse_outputs(const std::vector<std::string>& outputs)
{
    std::vector<product> ports;
    for (const auto& name : outputs) {
        const auto found = std::find(product_names.begin(), product_names.end(), name);
        if (found == product_names.end() ||
            std::count(outputs.begin(), outputs.end(), name) > 1) {
            throw std::invalid_argument("outputs may name covariance, features, "
                                        "spectrogram and samples once each, not '" +
                                        name + "'");
        }
        ports.push_back(product(found - product_names.begin()));
    }
    if (ports.empty()) {
        throw std::invalid_argument("outputs must name at least one output");
    }
    return ports;
}

io_signature::sptr output_ports(const frame_shape& shape,
                                const std::vector<product>& ports)
{
    std::vector<int> sizes;
    for (const auto port : ports) {
        sizes.push_back(sizeof(float) * floats_in(port, shape));
    }
    return io_signature::makev(sizes.size(), sizes.size(), sizes);
}

} // namespace

spatial_covariance::sptr spatial_covariance::make(int num_antennas,
                                                  int fft_size,
                                                  int slices,
                                                  double sample_rate,
                                                  double frequency,
                                                  const std::vector<std::string>& outputs)
{
    return gnuradio::make_block_sptr<spatial_covariance_impl>(
        frame_shape(num_antennas, fft_size, slices),
        sample_rate,
        frequency,
        parse_outputs(outputs));
}

spatial_covariance_impl::spatial_covariance_impl(const frame_shape& shape,
                                                 double sample_rate,
                                                 double frequency,
                                                 const std::vector<product>& ports)
    : gr::block("spatial_covariance", antenna_ports(shape), output_ports(shape, ports)),
      framing_block(shape, sample_rate, frequency),
      d_ports(ports)
{
    if (const auto port = std::find(ports.begin(), ports.end(), samples);
        port != ports.end()) {
        d_samples_port = port - ports.begin();
    }
    for (int worker = 0; worker < d_pool.size(); worker++) {
        auto& space = d_workspaces.emplace_back(shape);
        for (const auto which : { covariance, features, spectrogram }) {
            if (std::find(ports.begin(), ports.end(), which) == ports.end()) {
                space.unported[which].resize(floats_in(which, shape));
            }
        }
    }
}

bool spatial_covariance_impl::transform(int worker,
                                        const antenna_pointers& in,
                                        int length,
                                        const gr_vector_void_star& out)
{
    auto& [estimator, extractor, unported] = d_workspaces[worker];
    std::array<float*, product_count> to;
    for (size_t which = 0; which < to.size(); which++) {
        to[which] = unported[which].data();
    }
    for (size_t port = 0; port < out.size(); port++) {
        to[d_ports[port]] = static_cast<float*>(out[port]);
    }

    if (!estimator.estimate(in, length, to[covariance])) {
        return false;
    }
    if (d_ports.size() == 1 && d_ports[0] == covariance) {
        return true;
    }
    extractor.extract(
        to[covariance], estimator.slice_power(), length, to[features], to[spectrogram]);
    if (auto* copy = reinterpret_cast<gr_complex*>(to[samples])) {
        std::copy_n(in[extractor.best_antenna()], length, copy);
        std::fill(copy + length, copy + d_shape.samples(), gr_complex());
    }
    return true;
}

} // namespace gr::arraylearn
