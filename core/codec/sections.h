// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "layout.h"
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <zstd.h>

// A chunk's content is sorted into sections of like bytes. Each becomes a block of one
// zstd frame, and so gets a Huffman table of its own.
namespace array_codec {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");

enum section {
    steps,
    band_counts,
    refinements,
    directions,
    tile_kinds,
    low_bits,
    first_values,
    section_count = first_values + 10
};

//! The first byte of a chunk. Version 1 has no exact ones.
enum class coding : uint8_t { rounded, dithered, exact };

//! More than any chunk of this shape holds, before zstd or after it.
inline size_t max_bytes(const chunk_shape& shape)
{
    return 1024 + size_t(9) * shape.channels * shape.bands * slots;
}

class section_writer
{
public:
    section_writer();

    void clear();

    template <typename T>
    void put(int section, const T& value)
    {
        auto& [bytes, size] = d_sections[section];
        if (size + sizeof value > bytes.size()) {
            bytes.resize(2 * (size + sizeof value));
        }
        std::memcpy(bytes.data() + size, &value, sizeof value);
        size += sizeof value;
    }

    //! Appends the frame.
    void compress(std::string& out);

private:
    std::array<std::pair<std::string, uint32_t>, section_count>
        d_sections; // and bytes in use
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> d_context;
};

//! Throws `damaged` rather than read what is not there.
class section_reader
{
public:
    section_reader();

    void open(std::string_view frame, size_t max_content);

    template <typename T>
    T take(int section)
    {
        T value;
        std::string_view& left = d_sections[section];
        if (left.size() < sizeof value) {
            throw damaged();
        }
        std::memcpy(&value, left.data(), sizeof value);
        left.remove_prefix(sizeof value);
        return value;
    }

    bool is_used_up() const;

private:
    std::string d_content;
    std::array<std::string_view, section_count> d_sections;
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> d_context;
};

//! One zstd frame with a checksum.
std::string compress_text(std::string_view text);

//! Opens any such frame. Throws `damaged`, also if it holds over `max_bytes`.
std::string decompress_text(std::string_view frame, size_t max_bytes);

} // namespace array_codec
