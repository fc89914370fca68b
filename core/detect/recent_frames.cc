// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/recent_frames.h"
#include "cpu_dispatch.h"

namespace arraylab {

recent_frames::recent_frames(const frame_shape& shape,
                             const std::vector<const surveyed_frame*>& frames,
                             double run_start,
                             bool again)
    : newest(*frames.back()),
      previous(frames.size() > 1 ? frames[frames.size() - 2] : nullptr),
      all{ shape.antennas,
           shape.fft_size,
           double(frames[0]->start),
           shape.fft_size / 2.0,
           0,
           1,
           {} },
      whole(all),
      pooled{ 0, shape.cells(), all.first_time, all.step, 0, cell_bins, {} },
      run{ run_start, double(newest.start + newest.length) },
      earlier_horizon((again ? run.high : newest.start) - all.step),
      closing(again || newest.length < shape.samples())
{
    const size_t most = frames.size() * (2 * shape.slices + 1);
    for (auto* each : { &all, &whole, &pooled }) {
        each->slices.reserve(most);
    }
    total.reserve(most);
    quiet.reserve(most);
    for (const auto* frame : frames) {
        const auto [first, end] = frame->whole_slices;
        for (int index = 0; index < frame->slice_count; index++) {
            const int nearest = std::clamp(index, first, end - 1);
            all.slices.push_back(frame->slices[index]);
            whole.slices.push_back(frame->slices[nearest]);
            pooled.slices.push_back({ nullptr, &frame->pooled[nearest * pooled.bins] });
            total.push_back(frame->total[nearest]);
            quiet.push_back(frame->quiet[nearest]);
        }
    }
}

float recent_frames::noise_in(interval band) const
{
    const auto bins = all.bins_between(band.low, band.high);
    const int first = bins.first / floor_bins,
              count = (bins.end - 1) / floor_bins + 1 - first;
    return sum(&newest.noise[first], count) / count;
}

ARRAYLEARN_CPU_CLONES bool recent_frames::is_unchanged(interval band) const
{
    if (!previous) {
        return false;
    }
    const auto bins = all.bins_between(band.low, band.high);
    double now = 0, before = 0, product = 0; // Frobenius products of the covariances
    for (long entry = 0; entry < all.antennas * all.antennas; entry++) {
        const long i = entry / all.antennas, j = entry % all.antennas;
        const auto total = [&](const surveyed_frame& frame) {
            return double(newest.gains[i]) * newest.gains[j] * (i == j ? 1 : M_SQRT2) *
                   sum(&frame.covariance[entry * all.bins + bins.first], bins.size());
        };
        const double a = total(newest), b = total(*previous);
        now += a * a;
        before += b * b;
        product += a * b;
    }
    const double snapshots = bins.size() * slices_in(newest.length, all.bins);
    const double turn = 0.1 + 3 / std::sqrt(snapshots); // radians, allowing for noise
    return now < 16 * before && before < 16 * now &&
           product > std::cos(std::min(turn, 1.0)) * std::sqrt(now * before);
}

proposal recent_frames::support_for(interval band) const
{
    proposal best{ band, 0, 0 };
    for (auto each : newest.proposals) {
        each.confidence *= iou(each.band, band.at_least(2));
        best = each.confidence > best.confidence ? each : best;
    }
    return best;
}

} // namespace arraylab
