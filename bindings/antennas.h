// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "vectors.h"
#include <pybind11/numpy.h>

namespace py = pybind11;

//! The samples of arrays that `rows` must go on holding.
inline arraylab::antenna_samples
antenna_pointers(const py::list& rows, size_t antennas, size_t length)
{
    using row_array = py::array_t<arraylab::sample, py::array::c_style>;
    arraylab::antenna_samples samples;
    for (const auto row : rows) {
        if (py::isinstance<row_array>(row) && py::len(row) == length) {
            samples.push_back(row.cast<row_array>().data());
        }
    }
    if (samples.size() != antennas || rows.size() != antennas) {
        throw py::value_error("each antenna needs as many contiguous complex64 samples");
    }
    return samples;
}
