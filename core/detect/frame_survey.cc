// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/frame_survey.h"
#include "cpu_dispatch.h"
#include "spectral/covariance_kernel.h"
#include <limits>

namespace arraylab {
namespace {

constexpr float tiny = std::numeric_limits<float>::min();
constexpr float min_proposal_confidence = 0.15f;
constexpr float floor_rise = 1.1f; // a frame, while a bin stays above its tracked floor
constexpr int block_slices = 8, level_parts = 32;
// An impulse has this many times the power of every other sample near it.
constexpr float impulse_contrast = 1000;
constexpr int impulse_reach = 32;

float median(std::vector<float> values)
{
    const auto middle = values.begin() + values.size() / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

// log2 of the mean bin, and of the typical one.
std::pair<float, float> log_levels(const float* power, int bins)
{
    constexpr int parts = level_parts;
    float means[parts];
    if (bins == 16 * parts) { // as usual, and far quicker
        float quarters[4 * parts];
        pool<4>(power, 4 * parts, quarters);
        pool<4>(quarters, parts, means);
    } else {
        for (int part = 0; part < parts; part++) {
            means[part] = sum(power + part * (bins / parts), bins / parts) * parts / bins;
        }
    }
    const float total = sum(means, parts) / parts + tiny;
    for (float& mean : means) {
        mean = fast_log2(mean + tiny);
    }
    return { std::log2(total), sum(means, parts) / parts };
}

// The place of the one sample among `count` that dwarfs those around it, or -1.
ARRAYLEARN_CPU_CLONES int find_impulse(const sample* in, int length, int first, int count)
{
    const auto* parts = reinterpret_cast<const float*>(in + first);
    float peak = 0, total = 0;
#pragma omp simd reduction(max : peak) reduction(+ : total)
    for (int n = 0; n < 2 * count; n++) {
        peak = std::max(peak, std::abs(parts[n]));
        total += std::abs(parts[n]);
    }
    if (!std::isfinite(total) ||
        !(peak * count > std::sqrt(impulse_contrast) * total / 2)) {
        return -1;
    }
    const auto is_peak = [&](float part) { return std::abs(part) == peak; };
    const int at = first + (std::find_if(parts, parts + 2 * count, is_peak) - parts) / 2;
    float rival = 0;
    for (int n = std::max(at - impulse_reach, 0);
         n < std::min(at + impulse_reach, length);
         n++) {
        rival = n == at ? rival : std::max(rival, std::abs(in[n]));
    }
    // Amid exact zeros it is only the lowest bit of a quiet receiver.
    return rival > 0 && peak > std::sqrt(impulse_contrast) * rival ? at : -1;
}

// A mean over `reach` cells on either side. `in` has room to wrap round the band.
template <int reach>
void spread(float* in, long count, float* __restrict out)
{
    std::copy_n(in + count - reach, reach, in - reach);
    std::copy_n(in, reach, in + count);
    for (long n = 0; n < count; n++) {
        out[n] = (in[n - reach] + in[n] + in[n + reach]) * (1.0f / 3);
    }
}

enum burst_row {
    mean_row,
    peak_rows, // over slices, at widths of 1, 3, 9 and 27 cells
    trough_row = peak_rows + 4,
    block_peak_rows, // over blocks of slices, at 1 and 9 cells
    block_trough_row = block_peak_rows + 2,
    tracked_floor_row,
    earlier_row,
    following_row, // the correlation with the whole band's power
    phase_rows,    // when in the frame its power came, as a phasor
    loudest_row = phase_rows + 2,
    present_row
};
static_assert(present_row + 1 == burst_rows);

} // namespace

frame_surveyor::frame_surveyor(const frame_shape& shape)
    : d_shape(shape),
      d_extractor(shape),
      d_fft(shape.fft_size),
      d_window(centring_hann(shape.fft_size, shape.fft_size)),
      d_padded(shape.fft_size)
{
}

void frame_surveyor::transform(const antenna_samples& in, surveyed_frame& frame)
{
    frame.blanked = 0;
    analyse(in, frame);
    if (auto clean = in; blank_impulses(clean, frame)) {
        analyse(clean, frame);
    }
    if (!frame.finite) {
        return;
    }
    frame.features.resize(band_network_rows * d_shape.cells());
    const power_rows odd_slices{ frame.slices[1].power, 2 * frame.slices.stride() };
    d_extractor.extract(frame.covariance.data(),
                        frame.length == d_shape.samples() ? odd_slices
                                                          : d_estimator->slice_power(),
                        frame.length,
                        frame.features.data(),
                        nullptr);
    const auto& weights = d_extractor.weights();
    const int live = weights.size() - std::count(weights.begin(), weights.end(), 0.0f);
    frame.gains.clear();
    frame.quiet_power = 0;
    for (const float weight : weights) {
        frame.gains.push_back(std::sqrt(weight * live));
        frame.quiet_power += weight > 0 ? 1 / (weight * live) : 0;
    }
}

void frame_surveyor::analyse(const antenna_samples& in, surveyed_frame& frame)
{
    const int bins = d_shape.fft_size, hop = bins / 2, length = frame.length;
    const bool full = length == d_shape.samples();
    frame.slice_count = full ? 2 * d_shape.slices : (length + hop - 1) / hop + 1;
    frame.whole_slices = { 0, std::max(length / hop, 1) };
    frame.slices.reshape(d_shape.antennas, bins, frame.slice_count);
    frame.covariance.resize(size_t(d_shape.antennas) * d_shape.antennas * bins);
    frame.total.assign(frame.slice_count, 0);
    frame.quiet.assign(frame.slice_count, 0);
    frame.pooled.resize(frame.slice_count * d_shape.cells());
    full ? analyse_full(in, frame) : analyse_short(in, frame);
    frame.finite = std::isfinite(sum(frame.total.data(), frame.slice_count));

    frame.head.assign(d_shape.antennas * hop, 0);
    frame.tail.resize(frame.head.size());
    for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
        const int edge = std::min(hop, length);
        std::copy_n(in[antenna], edge, &frame.head[antenna * hop]);
        std::copy_n(in[antenna] + length - edge, edge, &frame.tail[antenna * hop]);
    }
}

// The odd slices tile the frame. Their covariance is summed while they are still in
// cache.
void frame_surveyor::analyse_full(const antenna_samples& in, surveyed_frame& frame)
{
    const int bins = d_shape.fft_size, most = group_slices(d_shape.antennas);
    slice_group<cell> group{ d_shape.antennas, frame.slices.stride(), 0 };
    for (int index = 1; index < frame.slice_count; index++) {
        for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
            d_fft.transform(in[antenna] + (index - 1) * bins / 2,
                            d_window.data(),
                            frame.slices.row(index, antenna));
        }
        measure_slice(index, frame);
        if (index % 2) {
            group.slices[group.count++] = frame.slices[index].cells;
        }
        if (group.count == most || index + 1 == frame.slice_count) {
            add_covariance(group,
                           { frame.covariance.data(),
                             bins,
                             1.0f / d_shape.slices,
                             index < 2 * most });
            group.count = 0;
        }
    }
}

void frame_surveyor::analyse_short(const antenna_samples& in, surveyed_frame& frame)
{
    const int bins = d_shape.fft_size;
    auto& estimator = d_estimator ? *d_estimator : d_estimator.emplace(d_shape);
    estimator.estimate(in, frame.length, frame.covariance.data());
    for (int index = 1; index < frame.slice_count; index++) {
        const int first = (index - 1) * bins / 2,
                  count = std::min(bins, frame.length - first);
        for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
            std::fill(std::copy_n(in[antenna] + first, count, d_padded.begin()),
                      d_padded.end(),
                      0);
            d_fft.transform(
                d_padded.data(), d_window.data(), frame.slices.row(index, antenna));
        }
        measure_slice(index, frame);
    }
}

ARRAYLEARN_CPU_CLONES void frame_surveyor::measure_slice(int index,
                                                         surveyed_frame& frame) const
{
    const float* power = frame.slices[index].power;
    const int cells = d_shape.cells();
    float* pooled = &frame.pooled[index * cells];
    pool<cell_bins>(power, cells, pooled);
    std::tie(frame.total[index], frame.quiet[index]) =
        cells % level_parts ? log_levels(power, d_shape.fft_size)
                            : log_levels(pooled, cells);
}

// An impulse lifts every bin of its slices, so only such slices are searched, and the
// ends.
bool frame_surveyor::blank_impulses(antenna_samples& in, surveyed_frame& frame)
{
    const int hop = d_shape.fft_size / 2, length = frame.length;
    const float usual = frame.finite ? median(frame.quiet) : 0;
    const auto lifted = [&](int index) {
        return index == 0 || index >= frame.slice_count || frame.quiet[index] > usual + 1;
    };
    for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
        sample* copy = nullptr;
        for (int first = 0, index = 0; first < length; first += hop, index++) {
            if (frame.finite && !lifted(index) && !lifted(index + 1)) {
                continue;
            }
            const int at =
                find_impulse(in[antenna], length, first, std::min(hop, length - first));
            if (at < 0) {
                continue;
            }
            if (!copy) {
                d_blanked.resize(size_t(d_shape.antennas) * d_shape.samples());
                copy = &d_blanked[size_t(antenna) * d_shape.samples()];
                std::copy_n(in[antenna], length, copy);
                in[antenna] = copy;
            }
            // The mean of its neighbours leaves less of a click in a strong signal than
            // zero.
            copy[at] =
                (copy[at > 0 ? at - 1 : 1] + copy[at + 1 < length ? at + 1 : at - 1]) /
                2.0f;
            frame.blanked++;
        }
    }
    return frame.blanked > 0;
}

void frame_surveyor::join(const surveyed_frame* before, surveyed_frame& frame)
{
    const int hop = d_shape.fft_size / 2;
    std::fill_n(d_padded.begin(), hop, 0);
    for (int antenna = 0; antenna < d_shape.antennas; antenna++) {
        if (before) {
            std::copy_n(&before->tail[antenna * hop], hop, d_padded.begin());
        }
        std::copy_n(&frame.head[antenna * hop], hop, d_padded.begin() + hop);
        d_fft.transform(d_padded.data(), d_window.data(), frame.slices.row(0, antenna));
    }
    measure_slice(0, frame);
    if (!before) {
        frame.whole_slices = { 1, std::max(frame.whole_slices.end, 2) };
    }
    describe_bursts(frame);

    // Minimum statistics: the floor follows a bin down at once, and up only slowly.
    const int cells = d_shape.cells();
    float* rows = &frame.features[feature_rows * cells];
    const bool remembers = before && before->quiet_power > 0;
    frame.tracked_floor = frame.min_power;
    for (int n = 0; n < cells; n++) {
        float& floor = frame.tracked_floor[n];
        floor =
            remembers ? std::min(floor, floor_rise * before->tracked_floor[n]) : floor;
        const float mean = frame.mean_power[n];
        const float earlier = remembers ? before->mean_power[n] : mean;
        rows[tracked_floor_row * cells + n] = relative_level(floor, mean);
        rows[earlier_row * cells + n] = relative_level(earlier, mean);
    }
}

// The rows that show bursts: each is a level relative to the cell's own mean.
ARRAYLEARN_CPU_CLONES void frame_surveyor::describe_bursts(surveyed_frame& frame)
{
    constexpr long margin = 16;
    const long cells = d_shape.cells(), stride = cells + 2 * margin;
    enum { widths = 4, block = widths, block_wide, squares, scratch_rows };
    d_cells.assign(scratch_rows * stride, 0);
    const auto scratch = [&](long index) { return &d_cells[index * stride + margin]; };
    const auto row = [&](long index) {
        return &frame.features[(feature_rows + index) * cells];
    };
    std::fill_n(row(0), burst_rows * cells, 0.0f);
    for (const long trough : { trough_row, block_trough_row }) {
        std::fill_n(row(trough), cells, std::numeric_limits<float>::max());
    }
    const auto hold = [&](long index, const float* values, bool peak) {
        float* __restrict held = row(index);
        for (long n = 0; n < cells; n++) {
            held[n] = peak ? std::max(held[n], values[n]) : std::min(held[n], values[n]);
        }
    };

    // Silent slices are a dropout's, and say nothing of the floor.
    const float unit = frame.quiet_power > 0 ? frame.quiet_power : 1;
    std::vector<int> used;
    float total_mean = 0, total_variance = 0;
    const auto total_of = [&](int index) { return std::exp2(frame.total[index]) / unit; };
    for (int index = frame.whole_slices.first; index < frame.whole_slices.end; index++) {
        if (frame.quiet[index] > std::log2(unit) - 20) {
            used.push_back(index);
            total_mean += total_of(index);
        }
    }
    if (used.empty()) {
        used.push_back(frame.whole_slices.first);
    }
    const int count = used.size(), blocks = std::max(count / block_slices, 1);
    total_mean /= count;
    for (int place = 0, in_block = 0; place < count; place++) {
        float* power = scratch(0);
        const float* pooled = &frame.pooled[used[place] * cells];
        const float per_unit = 1 / unit, per_slice = 1.0f / count;
        for (long n = 0; n < cells; n++) {
            power[n] = pooled[n] * per_unit;
            scratch(squares)[n] += power[n] * power[n] * per_slice;
        }
        spread<1>(power, cells, scratch(1));
        spread<3>(scratch(1), cells, scratch(2));
        spread<9>(scratch(2), cells, scratch(3));
        for (long width = 0; width < widths; width++) {
            hold(peak_rows + width, scratch(width), true);
        }
        hold(trough_row, scratch(2), false);
        const float swing = total_of(used[place]) - total_mean;
        const auto phase = std::polar(1.0f / count, float(2 * M_PI) * place / count);
        total_variance += swing * swing / count;
        add_to(row(mean_row), power, cells, 1.0f / count);
        add_to(row(following_row), power, cells, swing / count);
        add_to(row(phase_rows), power, cells, phase.real());
        add_to(row(phase_rows + 1), power, cells, phase.imag());
        add_to(scratch(block), power, cells);
        add_to(scratch(block_wide), scratch(2), cells);
        in_block++;
        if ((place + 1) * blocks / count > place * blocks / count) {
            for (const long index : { block, block_wide }) {
                for (long n = 0; n < cells; n++) {
                    scratch(index)[n] /= in_block;
                }
                hold(block_peak_rows + index - block, scratch(index), true);
            }
            hold(block_trough_row, scratch(block), false);
            std::fill_n(scratch(block), 2 * stride - margin, 0.0f);
            in_block = 0;
        }
    }

    float* mean = row(mean_row);
    const float least = 1e-10f * std::max(largest(mean, cells), 1.0f);
    const float loudest = level_scale * std::log2(largest(mean, cells) + least);
    frame.mean_power.resize(cells);
    frame.min_power.resize(cells);
    for (long n = 0; n < cells; n++) {
        mean[n] += least;
        frame.mean_power[n] = unit * mean[n];
        frame.min_power[n] = unit * (row(block_trough_row)[n] + least);
        const float variance = std::max(scratch(squares)[n] - mean[n] * mean[n], 0.0f);
        const float spreads = std::sqrt(variance) * std::sqrt(total_variance);
        row(following_row)[n] = correlation(
            row(following_row)[n], spreads + 1e-3f * mean[n] * (total_mean + least));
        row(phase_rows)[n] /= mean[n];
        row(phase_rows + 1)[n] /= mean[n];
    }
    for (long index = peak_rows; index < tracked_floor_row; index++) {
        float* values = row(index);
        for (long n = 0; n < cells; n++) {
            values[n] = relative_level(values[n], mean[n]);
        }
    }
    // The other rows come from every second slice, which may have missed a pulse.
    const float* level = &frame.features[cell_level_row * cells];
    for (long n = 0; n < cells; n++) {
        mean[n] = level_scale * fast_log2(mean[n]) - level[n];
        row(loudest_row)[n] = loudest / 2;
        row(present_row)[n] = 1;
    }
}

void frame_surveyor::propose(const network& bands, surveyed_frame& frame)
{
    const double bins = d_shape.fft_size, start = frame.start;
    frame.proposals.clear();
    frame.ridges.clear();
    frame.noise.assign(d_shape.fft_size / floor_bins, tiny);
    if (frame.quiet_power == 0) {
        return;
    }
    const interval time{ start, start + frame.length };
    const view_place place{ { time, { 0, bins } }, time, 0, cell_bins };
    const auto outputs =
        bands({ 1, band_network_rows, d_shape.cells(), frame.features.data(), &place });
    const auto &rows = outputs.at(0), &floor = outputs.at(1);
    const bool has_steadiness =
        outputs.size() > 2 && 3 * outputs[2].size() == rows.size();
    frame.proposals = merge_proposals(rows.data(),
                                      rows.size() / 3,
                                      { 0, bins },
                                      min_proposal_confidence,
                                      has_steadiness ? outputs[2].data() : nullptr);
    for (size_t point = 0; point < frame.noise.size(); point++) {
        const float level = std::clamp(floor.at(point) / level_scale, -40.0f, 40.0f);
        frame.noise[point] += frame.quiet_power * std::exp2(level);
    }
    frame.ridges = find_ridges(frame, d_shape.fft_size);
}

} // namespace arraylab
