// SPDX-License-Identifier: GPL-3.0-or-later
// The array codec, for the library. Every call that works on samples gives up the GIL.

#include "codec/chunk_decoder.h"
#include "codec/chunk_encoder.h"
#include "samples/conversion.h"

#include <algorithm>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace py::literals;
using namespace array_codec;

namespace {

using sample_array = py::array_t<sample, py::array::c_style>;

py::tuple encode(chunk_encoder& encoder,
                 const std::vector<sample_array>& antennas,
                 const chunk_position& position)
{
    const auto count = std::min<py::ssize_t>(antennas.at(0).size(), chunk_samples + 1);
    const chunk_shape shape(antennas.size(), count);
    std::vector<const sample*> pointers;
    for (const auto& antenna : antennas) {
        if (antenna.size() != count) {
            throw py::value_error("the antennas must be equally long");
        }
        pointers.push_back(antenna.data());
    }
    thread_local std::string record;
    chunk_report report;
    {
        py::gil_scoped_release released;
        report = encoder.encode(shape, pointers.data(), position, record);
    }
    return py::make_tuple(py::bytes(record), report);
}

chunk_decoder& local_decoder()
{
    thread_local chunk_decoder decoder;
    return decoder;
}

bool decode(const record_header& header,
            std::string_view frame,
            std::vector<std::optional<sample_array>> antennas,
            float fill)
{
    std::vector<sample*> pointers;
    for (auto& antenna : antennas) {
        if (antennas.size() != header.channels ||
            (antenna && antenna->size() != header.samples)) {
            throw py::value_error("the outputs do not fit the chunk");
        }
        pointers.push_back(antenna ? antenna->mutable_data() : nullptr);
    }
    pointers.resize(max_channels);
    py::gil_scoped_release released;
    return local_decoder().decode(header, frame, pointers.data(), fill);
}

template <typename Part>
bool decode_interleaved(const record_header& header,
                        std::string_view frame,
                        py::array_t<Part, py::array::c_style> out,
                        float fill)
{
    const size_t size = size_t(header.channels) * header.samples;
    if (size_t(out.size()) != 2 * size) {
        throw py::value_error("the output does not fit the chunk");
    }
    Part* parts = out.mutable_data();
    py::gil_scoped_release released;
    thread_local std::vector<sample> planar;
    planar.resize(size);
    sample* antennas[max_channels] = {};
    for (int i = 0; i < header.channels; i++) {
        antennas[i] = planar.data() + i * header.samples;
    }
    const bool intact = local_decoder().decode(header, frame, antennas, fill);
    if (intact) {
        arraylab::interleave(antennas, header.channels, header.samples, parts);
    }
    return intact;
}

} // namespace

void bind_codec(py::module module)
{
    module.attr("MAGIC") = py::bytes(magic.data(), magic.size());
    module.attr("HEADER_BYTES") = sizeof(record_header);
    module.attr("CHUNK_SAMPLES") = chunk_samples;
    module.attr("HIDDEN_SNR_DB") = hidden_snr_db;
    py::register_exception<refused>(module, "Refused");

    py::class_<chunk_position>(module, "Position")
        .def(py::init<>())
        .def_readwrite("first_sample", &chunk_position::first_sample)
        .def_readwrite("lost", &chunk_position::lost)
        .def_readwrite("sample_rate", &chunk_position::sample_rate)
        .def_readwrite("frequency", &chunk_position::frequency)
        .def_readwrite("seconds", &chunk_position::seconds)
        .def_readwrite("fraction", &chunk_position::fraction)
        .def_readwrite("capture", &chunk_position::capture)
        .def_property("gain_db", &chunk_position::gain_db, &chunk_position::set_gain_db);

    py::class_<record_header>(module, "Header")
        .def_readonly("channels", &record_header::channels)
        .def_readonly("samples", &record_header::samples)
        .def_readonly("frame_bytes", &record_header::frame_bytes)
        .def_readonly("finest_step", &record_header::finest_step)
        .def_readonly("position", &record_header::position);

    py::class_<settings>(module, "Settings")
        .def(py::init<const std::string&, std::optional<double>, double>())
        .def_readonly("margin_db", &settings::margin_db)
        .def_property_readonly("floor_in_steps", &settings::floor_in_steps);

    py::class_<antenna_report>(module, "AntennaReport")
        .def_readonly("silent", &antenna_report::silent)
        .def_readonly("floor", &antenna_report::floor)
        .def_readonly("noise", &antenna_report::noise)
        .def_readonly("error", &antenna_report::error);

    py::class_<chunk_report>(module, "ChunkReport")
        .def_readonly("antennas", &chunk_report::antennas)
        .def_readonly("exact", &chunk_report::exact)
        .def_readonly("unusable", &chunk_report::unusable);

    py::class_<chunk_encoder>(module, "Encoder")
        .def(py::init([](const settings& chosen, double input_step, bool is_real) {
            return chunk_encoder(chosen, { input_step, is_real });
        }))
        .def("encode", &encode);

    module.def("find_header", [](std::string_view bytes) {
        const auto found = find_header(bytes, 0);
        return found ? std::optional(std::pair(found->offset, found->header))
                     : std::nullopt;
    });
    module.def("metadata_record",
               [](std::string_view text) { return py::bytes(metadata_record(text)); });
    module.def("metadata_text", [](std::string_view frame) -> std::optional<py::bytes> {
        try {
            return decompress_text(frame, max_metadata_bytes);
        } catch (const damaged&) {
            return std::nullopt;
        }
    });
    module.def(
        "decode", &decode, "header"_a, "frame"_a, "antennas"_a.noconvert(), "fill"_a = 0);
    module.def("decode_interleaved",
               &decode_interleaved<float>,
               "header"_a,
               "frame"_a,
               "out"_a.noconvert(),
               "fill"_a);
    module.def("decode_interleaved",
               &decode_interleaved<int16_t>,
               "header"_a,
               "frame"_a,
               "out"_a.noconvert(),
               "fill"_a);
}
