// SPDX-License-Identifier: GPL-3.0-or-later
// Reads interleaved samples of any SigMF datatype into one complex64 array a channel.

#include "cpu_dispatch.h"

#include <algorithm>
#include <cerrno>
#include <complex>
#include <cstdint>
#include <cstring>
#include <map>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <string>
#include <type_traits>
#include <unistd.h>
#include <vector>

namespace py = pybind11;

namespace {

using output_array = py::array_t<std::complex<float>, py::array::c_style>;
using extent = std::pair<size_t, size_t>; // file offset and size, in bytes
using converter = void (*)(const char*, size_t, bool, float*);
using gatherer = void (*)(const char*, size_t, size_t, char*);

constexpr size_t scratch_bytes = 256 * 1024; // stays in L2 after the read
constexpr size_t tile_samples = 512;         // stays in L1 while each channel is taken
constexpr size_t max_sample_bytes = 16;

template <typename T, bool Swap>
float to_float(const char* bytes)
{
    T value;
    std::memcpy(&value, bytes, sizeof value);
    if constexpr (Swap)
        std::reverse_copy(bytes, bytes + sizeof value, reinterpret_cast<char*>(&value));
    if constexpr (std::is_integral_v<T>) {
        constexpr auto full_scale = uint32_t{ 1 } << (8 * sizeof value - 1);
        // Centring before the conversion keeps the low bits of small 32-bit samples.
        const auto centred =
            std::make_signed_t<T>(std::is_signed_v<T> ? value : value - full_scale);
        return centred * (1.0f / full_scale);
    } else {
        return static_cast<float>(value);
    }
}

template <typename T, bool Swap>
ARRAYLEARN_CPU_CLONES void
convert(const char* __restrict in, size_t count, bool is_complex, float* __restrict out)
{
    if (is_complex) {
        for (size_t i = 0; i < 2 * count; i++)
            out[i] = to_float<T, Swap>(in + i * sizeof(T));
    } else {
        for (size_t i = 0; i < count; i++) {
            out[2 * i] = to_float<T, Swap>(in + i * sizeof(T));
            out[2 * i + 1] = 0;
        }
    }
}

// Moves I and Q together as one word, which vectorises far better than moving each.
template <size_t Bytes>
ARRAYLEARN_CPU_CLONES void
gather(const char* __restrict in, size_t count, size_t num_channels, char* __restrict out)
{
    const auto with_stride = [&](auto stride) {
        for (size_t i = 0; i < count; i++)
            std::memcpy(out + i * Bytes, in + i * stride * Bytes, Bytes);
    };
    if (num_channels == 2)
        with_stride(std::integral_constant<size_t, 2>{});
    else if (num_channels == 4)
        with_stride(std::integral_constant<size_t, 4>{});
    else
        with_stride(num_channels);
}

struct kernels {
    size_t component_bytes;
    converter convert_native, convert_swapped;
    gatherer gather_real, gather_complex;
};

template <typename T>
kernels kernels_for()
{
    return { sizeof(T),
             convert<T, false>,
             convert<T, (sizeof(T) > 1)>,
             gather<sizeof(T)>,
             gather<2 * sizeof(T)> };
}

const std::map<std::string, kernels> kernels_by_component{
    { "f32", kernels_for<float>() },   { "f64", kernels_for<double>() },
    { "i32", kernels_for<int32_t>() }, { "u32", kernels_for<uint32_t>() },
    { "i16", kernels_for<int16_t>() }, { "u16", kernels_for<uint16_t>() },
    { "i8", kernels_for<int8_t>() },   { "u8", kernels_for<uint8_t>() },
};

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
bool decode(int descriptor,
            std::vector<extent> extents,
            const std::string& component,
            bool is_complex,
            bool swap_bytes,
            size_t num_channels,
            const std::vector<size_t>& channels,
            std::vector<output_array> outputs)
{
    const auto& type = kernels_by_component.at(component);
    const auto convert_tile = swap_bytes ? type.convert_swapped : type.convert_native;
    const auto gather_tile = is_complex ? type.gather_complex : type.gather_real;
    const size_t sample_bytes = type.component_bytes * (is_complex ? 2 : 1);
    const size_t row_bytes = sample_bytes * num_channels;

    const size_t count = outputs.at(0).size();
    std::vector<float*> targets;
    for (size_t k = 0; k < channels.size(); k++) {
        if (channels[k] >= num_channels || size_t(outputs.at(k).size()) != count)
            throw py::value_error("channels and outputs do not match");
        targets.push_back(reinterpret_cast<float*>(outputs[k].mutable_data()));
    }
    if (num_channels == 0 || num_channels > scratch_bytes / sample_bytes)
        throw py::value_error("unsupported channel count");

    py::gil_scoped_release released;
    thread_local std::vector<char> scratch(scratch_bytes);
    alignas(64) char tile[tile_samples * max_sample_bytes];
    const size_t block_samples = scratch_bytes / row_bytes;
    extent* next = extents.data();
    const extent* const end = next + extents.size();
    for (size_t block = 0; block < count; block += block_samples) {
        const size_t rows = std::min(block_samples, count - block);
        if (!fill(descriptor, next, end, scratch.data(), rows * row_bytes))
            return false;
        for (size_t row = 0; row < rows; row += tile_samples) {
            const size_t size = std::min(tile_samples, rows - row);
            for (size_t k = 0; k < targets.size(); k++) {
                const char* in = &scratch[row * row_bytes + channels[k] * sample_bytes];
                if (num_channels > 1) {
                    gather_tile(in, size, num_channels, tile);
                    in = tile;
                }
                convert_tile(in, size, is_complex, targets[k] + 2 * (block + row));
            }
        }
    }
    return true;
}

} // namespace

void bind_samples(py::module module)
{
    module.def("decode",
               &decode,
               "Fill outputs[k] with channels[k]. False if the file ends first.",
               py::arg("descriptor"),
               py::arg("extents"),
               py::arg("component"),
               py::arg("is_complex"),
               py::arg("swap_bytes"),
               py::arg("num_channels"),
               py::arg("channels"),
               py::arg("outputs").noconvert());
}
