// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/arraylearn/channel_aligner.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using gr::arraylearn::channel_aligner;
using namespace py::literals;

void bind_channel_aligner(py::module& m)
{
    py::class_<channel_aligner, gr::block, gr::basic_block, channel_aligner::sptr>(
        m, "channel_aligner", "Passes on only the instants that every channel has.")
        .def(py::init(&channel_aligner::make),
             "num_channels"_a,
             "sample_rate"_a = 0.0,
             "frequency"_a = 0.0,
             "offsets"_a = std::vector<int>(),
             "settle_time"_a = 0.0,
             "radio"_a = "")
        .def("begin_retune", &channel_aligner::begin_retune)
        .def("end_retune", &channel_aligner::end_retune, "sample_rate"_a, "frequency"_a)
        .def("set_gain", &channel_aligner::set_gain, "gain"_a)
        .def("gaps", &channel_aligner::gaps)
        .def("samples_lost", &channel_aligner::samples_lost);
}
