// SPDX-License-Identifier: GPL-3.0-or-later
#include "timeline/timeline.h"
#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace arraylab {

void check_tuning(double sample_rate, double frequency)
{
    if (!std::isfinite(sample_rate) || sample_rate < 0 || !std::isfinite(frequency)) {
        throw std::invalid_argument(
            "sample_rate and frequency must be finite, and sample_rate not negative");
    }
}

void mark::merge(const mark& later)
{
    const auto take = [&](auto field) {
        this->*field = later.*field ? later.*field : this->*field;
    };
    take(&mark::rate);
    take(&mark::frequency);
    take(&mark::gain);
    take(&mark::time);
    take(&mark::gap);
    take(&mark::counter);
    time_step_ns = later.time ? later.time_step_ns : time_step_ns;
    radio = later.radio.empty() ? radio : later.radio;
}

span span::after(uint64_t samples) const
{
    if (samples == 0) {
        return *this;
    }
    span rest{
        start + samples, length - std::min(samples, length), rate, frequency, gain, {}
    };
    if (time && rate > 0) {
        rest.time = time->after(samples, rate);
    }
    return rest;
}

mark span::opening() const
{
    mark told;
    told.sample = start;
    told.rate = rate > 0 ? std::optional(rate) : std::nullopt;
    told.frequency = frequency;
    told.gain = gain;
    told.time = time;
    told.gap = discontinuity ? std::optional(lost_before) : std::nullopt;
    return told;
}

timeline::timeline(double sample_rate, double frequency)
{
    check_tuning(sample_rate, frequency);
    d_capture.rate = sample_rate;
    d_capture.frequency = frequency ? std::optional(frequency) : std::nullopt;
    d_capture.starts_capture = true;
}

void timeline::add(const mark& told)
{
    const uint64_t sample = std::max(told.sample, d_position);
    if (d_marks.empty() || d_marks.back().sample < sample) {
        d_marks.emplace_back().sample = sample;
    }
    d_marks.back().merge(told);
}

span timeline::cut(uint64_t max_length)
{
    span next = here();
    next.length = max_length;
    while (!d_marks.empty() && d_marks.front().sample - d_position < max_length) {
        const span later = following(d_marks.front());
        if (later.starts_capture) {
            next.length = later.start - d_position;
            break;
        }
        follow(later);
    }
    d_position += next.length;
    return next;
}

span timeline::seek(uint64_t sample)
{
    while (d_position < sample) {
        cut(sample - d_position);
    }
    return here();
}

void timeline::interrupt()
{
    mark settings;
    for (const auto& told : d_marks) {
        settings.merge(told);
    }
    d_marks.clear();
    settings.time.reset();
    settings.gap = 0;
    add(settings);
}

span timeline::here()
{
    if (!d_marks.empty() && d_marks.front().sample == d_position) {
        follow(following(d_marks.front()));
    }
    return d_capture.after(d_position - d_capture.start);
}

// What the mark makes of its sample.
span timeline::following(const mark& told) const
{
    const span expected = d_capture.after(told.sample - d_capture.start);
    span next = expected;
    next.rate = std::max(told.rate.value_or(next.rate), 0.0);
    next.frequency = told.frequency ? told.frequency : next.frequency;
    next.gain = told.gain ? told.gain : next.gain;
    if (told.sample == 0) {
        next.time = told.time ? told.time : next.time;
        return next;
    }

    int64_t lost = std::min<uint64_t>(told.gap.value_or(0), max_count);
    if (told.counter) {
        lost = *told.counter - told.sample - d_counter_lead;
    }
    bool is_gap = told.gap || lost != 0;
    if (told.time && (is_gap || !(told.time == d_last_time_told))) {
        next.time = told.time;
        if (expected.time && next.rate > 0) {
            const int64_t late = told.time->samples_since(*expected.time, next.rate);
            const int64_t late_ns = told.time->samples_since(*expected.time, 1e9);
            // Times also cover what nothing counts, such as an overflow.
            if (late && std::abs(late_ns) > std::max(d_time_step_ns, told.time_step_ns)) {
                is_gap = true;
                const bool credible = d_counter_lead + late < uint64_t(max_count);
                lost = !told.counter && late > 0 && credible ? late : lost;
            }
        } else {
            is_gap |= d_capture.time.has_value(); // The two cannot be compared.
        }
    } else if (is_gap) {
        next.time.reset();
        if (expected.time && lost > 0) {
            next.time = expected.time->after(lost, expected.rate);
        }
    }
    next.lost_before = std::max<int64_t>(lost, 0);
    next.discontinuity = is_gap || next.rate != expected.rate ||
                         next.frequency.value_or(0) != expected.frequency.value_or(0);
    next.starts_capture = next.discontinuity || next.gain != expected.gain ||
                          (next.time && !d_capture.time);
    return next;
}

// Takes the first mark, of which following() made \p next.
void timeline::follow(const span& next)
{
    const mark& told = d_marks.front();
    if (next.starts_capture) {
        d_capture = next;
    }
    if (told.time) {
        d_last_time_told = told.time;
        d_time_step_ns =
            std::max(told.time_step_ns, next.starts_capture ? 0 : d_time_step_ns);
    }
    d_counter_lead =
        told.counter ? *told.counter - told.sample : d_counter_lead + next.lost_before;
    d_radio = told.radio.empty() ? d_radio : told.radio;
    d_marks.pop_front();
}

} // namespace arraylab
