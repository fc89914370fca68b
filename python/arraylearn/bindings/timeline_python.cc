// SPDX-License-Identifier: GPL-3.0-or-later
// The C++ halves of the Python blocks that read or write a timeline.
#include "frame_sink.h"
#include "recording_player.h"
#include "timeline.h"
#include <pybind11/complex.h>
#include <pybind11/functional.h>
#include <pybind11/numpy.h>

namespace py = pybind11;
using namespace gr::arraylearn;
using namespace py::literals;

namespace {

// The arrays share the buffers' memory.
template <typename Pointers>
py::list as_arrays(const Pointers& buffers, int count)
{
    py::list arrays;
    for (const void* buffer : buffers) {
        arrays.append(
            py::array_t(count, static_cast<const gr_complex*>(buffer), py::none()));
    }
    return arrays;
}

frame_sink::sptr make_frame_sink(const std::string& name,
                                 int num_antennas,
                                 int frame_samples,
                                 double sample_rate,
                                 double frequency,
                                 const std::function<bool(py::list, py::list)>& on_frames,
                                 const std::function<void()>& on_end)
{
    const auto handle = [on_frames](const auto& frames, const auto& antennas, int count) {
        const py::gil_scoped_acquire lock;
        const auto type = frame_class();
        py::list described;
        for (const input_frame& frame : frames) {
            described.append(to_frame(type, frame, frame.offset));
        }
        return on_frames(described, as_arrays(antennas, count));
    };
    return gnuradio::make_block_sptr<frame_sink>(
        name, num_antennas, frame_samples, sample_rate, frequency, handle, on_end);
}

recording_player::sptr make_player(int num_channels,
                                   uint64_t num_samples,
                                   py::iterable segments,
                                   bool repeat,
                                   const std::function<bool(uint64_t, py::list)>& read)
{
    std::vector<mark> marks;
    for (const auto segment : segments) {
        marks.push_back(from_segment(segment));
    }
    const auto fill = [read](uint64_t start, int count, const auto& outputs) {
        const py::gil_scoped_acquire lock;
        return read(start, as_arrays(outputs, count));
    };
    return gnuradio::make_block_sptr<recording_player>(
        num_channels, num_samples, marks, repeat, fill);
}

} // namespace

void bind_timeline(py::module& m)
{
    py::class_<frame_sink, gr::block, gr::basic_block, frame_sink::sptr>(m,
                                                                         "frame_handler")
        .def(py::init(&make_frame_sink))
        .def("set_when_busy",
             [](frame_sink& sink, const std::string& policy) {
                 sink.cutter().set_when_busy(policy);
             })
        .def("may_skip", [](frame_sink& sink) { return sink.cutter().may_skip(); })
        .def("frames_skipped",
             [](frame_sink& sink) { return sink.cutter().frames_skipped(); });

    py::class_<recording_player, gr::block, gr::basic_block, recording_player::sptr>(
        m, "recording_player")
        .def(py::init(&make_player))
        .def_property_readonly("samples_read", &recording_player::samples_played);

    m.def(
        "write_segment",
        [](gr::block& block, py::handle segment) {
            const mark told = from_segment(segment);
            write_mark(block, told.sample, told);
        },
        "Tags every output. The segment's start counts from the next item to be "
        "written.");
}
