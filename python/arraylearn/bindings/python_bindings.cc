// SPDX-License-Identifier: GPL-3.0-or-later
#include <pybind11/pybind11.h>

namespace py = pybind11;

// gr_modtool adds new blocks between the markers.
// BINDING_FUNCTION_PROTOTYPES(
void bind_array_codec(py::module& m);
void bind_front_ends(py::module& m);
void bind_channel_masker(py::module& m);
void bind_channel_aligner(py::module& m);
void bind_sample_writer(py::module& m);
void bind_beamformer(py::module& m);
void bind_fields(py::module& m);
void bind_scheduler(py::module& m);
void bind_timeline(py::module& m);
// ) END BINDING_FUNCTION_PROTOTYPES

PYBIND11_MODULE(arraylearn_python, m)
{
    py::module::import("gnuradio.gr"); // The base classes.

    // BINDING_FUNCTION_CALLS(
    bind_array_codec(m);
    bind_front_ends(m);
    bind_channel_masker(m);
    bind_channel_aligner(m);
    bind_sample_writer(m);
    bind_beamformer(m);
    bind_fields(m);
    bind_scheduler(m);
    bind_timeline(m);
    // ) END BINDING_FUNCTION_CALLS
}
