// SPDX-License-Identifier: GPL-3.0-or-later
// The sample converter, for the library. Every call gives up the GIL.

#include "samples/conversion.h"

#include <cerrno>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <unistd.h>

namespace py = pybind11;
using namespace py::literals;
using namespace arraylab;

namespace {

using sample_array = py::array_t<sample, py::array::c_style>;
using extent = std::pair<size_t, size_t>; // file offset and size, in bytes

constexpr size_t scratch_bytes = 256 * 1024; // stays in L2 after the read

std::vector<sample*> pointers_to(std::vector<sample_array>& outputs, size_t expected)
{
    std::vector<sample*> pointers;
    for (auto& output : outputs) {
        if (output.size() == outputs[0].size())
            pointers.push_back(output.mutable_data());
    }
    if (pointers.size() != expected || outputs.size() != expected)
        throw py::value_error("each channel needs an output, all equally long");
    return pointers;
}

// Consumes `size` bytes from the extents at `next`. False if they or the file end first.
bool fill(int descriptor, extent*& next, const extent* end, char* out, size_t size)
{
    while (size > 0 && next != end) {
        auto& [offset, left] = *next;
        const auto got = pread(descriptor, out, std::min(size, left), offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0) {
            const int cause = errno;
            py::gil_scoped_acquire gil;
            errno = cause;
            PyErr_SetFromErrno(PyExc_OSError);
            throw py::error_already_set();
        }
        if (got == 0)
            break;
        out += got;
        size -= got;
        offset += got;
        left -= got;
        if (left == 0)
            ++next;
    }
    return size == 0;
}

// The reads are here too, so that a call gives up the GIL once and not once a block:
// taking it back from a busy Python thread can cost milliseconds.
bool read_rows(int descriptor,
               std::vector<extent> extents,
               std::string_view datatype,
               size_t num_channels,
               const std::vector<size_t>& channels,
               std::vector<sample_array> outputs)
{
    const deinterleaver reader(datatype, num_channels, channels);
    const auto targets = pointers_to(outputs, channels.size());
    const size_t count = outputs[0].size(), row_bytes = reader.row_bytes();
    const size_t block_rows = std::max<size_t>(scratch_bytes / row_bytes, 1);

    py::gil_scoped_release released;
    thread_local std::vector<char> scratch;
    scratch.resize(block_rows * row_bytes);
    extent* next = extents.data();
    const extent* const end = next + extents.size();
    for (size_t first = 0; first < count; first += block_rows) {
        const size_t rows = std::min(block_rows, count - first);
        if (!fill(descriptor, next, end, scratch.data(), rows * row_bytes))
            return false;
        reader.read(scratch.data(), rows, targets.data(), first);
    }
    return true;
}

void deinterleave(std::string_view rows,
                  std::string_view datatype,
                  size_t num_channels,
                  const std::vector<size_t>& channels,
                  std::vector<sample_array> outputs)
{
    const deinterleaver reader(datatype, num_channels, channels);
    const auto targets = pointers_to(outputs, channels.size());
    const size_t count = outputs[0].size();
    if (rows.size() < count * reader.row_bytes())
        throw py::value_error("the outputs are longer than the rows");
    py::gil_scoped_release released;
    reader.read(rows.data(), count, targets.data(), 0);
}

template <typename Part>
py::array_t<Part> interleaved(const std::vector<sample_array>& channels)
{
    const size_t count = channels.at(0).size();
    std::vector<const sample*> inputs;
    for (const auto& channel : channels) {
        if (size_t(channel.size()) != count)
            throw py::value_error("the channels must be equally long");
        inputs.push_back(channel.data());
    }
    py::array_t<Part> rows(2 * count * channels.size());
    Part* parts = rows.mutable_data();
    {
        py::gil_scoped_release released;
        interleave(inputs.data(), inputs.size(), count, parts);
    }
    return rows;
}

} // namespace

void bind_samples(py::module module)
{
    module.def("read_rows",
               &read_rows,
               "descriptor"_a,
               "extents"_a,
               "datatype"_a,
               "num_channels"_a,
               "channels"_a,
               "outputs"_a.noconvert());
    module.def("deinterleave",
               &deinterleave,
               "rows"_a,
               "datatype"_a,
               "num_channels"_a,
               "channels"_a,
               "outputs"_a.noconvert());
    module.def("interleave_cf32", &interleaved<float>);
    module.def("interleave_ci16", &interleaved<int16_t>);
}
