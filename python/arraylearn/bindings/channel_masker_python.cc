// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/arraylearn/channel_masker.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;
using gr::arraylearn::channel_masker;
using namespace py::literals;

void bind_channel_masker(py::module& m)
{
    py::class_<channel_masker,
               gr::sync_block,
               gr::block,
               gr::basic_block,
               channel_masker::sptr>(
        m, "channel_masker", "Zeroes one antenna in each STFT frame; -1 picks at random.")
        .def(py::init(&channel_masker::make),
             "num_antennas"_a,
             "fft_size"_a = 2048,
             "slices"_a = 32,
             "antenna"_a = channel_masker::random_antenna,
             "seed"_a = 0)
        .def("set_antenna", &channel_masker::set_antenna, "antenna"_a)
        .def("antenna", &channel_masker::antenna);
}
