// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/frame_shape.h"
#include <gnuradio/arraylearn/signal_meter.h>
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;
using namespace arraylab;
using namespace gr::arraylearn;
using namespace py::literals;

namespace {

template <typename T>
using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

py::list measure(signal_meter& meter,
                 const array<float>& edges,
                 int length,
                 const array<float>& spectrogram,
                 const array<gr_complex>& samples,
                 const array<float>& floor)
{
    const int bins = meter.fft_size();
    if (length < 1 || samples.size() < length || floor.size() != bins / floor_bins ||
        spectrogram.size() < slices_in(length, bins) * (bins / cell_bins)) {
        throw std::invalid_argument("the frame's parts do not fit the FFT size");
    }
    std::vector<signal_meter::band> bands;
    for (py::ssize_t row = 0; row < edges.shape(0); row++) {
        bands.push_back({ edges.at(row, 0), edges.at(row, 1) });
    }
    py::list rows;
    for (const auto& burst : meter.measure(
             { length, spectrogram.data(), samples.data(), floor.data() }, bands)) {
        rows.append(py::make_tuple(burst.band_index,
                                   burst.start,
                                   burst.end,
                                   burst.lower,
                                   burst.upper,
                                   burst.snr));
    }
    return rows;
}

} // namespace

void bind_signal_meter(py::module& m)
{
    py::class_<signal_meter>(
        m, "signal_meter", "Times the bands of a frame, and their SNR.")
        .def(py::init(&signal_meter::make), "fft_size"_a)
        .def_readonly_static("longest_pause", &signal_meter::longest_pause)
        .def("measure",
             &measure,
             "Rows of (band index, start, end, lower, upper, SNR).",
             "bands"_a,
             "length"_a,
             "spectrogram"_a,
             "samples"_a,
             "floor"_a);
}
