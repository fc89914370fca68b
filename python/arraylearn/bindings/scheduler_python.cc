// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;

// What Python blocks need from the scheduler, and GNU Radio's own bindings lack.
void bind_scheduler(py::module& m)
{
    m.def(
        "items_left",
        [](gr::block& block) {
            const auto input = block.detail()->input(0);
            const gr::thread::scoped_lock lock(*input->mutex());
            return input->done() ? input->items_available() : -1;
        },
        "How many unread items the block's first input holds, or -1 until it has ended.");
}
