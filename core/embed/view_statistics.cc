// SPDX-License-Identifier: GPL-3.0-or-later
#include "embed/view_statistics.h"
#include "cpu_dispatch.h"
#include <array>

namespace arraylab {
namespace {

constexpr int cells_an_octave = 6, max_runs = 400;
constexpr float hysteresis = 0.15; // of the distance between the levels

const std::array<float, view_cells + 1> cell_edges = [] {
    std::array<float, view_cells + 1> edges;
    for (int cell = 0; cell <= view_cells; cell++) {
        edges[cell] = std::exp2(1.0 * cell / cells_an_octave);
    }
    return edges;
}();

// From shares to about -1 to 1.
void compress(float* row, float typical)
{
    for (int cell = 0; cell < view_cells; cell++) {
        row[cell] = fast_log2(row[cell] / typical + 0.004f) / 5;
    }
}

// A line may fall between two bins.
float strongest_pair(const float* bins, int count)
{
    float most = bins[0];
#pragma omp simd reduction(max : most)
    for (int n = 1; n < count; n++) {
        most = std::max(most, bins[n - 1] + bins[n]);
    }
    return most;
}

void add_between_cells(float place, float weight, float* cells)
{
    const int below = place;
    cells[below] += weight * (below + 1 - place);
    cells[below + 1] += weight * (place - below);
}

void root_shares(const float* cells, float* row)
{
    const float scale = view_cells / 4 / (sum(cells, view_cells) + 1e-20f);
    for (int cell = 0; cell < view_cells; cell++) {
        row[cell] = std::sqrt(cells[cell] * scale);
    }
}

} // namespace

ARRAYLEARN_CPU_CLONES void
spectrum_cells(const float* bins, int size, float* shares, float* lines)
{
    const int width = size / view_cells;
    for (int cell = 0; cell < view_cells; cell++) {
        const int first = (cell * width + size / 2) % size;
        shares[cell] = sum(bins + first, width);
        lines[cell] = std::max(strongest_pair(bins + first, width),
                               bins[(first + size - 1) % size] + bins[first]);
    }
    compress(shares, 1.0f / view_cells);
    compress(lines, 0.25f / view_cells);
}

ARRAYLEARN_CPU_CLONES void
period_cells(const float* bins, int size, float* shares, float* lines)
{
    for (int cell = 0; cell < view_cells; cell++) {
        const float low = size / 2 / cell_edges[cell + 1],
                    high = size / 2 / cell_edges[cell];
        const int first = low + 0.5f, count = std::max(int(high + 0.5f) - first, 1);
        shares[cell] = sum(bins + first, count) * (high - low) / count;
        lines[cell] = strongest_pair(bins + first, count + 1);
    }
    compress(shares, 0.5f / view_cells);
    compress(lines, 0.25f / view_cells);
}

ARRAYLEARN_CPU_CLONES void
lag_cells(const float* values, int lags, float* most, float* least)
{
    const auto expanded = [](float value) {
        return std::copysign(std::sqrt(std::abs(value) + 0.01f) - 0.1f, value) * 2;
    };
    for (int cell = 0; cell < view_cells && cell_edges[cell] + 1 < lags; cell++) {
        const int first = cell_edges[cell] + 0.5f;
        const int end = std::clamp(int(cell_edges[cell + 1] + 0.5f), first + 1, lags);
        float high = values[first], low = high;
#pragma omp simd reduction(max : high) reduction(min : low)
        for (int lag = first; lag < end; lag++) {
            high = std::max(high, values[lag]);
            low = std::min(low, values[lag]);
        }
        most[cell] = expanded(high);
        if (least) {
            least[cell] = expanded(low);
        }
    }
}

ARRAYLEARN_CPU_CLONES void
histogram(const float* values, const float* weights, int count, float* row)
{
    // Neighbouring values are often alike, and would wait for each other in one array.
    constexpr int lanes = 4, run = 256;
    float cells[lanes][view_cells] = {};
    for (int first = 0; first < count; first += run) {
        const int length = std::min(run, count - first);
        int places[run];
        for (int n = 0; n < length; n++) {
            places[n] = std::clamp(
                int((values[first + n] + 1) * (view_cells / 2)), 0, view_cells - 1);
        }
        for (int n = 0; n < length; n++) {
            cells[n % lanes][places[n]] += weights ? weights[first + n] : 1;
        }
    }
    for (int lane = 1; lane < lanes; lane++) {
        add_to(cells[0], cells[lane], view_cells);
    }
    root_shares(cells[0], row);
}

ARRAYLEARN_CPU_CLONES keying_runs run_cells(const float* series, int count, float* rows)
{
    const float total = sum(series, count), mean = total / count;
    float low = mean, high = mean, duty = 0, variance = 1e-12f;
    for (int round = 0; round < 4; round++) { // two-means
        const float middle = (low + high) / 2;
        float above = 0, sum_above = 0;
#pragma omp simd reduction(+ : above, sum_above)
        for (int n = 0; n < count; n++) {
            above += series[n] > middle ? 1.0f : 0.0f;
            sum_above += series[n] > middle ? series[n] : 0.0f;
        }
        if (above == 0 || above == count) {
            return { 0, 0, float(count) };
        }
        duty = above / count;
        high = sum_above / above;
        low = (total - sum_above) / (count - above);
    }
#pragma omp simd reduction(+ : variance)
    for (int n = 0; n < count; n++) {
        variance += (series[n] - mean) * (series[n] - mean);
    }

    // A Schmitt trigger, without branches, since noise would make them unpredictable.
    const float middle = (low + high) / 2, slack = hysteresis * (high - low);
    const bool starts_high = series[0] > middle;
    int turns[max_runs + 1], runs = 0;
    for (int n = 1, is_high = starts_high; n < count && runs < max_runs; n++) {
        const int now =
            (series[n] > middle + slack) | (is_high & (series[n] > middle - slack));
        turns[runs] = n;
        runs += now ^ is_high;
        is_high = now;
    }
    float times[max_runs], octaves[2][max_runs];
    for (int run = 0; run < runs; run++) {
        const float after = series[turns[run]], before = series[turns[run] - 1];
        const float threshold = middle + std::copysign(slack, after - before);
        times[run] =
            turns[run] - std::clamp((after - threshold) / (after - before), 0.0f, 1.0f);
    }
    for (int span = 1; span <= 2; span++) {
        for (int run = 0; run + span < runs; run++) {
            octaves[span - 1][run] =
                fast_log2(std::max(times[run + span] - times[run], 1.0f));
        }
    }
    float cells[3][view_cells + 1] = {}, total_octaves = 0;
    int periods = 0;
    const auto place = [](float octave) {
        return std::clamp(octave * cells_an_octave, 0.0f, view_cells - 1.0f);
    };
    for (int run = 0; run + 1 < runs; run++) {
        const bool is_high = (run % 2 == 0) != starts_high;
        add_between_cells(place(octaves[0][run]), 1, cells[!is_high]);
        if (is_high && run + 2 < runs) {
            add_between_cells(place(octaves[1][run]), 1, cells[2]);
            total_octaves += octaves[1][run];
            periods++;
        }
    }
    for (int row = 0; row < 3; row++) {
        root_shares(cells[row], rows + row * view_cells);
    }
    return { std::min(duty * (1 - duty) * (high - low) * (high - low) * count / variance,
                      1.0f),
             duty,
             periods ? std::exp2(total_octaves / periods) : count };
}

} // namespace arraylab
