// SPDX-License-Identifier: GPL-3.0-or-later
#include "antennas.h"
#include "array/extractor.h"

using namespace arraylab;
using namespace py::literals;

void bind_extract(py::module module)
{
    py::class_<extractor>(module, "Extractor")
        .def(py::init<int, double, double, double, int64_t>(),
             py::call_guard<py::gil_scoped_release>(),
             "antennas"_a,
             "lower"_a,
             "upper"_a,
             "rate"_a,
             "length"_a)
        .def(
            "process",
            [](extractor& self, const py::list& antennas, bool last) {
                const long count = py::len(antennas[0]);
                const auto in = antenna_pointers(antennas, self.antennas(), count);
                std::vector<sample> out;
                {
                    const py::gil_scoped_release released;
                    self.process(in, count, out);
                    if (last) {
                        self.finish(out);
                    }
                }
                return py::array_t<sample>(out.size(), out.data());
            },
            "antennas"_a,
            "last"_a)
        .def_property_readonly("non_finite", &extractor::non_finite);
}
