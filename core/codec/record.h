// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

// A file or stream is a row of records, each a header and then a zstd frame.
namespace array_codec {

constexpr std::string_view magic = "\x89"
                                   "ARRAYZ\n";
constexpr int format_version = 2;
constexpr size_t max_metadata_bytes = 128 << 20;
constexpr uint64_t largest_count = uint64_t(1) << 60; // of samples

//! Where a chunk lies in its stream, and how the radio was tuned.
struct chunk_position {
    uint64_t first_sample = 0;
    uint64_t lost = 0;      //!< all the samples that the radio has lost before it
    double sample_rate = 0; //!< 0 if unknown
    double frequency = NAN;
    int64_t seconds = -1; //!< the first sample's time, if not negative
    double fraction = 0;
    uint32_t capture = 0; //!< goes up at each retune or gap, but not at a new gain
    int32_t gain_microdb = unknown_gain;

    static constexpr int32_t unknown_gain = INT32_MIN;

    //! The receiver's, to six decimal places.
    std::optional<double> gain_db() const;
    void set_gain_db(std::optional<double> gain);
};

//! Exactly as it is stored.
struct record_header {
    char start[8] = {};
    uint16_t version = format_version;
    uint16_t channels = 0; //!< 0 for metadata
    uint32_t samples = 0;
    uint32_t frame_bytes = 0;
    float finest_step = 0; //!< of any antenna's passband; 0 in silence
    chunk_position position;
    uint32_t reserved = 0;
    uint32_t checksum = 0;

    bool is_chunk() const { return channels > 0; }
};
static_assert(sizeof(record_header) == 88);

//! An intact header that this version must not act on.
struct refused : std::runtime_error {
    using std::runtime_error::runtime_error;
};

//! Completes the header, and writes it over the room left for it at the record's start.
void seal(record_header header, std::string& record);

std::string metadata_record(std::string_view text);

struct found_header {
    size_t offset;
    record_header header;

    size_t frame_offset() const { return offset + sizeof header; }
    size_t end() const { return frame_offset() + header.frame_bytes; }
};

//! The first intact header at or after `offset`. Its frame may be missing. Throws
//! `refused`.
std::optional<found_header> find_header(std::string_view bytes, size_t offset);

} // namespace array_codec
