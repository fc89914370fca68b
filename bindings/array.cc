// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/bearing_search.h"
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace arraylab;
using namespace py::literals;

namespace {

using complex = std::complex<double>;
template <typename T, int order = py::array::c_style>
using array = py::array_t<T, order | py::array::forcecast>;

// pybind11's own converter would not check a matrix's maximum size.
template <typename Matrix>
Matrix to_eigen(const array<typename Matrix::Scalar, py::array::f_style>& values)
{
    const auto rows = values.shape(0), columns = values.ndim() > 1 ? values.shape(1) : 1;
    const auto fits = [](auto size, int limit) { return limit < 0 || size <= limit; };
    if (values.size() != rows * columns || !fits(rows, Matrix::MaxRowsAtCompileTime) ||
        !fits(columns, Matrix::MaxColsAtCompileTime) ||
        columns < Matrix::ColsAtCompileTime) {
        throw std::invalid_argument("an array has the wrong shape, or over 16 antennas");
    }
    return Eigen::Map<const Matrix>(values.data(), rows, columns);
}

bin_ranges to_bins(const band_covariance& covariance, const array<float>& bands)
{
    bin_ranges bins;
    for (py::ssize_t index = 0; bands.size() && index < bands.shape(0); index++) {
        bins.push_back(covariance.between(bands.at(index, 0), bands.at(index, 1)));
    }
    return bins;
}

std::vector<steering_evidence> measure(const array<float>& packed,
                                       const array<float>& bands,
                                       double snapshots,
                                       double frequency,
                                       double sample_rate,
                                       const array<float>& others)
{
    if (packed.ndim() != 3 || packed.shape(0) != packed.shape(1) || packed.shape(0) < 2) {
        throw std::invalid_argument("covariance must be [antennas, antennas, bins]");
    }
    const frame_shape shape(packed.shape(0), packed.shape(2), 1);
    const band_covariance covariance{ packed.data(), shape.antennas, shape.fft_size };
    return measure_steering(covariance,
                            { snapshots, frequency, sample_rate },
                            to_bins(covariance, bands),
                            to_bins(covariance, others));
}

bearing_search make_search(const array<double>& positions_s,
                           const array<double>& delays_s,
                           double delay_frequency,
                           const array<complex>& gains,
                           const std::vector<double>& scatter,
                           const std::vector<bool>& covered,
                           const std::vector<bool>& mirrored,
                           bool learned,
                           double line_deg,
                           double widening)
{
    std::vector<coverage> regions;
    for (size_t node = 0; node < covered.size(); node++) {
        regions.push_back(mirrored.at(node) ? coverage::mirrored
                          : covered[node]   ? coverage::covered
                                            : coverage::uncovered);
    }
    return bearing_search({ to_eigen<per_antenna<double, 2>>(positions_s),
                            to_eigen<antenna_reals>(delays_s),
                            delay_frequency,
                            to_eigen<Eigen::MatrixXcd>(gains),
                            scatter,
                            regions,
                            learned,
                            line_deg,
                            widening });
}

} // namespace

void bind_array(py::module m)
{
    py::class_<steering_estimate>(m, "SteeringEstimate")
        .def(py::init([](const array<complex>& vector,
                         double variance,
                         double frequency,
                         double impurity) {
                 return steering_estimate{
                     to_eigen<antenna_vector>(vector), variance, frequency, impurity
                 };
             }),
             "vector"_a,
             "variance"_a,
             "frequency"_a,
             "impurity"_a)
        .def_property_readonly("vector",
                               [](const steering_estimate& self) {
                                   return array<complex>(self.vector.size(),
                                                         self.vector.data());
                               })
        .def_readonly("variance", &steering_estimate::variance)
        .def_readonly("frequency", &steering_estimate::frequency)
        .def_readonly("impurity", &steering_estimate::impurity);

    py::class_<steering_evidence>(m, "SteeringEvidence")
        .def(py::init<>())
        .def(py::init<const steering_evidence&>())
        .def_readonly("measurements", &steering_evidence::measurements)
        .def_readwrite("weighted_impurity", &steering_evidence::weighted_impurity)
        .def("__add__",
             [](steering_evidence self, const steering_evidence& other) {
                 return self += other;
             })
        .def(
            "rotated",
            [](const steering_evidence& self, const array<double>& radians) {
                return self.rotated(to_eigen<antenna_reals>(radians));
            },
            "radians"_a)
        .def("resolve", &steering_evidence::resolve);

    m.def("measure_steering",
          &measure,
          "covariance"_a,
          "bands"_a,
          "snapshots"_a,
          "frequency"_a,
          "sample_rate"_a,
          "others"_a = py::tuple());

    py::class_<bearing>(m, "BearingFit")
        .def_readonly("azimuth_deg", &bearing::azimuth_deg)
        .def_readonly("error_deg", &bearing::error_deg)
        .def_readonly("alternatives_deg", &bearing::alternatives_deg)
        .def_readonly("outside_angles", &bearing::outside_angles)
        .def_readonly("poor_fit", &bearing::poor_fit);

    py::class_<bearing_search>(m, "BearingSearch")
        .def(py::init(&make_search),
             "positions_s"_a,
             "delays_s"_a,
             "delay_frequency"_a,
             "gains"_a,
             "scatter"_a,
             "covered"_a,
             "mirrored"_a,
             "learned"_a,
             "line_deg"_a,
             "widening"_a)
        .def("locate", &bearing_search::locate, "heard"_a);
}
