// SPDX-License-Identifier: GPL-3.0-or-later
#include "antennas.h"
#include "detect/engine.h"
#include "file_reader.h"
#include "input_error.h"
#include "lasting_gil.h"
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

using namespace arraylab;
using namespace py::literals;

namespace {

template <typename T>
using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// The arrays that the function is given last only as long as the call.
network wrap(const py::object& function)
{
    return [function](const network_batch& input) {
        const lasting_gil gil;
        const py::ssize_t views = input.views, rows = input.rows, columns = input.columns;
        const py::ssize_t numbers = sizeof(view_place) / sizeof(double);
        const auto* places = reinterpret_cast<const double*>(input.places);
        network_outputs outputs;
        for (const auto output :
             function(array<float>({ views, rows, columns }, input.values, py::none()),
                      array<double>({ views, numbers }, places, py::none()))) {
            const auto values = output.cast<array<float>>();
            outputs.emplace_back(values.data(), values.data() + values.size());
            if (!std::isfinite(sum(values.data(), values.size()))) {
                throw input_error("the model's output is not finite, so it is corrupt");
            }
        }
        return outputs;
    };
}

// Each is the first fields of an arraylab Signal, then the rest of a Heard.
// Rounding here gives every interface the very numbers that are printed.
py::list to_python(const std::vector<signal_row>& rows)
{
    const auto rounded = [](double value, double scale) {
        return std::round(value * scale) / scale;
    };
    py::list list;
    for (const auto& row : rows) {
        list.append(py::make_tuple(py::make_tuple(row.sample_start,
                                                  row.sample_count,
                                                  row.freq_lower_edge,
                                                  row.freq_upper_edge,
                                                  rounded(row.confidence, 1e4),
                                                  rounded(row.snr_db, 100),
                                                  rounded(row.power_dbfs, 100),
                                                  row.line),
                                   row.steering.measurements ? py::cast(row.steering)
                                                             : py::none(),
                                   row.id,
                                   row.ongoing,
                                   row.reportable));
    }
    return list;
}

struct python_engine {
    frame_shape shape;
    engine core;

    python_engine(int antennas,
                  int fft_size,
                  int slices,
                  float threshold,
                  const py::object& bands,
                  const py::object& timing,
                  const py::object& zoom,
                  bool steering,
                  int threads,
                  int64_t milestone_samples,
                  bool backstop)
        : shape(antennas, fft_size, slices),
          core({ shape, threshold, steering, threads, milestone_samples, backstop },
               { wrap(bands), wrap(timing), wrap(zoom) })
    {
    }

    std::vector<frame_result> process(const py::sequence& frames,
                                      const py::function& read)
    {
        std::vector<input_frame> inputs;
        for (const auto frame : frames) {
            inputs.push_back({ frame.attr("start").cast<int64_t>(),
                               frame.attr("length").cast<int>(),
                               { frame.attr("frequency").cast<double>(),
                                 frame.attr("rate").cast<double>() },
                               frame.attr("discontinuity").cast<bool>() });
        }
        std::vector<py::object> held(inputs.size());
        const auto* files =
            py::isinstance<file_reader>(read) ? read.cast<const file_reader*>() : nullptr;
        const auto read_frame = [&](size_t index, sample* room) {
            const py::ssize_t antennas = shape.antennas, length = inputs[index].length;
            if (files && files->antennas() == size_t(antennas)) {
                std::vector<sample*> rows;
                for (py::ssize_t antenna = 0; antenna < antennas; antenna++) {
                    rows.push_back(room + antenna * length);
                }
                files->read(inputs[index].start, length, rows.data());
                return antenna_samples(rows.begin(), rows.end());
            }
            const lasting_gil gil;
            held[index] = py::list(read(
                frames[index], array<sample>({ antennas, length }, room, py::none())));
            return antenna_pointers(held[index], antennas, length);
        };
        const py::gil_scoped_release released;
        return core.process(inputs, read_frame);
    }

    std::vector<signal_row> flush()
    {
        const py::gil_scoped_release released;
        return core.flush();
    }
};

py::list merge(const array<float>& proposals, int fft_size, float threshold)
{
    if (proposals.ndim() != 3 || proposals.shape(2) != 3) {
        throw py::value_error("proposals must be [frames, proposals, 3]");
    }
    py::list frames;
    for (py::ssize_t frame = 0; frame < proposals.shape(0); frame++) {
        std::vector<float> rows;
        for (const auto& [band, confidence, steady] :
             merge_proposals(proposals.data(frame),
                             proposals.shape(1),
                             { 0, 1.0 * fft_size },
                             threshold)) {
            rows.insert(rows.end(), { float(band.low), float(band.high), confidence });
        }
        frames.append(
            array<float>({ py::ssize_t(rows.size() / 3), py::ssize_t(3) }, rows.data()));
    }
    return frames;
}

} // namespace

void bind_detect(py::module module)
{
    module.attr("BAND_ROWS") = band_network_rows;
    module.attr("TIMING_ROWS") = activity_rows;
    module.attr("TIMING_STEPS") = burst_timer::window_steps;
    module.attr("TIMING_PRESENT_ROW") = activity_present_row;
    module.attr("TIMING_COARSE_ROW") = activity_coarse_row;
    module.attr("SUBJECT_ROW") = zoom_subject_row;
    module.attr("ZOOM_ROWS") = zoom_rows;
    module.attr("ZOOM_TIMING_ROWS") = zoom_timing_rows;
    module.attr("ZOOM_BINS") = zoom_bins;
    module.def("merge_proposals", &merge, "proposals"_a, "fft_size"_a, "threshold"_a);

    const auto rows = [](auto member) {
        return [member](const frame_result& result) { return to_python(result.*member); };
    };
    py::class_<frame_result>(module, "FrameResult")
        .def_readonly("finite", &frame_result::finite)
        .def_readonly("blanked", &frame_result::blanked)
        .def_property_readonly("ended_before", rows(&frame_result::ended_before))
        .def_property_readonly("on_air", rows(&frame_result::on_air))
        .def_property_readonly("ended", rows(&frame_result::ended))
        .def_property_readonly("covariance", [](const frame_result& result) {
            const py::ssize_t antennas = result.antennas, entries = antennas * antennas;
            const py::ssize_t bins = entries ? result.covariance.size() / entries : 0;
            return array<float>({ antennas, antennas, bins }, result.covariance.data());
        });

    py::class_<python_engine>(module, "Engine")
        .def(py::init<int,
                      int,
                      int,
                      float,
                      py::object,
                      py::object,
                      py::object,
                      bool,
                      int,
                      int64_t,
                      bool>(),
             "antennas"_a,
             "fft_size"_a,
             "slices"_a,
             "threshold"_a,
             "bands"_a,
             "timing"_a,
             "zoom"_a,
             "steering"_a = false,
             "threads"_a = 0,
             "milestone_samples"_a = 0,
             "backstop"_a = true)
        .def("process", &python_engine::process, "frames"_a, "read"_a)
        .def("flush", [](python_engine& self) { return to_python(self.flush()); })
        .def("set_threshold",
             [](python_engine& self, float value) { self.core.set_threshold(value); })
        .def_property_readonly(
            "bursts_shed", [](python_engine& self) { return self.core.bursts_shed(); });
}
