// SPDX-License-Identifier: GPL-3.0-or-later
// arraylab._core: the library's one extension module, with a submodule for each subject.
#include "input_error.h"
#include "lasting_gil.h"
#include "parallel.h"
#include <pybind11/pybind11.h>

namespace py = pybind11;

void bind_array(py::module module);
void bind_codec(py::module module);
void bind_detect(py::module module);
void bind_embed(py::module module);
void bind_spectral(py::module module);
void bind_extract(py::module module);
void bind_samples(py::module module);
void bind_timeline(py::module module);

PYBIND11_MODULE(_core, module)
{
    py::register_exception_translator([](std::exception_ptr thrown) {
        try {
            std::rethrow_exception(thrown);
        } catch (const arraylab::input_error& error) {
            // A file's name need not be valid text.
            const auto text =
                py::module::import("os").attr("fsdecode")(py::bytes(error.what()));
            PyErr_SetObject(
                py::module::import("arraylab.errors").attr("InputError").ptr(),
                text.ptr());
        }
    });
    module.def("usable_cpus", &arraylab::usable_cpus);
    module.def("default_threads", &arraylab::default_threads);
    py::class_<arraylab::thread_pool>(module, "ThreadPool")
        .def(py::init<int>())
        .def("parallel_for",
             [](arraylab::thread_pool& pool, int count, const py::function& job) {
                 const py::gil_scoped_release released;
                 pool.parallel_for(count, [&](int worker, int index) {
                     const lasting_gil gil;
                     job(worker, index);
                 });
             });
    bind_array(module.def_submodule("array"));
    bind_codec(module.def_submodule("codec"));
    bind_extract(module.def_submodule("extract"));
    bind_spectral(module.def_submodule("spectral"));
    bind_detect(module.def_submodule("detect"));
    bind_embed(module.def_submodule("embed"));
    bind_samples(module.def_submodule("samples"));
    bind_timeline(module.def_submodule("timeline"));
}
