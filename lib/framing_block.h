// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_cutter.h"
#include "parallel.h"
#include "spectral/frame_shape.h"
#include <atomic>
#include <gnuradio/arraylearn/front_end.h>

namespace gr::arraylearn {

//! The framing, tagging and buffer sizing that the front ends share.
class framing_block : virtual public front_end
{
public:
    uint64_t frames_dropped() const override { return d_dropped; }
    uint64_t frames_skipped() const override { return d_cutter.frames_skipped(); }
    void set_when_busy(const std::string& policy) override
    {
        d_cutter.set_when_busy(policy);
    }

    bool start() override;
    bool stop() override;
    void forecast(int noutput_items, gr_vector_int& ninput_items_required) override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

protected:
    using antenna_pointers = std::vector<const gr_complex*>;

    framing_block(const frame_shape& shape, double sample_rate, double frequency);

    static io_signature::sptr antenna_ports(const frame_shape& shape);

    /*!
     * Fills one item of each output. Returns false if the frame was not finite. Calls
     * with different `worker` numbers, below d_pool.size(), may run at the same time.
     */
    virtual bool transform(int worker,
                           const antenna_pointers& in,
                           int length,
                           const gr_vector_void_star& out) = 0;

    const frame_shape d_shape;
    thread_pool d_pool;
    std::optional<int>
        d_samples_port; //!< whose items are tagged with every antenna's samples

private:
    void transform_frames(const gr_vector_const_void_star& in,
                          const gr_vector_void_star& out);
    int publish_frames(const gr_vector_const_void_star& in,
                       const gr_vector_void_star& out);
    void attach_samples(const gr_vector_const_void_star& in,
                        const input_frame& frame,
                        int index);
    void* item(const gr_vector_void_star& out, size_t port, int index) const;

    frame_cutter d_cutter;
    std::vector<input_frame> d_frames;
    std::vector<char> d_is_finite; // for each of those
    bool d_after_dropped = false;
    std::atomic<uint64_t> d_dropped = 0;
};

} // namespace gr::arraylearn
