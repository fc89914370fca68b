// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/arraylearn/sample_writer.h>
#include <pybind11/functional.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using gr::arraylearn::sample_writer;
using namespace py::literals;

void bind_sample_writer(py::module& m)
{
    py::class_<sample_writer,
               gr::sync_block,
               gr::block,
               gr::basic_block,
               sample_writer::sptr>
        writer(m, "sample_writer", "The part of sigmf_sink that touches samples.");

    py::class_<sample_writer::totals>(writer, "totals")
        .def_readonly("samples", &sample_writer::totals::samples)
        .def_readonly("clipped", &sample_writer::totals::clipped);

    py::class_<sample_writer::capture>(writer, "capture")
        .def_readonly("lost_before", &sample_writer::capture::lost_before)
        .def_readonly("sample_rate", &sample_writer::capture::sample_rate)
        .def_readonly("frequency", &sample_writer::capture::frequency)
        .def_readonly("time_ns", &sample_writer::capture::time_ns)
        .def_readonly("gain", &sample_writer::capture::gain)
        .def_readonly("radio", &sample_writer::capture::radio);

    writer
        .def(py::init(&sample_writer::make),
             "num_channels"_a,
             "datatype"_a,
             "sample_rate"_a,
             "frequency"_a,
             "max_samples"_a,
             "on_capture"_a,
             "on_stop"_a)
        .def("samples_written", &sample_writer::samples_written);
}
