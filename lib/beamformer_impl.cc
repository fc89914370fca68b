// SPDX-License-Identifier: GPL-3.0-or-later
#include "beamformer_impl.h"
#include "scheduler.h"
#include <utility>

namespace gr::arraylearn {
namespace {

constexpr double live_estimates = 200; // a second; more would starve a detector
constexpr int buffer_samples = 1 << 19;
} // namespace

beamformer::sptr beamformer::make(int num_antennas,
                                  double lower_edge,
                                  double upper_edge,
                                  double sample_rate,
                                  double frequency,
                                  int fft_size,
                                  int slices,
                                  int memory,
                                  int interval)
{
    if (memory < 1 || interval < 0) {
        throw std::invalid_argument("memory must be 1 or more, and interval 0 or more");
    }
    const auto block = gnuradio::make_block_sptr<beamformer_impl>(
        frame_shape(num_antennas, fft_size, slices),
        sample_rate,
        frequency,
        memory,
        interval);
    block->set_band(lower_edge, upper_edge);
    return block;
}

beamformer_impl::beamformer_impl(const frame_shape& shape,
                                 double sample_rate,
                                 double frequency,
                                 int memory,
                                 int interval)
    : gr::block("beamformer",
                io_signature::make(shape.antennas, shape.antennas, sizeof(gr_complex)),
                io_signature::make(1, 1, sizeof(gr_complex))),
      d_shape(shape),
      d_interval(interval),
      d_timeline(*this, sample_rate, frequency),
      d_beam(shape, memory),
      d_weights(d_beam.weights())
{
    set_output_multiple(shape.samples()); // This also sizes the buffers on both sides.
    reserve_output(*this, 0, std::max(buffer_samples, 2 * shape.samples()));
    set_tag_propagation_policy(TPP_CUSTOM); // Each input has a copy; one is enough.
    const auto port = pmt::intern("band");
    message_port_register_in(port);
    set_msg_handler(port, [this](const pmt::pmt_t& message) { on_band(message); });
}

void beamformer_impl::set_band(double lower_edge, double upper_edge)
{
    if (!std::isfinite(upper_edge - lower_edge) || lower_edge > upper_edge) {
        throw std::invalid_argument("the band's edges must be finite, and ascend");
    }
    const std::lock_guard lock(d_mutex);
    d_band = { lower_edge, upper_edge };
}

std::vector<gr_complex> beamformer_impl::weights() const
{
    const std::lock_guard lock(d_mutex);
    return d_weights;
}

void beamformer_impl::on_band(const pmt::pmt_t& message)
{
    const auto edge = [&](const char* name) {
        return parse_number(pmt::dict_ref(message, pmt::intern(name), pmt::PMT_NIL))
            .value();
    };
    try {
        set_band(edge("freq_lower_edge"), edge("freq_upper_edge"));
    } catch (const std::exception&) {
        d_logger->warn("ignored a message: a band needs freq_lower_edge and a higher "
                       "freq_upper_edge");
    }
}

bool beamformer_impl::start()
{
    d_timeline.start();
    return true;
}

void beamformer_impl::forecast(int, gr_vector_int& ninput_items_required)
{
    std::fill(ninput_items_required.begin(),
              ninput_items_required.end(),
              all_or_remainder(*this, d_shape.samples()));
}

int beamformer_impl::general_work(int noutput_items,
                                  gr_vector_int& ninput_items,
                                  gr_vector_const_void_star& input_items,
                                  gr_vector_void_star& output_items)
{
    const int available = *std::min_element(ninput_items.begin(), ninput_items.end());
    const int frame = std::min(d_shape.samples(), available); // It is less at the end.
    antenna_samples in(d_shape.antennas);
    int done = 0;
    d_timeline.read(0, available);
    while (done + frame <= std::min(available, noutput_items)) {
        const int length = next_frame(frame);
        for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
            in[antenna] = static_cast<const gr_complex*>(input_items[antenna]) + done;
        }
        auto* out = static_cast<gr_complex*>(output_items[0]) + done;
        d_beam.apply(in, length, band_in_view(), frames_between_estimates(), out);
        const std::lock_guard lock(d_mutex);
        d_weights = d_beam.weights();
        done += length;
    }
    std::vector<tag_t> tags;
    get_tags_in_window(tags, 0, 0, done);
    for (auto& tag : tags) {
        tag.offset += nitems_written(0) - nitems_read(0);
        add_item_tag(0, tag);
    }
    consume_each(done);
    return done;
}

// Returns its length.
int beamformer_impl::next_frame(int max_length)
{
    const span last = std::exchange(d_frame, d_timeline.cut(max_length));
    if (d_frame.frequency != last.frequency || d_frame.rate != last.rate) {
        d_beam.restart();
    }
    return d_frame.length;
}

int beamformer_impl::frames_between_estimates() const
{
    if (d_interval || d_timeline.radio().empty()) {
        return std::max(d_interval, 1);
    }
    return std::ceil(d_frame.rate / d_shape.samples() / live_estimates);
}

std::optional<bin_range> beamformer_impl::band_in_view()
{
    const std::lock_guard lock(d_mutex);
    const auto position = [&](double hertz) {
        return ((hertz - d_frame.frequency.value_or(0)) / d_frame.rate + 0.5) *
                   d_shape.fft_size +
               0.5;
    };
    const double lower = position(d_band.lower), upper = position(d_band.upper);
    if (!(lower < upper && upper > 0 && lower < d_shape.fft_size) || d_frame.rate <= 0) {
        if (d_band.lower < d_band.upper && d_beam.is_fresh()) {
            d_logger->warn(
                "the band is outside the stream, or the sample rate is unknown; "
                "passing the first antenna on");
        }
        return std::nullopt;
    }
    return band_covariance{ nullptr, 0, d_shape.fft_size }.between(lower, upper);
}

} // namespace gr::arraylearn
