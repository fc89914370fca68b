// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_shape.h"
#include "tuning.h"
#include <atomic>
#include <gnuradio/arraylearn/front_end.h>

namespace gr::arraylearn {

//! The framing, tagging and buffer sizing that the front ends share.
class framing_block : virtual public front_end
{
public:
    uint64_t frames_dropped() const override { return d_dropped; }

    void forecast(int noutput_items, gr_vector_int& ninput_items_required) override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

protected:
    using antenna_pointers = std::vector<const gr_complex*>;

    framing_block(const frame_shape& shape, double sample_rate, double frequency);

    static io_signature::sptr antenna_ports(const frame_shape& shape);

    //! Fills one item of each output. Returns false if the frame was not finite.
    virtual bool
    transform(const antenna_pointers& in, int length, const gr_vector_void_star& out) = 0;

    const frame_shape d_shape;

private:
    int samples_to_wait_for();
    int next_frame_length(uint64_t start, int available, bool ends_here);
    void tag_frame(uint64_t item, uint64_t start, int length);

    tuning d_tuning;
    bool d_interrupted = false;
    std::atomic<uint64_t> d_dropped = 0;
    antenna_pointers d_in;
    gr_vector_void_star d_out;
    std::vector<tag_t> d_tags;
};

} // namespace gr::arraylearn
