// SPDX-License-Identifier: GPL-3.0-or-later
#include "port_timeline.h"
#include "tag_keys.h"
#include <algorithm>
#include <cmath>

namespace gr::arraylearn {
namespace {

// gr-sidekiq's two-port release puts each packet's timestamp just after the packet.
constexpr uint64_t sidekiq_packet = 1018;

bool is_timestamp(const tag_t& tag) { return is_counter(tag) || tag.key == keys().time; }

} // namespace

bool is_counter(const tag_t& tag)
{
    return tag.key == keys().counter && pmt::is_uint64(tag.value);
}

port_timeline::port_timeline(int early_by, double settle_time, epochs& shared)
    : d_early_by(early_by), d_settle_time(settle_time), d_epochs(shared)
{
}

void port_timeline::read(std::vector<tag_t>& tags,
                         uint64_t received,
                         bool ended,
                         double rate)
{
    if (undecided()) {
        find_tag_delay(tags, received, ended);
        if (undecided()) {
            return;
        }
    }
    uint64_t known = received;
    if (*d_tag_delay) { // A packet is unknown until the tag that follows it has come.
        known = d_known;
        for (auto& tag : tags) {
            if (is_counter(tag)) {
                known = tag.offset;
                tag.offset -= *d_tag_delay;
            }
        }
        std::stable_sort(tags.begin(), tags.end(), tag_t::offset_compare);
    }
    for (auto tag = tags.begin(); tag != tags.end() && tag->offset < known;) {
        const uint64_t offset = tag->offset;
        const auto next = std::find_if(
            tag, tags.end(), [&](const tag_t& other) { return other.offset != offset; });
        if (offset >= d_known) {
            news told;
            std::for_each(tag, next, [&](const tag_t& each) { note(each, told); });
            apply(offset, told, rate);
        }
        tag = next;
    }
    d_known = known;
}

void port_timeline::find_tag_delay(const std::vector<tag_t>& tags,
                                   uint64_t received,
                                   bool ended)
{
    const auto first = std::find_if(tags.begin(), tags.end(), is_timestamp);
    if (first == tags.end() || first->offset > sidekiq_packet) {
        if (received > sidekiq_packet || ended) {
            d_tag_delay = 0;
        }
        return;
    }
    d_tag_delay =
        is_counter(*first) && first->offset == sidekiq_packet ? first->offset : 0;
    d_runs.front().timed = first->offset == *d_tag_delay;
}

void port_timeline::note(const tag_t& tag, news& told)
{
    if (is_counter(tag)) {
        told.counter = pmt::to_uint64(tag.value);
    } else if (tag.key == keys().time) {
        told.time = instant::parse(tag.value);
    } else if (tag.key == keys().rate) {
        told.rate = parse_number(tag.value);
    } else if (tag.key == keys().frequency) {
        told.frequency = parse_number(tag.value);
    } else if (tag.key == keys().gap) {
        told.gap = parse_number(tag.value).value_or(0);
    } else {
        d_foreign_tags.push_back(tag);
    }
}

// Starts a new run at the offset, unless the last one simply goes on.
void port_timeline::apply(uint64_t offset, const news& told, double default_rate)
{
    const run last = d_runs.back();
    const int64_t expected = last.tick + (last.timed ? offset - last.offset : 0);
    run next = last;
    next.offset = offset;
    next.tick = expected;
    next.rate = told.rate > 0 ? told.rate : last.rate;
    next.frequency = told.frequency ? told.frequency : last.frequency;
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
        next.new_clock |= was_stamped ? *tick < expected : last.timed && offset > 0;
        next.tick = *tick;
        next.timed = true;
    } else if (told.gap > 0) {
        next.tick += std::llround(*told.gap);
    } else if (told.gap) {
        next.new_clock = true;
        next.epoch.reset();
    }

    if (offset == last.offset) {
        d_runs.back() = next;
    } else if (next.tick != expected || next.new_clock || next.timed != last.timed ||
               next.rate != last.rate || next.frequency != last.frequency) {
        d_runs.push_back(next);
    }
}

std::optional<int64_t>
port_timeline::stamped_tick(const news& told, double rate, run& next)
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

uint64_t port_timeline::seek_usable()
{
    while (!d_foreign_tags.empty() && d_foreign_tags.front().offset < d_position) {
        d_foreign_tags.pop_front();
    }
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

int64_t port_timeline::tick() const
{
    return current().tick + (d_position - current().offset) + d_early_by;
}

std::optional<tag_t> port_timeline::pop_foreign_tag(uint64_t count)
{
    while (!d_foreign_tags.empty() &&
           d_foreign_tags.front().offset < d_position + count) {
        const tag_t tag = d_foreign_tags.front();
        d_foreign_tags.pop_front();
        if (tag.offset >= d_position) {
            return tag;
        }
    }
    return std::nullopt;
}

} // namespace gr::arraylearn
