// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/activity.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

constexpr int lanes = 16, heard = 4, slices_ahead = 3;
constexpr double max_pulse_cycles = 45;
constexpr float same_direction = 0.05f; // a squared distance between covariances

struct listeners {
    int count = 0;
    long offsets[heard] = {};
    float gains[heard] = {};
};

// Four antennas tell emitters apart well enough, and more would cost their square.
listeners choose_listeners(const std::vector<float>& gains, long stride)
{
    listeners chosen;
    for (size_t antenna = 0; antenna < gains.size() && chosen.count < heard; antenna++) {
        if (gains[antenna] > 0) {
            chosen.offsets[chosen.count] = antenna * stride;
            chosen.gains[chosen.count++] = gains[antenna];
        }
    }
    return chosen;
}

// Over runs of at most one vector of bins each.
small_covariance covariance_of(const cell* cells,
                               const listeners& antennas,
                               const std::vector<index_range>& runs)
{
    float sums[heard * heard * lanes] = {};
    for (const auto& run : runs) {
        const int count = run.size();
        float re[heard][lanes], im[heard][lanes];
        for (int a = 0; a < heard; a++) {
            const cell* in = cells + antennas.offsets[a] + run.first;
#pragma omp simd
            for (int k = 0; k < lanes; k++) {
                const cell value = in[k] & (k < count ? ~0u : 0u);
                re[a][k] = antennas.gains[a] * real_part(value);
                im[a][k] = antennas.gains[a] * imaginary_part(value);
            }
        }
#pragma GCC unroll 4
        for (int a = 0; a < heard; a++) {
#pragma GCC unroll 4
            for (int b = 0; b < heard; b++) {
#pragma omp simd
                for (int k = 0; k < lanes; k++) {
                    sums[(a * heard + b) * lanes + k] +=
                        a <= b ? re[a][k] * re[b][k] + im[a][k] * im[b][k]
                               : im[a][k] * re[b][k] - re[a][k] * im[b][k];
                }
            }
        }
    }
    // Summing neighbours, four times over, adds up every entry's lanes at once.
    small_covariance result;
    constexpr int entries = heard * heard;
    float halves[8 * entries], quarters[4 * entries], eighths[2 * entries];
    pool<2>(sums, 8 * entries, halves);
    pool<2>(halves, 4 * entries, quarters);
    pool<2>(quarters, 2 * entries, eighths);
    pool<2>(eighths, entries, result.data());
    for (int n = 0; n < entries; n++) {
        result[n] *= lanes * (n % (heard + 1) ? float(M_SQRT2) : 1.0f);
    }
    return result;
}

// Up to `most` runs, spread over the bins.
void add_runs(index_range bins, int most, std::vector<index_range>& runs)
{
    const int count = std::min((bins.size() + lanes - 1) / lanes, most);
    for (int run = 0; run < count; run++) {
        const int first = bins.first + bins.size() * run / count;
        const int end = bins.first + bins.size() * (run + 1) / count;
        // One that starts on a cache line needs no second.
        const int spare = std::max(end - first - lanes, 0), middle = first + spare / 2;
        const int aligned = (middle + lanes / 2) / lanes * lanes;
        const int start = aligned >= first && aligned + lanes <= end ? aligned : middle;
        runs.push_back({ start, std::min(start + lanes, end) });
    }
}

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

float purity(const small_covariance& c)
{
    const auto unit = normalised(c);
    return dot(unit, unit);
}

float squared_distance(const small_covariance& a, const small_covariance& b)
{
    const auto difference = blend(normalised(a), b, -1 / trace(b));
    return dot(difference, difference);
}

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
    std::array<index_range, 6> parts;
    for (int n = 0; n < 4; n++) {
        parts[n] =
            source.bins_between(band.low + n * width / 4, band.low + (n + 1) * width / 4);
    }
    parts[4] = source.bins_between(band.low - guard - flank, band.low - guard);
    parts[5] = source.bins_between(band.high + guard, band.high + guard + flank);
    std::vector<index_range> inside, beside;
    add_runs(source.bins_between(band.low, band.high), 3, inside);
    add_runs(parts[4], 1, beside);
    add_runs(parts[5], 1, beside);
    const auto antennas = choose_listeners(recent.newest.gains, source.stride());

    readings.reserve(readings.size() + slices.size());
    for (int index = slices.first; index < slices.end; index++) {
        // The slices are too far apart for the processor to foresee.
        const auto& ahead = source.slices[std::min(index + slices_ahead, slices.end - 1)];
        for (int bin = parts[4].first; bin < parts[5].end + lanes; bin += lanes) {
            __builtin_prefetch(ahead.power + bin);
        }
        for (const auto* runs : { &inside, &beside }) {
            for (size_t n = 0; n < runs->size() * heard * (antennas.count > 1); n++) {
                const auto* run = ahead.cells + antennas.offsets[n % heard];
                __builtin_prefetch(run + (*runs)[n / heard].first);
                __builtin_prefetch(run + (*runs)[n / heard].first + lanes - 1);
            }
        }
        const auto [cells, power] = source.slices[index];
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
        if (antennas.count > 1) {
            reading.inside = covariance_of(cells, antennas, inside);
            reading.beside = covariance_of(cells, antennas, beside);
        }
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

bool activity::is_level(float noise, int bins) const
{
    constexpr int parts = 8;
    const double length = step * std::max<double>(readings.size() / parts, 6);
    const double last = std::max(next_time() - step - length, first_time);
    const auto part = [&](int n) {
        const double start = first_time + (last - first_time) * n / (parts - 1);
        return over({ start - step, start + length + step });
    };
    float least = std::numeric_limits<float>::max(), mean = 0;
    for (int n = 0; n < parts; n++) {
        const float power = part(n).power / 4;
        least = std::min(least, power);
        mean += power / parts;
    }
    const double doubt = 2 / std::sqrt(length * band.size() / bins); // two deviations
    return least * (1 + doubt) - noise > (mean - noise) / 4 &&
           squared_distance(part(0).covariance, part(parts - 1).covariance) <
               0.2 + doubt / 4;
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
    const int live = choose_listeners(recent.newest.gains, 0).count;
    const float cycles = band.size() / recent.all.bins * step; // of the band, in a step

    float* level = row(level_row);
    for (int n = 0; n < count; n++) {
        level[n] = sum(at[n].quarters, 4) / 4 / floor + 1e-4f;
        for (int part = 0; part < 4; part++) {
            row(quarter_rows + part)[n] = at[n].quarters[part] / floor / level[n];
        }
        row(flank_rows)[n] = at[n].flanks[0] / floor;
        row(flank_rows + 1)[n] = at[n].flanks[1] / floor;
        row(minor_rows)[n] = row(minor_rows + 1)[n] = 1;
        row(total_row)[n] = std::clamp(level_scale * (at[n].total - quiet), -3.0f, 8.0f);
        row(quiet_row)[n] =
            std::clamp(2 * level_scale * (at[n].quiet - quiet), -5.0f, 8.0f);
    }
    if (live > 1) {
        const auto summed = [&](auto which, int begin, int end) {
            small_covariance total{};
            for (int n = std::clamp(begin, 0, count - 1); n < std::clamp(end, 1, count);
                 n++) {
                total = blend(total, at[n].*which);
            }
            return total;
        };
        const auto in = &activity_reading::inside;
        small_covariance earlier = at[0].inside;
        for (int n = 0; n < count; n++) {
            const auto inside = summed(in, n - 1, n + 2);
            const auto beside = summed(&activity_reading::beside, n - 1, n + 2);
            const float flanks = (row(flank_rows)[n] + row(flank_rows + 1)[n]) / 2;
            row(minor_rows)[n] = level[n] * (1.002f - purity(inside));
            row(minor_rows + 1)[n] = flanks * (1.002f - purity(beside));
            row(coherence_row)[n] = (live * purity(at[n].inside) - 1) / (live - 1);
            row(turn_rows)[n] =
                squared_distance(summed(in, n - 1, n), summed(in, n + 1, n + 2));
            row(turn_rows + 1)[n] =
                squared_distance(summed(in, n - 5, n), summed(in, n + 1, n + 6));
            row(turn_rows + 2)[n] = squared_distance(at[n].inside, earlier);
            row(turn_rows + 3)[n] = squared_distance(inside, beside);
            // Being weighted by power, it remembers an emitter through a pause.
            earlier = blend(at[std::max(n - 1, 0)].inside, earlier, 0.8f);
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

bool fills_frame(const recent_frames& recent, interval band)
{
    const auto slices = recent.whole.slices_between(
        recent.newest.start + 1, recent.run.high - recent.all.step / 2);
    activity frame{ band, recent.whole.time_of(slices.first), recent.all.step };
    frame.extend(recent, recent.whole, slices);
    return frame.readings.empty() ||
           frame.is_level(recent.noise_in(band), recent.all.bins);
}

} // namespace arraylab
