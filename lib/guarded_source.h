// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <atomic>
#include <functional>
#include <gnuradio/arraylearn/api.h>
#include <gnuradio/block.h>

namespace gr::arraylearn {

/*!
 * \brief Runs a radio's own block in its place, and ends the stream if that throws.
 *
 * Left to the scheduler, an exception in start() hangs the flowgraph at its barrier, and
 * one in work() kills the thread without a word to its readers.
 */
class ARRAYLEARN_API guarded_source : public gr::block
{
public:
    using sptr = std::shared_ptr<guarded_source>;
    using failure_handler = std::function<void(const std::string&)>;

    guarded_source(block_sptr driver, int num_channels, failure_handler on_failure);

    //! From when the driver is asked to start, until it has stopped.
    bool is_running() const { return d_running; }

    bool start() override;
    bool stop() override;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) override;

private:
    bool attempt(const char* failing, const std::function<void()>& action);

    const block_sptr d_driver;
    const failure_handler d_on_failure;
    std::atomic<bool> d_running = false;
    bool d_started = false;
};

} // namespace gr::arraylearn
