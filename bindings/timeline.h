// SPDX-License-Identifier: GPL-3.0-or-later
// The timeline's types as arraylab.recording.timeline has them, for both extension
// modules.
#pragma once

#include "timeline/timeline.h"
#include <cmath>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace arraylab {

inline mark from_segment(pybind11::handle segment)
{
    mark told;
    const auto read = [&](const char* name, auto& field) {
        field = segment.attr(name).cast<std::decay_t<decltype(field)>>();
    };
    read("sample_start", told.sample);
    read("rate", told.rate);
    read("frequency", told.frequency);
    read("gain", told.gain);
    read("time_step_ns", told.time_step_ns);
    read("gap", told.gap);
    read("global_index", told.counter);
    if (const auto time = segment.attr("time_ns"); !time.is_none()) {
        const auto [seconds, rest] =
            time.attr("__divmod__")(1'000'000'000).cast<std::pair<double, double>>();
        told.time = instant{ nearest_count(seconds), rest / 1e9 };
    }
    return told;
}

inline pybind11::object frame_class()
{
    return pybind11::module::import("arraylab.recording.timeline").attr("Frame");
}

inline pybind11::object to_frame(pybind11::handle type, const span& frame, int offset = 0)
{
    using namespace pybind11::literals;
    using pybind11::int_;
    pybind11::object time_ns = pybind11::none();
    if (frame.time) {
        time_ns = int_(frame.time->seconds) * int_(1'000'000'000) +
                  int_(std::llround(frame.time->fraction * 1e9));
    }
    return type("start"_a = frame.start,
                "length"_a = frame.length,
                "frequency"_a = frame.frequency.value_or(0),
                "rate"_a = frame.rate,
                "time_ns"_a = time_ns,
                "discontinuity"_a = frame.discontinuity,
                "gain"_a = frame.gain,
                "lost_before"_a = frame.lost_before,
                "offset"_a = offset);
}

} // namespace arraylab
