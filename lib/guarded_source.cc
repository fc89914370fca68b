// SPDX-License-Identifier: GPL-3.0-or-later
#include "guarded_source.h"
#include "scheduler.h"

namespace gr::arraylearn {

guarded_source::guarded_source(block_sptr driver,
                               int num_channels,
                               failure_handler on_failure)
    : gr::block(driver->name(),
                io_signature::make(0, 0, 0),
                io_signature::make(num_channels, num_channels, sizeof(gr_complex))),
      d_driver(std::move(driver)),
      d_on_failure(std::move(on_failure))
{
    set_output_multiple(d_driver->output_multiple());
}

bool guarded_source::start()
{
    d_running = true;
    share_buffers(*this, *d_driver);
    d_started = attempt("cannot start: ", [&] { d_driver->start(); });
    return true;
}

bool guarded_source::stop()
{
    if (d_started) {
        attempt("cannot stop: ", [&] { d_driver->stop(); });
    }
    d_running = false;
    return true;
}

int guarded_source::general_work(int noutput_items,
                                 gr_vector_int& ninput_items,
                                 gr_vector_const_void_star& input_items,
                                 gr_vector_void_star& output_items)
{
    if (d_driver->is_set_max_noutput_items()) {
        noutput_items = std::min(noutput_items, d_driver->max_noutput_items());
    }
    int produced = WORK_DONE;
    const auto work = [&] {
        produced = d_driver->general_work(
            noutput_items, ninput_items, input_items, output_items);
    };
    if (d_started && attempt("", work) && produced == WORK_DONE) {
        d_on_failure("stopped sending samples");
    }
    return produced;
}

bool guarded_source::attempt(const char* failing, const std::function<void()>& action)
{
    try {
        action();
        return true;
    } catch (const std::exception& error) {
        d_on_failure(failing + std::string(error.what()));
        return false;
    }
}

} // namespace gr::arraylearn
