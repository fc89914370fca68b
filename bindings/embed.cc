// SPDX-License-Identifier: GPL-3.0-or-later
#include "antennas.h"
#include "embed/sidebands.h"
#include "embed/signal_views.h"
#include "parallel.h"
#include "spectral/frame_shape.h"
#include <pybind11/stl.h>

using namespace arraylab;
using namespace py::literals;

namespace {

using box = std::tuple<py::array_t<sample, 0>, double, double>;

boxed_samples unpack(const box& each)
{
    const auto& [samples, lower, upper] = each;
    if (samples.ndim() != 2 || samples.shape(0) < 1 || samples.shape(0) > max_antennas ||
        (samples.shape(1) > 1 && samples.strides(1) != sizeof(sample)) ||
        !(-0.5 <= lower && lower <= upper && upper <= 0.5)) {
        throw py::value_error(
            "a box needs contiguous antennas, and edges within the band");
    }
    boxed_samples boxed{ {}, samples.shape(1), lower, upper };
    for (py::ssize_t antenna = 0; antenna < samples.shape(0) && boxed.length; antenna++) {
        boxed.antennas.push_back(samples.data(antenna));
    }
    return boxed;
}

std::pair<double, double>
with_sidebands(const py::array_t<sample>& samples, double lower, double upper)
{
    const auto boxed = unpack({ samples, lower, upper });
    const py::gil_scoped_release released;
    thread_local sideband_finder finder;
    return finder.edges(boxed);
}

struct viewers {
    thread_pool pool;
    std::vector<signal_viewer> each;

    explicit viewers(int threads)
        : pool(threads > 0 ? threads : default_threads()), each(pool.size())
    {
    }

    py::tuple view(const std::vector<box>& boxes)
    {
        std::vector<boxed_samples> inputs;
        std::transform(boxes.begin(), boxes.end(), std::back_inserter(inputs), unpack);
        const int count = inputs.size();
        py::array_t<float> views({ count, int(view_rows), view_cells });
        py::array_t<double> periods(count);
        float* rows = views.mutable_data();
        double* period = periods.mutable_data();
        {
            const py::gil_scoped_release released;
            pool.parallel_for(count, [&](int worker, int index) {
                period[index] = each[worker].view(
                    inputs[index], rows + long(index) * view_rows * view_cells);
            });
        }
        return py::make_tuple(views, periods);
    }
};

} // namespace

void bind_embed(py::module module)
{
    module.attr("VIEW_ROWS") = int(view_rows);
    module.attr("VIEW_CELLS") = view_cells;
    module.attr("FIRST_TIMING_ROW") = int(first_timing_row);
    module.attr("MAX_CYCLES") = signal_viewer::max_cycles;
    module.def("with_sidebands", &with_sidebands, "samples"_a, "lower"_a, "upper"_a);
    py::class_<viewers>(module, "Viewer")
        .def(py::init<int>(), "threads"_a = 0)
        .def("view", &viewers::view, "boxes"_a);
}
