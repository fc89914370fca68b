// SPDX-License-Identifier: GPL-3.0-or-later
#include "samples/conversion.h"
#include "cpu_dispatch.h"
#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

namespace arraylab {
namespace {

constexpr size_t tile_samples = 512; // stays in L1 while each channel is taken
constexpr float short_scale = 32768;

struct int24 {
    uint8_t bytes[3];
};

template <typename Part, bool Swap>
float to_float(const char* bytes)
{
    Part value;
    std::memcpy(&value, bytes, sizeof value);
    if constexpr (Swap)
        std::reverse_copy(bytes, bytes + sizeof value, reinterpret_cast<char*>(&value));
    if constexpr (std::is_same_v<Part, int24>) {
        const auto [low, middle, high] = value.bytes;
        return (int8_t(high) * 65536 + middle * 256 + low) * 0x1p-23f;
    } else if constexpr (std::is_integral_v<Part>) {
        constexpr auto full_scale = uint32_t{ 1 } << (8 * sizeof value - 1);
        // Centring before the conversion keeps the low bits of small 32-bit samples.
        const auto centred =
            std::make_signed_t<Part>(std::is_signed_v<Part> ? value : value - full_scale);
        return centred * (1.0f / full_scale);
    } else {
        return static_cast<float>(value);
    }
}

template <typename Part, bool Swap>
ARRAYLEARN_CPU_CLONES void
to_floats(const char* __restrict in, size_t count, bool is_complex, float* __restrict out)
{
    if (is_complex) {
        for (size_t i = 0; i < 2 * count; i++)
            out[i] = to_float<Part, Swap>(in + i * sizeof(Part));
    } else {
        for (size_t i = 0; i < count; i++) {
            out[2 * i] = to_float<Part, Swap>(in + i * sizeof(Part));
            out[2 * i + 1] = 0;
        }
    }
}

void to_shorts(const float* __restrict in, size_t count, int16_t* __restrict out)
{
    for (size_t i = 0; i < count; i++) {
        const float value = in[i] == in[i] ? in[i] * short_scale : 0;
        const float above = value > -short_scale ? value : -short_scale;
        out[i] = int32_t(std::rint(above < short_scale - 1 ? above : short_scale - 1));
    }
}

// The usual channel counts become constants, so that their loops vectorise.
template <typename Loop>
void with_stride(size_t num_channels, Loop loop)
{
    if (num_channels == 2)
        loop(std::integral_constant<size_t, 2>{});
    else if (num_channels == 4)
        loop(std::integral_constant<size_t, 4>{});
    else
        loop(num_channels);
}

// This and scatter() move I and Q as one word, which is far quicker than moving each.
template <size_t Bytes>
ARRAYLEARN_CPU_CLONES void
gather(const char* __restrict in, size_t count, size_t num_channels, char* __restrict out)
{
    with_stride(num_channels, [&](auto stride) {
        for (size_t i = 0; i < count; i++)
            std::memcpy(out + i * Bytes, in + i * stride * Bytes, Bytes);
    });
}

template <typename Part>
void read_tile(const char* in,
               size_t count,
               size_t num_channels,
               bool is_complex,
               bool swap_bytes,
               float* out)
{
    alignas(64) char tile[tile_samples * 2 * sizeof(Part)];
    if (num_channels > 1) {
        is_complex ? gather<2 * sizeof(Part)>(in, count, num_channels, tile)
                   : gather<sizeof(Part)>(in, count, num_channels, tile);
        in = tile;
    }
    swap_bytes ? to_floats<Part, true>(in, count, is_complex, out)
               : to_floats<Part, false>(in, count, is_complex, out);
}

constexpr struct {
    std::string_view name;
    size_t bytes;
    decltype(&read_tile<float>) read;
} part_types[] = {
    { "f32", 4, read_tile<float> },   { "f64", 8, read_tile<double> },
    { "i32", 4, read_tile<int32_t> }, { "u32", 4, read_tile<uint32_t> },
    { "i16", 2, read_tile<int16_t> }, { "u16", 2, read_tile<uint16_t> },
    { "i8", 1, read_tile<int8_t> },   { "u8", 1, read_tile<uint8_t> },
    { "i24", 3, read_tile<int24> },
};

template <typename Part>
ARRAYLEARN_CPU_CLONES void
scatter(const sample* const* channels, size_t num_channels, size_t count, Part* rows)
{
    constexpr size_t length = tile_samples / 2;
    thread_local std::vector<Part> scratch;
    scratch.resize(2 * length * num_channels);
    Part* __restrict tiles = scratch.data(); // [channels, length, 2]
    for (size_t first = 0; first < count; first += length) {
        const size_t size = std::min(length, count - first);
        for (size_t k = 0; k < num_channels; k++) {
            const auto* parts = reinterpret_cast<const float*>(channels[k] + first);
            if constexpr (std::is_same_v<Part, float>)
                std::copy_n(parts, 2 * size, tiles + 2 * length * k);
            else
                to_shorts(parts, 2 * size, tiles + 2 * length * k);
        }
        Part* __restrict out = rows + 2 * first * num_channels;
        with_stride(num_channels, [&](auto stride) {
            for (size_t n = 0; n < size; n++) {
                for (size_t k = 0; k < stride; k++) {
                    std::memcpy(out + 2 * (n * stride + k),
                                tiles + 2 * (length * k + n),
                                2 * sizeof(Part));
                }
            }
        });
    }
}

} // namespace

deinterleaver::deinterleaver(std::string_view datatype,
                             size_t num_channels,
                             std::vector<size_t> picked)
    : d_num_channels(num_channels),
      d_picked(std::move(picked)),
      d_is_complex(datatype.substr(0, 1) == "c"),
      d_only_copies(datatype == "cf32_le" && num_channels == 1 && d_picked.size() == 1)
{
    const auto is_absent = [&](size_t channel) { return channel >= num_channels; };
    if (d_picked.empty() || std::any_of(d_picked.begin(), d_picked.end(), is_absent))
        throw std::invalid_argument("the picked channels must be among those stored");

    for (const auto& part : part_types) {
        if (datatype.find(part.name) == 1) {
            d_sample_bytes = part.bytes * (d_is_complex ? 2 : 1);
            d_swap_bytes = datatype.substr(1 + part.name.size()) == "_be";
            d_read_tile = part.read;
            return;
        }
    }
    throw std::invalid_argument("unknown datatype " + std::string(datatype));
}

void deinterleaver::read(const char* rows,
                         size_t count,
                         sample* const* outputs,
                         size_t first) const
{
    for (size_t row = 0; row < count; row += tile_samples) {
        const size_t size = std::min(tile_samples, count - row);
        for (size_t k = 0; k < d_picked.size(); k++) {
            const char* in = rows + row * row_bytes() + d_picked[k] * d_sample_bytes;
            auto* out = reinterpret_cast<float*>(outputs[k] + first + row);
            d_read_tile(in, size, d_num_channels, d_is_complex, d_swap_bytes, out);
        }
    }
}

void interleave(const sample* const* channels,
                int num_channels,
                size_t count,
                float* rows)
{
    scatter(channels, num_channels, count, rows);
}

void interleave(const sample* const* channels,
                int num_channels,
                size_t count,
                int16_t* rows)
{
    scatter(channels, num_channels, count, rows);
}

ARRAYLEARN_CPU_CLONES size_t count_clipped(const sample* samples, size_t count)
{
    constexpr float full_scale = (short_scale - 1) / short_scale;
    const auto* parts = reinterpret_cast<const float*>(samples);
    size_t within = 0;
    for (size_t n = 0; n < count; n++) {
        within += (std::abs(parts[2 * n]) < full_scale) &
                  (std::abs(parts[2 * n + 1]) < full_scale);
    }
    return count - within;
}

} // namespace arraylab
