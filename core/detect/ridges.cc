// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/ridges.h"
#include "cpu_dispatch.h"
#include "detect/frame_survey.h"

namespace arraylab {
namespace {

constexpr int strip_bins = 2 * cell_bins;
constexpr float min_contrast = 12;        // over a strip's quiet level
constexpr float min_slice_contrast = 6;   // over what the whole slice has risen by
constexpr float min_energy_share = 0.05f; // of the slice's strongest ridge

// The contrast that a strip of this slice needs, or 0 if none has it.
ARRAYLEARN_CPU_CLONES float measure_strips(const float* slice,
                                           const float* quiet,
                                           const float* weights,
                                           long strips,
                                           float* __restrict contrast)
{
    pool<strip_bins>(slice, strips, contrast);
    for (long n = 0; n < strips; n++) {
        contrast[n] /= quiet[n];
    }
    if (!(largest(contrast, strips) > min_contrast)) {
        return 0;
    }
    float log_rise = 0;
#pragma omp simd reduction(+ : log_rise)
    for (long n = 0; n < strips; n++) {
        log_rise += weights[n] * fast_log2(contrast[n]);
    }
    return std::max(min_contrast, min_slice_contrast * std::exp2(log_rise));
}

} // namespace

std::vector<ridge> find_ridges(const surveyed_frame& frame, int bins)
{
    const int strips = bins / strip_bins;
    const float noise = sum(frame.noise.data(), frame.noise.size()) / frame.noise.size();
    std::vector<float> quiet(strips), weights(strips), contrast(strips);
    pool<2>(frame.tracked_floor.data(), strips, quiet.data());
    for (int n = 0; n < strips; n++) {
        // A stopband is so quiet that any leak into it would stand out.
        const float own = frame.noise[n * strip_bins / floor_bins];
        quiet[n] = std::max({ quiet[n], own, noise / 2 });
        weights[n] = own / noise / strips;
    }

    std::vector<ridge> ridges;
    for (int index = frame.whole_slices.first; index < frame.whole_slices.end; index++) {
        const float needed = measure_strips(frame.slices[index].power,
                                            quiet.data(),
                                            weights.data(),
                                            strips,
                                            &contrast[0]);
        const size_t before = ridges.size();
        // A steady carrier makes no ridge, but its splatter would.
        float most = strips * std::exp2(frame.total[index]) / 5;
        for (int n = 0; needed > 0 && n < strips; n++) {
            const int first = n;
            int peak = n;
            float energy = 0;
            for (; n < strips && contrast[n] > needed; n++) {
                energy += contrast[n] * quiet[n];
                peak = contrast[n] * quiet[n] > contrast[peak] * quiet[peak] ? n : peak;
            }
            if (n > first && (first < strips / 2 - 1 || n > strips / 2 + 1)) {
                ridges.push_back({ frame.start + index * bins / 2.0,
                                   { 1.0 * first * strip_bins, 1.0 * n * strip_bins },
                                   (peak + 0.5) * strip_bins,
                                   energy,
                                   contrast[peak] });
            }
            most = std::max(most, energy);
        }
        const auto splatter = [&](const ridge& each) {
            return each.energy < min_energy_share * most;
        };
        ridges.erase(std::remove_if(ridges.begin() + before, ridges.end(), splatter),
                     ridges.end());
    }
    return ridges;
}

} // namespace arraylab
