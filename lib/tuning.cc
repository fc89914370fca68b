// SPDX-License-Identifier: GPL-3.0-or-later
#include "tuning.h"
#include "tag_keys.h"
#include <cmath>
#include <stdexcept>

namespace gr::arraylearn {

void check_tuning(double sample_rate, double frequency)
{
    if (!std::isfinite(sample_rate) || sample_rate < 0 || !std::isfinite(frequency)) {
        throw std::invalid_argument(
            "sample_rate and frequency must be finite, and sample_rate not negative");
    }
}

tuning::tuning(double sample_rate, double frequency)
    : d_rate(sample_rate), d_frequency(frequency)
{
    check_tuning(sample_rate, frequency);
}

bool tuning::interrupts(const tag_t& tag) const
{
    if (tag.key == keys().frequency) {
        return parse_number(tag.value).value_or(d_frequency) != d_frequency;
    }
    if (tag.key == keys().rate) {
        return parse_number(tag.value).value_or(d_rate) != d_rate;
    }
    if (const auto told = new_time(tag); told && d_clock) {
        const auto expected = time_at(tag.offset);
        return !expected || told->samples_since(*expected, d_rate) != 0;
    }
    return tag.key == keys().gap;
}

void tuning::apply(const tag_t& tag)
{
    if (tag.key == keys().frequency) {
        d_frequency = parse_number(tag.value).value_or(d_frequency);
    } else if (tag.key == keys().rate && interrupts(tag)) {
        set_clock(tag.offset, time_at(tag.offset));
        d_rate = *parse_number(tag.value);
    } else if (const auto told = new_time(tag)) {
        set_clock(tag.offset, told);
    } else if (tag.key == keys().gap && d_clock && d_clock->sample != tag.offset) {
        // The value counts the lost samples. Without it, the time is no longer known.
        const double lost = parse_number(tag.value).value_or(0);
        set_clock(tag.offset,
                  lost > 0 ? time_at(tag.offset + std::llround(lost)) : std::nullopt);
    }
}

std::optional<instant> tuning::time_at(uint64_t sample) const
{
    if (!d_clock || (sample != d_clock->sample && d_rate <= 0)) {
        return std::nullopt;
    }
    const int64_t elapsed = sample - d_clock->sample;
    return elapsed ? d_clock->time.after(elapsed, d_rate) : d_clock->time;
}

// Some sources send their last time tag again, unchanged. It says nothing.
std::optional<instant> tuning::new_time(const tag_t& tag) const
{
    const auto told = tag.key == keys().time ? instant::parse(tag.value) : std::nullopt;
    return d_clock && told == d_clock->time ? std::nullopt : told;
}

void tuning::set_clock(uint64_t sample, const std::optional<instant>& time)
{
    d_clock = time ? std::optional(clock_reading{ sample, *time }) : std::nullopt;
}

} // namespace gr::arraylearn
