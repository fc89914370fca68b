// SPDX-License-Identifier: GPL-3.0-or-later
// Sums spatial_covariance's per-bin matrices over bands. It is free of GNU Radio.
#pragma once

#include "array/hermitian.h"
#include "spectral/frame_shape.h"

namespace arraylab {

struct bin_range {
    int first, end;
    int size() const { return std::max(end - first, 0); }
};

using bin_ranges = std::vector<bin_range>;

inline int count_bins(const bin_ranges& ranges)
{
    int count = 0;
    for (const auto& range : ranges) {
        count += range.size();
    }
    return count;
}

inline bin_ranges without(const bin_ranges& ranges, bin_range cut)
{
    bin_ranges left;
    for (const auto& [first, end] : ranges) {
        for (const bin_range part : { bin_range{ first, std::min(end, cut.first) },
                                      bin_range{ std::max(first, cut.end), end } }) {
            if (part.size()) {
                left.push_back(part);
            }
        }
    }
    return left;
}

struct band_covariance {
    const float* packed; //!< [antennas, antennas, bins]
    int antennas, bins;

    //! The bins between two positions on the shifted spectrum; at least one.
    bin_range between(double lower, double upper) const
    {
        const int first = std::clamp(lower + 0.25, 0.0, bins - 1.0);
        return { first, int(std::clamp(upper + 0.75, first + 1.0, double(bins))) };
    }

    //! The stretches beside a band, clear of its own roll-off. They may be empty.
    bin_ranges flanks(bin_range band) const
    {
        const int gap = band.size() / 10 + 2, width = std::max(band.size() / 4, 8);
        return { { std::max(band.first - gap - width, 0), band.first - gap },
                 { band.end + gap, std::min(band.end + gap + width, bins) } };
    }

    //! The receiver's line at DC is coherent, and would pass for an emitter.
    bin_ranges without_dc(const bin_ranges& ranges) const
    {
        const auto left = without(ranges, { bins / 2 - 1, bins / 2 + 2 });
        return left.empty() ? ranges : left;
    }

    matrix mean(const bin_ranges& ranges) const
    {
        const double scale = 1.0 / std::max(count_bins(ranges), 1);
        const auto mean_of = [&](int i, int j) {
            double total = 0;
            for (const auto& range : ranges) {
                total += sum(row(i, j), range);
            }
            return total * scale;
        };
        matrix result(antennas);
        for (int i = 0; i < antennas; i++) {
            result(i, i) = mean_of(i, i);
            for (int j = i + 1; j < antennas; j++) {
                result(i, j) = { mean_of(i, j), mean_of(j, i) };
                result(j, i) = std::conj(result(i, j));
            }
        }
        return result;
    }

    //! Diagonal: each antenna's power in its quiet bins.
    matrix noise() const
    {
        matrix result(antennas);
        std::vector<float> pooled(bins / floor_bins);
        for (int i = 0; i < antennas; i++) {
            for (int n = 0; n < int(pooled.size()); n++) {
                pooled[n] = sum(row(i, i) + n * floor_bins, { 0, floor_bins });
            }
            // Samples made without noise have quiet bins that hold only rounding.
            const double least = 1e-8 * *std::max_element(pooled.begin(), pooled.end());
            const auto quiet = pooled.begin() + pooled.size() * 3 / 10;
            std::nth_element(pooled.begin(), quiet, pooled.end());
            result(i, i) = std::max<double>(*quiet, least) / floor_bins;
        }
        return result;
    }

    const float* row(int i, int j) const { return packed + (i * antennas + j) * bins; }

private:
    static float sum(const float* values, bin_range range)
    {
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (int bin = range.first; bin < range.end; bin++) {
            total += values[bin];
        }
        return total;
    }
};

} // namespace arraylab
