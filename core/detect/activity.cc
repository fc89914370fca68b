// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/activity.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

constexpr double max_pulse_cycles = 45;
constexpr float same_direction = 0.05f; // a squared distance between covariances

float trace(const small_covariance& c) { return c[0] + c[5] + c[10] + c[15] + 1e-20f; }

float dot(const small_covariance& a, const small_covariance& b)
{
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t n = 0; n < a.size(); n++) {
        total += a[n] * b[n];
    }
    return total;
}

// a + gain * b
small_covariance blend(small_covariance a, const small_covariance& b, float gain = 1)
{
    add_to(a.data(), b.data(), a.size(), gain);
    return a;
}

small_covariance normalised(const small_covariance& c)
{
    return blend({}, c, 1 / trace(c));
}

float squared_distance(const small_covariance& a, const small_covariance& b)
{
    const auto difference = blend(normalised(a), b, -1 / trace(b));
    return dot(difference, difference);
}

band_sampler
sampler_for(const recent_frames& recent, const spectrogram& source, interval band)
{
    band_sampler sampler(source, recent.newest.gains);
    sampler.add_bins(source.bins_between(band.low, band.high), band_sampler::max_runs);
    return sampler;
}

// Covariances over time, [16, steps], so that loops take a vector of steps at once.
class covariance_series
{
public:
    static constexpr long margin = 5, entries = small_covariance().size();

    explicit covariance_series(long steps)
        : d_steps(steps), d_stride(steps + 2 * margin), d_values(entries * d_stride)
    {
    }

    void set(long step, const small_covariance& value)
    {
        for (long entry = 0; entry < entries; entry++) {
            row(entry)[step] = value[entry];
        }
    }

    // Beyond its ends is a faint copy of them, which counts only if there is no more.
    void pad()
    {
        for (long entry = 0; entry < entries; entry++) {
            float* values = row(entry);
            std::fill_n(values - margin, margin, 1e-6f * values[0]);
            std::fill_n(values + d_steps, margin, 1e-6f * values[d_steps - 1]);
        }
    }

    // The sum of `count` steps, from `first` after each on, over its trace.
    template <long first, long count>
    covariance_series normalised_sums() const
    {
        covariance_series result(d_steps);
        const auto summed = [&](long entry, long n) {
            float total = 0;
            for (long k = first; k < first + count; k++) {
                total += row(entry)[n + k];
            }
            return total;
        };
        std::vector<float> inverse(d_steps);
#pragma omp simd
        for (long n = 0; n < d_steps; n++) {
            inverse[n] = 1 / (summed(0, n) + summed(5, n) + summed(10, n) +
                              summed(15, n) + 1e-20f);
        }
        for (long entry = 0; entry < entries; entry++) {
            float* out = result.row(entry);
#pragma omp simd
            for (long n = 0; n < d_steps; n++) {
                out[n] = summed(entry, n) * inverse[n];
            }
        }
        return result;
    }

    // Adds each step's squared norm, or that of its difference from another's.
    void add_squares(float* out, const covariance_series* less = nullptr) const
    {
        for (long entry = 0; entry < entries; entry++) {
            const float *own = row(entry), *other = (less ? less : this)->row(entry);
            const float gain = less ? 1 : 0;
#pragma omp simd
            for (long n = 0; n < d_steps; n++) {
                out[n] += (own[n] - gain * other[n]) * (own[n] - gain * other[n]);
            }
        }
    }

private:
    float* row(long entry) { return &d_values[entry * d_stride + margin]; }
    const float* row(long entry) const { return &d_values[entry * d_stride + margin]; }

    long d_steps, d_stride;
    std::vector<float> d_values;
};

enum activity_row {
    level_row,
    quarter_rows,
    flank_rows = quarter_rows + 4,
    minor_rows = flank_rows + 2, // outside the strongest direction: inside, then beside
    under_peak_row = minor_rows + 2,
    total_row,
    quiet_row,
    excess_rows, // in standard deviations: over the floor, then over the band's usual
                 // level
    coherence_row = excess_rows + 2,
    turn_rows, // of direction: across one step, across several, from earlier, from beside
    present_row = turn_rows + 4,
    constant_rows
};
static_assert(constant_rows + 7 == activity_coarse_row &&
              present_row == activity_present_row);

} // namespace

ARRAYLEARN_CPU_CLONES void activity::extend(const recent_frames& recent,
                                            const spectrogram& source,
                                            index_range slices)
{
    const double width = band.size(), guard = std::max(0.15 * width, source.bin_width);
    const double flank = std::max(width / 3, source.bin_width);
    const interval below{ band.low - guard - flank, band.low - guard },
        above{ band.high + guard, band.high + guard + flank };
    const auto& powers = recent.power_for(source, width);
    std::array<index_range, 6> parts;
    for (int n = 0; n < 4; n++) {
        parts[n] =
            powers.bins_between(band.low + n * width / 4, band.low + (n + 1) * width / 4);
    }
    parts[4] = powers.bins_between(below.low, below.high);
    parts[5] = powers.bins_between(above.low, above.high);
    const auto in_band = sampler_for(recent, source, band);
    std::vector<small_covariance> inside(slices.size()), beside(slices.size());
    if (in_band.antennas() > 1) {
        band_sampler in_flanks(source, recent.newest.gains);
        for (const auto [low, high] : { below, above }) {
            in_flanks.add_bins(source.bins_between(low, high), 1);
        }
        in_band.measure(slices, inside.data());
        in_flanks.measure(slices, beside.data());
    }

    readings.reserve(readings.size() + slices.size());
    for (int index = slices.first; index < slices.end; index++) {
        powers.prefetch_power(index, { parts[4].first, parts[5].end });
        const float* power = powers.slices[index].power;
        auto& reading = readings.emplace_back();
        for (int n = 0; n < 6; n++) {
            (n < 4 ? reading.quarters[n] : reading.flanks[n - 4]) =
                sum(power + parts[n].first, parts[n].size()) / parts[n].size();
        }
        const double place =
            (source.time_of(index) - recent.all.first_time) / recent.all.step;
        const int nearest = std::clamp<int>(place + 0.5, 0, recent.all.size() - 1);
        reading.total = recent.total[nearest];
        reading.quiet = recent.quiet[nearest];
        reading.inside = inside[index - slices.first];
        reading.beside = beside[index - slices.first];
    }
}

activity::average activity::over(interval time) const
{
    const auto index = [&](double at) {
        return std::clamp<int>((at - first_time) / step + 0.5, 0, readings.size() - 1);
    };
    // The steps at either end would also hold what came before or after.
    const double inset = std::min(step, time.size() / 2);
    const int first = index(time.low + inset), last = index(time.high - inset);
    average mean{};
    for (int n = first; n <= last; n++) {
        mean.power += sum(readings[n].quarters, 4) / (last + 1 - first);
        mean.covariance = blend(mean.covariance, readings[n].inside);
    }
    return mean;
}

bool activity::goes_on(interval before, interval after, int bins) const
{
    const interval gap{ before.high, after.low };
    const double gap_cycles = gap.size() * band.size() / bins, reach = 16 * step;
    const auto first = over(before.within({ gap.low - reach, gap.low }));
    const auto second = over(after.within({ gap.high, gap.high + reach }));
    const auto alike = [&](const average& other, float decibels) {
        return std::abs(10 * std::log10(other.power / first.power)) < decibels &&
               squared_distance(other.covariance, first.covariance) < same_direction;
    };
    // Pulses too short to carry anything, and close together, are one emitter's keying.
    const double longer = std::max(before.size(), after.size());
    if (longer * band.size() / bins < max_pulse_cycles && gap.size() < 3.5 * longer) {
        return alike(second, 4);
    }
    // A guard time may part two stations, so there the powers must agree closely.
    const bool guard = gap_cycles > 2.5 && gap.size() < 2 * step;
    return alike(second, guard ? 0.5f : 1.5f) &&
           (guard ? gap_cycles < 12 : gap.size() < 2 * step || alike(over(gap), 1));
}

ARRAYLEARN_CPU_CLONES void
activity::describe(const recent_frames& recent, int first, int columns, float* rows) const
{
    const int from = std::max(first, 0),
              to = std::min<int>(first + columns, readings.size());
    const int count = to - from;
    if (count <= 0) {
        return;
    }
    const auto row = [&](int index) { return rows + index * columns + (from - first); };
    const auto* at = &readings[from];
    const float floor = recent.noise_in(band),
                quiet = std::log2(recent.newest.quiet_power + floor);
    const int live = band_sampler(recent.all, recent.newest.gains).antennas();
    const float cycles = band.size() / recent.all.bins * step; // of the band, in a step

    float* level = row(level_row);
    for (int n = 0; n < count; n++) {
        level[n] = sum(at[n].quarters, 4) / 4 / floor + 1e-4f;
        for (int part = 0; part < 4; part++) {
            row(quarter_rows + part)[n] = at[n].quarters[part] / floor / level[n];
        }
        row(flank_rows)[n] = at[n].flanks[0] / floor;
        row(flank_rows + 1)[n] = at[n].flanks[1] / floor;
        row(minor_rows)[n] = row(minor_rows + 1)[n] = live < 2;
        row(total_row)[n] = std::clamp(level_scale * (at[n].total - quiet), -3.0f, 8.0f);
        row(quiet_row)[n] =
            std::clamp(2 * level_scale * (at[n].quiet - quiet), -5.0f, 8.0f);
    }
    if (live > 1) {
        covariance_series inside(count), beside(count), earlier(count);
        small_covariance remembered = at[0].inside;
        for (int n = 0; n < count; n++) {
            inside.set(n, at[n].inside);
            beside.set(n, at[n].beside);
            earlier.set(n, remembered);
            // Being weighted by power, it remembers an emitter through a pause.
            remembered = blend(at[std::max(n - 1, 0)].inside, remembered, 0.8f);
        }
        inside.pad();
        beside.pad();
        const auto now = inside.normalised_sums<0, 1>(),
                   around = inside.normalised_sums<-1, 3>(),
                   flanks = beside.normalised_sums<-1, 3>();
        const auto distance = [](const covariance_series& a,
                                 const covariance_series& b,
                                 float* out) { a.add_squares(out, &b); };
        around.add_squares(row(minor_rows));
        flanks.add_squares(row(minor_rows + 1));
        now.add_squares(row(coherence_row));
        distance(inside.normalised_sums<-1, 1>(),
                 inside.normalised_sums<1, 1>(),
                 row(turn_rows));
        distance(inside.normalised_sums<-5, 5>(),
                 inside.normalised_sums<1, 5>(),
                 row(turn_rows + 1));
        distance(now, earlier.normalised_sums<0, 1>(), row(turn_rows + 2));
        distance(around, flanks, row(turn_rows + 3));
#pragma omp simd
        for (int n = 0; n < count; n++) { // Those rows now hold purities.
            const float flank = (row(flank_rows)[n] + row(flank_rows + 1)[n]) / 2;
            row(minor_rows)[n] = level[n] * (1.002f - row(minor_rows)[n]);
            row(minor_rows + 1)[n] = flank * (1.002f - row(minor_rows + 1)[n]);
            row(coherence_row)[n] = (live * row(coherence_row)[n] - 1) / (live - 1);
        }
        for (int index = coherence_row; index < present_row; index++) {
            for (int n = 0; n < count; n++) {
                row(index)[n] =
                    2 * std::sqrt(std::clamp(row(index)[n], 0.0f, 2.0f) + 1e-3f);
            }
        }
    }

    std::vector<float> sorted(level, level + count);
    std::nth_element(sorted.begin(), sorted.begin() + count / 2, sorted.end());
    const float usual = sorted[count / 2], peak = largest(level, count);
    const float deviations = std::sqrt(std::max(live, 1) * std::min(cycles, 200.0f)) / 4;
    const auto softly = [](float x) { return 2 * x / (1 + std::abs(x)); };
    for (int n = 0; n < count; n++) {
        row(under_peak_row)[n] = level[n] / peak;
        row(excess_rows)[n] = softly((level[n] - 1) * deviations);
        row(excess_rows + 1)[n] = softly((level[n] / usual - 1) * deviations);
    }
    for (int index = level_row; index < total_row; index++) {
        for (int n = 0; n < count; n++) {
            row(index)[n] = relative_level(row(index)[n], 1);
        }
    }
    const auto support = recent.support_for(band);
    const float constants[] = { 1,
                                2 * support.confidence,
                                2 * support.confidence * support.steady,
                                float(2 * band.size() / recent.all.bins),
                                std::log2(cycles) / 4,
                                std::log2(std::max(live, 1) * 1.0f),
                                float(std::log2(step / recent.all.step) / 3),
                                float(
                                    band.at_least(2).holds(recent.all.bins / 2 + 0.5)) };
    for (size_t index = 0; index < std::size(constants); index++) {
        std::fill_n(row(present_row + index), count, constants[index]);
    }
}

ARRAYLEARN_CPU_CLONES bool fills_frame(const recent_frames& recent, interval band)
{
    constexpr int parts = 8;
    const auto slices = recent.whole.slices_between(
        recent.newest.start + 1, recent.run.high - recent.all.step / 2);
    if (slices.size() == 0) {
        return true;
    }
    const int steps = std::max(slices.size() / parts, 6);
    const auto part = [&](int n) {
        const int spare = std::max(slices.size() - 1 - steps, 0);
        const int first = slices.first + std::lround(1.0 * spare * n / (parts - 1));
        return index_range{ first, std::min(first + steps + 1, slices.end) };
    };
    const auto& source = recent.power_for(recent.whole, band.size());
    const auto bins = source.bins_between(band.low, band.high);
    float least = std::numeric_limits<float>::max(), mean = 0;
    for (int n = 0; n < parts; n++) {
        const float power = source.mean_power(bins, part(n));
        least = std::min(least, power);
        mean += power / parts;
    }
    const float noise = recent.noise_in(band);
    const double doubt = 2 / std::sqrt(steps * band.size() / 2); // two deviations
    if (!(least * (1 + doubt) - noise > (mean - noise) / 4)) {
        return false;
    }

    const auto sampler = sampler_for(recent, recent.whole, band);
    if (sampler.antennas() < 2) {
        return true;
    }
    const auto first = sampler.mean(part(0)),
               last = sampler.mean({ slices.end - 1, slices.end });
    // An emitter that takes over in the last few slices would later pass for this one.
    const bool taken_over =
        trace(last) > trace(first) / 3 &&
        squared_distance(first, last) > 0.2 + doubt * std::sqrt(steps) / 4;
    return !taken_over &&
           squared_distance(first, sampler.mean(part(parts - 1))) < 0.2 + doubt / 4;
}

bool outlasts_intruder(const recent_frames& recent,
                       interval band,
                       interval before,
                       interval after)
{
    constexpr int quarters = 4, min_slices = 3;
    const auto& source = recent.whole;
    const double step = source.step, reach = 16 * step;
    const auto first = source.slices_between(
        std::max(before.low, before.high - reach) + step, before.high - step);
    const auto second = source.slices_between(
        after.low + step, std::min(after.high, after.low + reach) - step);
    if (after.low - before.high > 2 * step ||
        std::min(first.size(), second.size()) < min_slices ||
        band.size() < 8 * quarters) {
        return false;
    }
    int held = 0, changed = 0;
    for (int n = 0; n < quarters; n++) {
        const double width = band.size() / quarters;
        const interval part{ band.low + n * width, band.low + (n + 1) * width };
        const auto bins = source.bins_between(part.low, part.high);
        const float was = source.mean_power(bins, first),
                    is = source.mean_power(bins, second);
        const float decibels = std::abs(10 * std::log10(is / was));
        const auto sampler = sampler_for(recent, source, part);
        changed += decibels > 1.5f;
        held +=
            decibels < 1 && was > 2 * recent.noise_in(part) && sampler.antennas() > 1 &&
            squared_distance(sampler.mean(first), sampler.mean(second)) < same_direction;
    }
    return held >= 2 && changed > 0;
}

ARRAYLEARN_CPU_CLONES bool changes_hands_at_start(const recent_frames& recent,
                                                  interval band)
{
    constexpr int near = 4, reach = 10; // slices, on each side of the one across the join
    const int join = recent.all.size() - recent.newest.slice_count;
    const auto sampler = sampler_for(recent, recent.whole, band);
    if (sampler.antennas() < 2 || join <= reach ||
        recent.newest.whole_slices.end <= reach) {
        return false;
    }
    const auto before = sampler.mean({ join - reach, join - near });
    const auto after = sampler.mean({ join + near + 1, join + reach + 1 });
    small_covariance around[2 * near + 1];
    sampler.measure({ join - near, join + near + 1 }, around);
    const auto is_like = [](const auto& heard, const auto& own, const auto& other) {
        return std::abs(std::log2(trace(heard) / trace(own))) < 1.5f &&
               squared_distance(heard, own) < squared_distance(heard, other);
    };
    bool clear = squared_distance(before, after) > same_direction;
    for (int n = 1; n <= near && clear; n++) {
        clear = is_like(around[near - n], before, after) &&
                is_like(around[near + n], after, before);
    }
    return clear;
}

} // namespace arraylab
