// SPDX-License-Identifier: GPL-3.0-or-later
#include "timeline.h"

namespace py = pybind11;
using namespace arraylab;
using namespace py::literals;

void bind_timeline(py::module module)
{
    py::class_<timeline>(module, "Timeline")
        .def(py::init([](py::iterable segments, double rate) {
                 timeline line(rate);
                 for (const auto segment : segments) {
                     line.add(from_segment(segment));
                 }
                 return line;
             }),
             "segments"_a,
             "rate"_a)
        .def_property_readonly("position", &timeline::position)
        .def(
            "cut",
            [](timeline& line, uint64_t max_length) {
                return to_frame(frame_class(), line.cut(max_length));
            },
            "max_length"_a);
}
