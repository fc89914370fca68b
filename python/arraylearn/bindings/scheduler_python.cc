// SPDX-License-Identifier: GPL-3.0-or-later
#include "guarded_source.h"
#include "scheduler.h"
#include <pybind11/functional.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;
using gr::arraylearn::guarded_source;

// What Python blocks need from the scheduler, and GNU Radio's own bindings lack.
void bind_scheduler(py::module& m)
{
    py::class_<guarded_source, gr::block, gr::basic_block, guarded_source::sptr>(
        m, "guarded_source")
        .def(py::init([](gr::block_sptr driver,
                         int num_channels,
                         guarded_source::failure_handler on_failure) {
                 return gnuradio::make_block_sptr<guarded_source>(
                     driver, num_channels, on_failure);
             }),
             py::arg().none(false),
             py::arg(),
             py::arg())
        .def("is_running", &guarded_source::is_running);

    m.def(
        "items_left",
        [](gr::block& block) {
            const auto input = gr::arraylearn::state_of_input(block, 0);
            return input.ended ? input.unread : -1;
        },
        "How many unread items the block's first input holds, or -1 until it has ended.");

    m.def("unread_messages",
          &gr::arraylearn::unread_messages,
          "The longest queue among the readers of the block's message port.");

    m.def("reserve_output",
          &gr::arraylearn::reserve_output,
          "Gives the block's output port room for at least so many items.");

    m.def(
        "use_count",
        [](gr::basic_block& block) { return block.weak_from_this().use_count(); },
        "How many references C++ and its bindings hold to the block.");
}
