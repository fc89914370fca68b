// SPDX-License-Identifier: GPL-3.0-or-later
#include "sections.h"
#include <algorithm>
#include <numeric>

namespace array_codec {
namespace {

using section_sizes = std::array<uint32_t, section_count>;

size_t checked(size_t result)
{
    if (ZSTD_isError(result)) {
        throw std::runtime_error(ZSTD_getErrorName(result));
    }
    return result;
}

//! Returns the size of the content. The buffer only ever grows.
size_t decompress(ZSTD_DCtx* context,
                  std::string_view frame,
                  size_t max_size,
                  std::string& buffer)
{
    // The codes for an unknown size and for an error are both huge.
    const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > max_size) {
        throw damaged();
    }
    buffer.resize(std::max<size_t>(buffer.size(), size));
    if (ZSTD_decompressDCtx(context, buffer.data(), size, frame.data(), frame.size()) !=
        size) {
        throw damaged();
    }
    return size;
}

} // namespace

section_writer::section_writer() : d_context(ZSTD_createCCtx(), ZSTD_freeCCtx)
{
    // Noise has no repeats to find, so the search for them is made as slight as can be.
    for (const auto& [name, value] : { std::pair{ ZSTD_c_compressionLevel, 1 },
                                       { ZSTD_c_minMatch, 7 },
                                       { ZSTD_c_hashLog, 6 },
                                       { ZSTD_c_windowLog, 21 },
                                       { ZSTD_c_checksumFlag, 1 } }) {
        checked(ZSTD_CCtx_setParameter(d_context.get(), name, value));
    }
}

void section_writer::clear()
{
    for (auto& section : d_sections) {
        section.second = 0;
    }
}

void section_writer::compress(std::string& out)
{
    section_sizes sizes;
    std::transform(d_sections.begin(),
                   d_sections.end(),
                   sizes.begin(),
                   [](auto& section) { return section.second; });
    const size_t total = std::accumulate(sizes.begin(), sizes.end(), sizeof sizes);
    checked(ZSTD_CCtx_reset(d_context.get(), ZSTD_reset_session_only));
    checked(ZSTD_CCtx_setPledgedSrcSize(d_context.get(), total));

    const size_t start = out.size();
    out.resize(start + ZSTD_compressBound(total) + 16 * section_count);
    ZSTD_outBuffer output{ out.data(), out.size(), start };
    const auto add = [&](const void* bytes, size_t size, ZSTD_EndDirective then) {
        ZSTD_inBuffer input{ bytes, size, 0 };
        checked(ZSTD_compressStream2(d_context.get(), &output, &input, then));
    };
    add(&sizes, sizeof sizes, ZSTD_e_continue);
    for (const auto& [bytes, size] : d_sections) {
        add(bytes.data(), size, ZSTD_e_flush);
    }
    add(nullptr, 0, ZSTD_e_end);
    out.resize(output.pos);
}

section_reader::section_reader() : d_context(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

void section_reader::open(std::string_view frame, size_t max_content)
{
    const size_t size = decompress(d_context.get(), frame, max_content, d_content);
    d_sections[0] = std::string_view(d_content).substr(0, size);
    const auto sizes = take<section_sizes>(0);
    std::string_view left = d_sections[0];
    if (std::accumulate(sizes.begin(), sizes.end(), uint64_t(0)) != left.size()) {
        throw damaged();
    }
    for (int section = 0; section < section_count; section++) {
        d_sections[section] = left.substr(0, sizes[section]);
        left.remove_prefix(sizes[section]);
    }
}

bool section_reader::is_used_up() const
{
    return std::all_of(
        d_sections.begin(), d_sections.end(), [](auto left) { return left.empty(); });
}

std::string compress_text(std::string_view text)
{
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                       ZSTD_freeCCtx);
    checked(ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1));
    std::string frame(ZSTD_compressBound(text.size()), 0);
    frame.resize(checked(ZSTD_compress2(
        context.get(), frame.data(), frame.size(), text.data(), text.size())));
    return frame;
}

std::string decompress_text(std::string_view frame, size_t max_bytes)
{
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                       ZSTD_freeDCtx);
    std::string text;
    decompress(context.get(), frame, max_bytes, text);
    return text;
}

} // namespace array_codec
