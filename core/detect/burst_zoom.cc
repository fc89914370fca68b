// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/burst_zoom.h"
#include "cpu_dispatch.h"
#include "spectral/covariance_kernel.h"

namespace arraylab {
namespace {

constexpr double min_room = 2.3; // the view's width over the burst's
constexpr int min_view_bins = 8, narrow_view_bins = 16;
constexpr double short_burst_steps = 4.5;
constexpr int usual_slices = 64, lanes = 16;

enum zoom_row {
    level_row,
    time_rows, // relative to the level: two spans before, four quarters, two spans after
    peak_row = time_rows + 8,
    peakiness_row,
    following_row, // the correlation with the whole band's power
    noise_row,
    tracked_floor_row,
    mirror_row,
    subject_row,
    proposed_row,
    from_dc_row,
    dc_row,
    coherence_row,
    minor_row, // the level outside the strongest direction
    turn_row,
    likeness_row, // to the subject's own covariance
    constant_rows
};
static_assert(constant_rows + 9 + zoom_timing_rows == zoom_rows &&
              subject_row == zoom_subject_row);

ARRAYLEARN_CPU_CLONES void describe_setting(const recent_frames& recent,
                                            const box& burst,
                                            const zoomed_burst& zoomed,
                                            float floor,
                                            float* rows)
{
    const auto row = [&](int index) { return rows + index * zoom_bins; };
    const auto& frame = recent.newest;
    const int bins = recent.all.bins;
    const double dc = bins / 2 + 0.5;
    for (int n = 0; n < zoom_bins; n++) {
        const interval here{ zoomed.to_position(n), zoomed.to_position(n + 1) };
        const int bin = std::clamp<int>(here.middle(), 0, bins - 1),
                  cell = bin / cell_bins;
        const int mirror = (bins - bin) % bins / cell_bins;
        row(noise_row)[n] = frame.noise[bin / floor_bins] / floor;
        row(tracked_floor_row)[n] = frame.tracked_floor[cell] / floor;
        row(mirror_row)[n] = frame.mean_power[mirror] / frame.mean_power[cell];
        row(subject_row)[n] = overlap(here, burst.band) / here.size();
        row(from_dc_row)[n] = 4 * (here.middle() - dc) / bins;
        row(dc_row)[n] = 2 / (1 + std::abs(here.middle() - dc) / here.size());
    }
    for (float* value = row(noise_row); value < row(subject_row); value++) {
        *value = relative_level(*value, 1);
    }
    for (const auto& [band, confidence, steady] : frame.proposals) {
        const auto own =
            interval{ zoomed.to_bin(band.low), zoomed.to_bin(band.high) }.within(
                { 0, zoom_bins });
        for (int n = own.low + 0.5; n < int(own.high + 0.5); n++) {
            row(proposed_row)[n] += confidence;
        }
    }

    const auto slices = recent.all.slices_between(zoomed.time.low - recent.all.step / 2,
                                                  zoomed.time.high + recent.all.step / 2);
    float total = 0;
    for (int index = slices.first; index < slices.end; index++) {
        total += std::exp2(recent.total[index]) / floor * bins;
    }
    total *= recent.all.step / std::max(zoomed.time.size(), 1.0);
    const float own = zoomed.power_in(burst.band) / floor, slice = 2 * recent.all.step;
    const int live =
        frame.gains.size() - std::count(frame.gains.begin(), frame.gains.end(), 0.0f);
    const double constants[] = {
        2 * recent.support_for(burst.band).confidence,
        std::log2(std::clamp(zoomed.time.size() * burst.band.size() / bins, 1.0, 1e5)) /
            6,
        std::log2(zoomed.bin_width) / 4,
        std::log2(zoomed.bin_width * zoom_bins / bins) / 4,
        std::log2(std::clamp(zoomed.time.size() / slice, 1e-3, 64.0)) / 4,
        std::log2(std::max(live, 1)) / 2,
        relative_level(std::max(total - bins, 0.0f) + own, own + 1e-3f),
        1.0 * (burst.time.low > recent.seen().low + 1),
        1.0 * (burst.time.high <
               recent.horizon() - 1 - 16 * recent.all.step * (burst.band.size() < 5))
    };
    for (size_t index = 0; index < std::size(constants); index++) {
        std::fill_n(row(constant_rows + index), zoom_bins, constants[index]);
    }
}

} // namespace

double zoomed_burst::power_in(interval band) const
{
    const auto bins =
        interval{ to_bin(band.low), to_bin(band.high) }.within({ 0, 1.0 * power.size() });
    double total = 0;
    for (int n = bins.low; n < bins.high; n++) {
        total += power[n] * overlap(bins, { 1.0 * n, n + 1.0 });
    }
    return total * bin_width;
}

zoomed_burst frame_spectrum(const recent_frames& recent, interval band, bool covariance)
{
    const auto& frame = recent.newest;
    const auto view = band.at_least(min_room * band.size());
    const auto [first, end] = recent.all.bins_between(view.low, view.high);
    const long antennas = recent.all.antennas, bins = end - first;
    const double slices = slices_in(frame.length, recent.all.bins);
    zoomed_burst zoomed{ 1.0 * first, 1,      { 1.0 * frame.start, recent.run.high },
                         1,           slices, {},
                         {} };
    zoomed.power.resize(bins);
    zoomed.covariance.resize(covariance * antennas * antennas * bins);
    for (long entry = 0; entry < antennas * antennas; entry++) {
        const float* values = &frame.covariance[entry * recent.all.bins + first];
        const long i = entry / antennas, j = entry % antennas;
        if (i == j) {
            add_to(zoomed.power.data(), values, bins);
        }
        if (covariance) {
            add_to(&zoomed.covariance[entry * bins],
                   values,
                   bins,
                   frame.gains[i] * frame.gains[j]);
        }
    }
    return zoomed;
}

// The frame's own slices serve, unless the burst is too short or too narrow for them.
burst_zoom::framing burst_zoom::frame(const recent_frames& recent,
                                      const zoomed_burst& zoomed)
{
    const int width = std::lround(zoomed.bin_width * zoom_bins);
    const auto time = zoomed.time;
    const spectrogram* source = &recent.whole;
    if (width <= narrow_view_bins || time.size() < short_burst_steps * recent.all.step) {
        const int taken = width <= narrow_view_bins ? 2 * width : width;
        const int size = zoom_bins * taken / width;
        const double samples = time.size() * taken / (2 * recent.all.step);
        const int window =
            std::clamp(2 * int(samples / 6), 8, width > min_view_bins ? size : size / 2);
        const double step = recent.all.step * window / taken;
        // The slices are placed evenly about the burst's middle.
        const int count = std::max<int>(time.size() / step, 1), context = count / 3 + 3;
        double first = time.middle() - (count - 1) / 2.0 * step;
        first -= step * std::clamp<int>((first - recent.seen().low) / step, 0, context);
        const double end = std::min(time.high + context * step, recent.horizon());
        const auto part = channel::around(zoomed.to_position(zoom_bins / 2) + 0.5, taken);
        source = &d_channeliser.resolve(recent.all, part, { size, window }, first, end);
    }
    // A slice at either end would also hold what came before or after.
    const double inset = source == &recent.whole ? 0.7 * source->step : 0;
    auto inside = source->slices_between(time.low + inset, time.high - inset);
    inside.first = std::min(inside.first, source->size() - 1);
    inside.end = std::max(inside.end, inside.first + 1);
    return { source, inside };
}

burst_zoom::rebinning::rebinning(const spectrogram& source, const zoomed_burst& zoomed)
{
    const int first =
        source.bins_between(zoomed.lowest, zoomed.lowest).first / lanes * lanes;
    const double half = std::max(zoomed.bin_width, source.bin_width) / 2;
    for (int n = 0; n < zoom_bins; n++) {
        const double middle = zoomed.to_position(n + 0.5);
        const auto own = source.bins_between(middle - half, middle + half);
        d_sources[n] = { std::max(own.first - first, 0), std::max(own.end - first, 1) };
    }
    bins = { first, first + (d_sources.back().end + lanes - 1) / lanes * lanes };
}

void burst_zoom::rebinning::apply(const float* values, float* out) const
{
    const int first = d_sources[0].first, width = d_sources[0].size();
    if (d_sources.back().end == first + width * zoom_bins) {
        switch (width) {
        case 1:
            return pool<1>(values + first, zoom_bins, out);
        case 2:
            return pool<2>(values + first, zoom_bins, out);
        case 4:
            return pool<4>(values + first, zoom_bins, out);
        case 8:
            return pool<8>(values + first, zoom_bins, out);
        case 16:
            return pool<16>(values + first, zoom_bins, out);
        }
    }
    if (d_sources.back().end < first + zoom_bins) { // Each is one bin, or part of one.
        for (int n = 0; n < zoom_bins; n++) {
            out[n] = values[d_sources[n].first];
        }
        return;
    }
    for (int n = 0; n < zoom_bins; n++) {
        out[n] =
            sum(values + d_sources[n].first, d_sources[n].size()) / d_sources[n].size();
    }
}

ARRAYLEARN_CPU_CLONES void burst_zoom::describe_time(const recent_frames& recent,
                                                     const framing& view,
                                                     zoomed_burst& zoomed,
                                                     float floor,
                                                     float* rows)
{
    const auto row = [&](int index) { return rows + index * zoom_bins; };
    const auto& source = recent.power_for(*view.source, zoomed.span().size() / 4);
    const rebinning rebin(source, zoomed);
    const auto [first, end] = view.inside;
    const int count = end - first, near = std::max(count / 10, 1), far = count / 4 + 1;
    const auto quarter = [&, first = first](int n) {
        const int from = first + count * n / 4;
        return index_range{ from, std::max(first + count * (n + 1) / 4, from + 1) };
    };
    const index_range spans[] = { { first - 1 - near - far, first - 1 - near },
                                  { first - 1 - near, first - 1 },
                                  quarter(0),
                                  quarter(1),
                                  quarter(2),
                                  quarter(3),
                                  { end + 1, end + 1 + near },
                                  { end + 1 + near, end + 1 + near + far } };

    // [slices, 128], in units of the floor
    const int from = std::max(spans[0].first, 0),
              to = std::min(spans[7].end, source.size());
    d_planes.resize(size_t(to - from) * zoom_bins);
    const auto plane = [&](int index) {
        return &d_planes[size_t(index - from) * zoom_bins];
    };
    std::vector<float> swings;
    swings.reserve(to - from);
    for (int index = from; index < to; index++) {
        source.prefetch_power(index, rebin.bins);
        rebin.apply(source.slices[index].power + rebin.bins.first, plane(index));
        for (int n = 0; n < zoom_bins; n++) {
            plane(index)[n] = plane(index)[n] * (1 / floor) + 1e-4f;
        }
        const double place =
            (source.time_of(index) - recent.all.first_time) / recent.all.step;
        const int nearest = std::clamp<int>(place + 0.5, 0, recent.all.size() - 1);
        swings.push_back(std::exp2(recent.total[nearest]) / floor);
    }

    float *level = row(level_row), *peak = row(peak_row), *peakiness = row(peakiness_row);
    for (int index = first; index < end; index++) {
        const float* power = plane(index);
        for (int n = 0; n < zoom_bins; n++) {
            level[n] += power[n] * (1.0f / count);
            peak[n] = std::max(peak[n], power[n]);
            peakiness[n] += power[n] * power[n] * (1.0f / count);
        }
    }
    const float seen = swings.size(), usual = sum(swings.data(), swings.size()) / seen;
    float mean[zoom_bins] = {}, squares[zoom_bins] = {}, variance = 0;
    for (int index = from; index < to; index++) {
        const float *power = plane(index),
                    swing = swings[index - from] / (usual + 1e-9f) - 1;
        variance += swing * swing / seen;
        add_to(row(following_row), power, zoom_bins, swing / seen);
        for (int n = 0; n < zoom_bins; n++) {
            mean[n] += power[n] * (1 / seen);
            squares[n] += power[n] * power[n] * (1 / seen);
        }
    }
    for (int span = 0; span < 8; span++) {
        const index_range held{ std::max(spans[span].first, from),
                                std::min(spans[span].end, to) };
        float* out = row(time_rows + span);
        for (int index = held.first; index < held.end; index++) {
            add_to(out, plane(index), zoom_bins, 1.0f / held.size());
        }
        for (int n = 0; n < zoom_bins && held.size(); n++) {
            out[n] = relative_level(out[n], level[n]);
        }
    }
    zoomed.power.resize(zoom_bins);
    for (int n = 0; n < zoom_bins; n++) {
        const float spread =
            std::sqrt(std::max(squares[n] - mean[n] * mean[n], 0.0f) * variance);
        row(following_row)[n] =
            correlation(row(following_row)[n], spread + 1e-3f * mean[n]);
        zoomed.power[n] = level[n] * floor;
        peak[n] = relative_level(peak[n], level[n]);
        peakiness[n] = 2 * relative_level(peakiness[n] / level[n], level[n]);
        level[n] = relative_level(level[n], 1);
    }
}

ARRAYLEARN_CPU_CLONES void burst_zoom::describe_space(const recent_frames& recent,
                                                      const framing& view,
                                                      zoomed_burst& zoomed,
                                                      float* rows)
{
    const auto row = [&](int index) { return rows + index * zoom_bins; };
    const auto& source = *view.source;
    const auto& gains = recent.newest.gains;
    const long antennas = source.antennas, entries = antennas * antennas;
    const int live = antennas - std::count(gains.begin(), gains.end(), 0.0f);
    if (live < 2) {
        return;
    }
    // A long, wide burst has snapshots enough in slices that do not overlap.
    const rebinning rebin(source, zoomed);
    const long bins = rebin.bins.size();
    const int skip = view.inside.size() * bins > usual_slices * 256 ? 2 : 1;
    const int count = (view.inside.size() + skip - 1) / skip;
    zoomed.snapshots = count * zoomed.bin_width / zoomed.resolution;
    d_planes.resize(entries * bins);
    const int most = group_slices(antennas);
    for (int done = 0; done < count; done += most) {
        slice_group<cell> group{
            antennas, source.stride(), 0, std::min(most, count - done)
        };
        for (int slice = 0; slice < group.count; slice++) {
            group.slices[slice] =
                source.slices[view.inside.first + (done + slice) * skip].cells +
                rebin.bins.first;
        }
        add_covariance(group, { d_planes.data(), bins, 1.0f / count, done == 0 });
    }
    zoomed.covariance.resize(entries * zoom_bins);
    float trace[zoom_bins] = {};
    for (long entry = 0; entry < entries; entry++) {
        float* values = &zoomed.covariance[entry * zoom_bins];
        rebin.apply(&d_planes[entry * bins], values);
        const float first_gain = gains[entry / antennas],
                    second_gain = gains[entry % antennas];
        for (int n = 0; n < zoom_bins; n++) {
            values[n] = values[n] * first_gain * second_gain;
        }
        if (entry % (antennas + 1) == 0) {
            add_to(trace, values, zoom_bins);
        }
    }

    // Each entry over the trace, smoothed over three bins.
    const auto smooth = [](const float* in, float* out) {
        for (int n = 1; n < zoom_bins - 1; n++) {
            out[n] = in[n - 1] + in[n] + in[n + 1];
        }
        out[0] = out[1];
        out[zoom_bins - 1] = out[zoom_bins - 2];
    };
    const float* subject = row(subject_row);
    float inverse[zoom_bins], purity[zoom_bins] = {}, subject_trace = 1e-20f;
    smooth(trace, inverse);
    for (int n = 0; n < zoom_bins; n++) {
        inverse[n] = 1 / (inverse[n] + 1e-20f);
        subject_trace += subject[n] * trace[n];
    }
    float *turn = row(turn_row), *likeness = row(likeness_row);
    for (long entry = 0; entry < entries; entry++) {
        const float* values = &zoomed.covariance[entry * zoom_bins];
        const float weight = entry % (antennas + 1) ? 2 : 1;
        float share[zoom_bins], own = 0;
        smooth(values, share);
#pragma omp simd reduction(+ : own)
        for (int n = 0; n < zoom_bins; n++) {
            share[n] *= inverse[n];
            own += subject[n] * values[n];
        }
        own /= subject_trace;
        for (int n = 0; n < zoom_bins; n++) {
            purity[n] += weight * share[n] * share[n];
            likeness[n] += weight * (share[n] - own) * (share[n] - own);
        }
        for (int n = 2; n < zoom_bins - 2; n++) {
            turn[n] +=
                weight * (share[n - 2] - share[n + 2]) * (share[n - 2] - share[n + 2]);
        }
    }
    const auto root = [](float x) {
        return 2 * std::sqrt(std::clamp(x, 0.0f, 2.0f) + 1e-3f);
    };
    for (int n = 0; n < zoom_bins; n++) {
        row(coherence_row)[n] = root((live * purity[n] - 1) / (live - 1));
        row(minor_row)[n] =
            row(level_row)[n] + relative_level(std::max(1.002f - purity[n], 0.002f), 1);
        turn[n] = root(turn[n]);
        likeness[n] = root(likeness[n]);
    }
}

zoomed_burst burst_zoom::look(const recent_frames& recent,
                              const box& burst,
                              timing_certainty timing,
                              network_input& input,
                              size_t index)
{
    const int bins = recent.all.bins;
    const int width = std::min(
        std::max(power_of_two_over(min_room * burst.band.size()), min_view_bins), bins);
    // The view's first bin is even, as a channel's must be; a wide one's starts a cell.
    const int unit = width >= cell_bins * zoom_bins ? cell_bins : 2;
    const int first =
        std::clamp(channel::around(burst.band.middle(), width).first_bin / unit * unit,
                   0,
                   bins - width);
    // Of a long burst, the newest frame's part; but the narrowest need twice that.
    const double length = (recent.previous ? *recent.previous : recent.newest).length;
    const double own = recent.newest.start;
    const double earliest = std::max(
        width <= narrow_view_bins
            ? burst.time.high - 2 * std::max(length, usual_slices * recent.all.step)
        : burst.time.high > own + length / 2 ? own
                                             : burst.time.high - length,
        recent.seen().low);
    const interval time{
        std::min(std::max(burst.time.low, earliest), burst.time.high - 1), burst.time.high
    };
    zoomed_burst zoomed{ 1.0 * first, 1.0 * width / zoom_bins, time, 0, 0, {}, {} };

    input.places[index] = { burst, time, zoomed.lowest, zoomed.bin_width };
    float* rows = input.view(index);
    const float floor = recent.noise_in(burst.band);
    const auto view = frame(recent, zoomed);
    zoomed.resolution = recent.all.step / view.source->step;
    describe_time(recent, view, zoomed, floor, rows);
    describe_setting(recent, burst, zoomed, floor, rows);
    describe_space(recent, view, zoomed, rows);
    rows += (zoom_rows - zoom_timing_rows) * zoom_bins;
    for (const float value :
         { timing.on, timing.start, timing.end, std::min(timing.start, timing.end) }) {
        rows = std::fill_n(rows, zoom_bins, 2 * value);
    }
    return zoomed;
}

} // namespace arraylab
