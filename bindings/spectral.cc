// SPDX-License-Identifier: GPL-3.0-or-later
#include "antennas.h"
#include "spectral/covariance_estimator.h"
#include "spectral/feature_extractor.h"
#include "spectral/standardised_stft.h"

using namespace arraylab;
using namespace py::literals;

namespace {

class front_end
{
public:
    front_end(int antennas, int fft_size, int slices)
        : d_shape(antennas, fft_size, slices),
          d_fft(fft_size),
          d_estimator(d_shape),
          d_extractor(d_shape)
    {
    }

    py::object stft(const py::list& antennas)
    {
        return filled(antennas,
                      { 2 * d_shape.antennas, d_shape.slices, d_shape.fft_size },
                      [&](const auto& in, int length, float* out) {
                          return standardised_stft(d_fft, d_shape, in, length, out);
                      });
    }

    py::object features(const py::list& antennas)
    {
        d_covariance.resize(d_shape.antennas * d_shape.antennas * d_shape.fft_size);
        d_spectrogram.resize(d_shape.slices * d_shape.cells());
        return filled(antennas,
                      { feature_rows, d_shape.cells() },
                      [&](const auto& in, int length, float* out) {
                          const bool finite =
                              d_estimator.estimate(in, length, d_covariance.data());
                          if (finite) {
                              d_extractor.extract(d_covariance.data(),
                                                  d_estimator.slice_power(),
                                                  length,
                                                  out,
                                                  d_spectrogram.data());
                          }
                          return finite;
                      });
    }

private:
    template <typename Fill>
    py::object
    filled(const py::list& antennas, const std::vector<py::ssize_t>& shape, Fill fill)
    {
        const int length = std::clamp<size_t>(py::len(antennas[0]), 1, d_shape.samples());
        const auto in = antenna_pointers(antennas, d_shape.antennas, length);
        py::array_t<float> result(shape);
        float* out = result.mutable_data();
        const bool finite = [&] {
            const py::gil_scoped_release released;
            return fill(in, length, out);
        }();
        return finite ? py::object(result) : py::none();
    }

    const frame_shape d_shape;
    slice_fft d_fft;
    covariance_estimator d_estimator;
    feature_extractor d_extractor;
    aligned_vector<float> d_covariance, d_spectrogram;
};

} // namespace

void bind_spectral(py::module module)
{
    py::class_<front_end>(module, "FrontEnd")
        .def(py::init<int, int, int>(), "antennas"_a, "fft_size"_a, "slices"_a)
        .def("stft", &front_end::stft)
        .def("features", &front_end::features);
}
