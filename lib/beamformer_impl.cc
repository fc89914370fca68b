// SPDX-License-Identifier: GPL-3.0-or-later
#include "beamformer_impl.h"
#include "cpu_dispatch.h"
#include "scheduler.h"
#include <utility>

namespace gr::arraylearn {
namespace {

constexpr double live_estimates = 200; // a second; more would starve a detector
constexpr int buffer_samples = 1 << 19;
constexpr int stretch_samples = 1024; // of the output, which stays in cache meanwhile

ARRAYLEARN_CPU_CLONES void add_weighted(const float* __restrict in,
                                        gr_complex weight,
                                        long count,
                                        float* __restrict out)
{
#pragma omp simd
    for (long n = 0; n < count; n++) {
        out[2 * n] += weight.real() * in[2 * n] - weight.imag() * in[2 * n + 1];
        out[2 * n + 1] += weight.real() * in[2 * n + 1] + weight.imag() * in[2 * n];
    }
}

void combine(const std::vector<const gr_complex*>& in,
             const std::vector<gr_complex>& weights,
             int length,
             gr_complex* out)
{
    for (int first = 0; first < length; first += stretch_samples) {
        const int count = std::min(stretch_samples, length - first);
        std::fill_n(out + first, count, gr_complex());
        for (size_t antenna = 0; antenna < in.size(); antenna++) {
            add_weighted(reinterpret_cast<const float*>(in[antenna] + first),
                         weights[antenna],
                         count,
                         reinterpret_cast<float*>(out + first));
        }
    }
}

std::vector<gr_complex> first_antenna_only(int antennas)
{
    std::vector<gr_complex> weights(antennas);
    weights[0] = 1;
    return weights;
}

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
      d_estimator(shape),
      d_covariance(shape.antennas * shape.antennas * shape.fft_size),
      d_beam(memory),
      d_weights(first_antenna_only(shape.antennas))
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
    antenna_pointers in(d_shape.antennas);
    int done = 0;
    d_timeline.read(0, available);
    while (done + frame <= std::min(available, noutput_items)) {
        const int length = next_frame(frame);
        for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
            in[antenna] = static_cast<const gr_complex*>(input_items[antenna]) + done;
        }
        auto* out = static_cast<gr_complex*>(output_items[0]) + done;
        const auto next = next_weights(in, length);
        combine(in, next, length, out);
        if (!std::exchange(d_fresh, false) && next != d_weights) {
            aligned_vector<gr_complex> old(std::min(length, d_shape.fft_size));
            combine(in, d_weights, old.size(), old.data());
            for (size_t n = 0; n < old.size(); n++) {
                out[n] = old[n] + (out[n] - old[n]) * ((n + 1.0f) / old.size());
            }
        }
        const std::lock_guard lock(d_mutex);
        d_weights = next;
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
        d_beam.forget(); // The channels' phases may have changed.
        d_fresh = true;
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
        if (d_band.lower < d_band.upper && d_fresh) {
            d_logger->warn(
                "the band is outside the stream, or the sample rate is unknown; "
                "passing the first antenna on");
        }
        return std::nullopt;
    }
    return band_covariance{ nullptr, 0, d_shape.fft_size }.between(lower, upper);
}

std::vector<gr_complex> beamformer_impl::next_weights(const antenna_pointers& in,
                                                      int length)
{
    const auto bins = band_in_view();
    if (!bins || d_shape.antennas == 1) {
        d_beam.forget();
        return first_antenna_only(d_shape.antennas);
    }
    // A detector's edges wander from frame to frame, and still mean the same emitter.
    const int shared =
        std::min(bins->end, d_bins.end) - std::max(bins->first, d_bins.first);
    if (4 * shared < 3 * std::max(bins->size(), d_bins.size())) {
        d_beam.forget();
    }
    d_bins = *bins;
    if (d_beam.is_following() && --d_frames_to_wait > 0) {
        return d_weights;
    }
    d_frames_to_wait = frames_between_estimates();
    d_estimator.estimate(in, length, d_covariance.data());
    const auto found =
        d_beam.update({ d_covariance.data(), d_shape.antennas, d_shape.fft_size },
                      d_bins,
                      slices_in(length, d_shape.fft_size));
    auto weights = d_weights;
    for (int antenna = 0; found && antenna < d_shape.antennas; antenna++) {
        weights[antenna] = std::conj((*found)[antenna]);
    }
    return weights;
}

} // namespace gr::arraylearn
