// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "parallel.h"
#include "spectral/frame_shape.h"
#include "tuning.h"
#include <atomic>
#include <gnuradio/arraylearn/front_end.h>

namespace gr::arraylearn {

using namespace arraylab;

//! The framing, tagging and buffer sizing that the front ends share.
class framing_block : virtual public front_end
{
public:
    uint64_t frames_dropped() const override { return d_dropped; }
    uint64_t frames_skipped() const override { return d_skipped; }
    void set_when_busy(const std::string& policy) override;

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

private:
    enum class when_busy { automatic, wait, skip };

    struct frame {
        int offset, length; // in the input
        tuning tuned;
        bool interrupted, finite;
    };

    int cut_frames(int available, int most);
    void transform_frames(const gr_vector_const_void_star& in,
                          const gr_vector_void_star& out);
    int publish_frames(const gr_vector_void_star& out);
    void* item(const gr_vector_void_star& out, size_t port, int index) const;
    bool must_skip(int used, int produced);
    int next_frame_length(uint64_t start, int available, bool ends_here);
    bool ends_frame(const tag_t& tag, uint64_t start);
    void tag_frame(int index, const frame& frame);

    tuning d_tuning;
    bool d_interrupted = false, d_after_dropped = false, d_from_radio = false;
    uint64_t d_earlier_samples = 0; // from before the flowgraph was last started
    std::atomic<when_busy> d_when_busy = when_busy::automatic;
    std::atomic<uint64_t> d_dropped = 0, d_skipped = 0;
    std::vector<frame> d_frames;
    std::vector<tag_t> d_tags;
};

} // namespace gr::arraylearn
