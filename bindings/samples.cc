// SPDX-License-Identifier: GPL-3.0-or-later
// The sample converter, for the library. Every call gives up the GIL.

#include "file_reader.h"
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace py::literals;
using namespace arraylab;

namespace {

using sample_array = py::array_t<sample, py::array::c_style>;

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

using table = py::array_t<int64_t, py::array::c_style>;

open_sample_file open_samples(const std::string& name,
                              const py::object& file,
                              const table& offsets,
                              const table& positions)
{
    if (positions.size() != offsets.size() + 1)
        throw py::value_error("each extent needs a position, as does the end");
    const int descriptor = file.attr("descriptor").cast<int>();
    return {
        { name, descriptor, size_t(offsets.size()), offsets.data(), positions.data() },
        py::make_tuple(file, offsets, positions)
    };
}

py::bytearray read_bytes(const open_sample_file& source, int64_t position, size_t size)
{
    py::bytearray block(nullptr, size);
    char* out = PyByteArray_AS_STRING(block.ptr());
    {
        py::gil_scoped_release released;
        source.file.read_bytes(position, size, out);
    }
    return block;
}

void read_into(const file_reader& reader,
               int64_t start,
               std::vector<sample_array> outputs)
{
    const auto targets = pointers_to(outputs, reader.antennas());
    const size_t count = outputs.at(0).size();
    py::gil_scoped_release released;
    reader.read(start, count, targets.data());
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

void file_reader::add(const open_sample_file& source,
                      std::string_view datatype,
                      size_t num_channels,
                      float gain,
                      const std::vector<size_t>& channels,
                      const std::vector<size_t>& places)
{
    if (places.empty() || places.size() != channels.size())
        throw py::value_error("each channel needs a place");
    d_routes.push_back({ source, { datatype, num_channels, channels }, gain, places });
    d_antennas =
        std::max(d_antennas, *std::max_element(places.begin(), places.end()) + 1);
}

void file_reader::read(int64_t start, size_t count, sample* const* outputs) const
{
    std::vector<sample*> own;
    for (const auto& [source, rows, gain, places] : d_routes) {
        own.clear();
        for (const size_t place : places)
            own.push_back(outputs[place]);
        source.file.read(rows, start, count, own.data());
        for (size_t n = 0; gain != 1 && n < own.size(); n++)
            std::for_each_n(own[n], count, [gain = gain](sample& each) { each *= gain; });
    }
}

void bind_samples(py::module module)
{
    py::class_<open_sample_file>(module, "OpenSampleFile")
        .def(py::init(&open_samples), "name"_a, "file"_a, "offsets"_a, "positions"_a)
        .def("read_bytes", &read_bytes, "position"_a, "size"_a);
    py::class_<file_reader>(module, "FileReader")
        .def(py::init<>())
        .def("add", &file_reader::add)
        .def("read_into", &read_into, "start"_a, "outputs"_a.noconvert())
        .def("__call__", [](py::handle self, py::handle frame, const py::iterable& room) {
            const py::list rows(room);
            self.attr("read_into")(frame.attr("start"), rows);
            return rows;
        });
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
