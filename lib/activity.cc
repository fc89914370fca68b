// SPDX-License-Identifier: GPL-3.0-or-later
#include "activity.h"
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace gr::arraylearn {
namespace {

constexpr float switch_cost = 6; // nats
// Below this share of a signal's level, power is taken for a neighbour's sidelobes.
constexpr float leakage = 0.005f;

using path = std::vector<char>; // whether it is on in each slice

// Viterbi over two states with gamma-distributed power. Returns the path's cost.
float likeliest_path(const std::vector<slice_reading>& slices, float level, path& on)
{
    std::array<float, 2> cost{};
    for (size_t s = 0; s < slices.size(); s++) {
        const auto& slice = slices[s];
        // A state is reached by a switch only from a much cheaper other one.
        on[s] = cost[1] + switch_cost < cost[0]   ? 1
                : cost[0] + switch_cost < cost[1] ? 0
                                                  : 2;
        const float ceiling = std::min(cost[0], cost[1]) + switch_cost;
        for (int state = 0; state < 2; state++) {
            const float mean = slice.background + level * (state ? 1 : leakage);
            cost[state] = std::min(cost[state], ceiling) +
                          slice.looks * (slice.power / mean + std::log(mean));
        }
    }
    char state = cost[1] <= cost[0];
    for (size_t s = slices.size(); s-- > 0;) {
        const char forced = on[s];
        on[s] = state;
        state = forced == 2 ? state : forced;
    }
    return std::min(cost[0], cost[1]);
}

} // namespace

std::vector<slice_run> find_activity(const std::vector<slice_reading>& slices,
                                     int longest_pause)
{
    const int count = slices.size();
    float mean_excess = 0, peak_excess = 0;
    for (const auto& slice : slices) {
        mean_excess += (slice.power - slice.background) / count;
        peak_excess = std::max(peak_excess, slice.power - slice.background);
    }
    if (!(peak_excess > 0)) {
        return {};
    }

    // The level while it is on is unknown: somewhere from the mean to the peak.
    path best(count), trial(count);
    float best_cost = std::numeric_limits<float>::infinity();
    for (float level = std::max(mean_excess, peak_excess / count);
         level < 1.5f * peak_excess;
         level *= 2) {
        if (const float cost = likeliest_path(slices, level, trial); cost < best_cost) {
            best_cost = cost;
            best.swap(trial);
        }
    }

    std::vector<slice_run> runs;
    for (int s = 0; s < count; s++) {
        if (!best[s]) {
            continue;
        }
        if (runs.empty() || s - runs.back().end > longest_pause) {
            runs.push_back({ s, s });
        }
        runs.back().end = s + 1;
    }
    if (runs.empty()) {
        runs.push_back({ 0, count });
    }
    return runs;
}

} // namespace gr::arraylearn
