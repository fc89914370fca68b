// SPDX-License-Identifier: GPL-3.0-or-later
#include "scheduler.h"
#include <pybind11/pybind11.h>

namespace py = pybind11;

// What Python blocks need from the scheduler, and GNU Radio's own bindings lack.
void bind_scheduler(py::module& m)
{
    m.def(
        "items_left",
        [](gr::block& block) {
            const auto input = gr::arraylearn::state_of_input(block, 0);
            return input.ended ? input.unread : -1;
        },
        "How many unread items the block's first input holds, or -1 until it has ended.");

    m.def("reserve_output",
          &gr::arraylearn::reserve_output,
          "Gives the block's output port room for at least so many items.");

    m.def(
        "use_count",
        [](gr::basic_block& block) { return block.weak_from_this().use_count(); },
        "How many references C++ and its bindings hold to the block.");
}
