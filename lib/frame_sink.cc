// SPDX-License-Identifier: GPL-3.0-or-later
#include "frame_sink.h"
#include "scheduler.h"
#include <utility>

namespace gr::arraylearn {
namespace {

constexpr long ring_bytes = 32 << 20;
constexpr long min_slots = 4, max_slots = 64;

int slots_for(long antennas, long frame_samples)
{
    const long frame_bytes = antennas * frame_samples * sizeof(gr_complex);
    return std::clamp(ring_bytes / frame_bytes, min_slots, max_slots);
}

} // namespace

frame_sink::frame_sink(const std::string& name,
                       int num_antennas,
                       int frame_samples,
                       double sample_rate,
                       double frequency,
                       frame_handler on_frames,
                       std::function<void()> on_end)
    : gr::block(name,
                io_signature::make(num_antennas, num_antennas, sizeof(gr_complex)),
                io_signature::make(0, 0, 0)),
      d_frame_samples(frame_samples),
      d_max_batch(slots_for(num_antennas, frame_samples) / 2),
      d_slots(2 * d_max_batch),
      d_on_frames(std::move(on_frames)),
      d_on_end(std::move(on_end)),
      d_cutter(*this, frame_samples, sample_rate, frequency),
      d_ring(num_antennas)
{
    size_upstream_buffers();
    set_max_noutput_items(
        1); // The scheduler would ask forecast() about each half of more.
}

// The scheduler makes them twice this long: two batches, so that one can fill meanwhile.
void frame_sink::size_upstream_buffers()
{
    set_relative_rate(1, d_frame_samples * d_max_batch);
}

bool frame_sink::start()
{
    set_relative_rate(1,
                      1); // Or else a sink is never called for a stream's last samples.
    d_cutter.start();
    d_finished = false;
    return true;
}

bool frame_sink::stop()
{
    consume_each(std::exchange(d_held, 0));
    finish();
    d_cutter.stop();
    size_upstream_buffers();
    return true;
}

// The scheduler retires a sink whose input has run dry without calling it, and tells the
// readers of its messages first. So one sample is held, which earns a call at the end.
void frame_sink::forecast(int, gr_vector_int& required)
{
    std::fill(required.begin(),
              required.end(),
              all_or_remainder(*this, d_held + d_frame_samples));
}

int frame_sink::general_work(int,
                             gr_vector_int& ninput_items,
                             gr_vector_const_void_star& input_items,
                             gr_vector_void_star&)
{
    const int available = *std::min_element(ninput_items.begin(), ninput_items.end());
    if (available == d_held || d_failed) {
        finish();
        return WORK_DONE;
    }
    if (!d_cutter.may_skip()) {
        drain();
    }
    std::unique_lock lock(d_mutex);
    const int room = d_slots - d_queue.size();
    lock.unlock();
    const int used = d_cutter.cut(d_held, available, d_max_batch, room, d_frames);
    if (d_cutter.may_skip() && int(d_frames.size()) <= room) {
        enqueue(input_items);
    } else if (!d_frames.empty()) {
        drain();
        d_failed = d_failed || !d_on_frames(d_frames, input_items, used);
    }
    d_held = 1;
    consume_each(used - d_held);
    return 0;
}

void frame_sink::enqueue(const gr_vector_const_void_star& in)
{
    for (auto frame : d_frames) {
        const int from =
            std::exchange(frame.offset, d_enqueued++ % d_slots * d_frame_samples);
        for (size_t port = 0; port < in.size(); port++) {
            d_ring[port].resize(d_slots * d_frame_samples);
            std::copy_n(static_cast<const gr_complex*>(in[port]) + from,
                        frame.length,
                        &d_ring[port][frame.offset]);
        }
        const std::lock_guard lock(d_mutex);
        d_queue.push_back(frame);
        d_changed.notify_one();
    }
    if (!d_server.joinable() && !d_frames.empty()) {
        d_draining = false;
        d_server = std::thread(&frame_sink::serve, this);
    }
}

// A frame stays in the queue, and so keeps its slot, until it has been handled.
void frame_sink::serve()
{
    gr_vector_const_void_star antennas;
    for (const auto& samples : d_ring) {
        antennas.push_back(samples.data());
    }
    std::unique_lock lock(d_mutex);
    while (true) {
        d_changed.wait(lock, [&] { return !d_queue.empty() || d_draining; });
        if (d_queue.empty()) {
            return;
        }
        const int count = std::min<int>(d_queue.size(), d_max_batch);
        const std::vector<input_frame> batch(d_queue.begin(), d_queue.begin() + count);
        lock.unlock();
        d_failed = d_failed || !d_on_frames(batch, antennas, d_slots * d_frame_samples);
        lock.lock();
        d_queue.erase(d_queue.begin(), d_queue.begin() + count);
    }
}

void frame_sink::drain()
{
    if (d_server.joinable()) {
        std::unique_lock lock(d_mutex);
        d_draining = true;
        d_changed.notify_one();
        lock.unlock();
        d_server.join();
    }
}

void frame_sink::finish()
{
    drain();
    if (!std::exchange(d_finished, true)) {
        d_on_end();
    }
}

} // namespace gr::arraylearn
