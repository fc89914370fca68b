// SPDX-License-Identifier: GPL-3.0-or-later
#include "record.h"
#include "sections.h"
#include <cstddef>

namespace array_codec {
namespace {

//! The CRC-32 of zlib and Ethernet, of all but the checksum itself.
uint32_t checksum_of(const record_header& header)
{
    const auto* bytes = reinterpret_cast<const uint8_t*>(&header);
    uint32_t crc = ~0u;
    for (size_t i = 0; i < offsetof(record_header, checksum); i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++) {
            crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
        }
    }
    return ~crc;
}

void require(bool holds, const char* what)
{
    if (!holds) {
        throw refused(std::string("a header claims an impossible ") + what);
    }
}

void check(const record_header& header)
{
    if (header.version > format_version) {
        throw refused("it is in version " + std::to_string(header.version) +
                      " of the compressed format; update gr-arraylearn to read it");
    }
    if (!header.is_chunk()) {
        require(header.frame_bytes <= max_metadata_bytes, "size of metadata");
        return;
    }
    const chunk_position& at = header.position;
    require(header.channels <= max_channels, "number of channels");
    require(header.samples >= 1 && header.samples <= chunk_samples, "number of samples");
    require(header.frame_bytes <= max_bytes(chunk_shape(header.channels, header.samples)),
            "size of chunk");
    require(at.first_sample < largest_count && at.lost < largest_count, "position");
    require(at.sample_rate >= 0 && std::isfinite(at.sample_rate), "sample rate");
    require(!std::isinf(at.frequency), "frequency");
    require(at.fraction >= 0 && at.fraction <= 1, "time");
}

} // namespace

std::optional<double> chunk_position::gain_db() const
{
    return gain_microdb == unknown_gain ? std::nullopt
                                        : std::optional(gain_microdb / 1e6);
}

void chunk_position::set_gain_db(std::optional<double> gain)
{
    gain_microdb =
        gain && std::abs(*gain) < 2000 ? std::lround(*gain * 1e6) : unknown_gain;
}

void seal(record_header header, std::string& record)
{
    magic.copy(header.start, sizeof header.start);
    header.frame_bytes = record.size() - sizeof header;
    header.checksum = checksum_of(header);
    std::memcpy(record.data(), &header, sizeof header);
}

std::string metadata_record(std::string_view text)
{
    std::string record = std::string(sizeof(record_header), 0) + compress_text(text);
    seal({}, record);
    return record;
}

std::optional<found_header> find_header(std::string_view bytes, size_t offset)
{
    record_header header;
    for (; (offset = bytes.find(magic, offset)) != bytes.npos; offset++) {
        if (bytes.size() - offset < sizeof header) {
            break;
        }
        std::memcpy(&header, bytes.data() + offset, sizeof header);
        if (header.checksum == checksum_of(header)) {
            check(header);
            if (header.version < 2) {
                header.position.set_gain_db(std::nullopt);
            }
            return found_header{ offset, header };
        }
    }
    return std::nullopt;
}

} // namespace array_codec
