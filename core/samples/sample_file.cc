// SPDX-License-Identifier: GPL-3.0-or-later
#include "samples/sample_file.h"
#include "input_error.h"
#include <algorithm>
#include <cerrno>
#include <system_error>
#include <unistd.h>

namespace arraylab {
namespace {

constexpr size_t scratch_bytes = 128 * 1024; // stays in L2 after the read

} // namespace

void sample_file::read_bytes(int64_t position, size_t size, char* out) const
{
    const int64_t end = position + size;
    if (position < 0 || end > positions[extents]) {
        throw std::invalid_argument("the read runs past the samples");
    }
    while (position < end) {
        const auto index =
            std::upper_bound(positions, positions + extents, position) - positions - 1;
        const auto got = pread(descriptor,
                               out,
                               std::min(end, positions[index + 1]) - position,
                               offsets[index] + position - positions[index]);
        if (got > 0) {
            out += got;
            position += got;
        } else if (got == 0) {
            throw input_error(name + ": became shorter while it was being read");
        } else if (const int cause = errno; cause != EINTR) {
            throw input_error(name +
                              ": cannot read: " + std::generic_category().message(cause));
        }
    }
}

void sample_file::read(const deinterleaver& rows,
                       int64_t start,
                       size_t count,
                       sample* const* outputs) const
{
    const size_t row_bytes = rows.row_bytes();
    if (rows.only_copies()) {
        return read_bytes(
            start * row_bytes, count * row_bytes, reinterpret_cast<char*>(outputs[0]));
    }
    const size_t block_rows = std::max<size_t>(scratch_bytes / row_bytes, 1);
    thread_local std::vector<char> scratch;
    scratch.resize(block_rows * row_bytes);
    for (size_t first = 0; first < count; first += block_rows) {
        const size_t size = std::min(block_rows, count - first);
        read_bytes((start + first) * row_bytes, size * row_bytes, scratch.data());
        rows.read(scratch.data(), size, outputs, first);
    }
}

} // namespace arraylab
