// SPDX-License-Identifier: GPL-3.0-or-later
#include "tiles.h"
#include "cpu_dispatch.h"
#include <cmath>
#include <utility>

namespace array_codec {
namespace {

// The kinds of tile. After `empty` come three with two bits a value, five with four, and
// then two for each count of low bits that are stored apart from the top four.
constexpr int empty = 0, first_two_bit = 1, first_four_bit = 4, first_shifted = 9;
constexpr int largest_shift = 28;

//! The real parts, then the imaginary ones.
using tile = std::array<int32_t, 2 * tile_slots>;

int shift_of(int kind)
{
    return kind < first_shifted ? 0 : (kind - first_shifted) / 2 + 1;
}

int section_of(int kind)
{
    return first_values - 1 + (kind < first_shifted ? kind : first_shifted + (~kind & 1));
}

int kind_of(const tile& values)
{
    uint32_t magnitudes = 0;
    for (const int32_t value : values) {
        magnitudes |= value ^ (value >> 31);
    }
    const int shift = magnitudes < 8 ? 0 : 29 - __builtin_clz(magnitudes);
    int energy = 0;
    for (const int32_t value : values) {
        energy += (value >> shift) * (value >> shift);
    }
    if (shift > 0) {
        return first_shifted + 2 * (shift - 1) + (energy > 330);
    }
    if (magnitudes < 2 && energy < 32) {
        return energy == 0 ? empty : first_two_bit + (energy > 4) + (energy > 14);
    }
    return first_four_bit + (energy > 38) + (energy > 92) + (energy > 180) +
           (energy > 340);
}

//! Byte i holds values i, i + count, and so on, from its low bits up.
template <int Bits>
using packed = std::array<uint8_t, 2 * tile_slots * Bits / 8>;

template <int Bits>
packed<Bits> pack_values(const tile& values, int shift)
{
    packed<Bits> bytes;
    constexpr int count = sizeof bytes;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        uint32_t byte = 0;
        for (int field = 0; field < 8 / Bits; field++) {
            byte |= (values[i + field * count] >> shift & ((1 << Bits) - 1))
                    << field * Bits;
        }
        bytes[i] = byte;
    }
    return bytes;
}

template <int Bits>
tile unpack_values(const packed<Bits>& bytes)
{
    tile values;
    constexpr int count = sizeof bytes;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        for (int field = 0; field < 8 / Bits; field++) {
            const uint32_t at_top = uint32_t(bytes[i]) << (32 - Bits - field * Bits);
            values[i + field * count] = int32_t(at_top) >> (32 - Bits);
        }
    }
    return values;
}

//! One bit of each real part, and of each imaginary part.
using bit_plane = std::array<uint32_t, 2>;

void write_tile(const tile& values, section_writer& out)
{
    const int kind = kind_of(values);
    out.put(tile_kinds, uint8_t(kind));
    if (kind >= first_four_bit) {
        out.put(section_of(kind), pack_values<4>(values, shift_of(kind)));
    } else if (kind != empty) {
        out.put(section_of(kind), pack_values<2>(values, 0));
    }
    for (int bit = shift_of(kind) - 1; bit >= 0; bit--) {
        uint32_t re = 0, im = 0;
        for (int i = 0; i < tile_slots; i++) {
            re |= uint32_t(values[i] >> bit & 1) << i;
            im |= uint32_t(values[tile_slots + i] >> bit & 1) << i;
        }
        out.put(low_bits, bit_plane{ re, im });
    }
}

tile read_tile(section_reader& in)
{
    const int kind = in.take<uint8_t>(tile_kinds);
    if (shift_of(kind) > largest_shift) {
        throw damaged();
    }
    if (kind < first_four_bit) {
        return kind == empty ? tile{}
                             : unpack_values<2>(in.take<packed<2>>(section_of(kind)));
    }
    tile values = unpack_values<4>(in.take<packed<4>>(section_of(kind)));
    for (int bit = 0; bit < shift_of(kind); bit++) {
        const auto [re, im] = in.take<bit_plane>(low_bits);
        for (int i = 0; i < tile_slots; i++) {
            values[i] = 2 * values[i] + int32_t(re >> i & 1);
            values[tile_slots + i] = 2 * values[tile_slots + i] + int32_t(im >> i & 1);
        }
    }
    return values;
}

//! Stored values all lean the same way, which wins back most of the bits that dither
//! costs.
float facing(float offset, float value) { return offset > 0 ? -value : value; }

//! MurmurHash3's finaliser.
uint32_t scrambled(uint32_t x)
{
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    return x ^ x >> 16;
}

} // namespace

dither::dither(bool enabled, uint64_t first_sample)
    : d_scale(enabled ? 1.0f / 65536 : 0),
      d_counter(scrambled(first_sample + scrambled(first_sample >> 32)))
{
}

inline row dither::next()
{
    row offsets;
    const uint32_t first = std::exchange(d_counter, d_counter + slots);
#pragma omp simd
    for (int slot = 0; slot < slots; slot++) {
        const int32_t bits = scrambled(first + slot);
        offsets.re[slot] = d_scale * ((bits & 0xffff) - 32767.5f);
        offsets.im[slot] = d_scale * ((bits >> 16 & 0xffff) - 32767.5f);
    }
    return offsets;
}

ARRAYLEARN_CPU_CLONES tile_powers measure_tiles(const row& values)
{
    tile_powers powers;
    for (int index = 0; index < row_tiles; index++) {
        float energy = 0;
#pragma omp simd reduction(+ : energy)
        for (int i = index * tile_slots; i < (index + 1) * tile_slots; i++) {
            energy += values.re[i] * values.re[i] + values.im[i] * values.im[i];
        }
        powers[index] = energy / tile_slots;
    }
    return powers;
}

ARRAYLEARN_CPU_CLONES void
write_row(row& values, unsigned kept, dither& source, section_writer& out)
{
    const row offsets = source.next();
    for (int index = 0; index < row_tiles; index++) {
        if (!(kept >> index & 1)) {
            out.put(tile_kinds, uint8_t(empty));
            continue;
        }
        alignas(64) tile whole;
#pragma omp simd
        for (int i = 0; i < tile_slots; i++) {
            const int slot = index * tile_slots + i;
            const float re = values.re[slot] + offsets.re[slot];
            const float im = values.im[slot] + offsets.im[slot];
            whole[i] = facing(offsets.re[slot], std::rint(re));
            whole[tile_slots + i] = facing(offsets.im[slot], std::rint(im));
            values.re[slot] = re - std::rint(re), values.im[slot] = im - std::rint(im);
        }
        write_tile(whole, out);
    }
}

ARRAYLEARN_CPU_CLONES void read_row(section_reader& in, dither& source, row& values)
{
    const row offsets = source.next();
    for (int first = 0; first < slots; first += tile_slots) {
        const tile whole = read_tile(in);
#pragma omp simd
        for (int i = 0; i < tile_slots; i++) {
            const float re = offsets.re[first + i], im = offsets.im[first + i];
            values.re[first + i] = facing(re, whole[i]) - re;
            values.im[first + i] = facing(im, whole[tile_slots + i]) - im;
        }
    }
}

void fill_empty_tiles(row& values, dither& source, float power)
{
    const row noise = source.next();
    const tile_powers powers = measure_tiles(values);
    const float gain = std::sqrt(6 * power);
    for (int slot = 0; slot < slots; slot++) {
        if (powers[slot / tile_slots] == 0) {
            values.re[slot] = gain * noise.re[slot];
            values.im[slot] = gain * noise.im[slot];
        }
    }
}

} // namespace array_codec
