// SPDX-License-Identifier: GPL-3.0-or-later
#include "tuning.h"
#include "tag_keys.h"
#include <cmath>
#include <stdexcept>

namespace gr::arraylearn {
namespace {

std::optional<double> number(const pmt::pmt_t& value)
{
    if (pmt::is_uint64(value)) {
        return pmt::to_uint64(value);
    }
    if ((pmt::is_real(value) || pmt::is_integer(value)) &&
        std::isfinite(pmt::to_double(value))) {
        return pmt::to_double(value);
    }
    return std::nullopt;
}

} // namespace

tuning::tuning(double sample_rate, double frequency)
    : d_rate(sample_rate), d_frequency(frequency)
{
    if (!std::isfinite(sample_rate) || sample_rate < 0 || !std::isfinite(frequency)) {
        throw std::invalid_argument(
            "sample_rate and frequency must be finite, and sample_rate not negative");
    }
}

bool tuning::interrupts(const tag_t& tag) const
{
    if (tag.key == keys().frequency) {
        return number(tag.value).value_or(d_frequency) != d_frequency;
    }
    if (tag.key == keys().rate) {
        return number(tag.value).value_or(d_rate) != d_rate;
    }
    if (const auto told = parse_time(tag); told && d_clock) {
        const auto expected = time_at(tag.offset);
        if (!expected) {
            return true;
        }
        const double error = static_cast<int64_t>(told->seconds - expected->seconds) +
                             (told->fraction - expected->fraction);
        return std::abs(error) * d_rate > 0.5;
    }
    return tag.key == keys().gap;
}

void tuning::apply(const tag_t& tag)
{
    if (tag.key == keys().frequency) {
        d_frequency = number(tag.value).value_or(d_frequency);
    } else if (tag.key == keys().rate) {
        d_clock = time_at(tag.offset);
        d_rate = number(tag.value).value_or(d_rate);
    } else if (const auto told = parse_time(tag)) {
        d_clock = told;
    } else if (tag.key == keys().gap && d_clock && d_clock->sample != tag.offset) {
        // The value counts the lost samples. Without it, the time is no longer known.
        const double lost = number(tag.value).value_or(0);
        d_clock = lost > 0 ? time_at(tag.offset + std::llround(lost)) : std::nullopt;
        if (d_clock) {
            d_clock->sample = tag.offset;
        }
    }
}

std::optional<pmt::pmt_t> tuning::time_tag(uint64_t sample) const
{
    if (const auto time = time_at(sample)) {
        return pmt::make_tuple(pmt::from_uint64(time->seconds),
                               pmt::from_double(time->fraction));
    }
    return std::nullopt;
}

std::optional<tuning::instant> tuning::parse_time(const tag_t& tag)
{
    if (tag.key != keys().time || !pmt::is_tuple(tag.value) ||
        pmt::length(tag.value) != 2) {
        return std::nullopt;
    }
    const auto seconds = number(pmt::tuple_ref(tag.value, 0));
    const auto fraction = number(pmt::tuple_ref(tag.value, 1));
    if (!seconds || !fraction || *seconds < 0 || *fraction < 0) {
        return std::nullopt;
    }
    return instant{ tag.offset, static_cast<uint64_t>(*seconds), *fraction };
}

std::optional<tuning::instant> tuning::time_at(uint64_t sample) const
{
    if (!d_clock || sample == d_clock->sample) {
        return d_clock;
    }
    if (d_rate <= 0) {
        return std::nullopt;
    }
    const double elapsed =
        d_clock->fraction + static_cast<int64_t>(sample - d_clock->sample) / d_rate;
    const int64_t whole = std::llround(std::floor(elapsed));
    return instant{ sample, d_clock->seconds + whole, elapsed - whole };
}

} // namespace gr::arraylearn
