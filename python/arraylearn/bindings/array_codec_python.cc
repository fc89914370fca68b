// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/arraylearn/array_compressor.h>
#include <gnuradio/arraylearn/array_decompressor.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using gr::arraylearn::array_compressor;
using gr::arraylearn::array_decompressor;
using namespace py::literals;

void bind_array_codec(py::module& m)
{
    py::class_<array_compressor, gr::block, gr::basic_block, array_compressor::sptr>(
        m, "array_compressor", "Compresses an array's streams, with loss, into bytes.")
        .def(py::init(&array_compressor::make),
             "num_channels"_a = 4,
             "keep"_a = "all",
             "margin_db"_a = py::none(),
             "passband"_a = 0,
             "sample_rate"_a = 0,
             "frequency"_a = 0)
        .def("ratio", &array_compressor::ratio)
        .def("error_db", &array_compressor::error_db)
        .def("samples_zeroed", &array_compressor::samples_zeroed);

    py::class_<array_decompressor, gr::block, gr::basic_block, array_decompressor::sptr>(
        m,
        "array_decompressor",
        "Restores an array's streams from an array_compressor's bytes.")
        .def(py::init(&array_decompressor::make), "num_channels"_a = 4)
        .def("samples_lost", &array_decompressor::samples_lost)
        .def_property_readonly("error", [](const array_decompressor& block) {
            const auto type = py::module::import("arraylab.errors").attr("InputError");
            return block.error().empty() ? py::object(py::none()) : type(block.error());
        });
}
