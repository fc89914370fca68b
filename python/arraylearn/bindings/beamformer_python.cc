// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/arraylearn/beamformer.h>
#include <pybind11/complex.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using gr::arraylearn::beamformer;
using namespace py::literals;

void bind_beamformer(py::module& m)
{
    py::class_<beamformer, gr::block, gr::basic_block, beamformer::sptr>(
        m, "beamformer", "Favours the emitter that fills a band, and nulls the others.")
        .def(py::init(&beamformer::make),
             "num_antennas"_a,
             "lower_edge"_a = 0.0,
             "upper_edge"_a = 0.0,
             "sample_rate"_a = 0.0,
             "frequency"_a = 0.0,
             "fft_size"_a = 2048,
             "slices"_a = 32,
             "memory"_a = 16,
             "interval"_a = 0)
        .def("set_band", &beamformer::set_band, "lower_edge"_a, "upper_edge"_a)
        .def("weights",
             &beamformer::weights,
             "The output is the sum of each antenna times its weight.");
}
