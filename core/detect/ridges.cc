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
float measure_strips(const float* cells,
                     const float* per_quiet,
                     const float* weights,
                     long strips,
                     float* __restrict contrast)
{
    pool<strip_bins / cell_bins>(cells, strips, contrast);
    for (long n = 0; n < strips; n++) {
        contrast[n] *= per_quiet[n];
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

ARRAYLEARN_CPU_CLONES std::vector<ridge> find_ridges(const surveyed_frame& frame,
                                                     int bins)
{
    const int strips = bins / strip_bins;
    const float noise = sum(frame.noise.data(), frame.noise.size()) / frame.noise.size();
    std::vector<float> quiet(strips), per_quiet(strips), weights(strips),
        contrast(strips);
    std::string stands_out(strips, false); // A string is searched a vector at a time.
    pool<2>(frame.tracked_floor.data(), strips, quiet.data());
    for (int n = 0; n < strips; n++) {
        // A stopband is so quiet that any leak into it would stand out.
        const float own = frame.noise[n * strip_bins / floor_bins];
        quiet[n] = std::max({ quiet[n], own, noise / 2 });
        per_quiet[n] = 1 / quiet[n];
        weights[n] = own / noise / strips;
    }

    std::vector<ridge> ridges;
    for (int index = frame.whole_slices.first; index < frame.whole_slices.end; index++) {
        const float needed = measure_strips(&frame.pooled[index * bins / cell_bins],
                                            per_quiet.data(),
                                            weights.data(),
                                            strips,
                                            &contrast[0]);
        if (needed == 0) {
            continue;
        }
        std::transform(contrast.begin(),
                       contrast.end(),
                       stands_out.begin(),
                       [needed](float each) { return each > needed; });
        const size_t before = ridges.size();
        // A steady carrier makes no ridge, but its splatter would.
        float most = strips * std::exp2(frame.total[index]) / 5;
        for (size_t next = stands_out.find(true); next != std::string::npos;) {
            const int first = next;
            int n = first, peak = first;
            float energy = 0, strongest = 0;
            for (; n < strips && stands_out[n]; n++) {
                const float power = contrast[n] * quiet[n];
                energy += power;
                peak = power > strongest ? n : peak;
                strongest = std::max(strongest, power);
            }
            if (first < strips / 2 - 1 || n > strips / 2 + 1) {
                ridges.push_back({ frame.start + index * bins / 2.0,
                                   { 1.0 * first * strip_bins, 1.0 * n * strip_bins },
                                   (peak + 0.5) * strip_bins,
                                   energy,
                                   contrast[peak] });
            }
            most = std::max(most, energy);
            next = stands_out.find(true, n);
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
