// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <deque>

namespace arraylab {

/*!
 * \brief The waiting samples of one input: those in its buffer, and a backlog before
 * them.
 *
 * A source stops when any one of its buffers is full. So a channel that is far ahead must
 * be moved out of the way, or the others would never catch up.
 */
class channel_samples
{
public:
    //! The scheduler's buffer, for one call of work().
    void lend(const void* buffer, uint64_t offset, int count)
    {
        d_buffer = static_cast<const std::complex<float>*>(buffer);
        d_offset = offset;
        d_received = offset + count;
    }

    uint64_t received() const { return d_received; }
    size_t backlog() const { return d_backlog.size(); }

    void copy(uint64_t from, uint64_t count, std::complex<float>* to) const
    {
        if (from < d_offset) {
            const uint64_t part = std::min(count, d_offset - from);
            const auto first = d_backlog.end() - (d_offset - from);
            to = std::copy(first, first + part, to);
            from += part;
            count -= part;
        }
        if (count > 0) {
            std::copy_n(d_buffer + (from - d_offset), count, to);
        }
    }

    //! Forgets the samples before \p position. Returns how many to consume.
    int release(uint64_t position, bool empty_the_buffer)
    {
        const uint64_t still_needed = d_offset - std::min(position, d_offset);
        d_backlog.erase(d_backlog.begin(), d_backlog.end() - still_needed);
        const int used = std::clamp(position, d_offset, d_received) - d_offset;
        if (!empty_the_buffer) {
            return used;
        }
        const int lent = d_received - d_offset;
        d_backlog.insert(d_backlog.end(), d_buffer + used, d_buffer + lent);
        return lent;
    }

private:
    std::deque<std::complex<float>> d_backlog;
    const std::complex<float>* d_buffer = nullptr;
    uint64_t d_offset = 0, d_received = 0;
};

} // namespace arraylab
