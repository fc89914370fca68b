// SPDX-License-Identifier: GPL-3.0-or-later
#include "tags.h"
#include "scheduler.h"
#include <cmath>
#include <gnuradio/filter/freq_xlating_fir_filter.h>
#include <set>
#include <utility>

namespace gr::arraylearn {
namespace {

const std::set<std::string> blocks_that_keep_the_centre = {
    "beamformer", "copy", "delay", "head", "selector", "skiphead", "throttle"
};
const std::set<std::string> mixers = {
    "multiply",          "multiply_cc", "multiply_conjugate_cc", "pfb_channelizer_ccf",
    "pfb_decimator_ccf", "rotator_cc"
};

std::optional<instant> parse_time(const pmt::pmt_t& value)
{
    if (!pmt::is_tuple(value) || pmt::length(value) != 2) {
        return std::nullopt;
    }
    const auto seconds = parse_number(pmt::tuple_ref(value, 0));
    const auto fraction = parse_number(pmt::tuple_ref(value, 1));
    if (!(seconds >= 0 && fraction >= 0)) {
        return std::nullopt;
    }
    return instant{ nearest_count(*seconds), *fraction }.after(0, 1);
}

tag_t make_tag(uint64_t offset, const pmt::pmt_t& key, const pmt::pmt_t& value)
{
    tag_t tag;
    tag.offset = offset;
    tag.key = key;
    tag.value = value;
    return tag;
}

std::optional<double> translation_of(const gr::block* block)
{
    if (const auto* real =
            dynamic_cast<const filter::freq_xlating_fir_filter_ccf*>(block)) {
        return real->center_freq();
    }
    const auto* complex = dynamic_cast<const filter::freq_xlating_fir_filter_ccc*>(block);
    return complex ? std::optional(complex->center_freq()) : std::nullopt;
}

} // namespace

const tag_keys& keys()
{
    static const tag_keys interned;
    return interned;
}

std::optional<double> parse_number(const pmt::pmt_t& value)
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

std::optional<mark> to_mark(const tag_t& tag)
{
    mark told;
    told.sample = tag.offset;
    if (tag.key == keys().rate) {
        told.rate = parse_number(tag.value);
    } else if (tag.key == keys().frequency) {
        told.frequency = parse_number(tag.value);
    } else if (tag.key == keys().gain) {
        told.gain = parse_number(tag.value);
    } else if (tag.key == keys().time) {
        told.time = parse_time(tag.value);
    } else if (tag.key == keys().gap) {
        told.gap = nearest_count(std::max(parse_number(tag.value).value_or(0), 0.0));
    } else if (tag.key == keys().radio) {
        told.radio = pmt::write_string(tag.value);
    } else {
        return std::nullopt;
    }
    return told;
}

std::vector<tag_t> to_tags(const mark& told)
{
    std::vector<tag_t> tags;
    const auto add = [&](const pmt::pmt_t& key, const auto& value, auto convert) {
        if (value) {
            tags.push_back(make_tag(told.sample, key, convert(*value)));
        }
    };
    add(keys().gap, told.gap, pmt::from_uint64);
    add(keys().rate, told.rate, pmt::from_double);
    add(keys().frequency, told.frequency, pmt::from_double);
    if (told.time && told.time->seconds >= 0) {
        add(keys().time, told.time, [](const instant& time) {
            return pmt::make_tuple(pmt::from_uint64(time.seconds),
                                   pmt::from_double(time.fraction));
        });
    }
    add(keys().gain, told.gain, pmt::from_double);
    if (!told.radio.empty()) {
        add(keys().radio, &told.radio, pmt::intern);
    }
    return tags;
}

void write_mark(gr::block& block, int item, const mark& told)
{
    for (const auto& tag : to_tags(told)) {
        tag_outputs(block, make_tag(item, tag.key, tag.value));
    }
}

void write_frame(gr::block& block, int item, const span& frame)
{
    tag_outputs(block, make_tag(item, keys().frame_start, pmt::from_uint64(frame.start)));
    tag_outputs(block, make_tag(item, keys().frame_length, pmt::from_long(frame.length)));
    mark told = frame.opening();
    told.gap.reset();
    write_mark(block, item, told);
    if (frame.discontinuity) {
        tag_outputs(block, make_tag(item, keys().discontinuity, pmt::PMT_T));
    }
}

tag_path::tag_path(double sample_rate, double frequency)
    : d_given_rate(sample_rate), d_given_frequency(frequency), d_rate(sample_rate)
{
    if (frequency) {
        d_centre = frequency;
    }
}

void tag_path::survey(gr::block& block, int port)
{
    const auto before = std::pair(std::exchange(d_ratio, 1), d_filters.size());
    d_may_be_moved = d_hides_rate = false;
    d_mixer.clear();
    d_filters.clear();
    d_skips.clear();
    endpoint at = upstream_of({ cast_to_block_sptr(block.to_basic_block()), port });
    while (forwards_tags(*at.block)) {
        const bool by_port = at.block->tag_propagation_policy() == block::TPP_ONE_TO_ONE;
        const endpoint earlier = upstream_of({ at.block, by_port ? at.port : 0 });
        if (!earlier.block) {
            break;
        }
        const std::string name = at.block->name();
        d_may_be_moved |= !blocks_that_keep_the_centre.count(name);
        d_hides_rate |= name == "keep_one_in_n";
        if (mixers.count(name)) {
            d_mixer = name;
        } else if (translation_of(at.block.get())) {
            d_filters.push_back(at.block);
        } else if (name == "skiphead") {
            retain_tags(*at.block);
            d_skips.insert(d_skips.begin(), { at.block, d_ratio });
        }
        d_ratio = d_ratio * at.block->relative_rate_i() / at.block->relative_rate_d();
        at = earlier;
    }
    if (before != std::pair(d_ratio, d_filters.size())) { // It is new, or was rewired.
        d_rate_scale.reset();
        d_offset.reset();
        d_translation = translation();
    }
}

// Each Skip Head's tags are played on a timeline that counts the source's samples.
mark tag_path::skipped() const
{
    mark first;
    for (const auto& [held, ratio_after] : d_skips) {
        const auto block = held.lock();
        const long double ratio = d_ratio / ratio_after;
        const uint64_t count = items_skipped(*block);
        timeline skipped_part;
        skipped_part.add(first);
        visit_tags(*block, 0, 0, count, [&](const tag_t& tag) {
            if (auto told = to_mark(tag)) {
                told->sample = nearest_count(told->sample / ratio);
                skipped_part.add(*told);
            }
        });
        first = skipped_part.seek(nearest_count(count / ratio)).opening();
        first.sample = 0;
        first.gap.reset();
        first.radio = skipped_part.radio();
    }
    return first;
}

void tag_path::correct(mark& told, bool is_opening)
{
    if (d_ratio != 1 || d_hides_rate) {
        if (told.rate > 0 && !d_rate_scale) {
            d_rate_scale = d_hides_rate || (d_given_rate > 0 && is_opening)
                               ? d_given_rate / (*told.rate * 1.0L)
                               : d_ratio;
        }
        if (told.rate > 0) {
            told.rate = d_rate = *told.rate * *d_rate_scale;
        }
        if (told.gap > 0u) {
            told.gap = nearest_count(*told.gap * d_rate_scale.value_or(d_ratio));
        }
        if (d_rate > 0) { // The tag has been moved to the nearest sample.
            told.time_step_ns = nearest_count(1e9 / d_rate) + 1;
        }
    }
    if (!told.frequency) {
        return;
    }
    const double translated = *told.frequency + d_translation;
    if (!d_offset && !d_mixer.empty() && !d_given_frequency) {
        gr::logger("arraylearn")
            .warn("{} moves the centre frequency by an unknown amount, so rx_freq tags "
                  "are ignored; set the block's frequency",
                  d_mixer);
    }
    if (!d_offset) {
        const bool is_given =
            d_given_frequency && d_may_be_moved && (is_opening || !d_mixer.empty());
        d_offset = is_given ? d_given_frequency - translated : d_mixer.empty() ? 0 : NAN;
    }
    told.frequency = d_centre =
        std::isnan(*d_offset) ? std::nullopt : std::optional(translated + *d_offset);
}

std::optional<double> tag_path::moved_centre()
{
    const double before = std::exchange(d_translation, translation());
    if (before == d_translation || !d_centre) {
        return std::nullopt;
    }
    return *d_centre += d_translation - before;
}

double tag_path::translation() const
{
    double sum = 0;
    for (const auto& filter : d_filters) {
        sum += translation_of(filter.lock().get()).value_or(0);
    }
    return sum;
}

input_timeline::input_timeline(gr::block& block, double sample_rate, double frequency)
    : d_block(block), d_path(sample_rate, frequency), d_timeline(sample_rate, frequency)
{
}

void input_timeline::start()
{
    d_path.survey(d_block, 0);
    d_starting = true;
}

bool input_timeline::read(int first, int end)
{
    const uint64_t offset = d_block.nitems_read(0), position = d_timeline.position();
    const auto add = [&](mark told) {
        d_path.correct(told, told.sample < d_first + opening_samples);
        told.sample += d_lead;
        d_timeline.add(told);
    };
    bool is_whole = true;
    // Only where a recording's buffers were restored do the input's offsets go on.
    if (end > first && std::exchange(d_starting, false) &&
        (offset + first == 0 || offset + first + d_lead != position || position == 0)) {
        d_timeline.interrupt();
        is_whole = position == 0;
        d_first = d_unread = offset + first;
        d_lead = position - d_first;
        mark skipped = d_path.skipped();
        skipped.sample = d_first;
        add(skipped);
    }
    if (!d_starting && offset + end > d_unread) {
        const uint64_t from = std::exchange(d_unread, offset + end);
        visit_tags(d_block, 0, from, d_unread, [&](const tag_t& tag) {
            if (const auto told = to_mark(tag)) {
                add(*told);
            }
        });
        mark moved; // The samples that have come are from before it.
        if ((moved.frequency = d_path.moved_centre())) {
            moved.sample = d_unread + d_lead;
            d_timeline.add(moved);
        }
    }
    return is_whole;
}

} // namespace gr::arraylearn
