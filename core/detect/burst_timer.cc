// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/burst_timer.h"
#include "input_error.h"
#include "parallel.h"

namespace arraylab {
namespace {

enum output { on, starts, ends, too_coarse, outputs };

constexpr int context_steps = 16; // at each end of a closer look
constexpr float closer_probability = 0.25f;
constexpr int short_burst_steps = 6; // A quarter of a step would show in its length.
constexpr int min_fine_fft = 32, max_slowing = 8;
// A burst that began fewer steps ago than this is left for the next frame.
constexpr double unfinished_steps = 2;

// The network's outputs for one window, and the part of it that counts.
struct curves {
    const float* values;
    int columns;
    double first_time, step;
    interval kept;

    float at(output which, int column) const
    {
        return column < 0 || column >= columns ? 0 : values[which * columns + column];
    }
    //! Between columns, by linear interpolation.
    float around(output which, double time) const
    {
        const double place = std::clamp((time - first_time) / step, 0.0, columns - 1.0);
        const int column = place;
        return at(which, column) +
               (place - column) * (at(which, column + 1) - at(which, column));
    }
    double time_of(double column) const { return first_time + column * step; }
    index_range columns_in(interval time) const
    {
        const auto column = [&](double t) { return (t - first_time) / step + 0.5; };
        return { std::max(int(column(time.low)), 0),
                 std::min(int(std::ceil(column(time.high))), columns) };
    }
};

struct cut {
    double time, step;
    output kind;
    float mass = 0; // of the probability around it
};

// Peaks of the start and end probabilities, placed by their centroids. Where a change is
// too gradual to have a peak, the cut is where being on becomes likelier than not.
void add_cuts(const curves& curve, std::vector<cut>& cuts)
{
    const auto [first, end] = curve.columns_in(curve.kept);
    const auto add = [&](double column, output kind, float mass = 0) {
        const double time = curve.time_of(column);
        if (time > curve.kept.low && time <= curve.kept.high) {
            cuts.push_back({ time, curve.step, kind, std::min(mass, 1.0f) });
        }
    };
    for (const auto kind : { starts, ends }) {
        std::vector<double> peaks;
        for (int n = first - 3; n < end + 3; n++) {
            const float left = curve.at(kind, n - 1), right = curve.at(kind, n + 1);
            const float peak = curve.at(kind, n), mass = left + peak + right;
            if (peak > left && peak >= right && mass > 0.5f) {
                add(peaks.emplace_back(n + (right - left) / mass), kind, mass);
            }
        }
        for (int n = std::max(first, 1); n < end; n++) {
            const float before = curve.at(on, n - 1) - 0.5f,
                        after = curve.at(on, n) - 0.5f;
            const auto explains = [&](double peak) {
                return std::abs(peak - n + 0.5) < 2.5;
            };
            if ((before < 0) != (after < 0) && (before < 0) == (kind == starts) &&
                std::none_of(peaks.begin(), peaks.end(), explains)) {
                add(n - 1 + before / (before - after), kind);
            }
        }
    }
}

double share_on(const std::vector<curves>& all, interval time)
{
    double total = 0;
    for (const auto& curve : all) {
        const auto part = time.within(curve.kept);
        const auto [first, end] = curve.columns_in(part);
        for (int n = first; n < end && part.size() > 0; n++) {
            total += curve.at(on, n) *
                     overlap(part, { curve.time_of(n - 0.5), curve.time_of(n + 0.5) });
        }
    }
    return total / time.size();
}

// `all` must tile `time`.
std::vector<timed_burst> bursts_in(const std::vector<curves>& all, interval time)
{
    std::vector<cut> cuts{ { time.low, 0, on }, { time.high, 0, on } };
    for (const auto& curve : all) {
        add_cuts(curve, cuts);
    }
    std::stable_sort(cuts.begin(), cuts.end(), [](const cut& a, const cut& b) {
        return a.time < b.time;
    });
    std::vector<timed_burst> bursts;
    for (size_t n = 1; n < cuts.size(); n++) {
        const cut &before = cuts[n - 1], &after = cuts[n];
        const interval between{ before.time, after.time };
        // Shorter than a step or so, it never fills one, and its cuts must say what it
        // is.
        const bool brief = between.size() < 1.5 * std::max(before.step, after.step);
        const double needed = !brief                                        ? 0.5
                              : before.kind == starts && after.kind == ends ? 0.25
                                                                            : 1;
        // Or it is the join of two emitters' bursts, whose cuts came in the wrong order.
        const bool joins = brief && n > 1 && n + 1 < cuts.size() &&
                           cuts[n - 2].kind == starts && cuts[n + 1].kind == ends;
        const float share = between.size() >= 1 && !joins ? share_on(all, between) : 0;
        if (share > needed) {
            bursts.push_back({ between, { share, before.mass, after.mass } });
        }
    }
    return bursts;
}

// Joins bursts between which the band's power and direction went on as they were.
std::vector<timed_burst> joined(const std::vector<timed_burst>& bursts,
                                const activity& past,
                                const recent_frames& recent)
{
    std::vector<timed_burst> whole;
    for (size_t n = 0; n < bursts.size(); n++) {
        if (n > 0 &&
            (past.goes_on(bursts[n - 1].time, bursts[n].time, recent.all.bins) ||
             outlasts_intruder(recent, past.band, bursts[n - 1].time, bursts[n].time))) {
            whole.back().time.high = bursts[n].time.high;
            whole.back().certainty.end = bursts[n].certainty.end;
        } else {
            whole.push_back(bursts[n]);
        }
    }
    return whole;
}

bool bounds_short_burst(const curves& curve, int column)
{
    const auto cuts = [&](output kind, int n) {
        return curve.at(kind, n) > closer_probability;
    };
    for (int length = 1; length <= short_burst_steps; length++) {
        if ((cuts(starts, column) && cuts(ends, column + length)) ||
            (cuts(ends, column) && cuts(starts, column - length))) {
            return true;
        }
    }
    return false;
}

// The runs of steps, from `earliest` on, that need a closer look.
std::vector<interval>
too_coarse_in(const curves& curve, double earliest, bool for_short_bursts)
{
    std::vector<interval> runs;
    const auto [first, end] = curve.columns_in({ earliest, curve.kept.high });
    for (int n = first; n < end; n++) {
        if (curve.at(too_coarse, n) < closer_probability &&
            !(for_short_bursts && bounds_short_burst(curve, n))) {
            continue;
        }
        const auto run =
            interval{ curve.time_of(n - 1), curve.time_of(n + 1) }.within(curve.kept);
        if (runs.empty() || run.low > runs.back().high + curve.step) {
            runs.push_back(run);
        }
        runs.back().high = run.high;
    }
    return runs;
}

// The share of the frame's FFT size that leaves a band three to six bins.
double fine_share(double width, int bins)
{
    return std::max(1.0 / power_of_two_over(width / 6.4), 1.0 * min_fine_fft / bins);
}

} // namespace

double burst_timer::step_for(double width, double frame_step)
{
    return frame_step * std::min(power_of_two_over(5 / width), max_slowing);
}

void burst_timer::catch_up(const recent_frames& recent, activity& past)
{
    const double step = step_for(past.band.size(), recent.all.step);
    const bool slow = step > recent.all.step;
    if (past.step != step || past.next_time() < recent.all.first_time) {
        const double steps = std::ceil((recent.all.first_time - recent.run.low) / step);
        past = { past.band, recent.run.low + steps * step, step };
    }
    if (!slow) {
        const auto slices =
            recent.whole.slices_between(past.next_time(), recent.horizon() + 1);
        past.extend(recent, recent.whole, slices);
    } else if (const double end = recent.horizon() + 1 - !recent.closing * step;
               past.next_time() < end) {
        constexpr int bins = 16;
        const int size = bins * step / recent.all.step;
        const auto part = channel::around(past.band.middle(), bins);
        const auto& fine = d_channelisers.local().resolve(
            recent.all, part, { size, size }, past.next_time(), end);
        past.extend(recent, fine, { 0, fine.size() });
    }
    const int most = std::max(window_steps, recent.all.size());
    if (const int extra = int(past.readings.size()) - most; extra > 0) {
        past.readings.erase(past.readings.begin(), past.readings.begin() + extra);
        past.first_time += extra * step;
    }
}

activity
burst_timer::look_closer(const recent_frames& recent, interval band, interval time)
{
    const int bins = recent.all.bins;
    const int taken = std::min(power_of_two_over(2.5 * band.size()), bins);
    const int size = 2 * std::lround(taken * fine_share(band.size(), bins) / 2);
    const double step = recent.all.step * size / taken, context = context_steps * step;
    const auto seen =
        interval{ time.low - context, time.high + context }.within(recent.seen());
    const auto part =
        channel::around(taken < bins ? band.middle() : bins / 2 + 0.5, taken);
    const auto& fine = d_channelisers.local().resolve(
        recent.all, part, { size, size }, seen.low, seen.high + step / 2);
    activity closer{ band, fine.first_time, fine.step };
    closer.extend(recent, fine, { 0, fine.size() });
    return closer;
}

void burst_timer::time(const recent_frames& recent,
                       const network& timing,
                       const std::vector<watched_band*>& bands)
{
    if (bands.empty()) {
        return;
    }
    const auto show =
        [&](const activity& past, int first, network_input& input, size_t view) {
            const double origin = past.first_time + first * past.step;
            const interval seen{ past.first_time, past.next_time() - past.step };
            const interval time =
                seen.within({ origin, origin + (input.columns - 1) * past.step });
            input.places[view] = { { time, past.band }, time, origin, past.step };
            past.describe(recent, first, input.columns, input.view(view));
        };
    const auto run = [&](const network_input& input) {
        auto values = input.size() ? std::move(input.pass_through(timing).at(0))
                                   : std::vector<float>();
        if (values.size() != input.size() * outputs * input.columns) {
            throw input_error("the model's timing output has the wrong shape");
        }
        return values;
    };

    const int columns = std::max((recent.all.size() + 31) / 32 * 32, window_steps);
    network_input coarse(activity_rows, columns, bands.size());
    nested_parallel_for(bands.size(), [&](size_t index) {
        auto& past = bands[index]->past;
        catch_up(recent, past);
        show(past, int(past.readings.size()) - columns, coarse, index);
    });
    const auto coarse_values = run(coarse);

    // Each band's time is tiled with curves. Those of closer looks get their values
    // below.
    std::vector<std::vector<curves>> tiles(bands.size());
    network_input all_fine(activity_rows, window_steps);
    std::vector<network_input> fine_of(bands.size(), all_fine);
    nested_parallel_for(bands.size(), [&](size_t index) {
        auto& watched = *bands[index];
        auto& fine = fine_of[index];
        const auto& place = coarse.places[index];
        watched.horizon = recent.closing ? recent.run.high : place.time.high;
        curves wide{ &coarse_values[index * outputs * coarse.columns],
                     coarse.columns,
                     place.origin,
                     place.step,
                     { place.time.low, std::max(watched.horizon, place.time.low) } };
        const double share = fine_share(watched.band().size(), recent.all.bins);
        // A closer look costs in proportion to the bandwidth.
        const bool cheap = watched.band().size() < recent.all.bins / 8;
        const double earliest =
            recent.earlier_horizon - (unfinished_steps + 3) * place.step;
        for (const auto time : share <= 0.25 ? too_coarse_in(wide, earliest, cheap)
                                             : std::vector<interval>()) {
            tiles[index].emplace_back(wide).kept.high = time.low;
            wide.kept.low = time.high;
            const auto closer = look_closer(recent, watched.band(), time);
            const double stride = (window_steps - 2 * context_steps) * closer.step;
            for (double from = time.low; from < time.high; from += stride) {
                const int first = std::lround((from - closer.first_time) / closer.step);
                fine.resize(fine.size() + 1);
                show(closer, first - context_steps, fine, fine.size() - 1);
                float* rows = fine.view(fine.size() - 1);
                const double origin = fine.places.back().origin;
                for (int n = 0; n < window_steps; n++) {
                    rows[activity_coarse_row * window_steps + n] =
                        2 * wide.around(on, origin + n * closer.step) - 1;
                }
                const interval kept{ from, std::min(from + stride, time.high) };
                tiles[index].push_back(
                    { nullptr, window_steps, origin, closer.step, kept });
            }
        }
        tiles[index].push_back(wide);
    });
    for (const auto& fine : fine_of) {
        all_fine.append(fine);
    }
    const auto fine_values = run(all_fine);

    const float* next_fine = fine_values.data();
    for (size_t index = 0; index < bands.size(); index++) {
        auto& watched = *bands[index];
        for (auto& curve : tiles[index]) {
            if (!curve.values) {
                curve.values =
                    std::exchange(next_fine, next_fine + outputs * window_steps);
            }
        }
        // A slow band's own horizon lags the frame's by up to two of its steps.
        const double step = watched.past.step, wait = unfinished_steps * step;
        const double lag = step > recent.all.step ? 2 * step : 0;
        watched.bursts.clear();
        watched.unfinished = watched.past.readings.empty();
        const interval time{ tiles[index].front().kept.low,
                             tiles[index].back().kept.high };
        for (auto [burst, certainty] :
             joined(bursts_in(tiles[index], time), watched.past, recent)) {
            // Beside the run's own ends, half of a slice is missing, and a cut is
            // doubtful.
            const double doubt = std::min(step, 0.02 * burst.size());
            burst.low = burst.low < recent.run.low + doubt ? recent.run.low : burst.low;
            if (recent.closing && burst.high > recent.run.high - doubt) {
                burst.high = recent.run.high;
            }
            if (!recent.closing && burst.low > watched.horizon - wait) {
                watched.unfinished = true;
            } else if (burst.high > recent.earlier_horizon - lag - wait) {
                watched.bursts.push_back({ burst, certainty });
            }
        }
    }
}

} // namespace arraylab
