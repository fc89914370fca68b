// SPDX-License-Identifier: GPL-3.0-or-later
#include "timeline/channel_clock.h"
#include <algorithm>
#include <cmath>

namespace arraylab {

// gr-sidekiq's two-port release puts each packet's timestamp just after the packet.
constexpr uint64_t sidekiq_packet = 1018;

channel_clock::channel_clock(uint64_t first,
                             int early_by,
                             double settle_time,
                             epochs& shared)
    : d_early_by(early_by),
      d_settle_time(settle_time),
      d_epochs(shared),
      d_first(first),
      d_position(first),
      d_known(first)
{
    d_runs.front().offset = first;
}

void channel_clock::read(std::vector<mark> marks,
                         uint64_t received,
                         bool ended,
                         double rate)
{
    if (undecided()) {
        find_counter_delay(marks, received, ended);
        if (undecided()) {
            return;
        }
    }
    uint64_t known = received;
    if (*d_counter_delay) { // A packet is unknown until the mark that follows it has
                            // come.
        known = d_known;
        for (auto& told : marks) {
            if (told.counter) {
                known = told.sample;
                told.sample -= *d_counter_delay;
            }
        }
        std::stable_sort(marks.begin(), marks.end(), [](const mark& a, const mark& b) {
            return a.sample < b.sample;
        });
    }
    for (auto next = marks.begin(); next != marks.end() && next->sample < known;) {
        mark told = *next;
        while (++next != marks.end() && next->sample == told.sample) {
            told.merge(*next);
        }
        if (told.sample >= d_known) {
            apply(told, rate);
        }
    }
    d_known = known;
}

void channel_clock::find_counter_delay(const std::vector<mark>& marks,
                                       uint64_t received,
                                       bool ended)
{
    const auto stamp = std::find_if(marks.begin(), marks.end(), [](const mark& told) {
        return told.counter || told.time;
    });
    const uint64_t packet_end = d_first + sidekiq_packet;
    if (stamp == marks.end() || stamp->sample > packet_end) {
        if (received > packet_end || ended) {
            d_counter_delay = 0;
        }
        return;
    }
    d_counter_delay = stamp->counter && stamp->sample == packet_end ? sidekiq_packet : 0;
    d_runs.front().timed = stamp->sample == d_first + *d_counter_delay;
}

// Starts a new run at the mark, unless the last one simply goes on.
void channel_clock::apply(const mark& told, double default_rate)
{
    const uint64_t offset = told.sample;
    const run last = d_runs.back();
    const int64_t expected = last.tick + (last.timed ? offset - last.offset : 0);
    run next = last;
    next.offset = offset;
    next.tick = expected;
    next.rate = told.rate > 0 ? told.rate : last.rate;
    next.frequency = told.frequency ? told.frequency : last.frequency;
    next.gain = told.gain ? told.gain : last.gain;
    next.new_clock = last.rate && next.rate != last.rate;

    const double rate = next.rate.value_or(default_rate);
    if (next.new_clock) {
        next.epoch.reset();
    }
    if (next.new_clock || (last.frequency && next.frequency != last.frequency)) {
        next.settled_at = offset + std::llround(d_settle_time * rate);
    }

    const bool was_stamped = d_last_counter || d_last_time;
    if (told.counter && told.counter == d_last_counter) {
        next.timed = false; // The packet or its tag came twice; the next tag will tell.
    } else if (const auto tick = stamped_tick(told, rate, next)) {
        next.new_clock |= was_stamped ? *tick < expected : last.timed && offset > d_first;
        next.tick = *tick;
        next.timed = true;
    } else if (told.gap > 0u) {
        next.tick += *told.gap;
    } else if (told.gap) {
        next.new_clock = true;
        next.epoch.reset();
    }

    if (offset == last.offset) {
        d_runs.back() = next;
    } else if (next.tick != expected || next.new_clock || next.timed != last.timed ||
               next.rate != last.rate || next.frequency != last.frequency ||
               next.gain != last.gain) {
        d_runs.push_back(next);
    }
}

std::optional<int64_t>
channel_clock::stamped_tick(const mark& told, double rate, run& next)
{
    if (told.counter) {
        d_last_counter = told.counter;
        next.epoch = instant();
        return *told.counter;
    }
    const bool stale = told.time == d_last_time && !told.gap;
    if (!told.time || stale || d_last_counter || rate <= 0) {
        return std::nullopt;
    }
    d_last_time = told.time;
    next.epoch = d_epochs.try_emplace(rate, *told.time).first->second;
    return told.time->samples_since(*next.epoch, rate);
}

uint64_t channel_clock::seek_usable()
{
    while (true) {
        const bool is_last = d_runs.size() == 1;
        const uint64_t end = is_last ? d_known : d_runs[1].offset;
        move_to(current().timed ? std::min(current().settled_at, end) : end);
        if (d_position < end || is_last) {
            return end - std::min(d_position, end);
        }
        d_runs.pop_front();
        d_clock_changed |= current().new_clock;
    }
}

int64_t channel_clock::tick() const
{
    return current().tick + (d_position - current().offset) + d_early_by;
}

} // namespace arraylab
