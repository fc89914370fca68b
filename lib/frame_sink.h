// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_cutter.h"
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace gr::arraylearn {

/*!
 * \brief Hands frames of its inputs to a function, in batches.
 *
 * A stream that can wait is read where it lies. One that may be skipped is copied to a
 * ring of frames and handled in another thread, so the radio never waits for a handler.
 */
class ARRAYLEARN_API frame_sink : public gr::block
{
public:
    using sptr = std::shared_ptr<frame_sink>;

    //! Gets each antenna's samples, and how many. Returns false to end the flowgraph.
    using frame_handler = std::function<bool(
        const std::vector<input_frame>&, const gr_vector_const_void_star&, int)>;

    //! \p on_end follows the last frame, whether the stream ended or was stopped.
    frame_sink(const std::string& name,
               int num_antennas,
               int frame_samples,
               double sample_rate,
               double frequency,
               frame_handler on_frames,
               std::function<void()> on_end);

    frame_cutter& cutter() { return d_cutter; }

    bool start() override;
    bool stop() override;
    void forecast(int noutput_items, gr_vector_int& ninput_items_required) override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

private:
    void size_upstream_buffers();
    void enqueue(const gr_vector_const_void_star& in);
    void serve();
    void drain();
    void finish();

    const int d_frame_samples, d_max_batch, d_slots;
    const frame_handler d_on_frames;
    const std::function<void()> d_on_end;
    frame_cutter d_cutter;
    std::vector<input_frame> d_frames;
    int d_held = 0;
    bool d_finished = false;
    std::atomic<bool> d_failed = false;

    std::vector<std::vector<gr_complex>> d_ring; // [antennas, slots * frame_samples]
    uint64_t d_enqueued = 0;
    std::thread d_server;
    std::mutex d_mutex; // for the two below
    std::deque<input_frame> d_queue;
    bool d_draining = false;
    std::condition_variable d_changed;
};

} // namespace gr::arraylearn
