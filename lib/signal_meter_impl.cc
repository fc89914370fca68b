// SPDX-License-Identifier: GPL-3.0-or-later
#include "signal_meter_impl.h"
#include "spectral/frame_shape.h"
#include <cmath>
#include <numeric>
#include <volk/volk.h>

namespace gr::arraylearn {
namespace {

constexpr float looks_per_cell = 2; // A Hann window ties each bin to its neighbours.
constexpr float most_looks = 200;   // Beyond this, the floor's own error dominates.
constexpr float neighbour_variance = 0.15f; // of another signal's power from a flat band
constexpr float sidelobe_level = 0.02f;     // the most, relative to the main lobe
constexpr float skirt_level = 0.1f;
constexpr float looks_under_sidelobes = 2;
constexpr float least_snr = 0.01f;

// Bursts this strong and this wide have their edges, and their times, measured again.
constexpr float edges_snr = 100, times_snr = 15;
constexpr int edges_width_bins = 48, times_width_bins = 32;
constexpr float tail_share = 0.005f; // of the power, beyond each edge
constexpr int short_burst_slices = 8;
constexpr int steps_per_slice = 16;

// Far weaker power that starts and stops with a burst, close to its band, is the burst's.
bool is_skirt_of(const signal_meter::burst& weak,
                 const signal_meter::burst& strong,
                 int slice,
                 int frame_length)
{
    const float reach = strong.upper - strong.lower;
    return std::abs(weak.start - strong.start) + std::abs(weak.end - strong.end) <=
               slice &&
           strong.end - strong.start < frame_length - slice &&
           weak.snr < skirt_level * strong.snr && weak.lower < strong.upper + reach &&
           weak.upper > strong.lower - reach;
}

} // namespace

std::unique_ptr<signal_meter> signal_meter::make(int fft_size)
{
    return std::make_unique<signal_meter_impl>(frame_shape(1, fft_size, 1).fft_size);
}

signal_meter_impl::signal_meter_impl(int fft_size)
    : d_bins(fft_size),
      d_cells(fft_size / cell_bins),
      d_step(fft_size / steps_per_slice),
      d_step_fft(d_step),
      d_inverse_floor(d_cells),
      d_weights(d_cells),
      d_cumulative(d_cells),
      d_occupants(d_cells)
{
}

std::vector<signal_meter::burst>
signal_meter_impl::measure(const frame& frame, const std::vector<band>& bands)
{
    constexpr int cells_per_floor = floor_bins / cell_bins;
    for (int point = 0; point < d_bins / floor_bins; point++) {
        std::fill_n(&d_inverse_floor[point * cells_per_floor],
                    cells_per_floor,
                    std::exp2(-frame.floor[point] / level_scale));
    }
    std::fill(d_occupants.begin(), d_occupants.end(), 0);
    for (const auto& band : bands) {
        const auto cells = cells_of(band);
        for (int cell = cells.first; cell < cells.end; cell++) {
            d_occupants[cell]++;
        }
    }

    // Widest first, so that a signal inside another is measured against it.
    std::vector<int> order(bands.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
        return bands[a].upper - bands[a].lower > bands[b].upper - bands[b].lower;
    });
    const int slices = slices_in(frame.length, d_bins);
    d_readings.resize(slices);
    d_excess.assign(bands.size() * slices, 0);

    d_power.resize(d_excess.size());
    for (size_t index = 0; index < bands.size(); index++) {
        read_power(frame, cells_of(bands[index]), &d_power[index * slices]);
    }

    std::vector<burst> bursts;
    for (const int index : order) {
        const float to_snr = set_readings(bands, index);
        const auto runs = find_activity(with_sidelobes(bands, index), longest_pause);
        for (const auto& run : runs) {
            float sum = 0;
            for (int s = run.first; s < run.end; s++) {
                const float excess = d_readings[s].power - d_readings[s].background;
                d_excess[index * slices + s] = std::max(excess, 0.0f);
                sum += excess;
            }
            bursts.push_back(
                { index,
                  run.first * d_bins,
                  run.end == slices ? frame.length : run.end * d_bins,
                  bands[index].lower,
                  bands[index].upper,
                  std::max(to_snr * sum / (run.end - run.first), least_snr) });
        }
    }

    const auto all = bursts;
    const auto is_skirt = [&](const burst& weak) {
        return std::any_of(all.begin(), all.end(), [&](const burst& strong) {
            return is_skirt_of(weak, strong, d_bins, frame.length);
        });
    };
    bursts.erase(std::remove_if(bursts.begin(), bursts.end(), is_skirt), bursts.end());

    auto refined = bursts;
    for (size_t index = 0; index < bursts.size(); index++) {
        auto& burst = refined[index];
        const int length = burst.end - burst.start;
        if (burst.snr > edges_snr && burst.upper - burst.lower >= edges_width_bins &&
            length < frame.length) {
            remeasure_edges(frame, bursts, bursts[index], burst);
        }
        if (burst.snr > times_snr && burst.upper - burst.lower >= times_width_bins &&
            length <= short_burst_slices * d_bins) {
            sharpen_times(frame, burst);
        }
    }
    return refined;
}

signal_meter_impl::cell_range signal_meter_impl::cells_of(const band& band) const
{
    const int first = std::clamp(int((band.lower + 0.5f) / cell_bins), 0, d_cells - 1);
    const int end = std::ceil((band.upper - 0.5f) / cell_bins);
    return { first, std::clamp(end, first + 1, d_cells) };
}

// A band is read where it is alone, unless that is too little of it.
signal_meter_impl::cell_choice signal_meter_impl::choose_cells(cell_range cells) const
{
    const int alone =
        std::count(d_occupants.begin() + cells.first, d_occupants.begin() + cells.end, 1);
    const bool own_cells_only = 4 * alone >= cells.size();
    return { own_cells_only, own_cells_only ? alone : cells.size() };
}

// Writes the band's mean in each slice, in units of the floor.
void signal_meter_impl::read_power(const frame& frame, cell_range cells, float* power)
{
    const auto [own_cells_only, used] = choose_cells(cells);
    for (int cell = cells.first; cell < cells.end; cell++) {
        const bool counts = !own_cells_only || d_occupants[cell] == 1;
        d_weights[cell] = counts * d_inverse_floor[cell] / used;
    }
    for (size_t s = 0; s < d_readings.size(); s++) {
        volk_32f_x2_dot_prod_32f(power + s,
                                 frame.spectrogram + s * d_cells + cells.first,
                                 &d_weights[cells.first],
                                 cells.size());
    }
}

// Fills d_readings. Returns the factor from excess power to SNR.
float signal_meter_impl::set_readings(const std::vector<band>& bands, int index)
{
    const auto cells = cells_of(bands[index]);
    const auto [own_cells_only, used] = choose_cells(cells);
    const int slices = d_readings.size();
    for (int s = 0; s < slices; s++) {
        d_readings[s].power = d_power[index * slices + s];
        d_readings[s].background = 1;
    }
    for (size_t other = 0; other < bands.size() && !own_cells_only; other++) {
        const auto theirs = cells_of(bands[other]);
        const int shared =
            std::min(cells.end, theirs.end) - std::max(cells.first, theirs.first);
        for (int s = 0; s < slices && shared > 0; s++) {
            d_readings[s].background += d_excess[other * slices + s] * shared / used;
        }
    }
    const float looks = std::min(looks_per_cell * used, most_looks);
    for (auto& reading : d_readings) {
        const float others = 1 - 1 / reading.background;
        reading.looks = 1 / (1 / looks + neighbour_variance * others * others);
    }
    return cells.size() * cell_bins / (bands[index].upper - bands[index].lower);
}

// d_readings, allowing for what stronger neighbours may spill into the band. Without
// this, their bursts would be taken for its own.
std::vector<slice_reading>
signal_meter_impl::with_sidelobes(const std::vector<band>& bands, int index) const
{
    auto readings = d_readings;
    const size_t slices = readings.size();
    for (size_t other = 0; other < bands.size(); other++) {
        const float gap = std::max(bands[other].lower - bands[index].upper,
                                   bands[index].lower - bands[other].upper);
        if (gap < 0 || gap > 2 * (bands[other].upper - bands[other].lower)) {
            continue;
        }
        for (size_t s = 0; s < slices; s++) {
            auto& reading = readings[s];
            const float most = sidelobe_level * (d_power[other * slices + s] - 1);
            const float spill = std::min(most, reading.power - reading.background);
            if (spill > reading.background) {
                reading.background += spill;
                reading.looks = std::min(reading.looks, looks_under_sidelobes);
            }
        }
    }
    return readings;
}

// The model saw the whole frame's spectrum, in which bursts that take turns are mixed. A
// strong one that has its surroundings to itself is better measured from its own slices.
void signal_meter_impl::remeasure_edges(const frame& frame,
                                        const std::vector<burst>& all,
                                        const burst& found,
                                        burst& refined)
{
    const float width = found.upper - found.lower;
    band room{ found.lower - width, found.upper + width };
    for (const auto& other : all) {
        if (&other == &found || other.end <= found.start || other.start >= found.end) {
            continue;
        }
        const float energy_ratio =
            other.snr * (other.upper - other.lower) / (found.snr * width);
        if (energy_ratio < tail_share / 2) {
            continue;
        }
        if (other.upper <= found.lower) {
            room.lower = std::max(room.lower, (other.upper + 3 * found.lower) / 4);
        } else if (other.lower >= found.upper) {
            room.upper = std::min(room.upper, (other.lower + 3 * found.upper) / 4);
        } else {
            return;
        }
    }

    const auto cells = cells_of(room);
    const int first = found.start / d_bins, end = slices_in(found.end, d_bins);
    float* cumulative = d_cumulative.data();
    std::fill_n(cumulative, cells.size(), 0.0f);
    for (int s = first; s < end; s++) {
        volk_32f_x2_add_32f(cumulative,
                            cumulative,
                            frame.spectrogram + s * d_cells + cells.first,
                            cells.size());
    }
    float total = 0;
    for (int n = 0; n < cells.size(); n++) {
        total += std::max(
            cumulative[n] / (end - first) * d_inverse_floor[cells.first + n] - 1, 0.0f);
        cumulative[n] = total;
    }
    const auto position_of = [&](float share) {
        const float* above =
            std::lower_bound(cumulative, cumulative + cells.size(), share * total);
        const float before = above == cumulative ? 0 : above[-1];
        const float within = (share * total - before) / (*above - before);
        return (cells.first + (above - cumulative) + within) * cell_bins;
    };
    if (total > 0 && std::isfinite(total)) {
        refined.lower = position_of(tail_share);
        refined.upper = position_of(1 - tail_share);
        refined.snr = total * cell_bins / (refined.upper - refined.lower);
    }
}

// A slice is too coarse a clock for a burst only a few slices long, so its envelope is
// taken from the samples.
void signal_meter_impl::sharpen_times(const frame& frame, burst& burst)
{
    const int from = std::max(burst.start - d_bins / 2, 0);
    const int steps = (std::min(burst.end + d_bins / 2, frame.length) - from) / d_step;
    const int first_bin = std::min(int(burst.lower / steps_per_slice + 0.5f), d_step - 1);
    const int end_bin =
        std::clamp(int(burst.upper / steps_per_slice + 1), first_bin + 1, d_step);
    std::vector<double> envelope(steps);
    std::vector<float> re(d_step), im(d_step);
    double sum = 0, squares = 0;
    for (int step = 0; step < steps; step++) {
        d_step_fft.transform(frame.samples + from, steps * d_step, step, &re[0], &im[0]);
        for (int bin = first_bin; bin < end_bin; bin++) {
            envelope[step] += re[bin] * re[bin] + im[bin] * im[bin];
        }
        sum += envelope[step];
        squares += envelope[step] * envelope[step];
    }
    // squares / sum is the level while it is on, whatever the duty.
    const auto on = [&](double power) { return power * sum > 0.15 * squares; };
    const int rise =
        std::find_if(envelope.begin(), envelope.end(), on) - envelope.begin();
    const int fall =
        envelope.rend() - std::find_if(envelope.rbegin(), envelope.rend(), on);
    if (rise >= fall) {
        return;
    }
    // Power right up to the edge of the search is a neighbour's, and tells nothing.
    if (rise > 0 || from == 0) {
        burst.start = from + rise * d_step;
    }
    if (fall < steps) {
        burst.end = std::max(from + fall * d_step, burst.start + d_step);
    }
    burst.start = std::min(burst.start, burst.end - 1);
}

} // namespace gr::arraylearn
