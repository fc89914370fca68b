// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/band_covariance.h"
#include "spectral/dc_line.h"
#include "spectral/quiet_floor.h"

namespace arraylab {

int count_bins(const bin_ranges& ranges)
{
    int count = 0;
    for (const auto& range : ranges) {
        count += range.size();
    }
    return count;
}

bin_ranges portion(const bin_ranges& ranges, bin_range places)
{
    bin_ranges taken;
    for (const auto& range : ranges) {
        const auto bin = [&](int place) {
            return range.first + std::clamp(place, 0, range.size());
        };
        taken.push_back({ bin(places.first), bin(places.end) });
        places = { places.first - range.size(), places.end - range.size() };
    }
    return taken;
}

bin_ranges without(const bin_ranges& ranges, bin_range cut)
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

bin_range band_covariance::between(double lower, double upper) const
{
    const int first = std::clamp(lower + 0.25, 0.0, bins - 1.0);
    return { first, int(std::clamp(upper + 0.75, first + 1.0, double(bins))) };
}

bin_ranges band_covariance::flanks(bin_range band) const
{
    const int gap = band.size() / 10 + 2, width = std::max(band.size() / 4, 8);
    return { { std::max(band.first - gap - width, 0), band.first - gap },
             { band.end + gap, std::min(band.end + gap + width, bins) } };
}

bin_ranges band_covariance::without_dc(const bin_ranges& ranges) const
{
    const int first = first_dc_bin(bins);
    const auto left = without(ranges, { first, first + dc_line_bins });
    return left.empty() || !centred ? ranges : left;
}

antenna_matrix band_covariance::mean(const bin_ranges& ranges) const
{
    const double scale = 1.0 / std::max(count_bins(ranges), 1);
    const auto mean_of = [&](int i, int j) {
        double total = 0;
        for (const auto& range : ranges) {
            total += range.size() ? sum(row(i, j) + range.first, range.size()) : 0;
        }
        return total * scale;
    };
    antenna_matrix result(antennas, antennas);
    for (int i = 0; i < antennas; i++) {
        result(i, i) = mean_of(i, i);
        for (int j = i + 1; j < antennas; j++) {
            result(i, j) = { mean_of(i, j), mean_of(j, i) };
            result(j, i) = std::conj(result(i, j));
        }
    }
    return result;
}

antenna_reals band_covariance::noise() const
{
    antenna_reals result(antennas);
    for (int i = 0; i < antennas; i++) {
        result[i] = quiet_floor(row(i, i), bins);
    }
    return result;
}

} // namespace arraylab
