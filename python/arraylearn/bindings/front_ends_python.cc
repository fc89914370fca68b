// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/arraylearn/multichannel_stft.h>
#include <gnuradio/arraylearn/spatial_covariance.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::arraylearn;
using namespace py::literals;

void bind_front_ends(py::module& m)
{
    py::class_<front_end, gr::block, gr::basic_block, std::shared_ptr<front_end>>(
        m, "front_end", "Cuts one stream an antenna into tagged frames.")
        .def("frames_dropped",
             &front_end::frames_dropped,
             "How many frames were left out because they held a NaN or an infinity.")
        .def(
            "set_when_busy",
            &front_end::set_when_busy,
            "policy"_a,
            "'wait' for the readers, 'skip' frames, or 'auto': skip only a live radio's.")
        .def("frames_skipped",
             &front_end::frames_skipped,
             "How many frames were left out to keep up.");

    py::class_<multichannel_stft, front_end, multichannel_stft::sptr>(
        m,
        "multichannel_stft",
        py::multiple_inheritance(),
        "Standardised STFT frames, float [2 * antennas, slices, fft_size].")
        .def(py::init(&multichannel_stft::make),
             "num_antennas"_a,
             "fft_size"_a = 2048,
             "slices"_a = 32,
             "sample_rate"_a = 0.0,
             "frequency"_a = 0.0);

    py::class_<spatial_covariance, front_end, spatial_covariance::sptr>(
        m,
        "spatial_covariance",
        py::multiple_inheritance(),
        "Per-bin covariance of each frame, and the fast model's inputs.")
        .def(py::init(&spatial_covariance::make),
             "num_antennas"_a,
             "fft_size"_a = 2048,
             "slices"_a = 32,
             "sample_rate"_a = 0.0,
             "frequency"_a = 0.0,
             "outputs"_a = std::vector<std::string>{ "covariance" });
}
