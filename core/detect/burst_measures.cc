// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/burst_measures.h"
#include "spectral/dc_line.h"

namespace arraylab {
namespace {

constexpr float min_rival_confidence = 0.4f, promotion = 0.45f;

// A doubtful box may hold some of a signal that nobody found; and where like signals
// overlap, their boxes may hold some of each other. Bearings are flagged from 0.025 on.
double min_impurity(float confidence, bool tangled)
{
    constexpr float sure = 0.9f, likely = 0.75f;
    constexpr double widened = 0.02, flagged = 0.03, unusable = 0.35;
    if (tangled) {
        return confidence < sure ? unusable : widened;
    }
    return confidence < likely ? flagged : 0;
}

steering_evidence steering_of(const recent_frames& recent,
                              tuning_in_hertz tuning,
                              const zoomed_burst& zoomed,
                              interval band,
                              const std::vector<interval>& others)
{
    // The gains are undone, apart from their common level, which could overflow.
    const auto& gains = recent.newest.gains;
    const int antennas = gains.size();
    const float most = largest(gains.data(), antennas);
    antenna_reals noise(antennas);
    for (int i = 0; i < antennas; i++) {
        noise[i] = gains[i] > 0 ? std::pow(most / gains[i], 2) : 1;
    }
    const int bins = zoomed.power.size();
    auto packed = zoomed.covariance;
    packed.resize(antennas * antennas * bins);
    for (size_t n = 0; n < packed.size(); n += bins) {
        const int entry = n / bins;
        const float scale = std::sqrt(noise[entry / antennas] * noise[entry % antennas]);
        std::for_each_n(&packed[n], bins, [&](float& value) { value *= scale; });
    }
    const double dc = recent.all.bins / 2 + 0.5,
                 hertz = tuning.sample_rate / recent.all.bins;
    const band_covariance covariance{ packed.data(), antennas, bins, false };
    const auto bins_of = [&](interval edges) {
        return covariance.between(zoomed.to_bin(edges.low), zoomed.to_bin(edges.high));
    };
    bin_ranges taken;
    std::transform(others.begin(), others.end(), std::back_inserter(taken), bins_of);
    // The receiver's own line is coherent, and would pass for the emitter.
    if (const auto line = interval{ dc, dc }.at_least(dc_line_bins * zoomed.resolution);
        overlap(line, band) > 0 && band.size() > 2 * line.size()) {
        taken.push_back(bins_of(line));
    }
    const double middle =
        tuning.frequency + hertz * (zoomed.to_position(bins / 2 + 0.5) - dc);
    const covariance_origin origin{
        zoomed.snapshots, middle, hertz * zoomed.bin_width * bins, noise
    };
    return measure_steering(covariance, origin, { bins_of(band) }, taken)[0];
}

} // namespace

void promote_unexplained(const recent_frames& recent, std::vector<finding>& findings)
{
    const auto energy = [&](const finding& each, const box& within) {
        const auto band = each.found.place.band;
        const double power = each.found.age ? each.found.power
                                            : each.zoomed.power_in(band) -
                                                  recent.noise_in(band) * band.size();
        return power * overlap(each.found.place, within) / band.size();
    };
    for (auto each = findings.begin(); each != findings.end(); ++each) {
        auto& found = each->found;
        if (found.age > 0 || found.line > 0.5f) {
            continue;
        }
        double covered = 0, explained = 0;
        for (auto other = findings.begin(); other != each; ++other) {
            if (other->found.confidence > min_rival_confidence &&
                overlap(found.place, other->found.place) > 0) {
                covered += overlap(found.place, other->found.place) / found.place.area();
                explained += energy(*other, found.place);
            }
        }
        if (covered < 0.5 && explained < 0.5 * energy(*each, found.place)) {
            found.confidence +=
                (1 - found.confidence) * promotion * std::pow(each->real, 4);
        }
    }
}

// A burst's own power is what its band holds over the noise, and over any wider burst.
void measure(const recent_frames& recent,
             tuning_in_hertz tuning,
             bool steering,
             std::vector<finding>& findings)
{
    std::stable_sort(findings.begin(), findings.end(), [](const auto& a, const auto& b) {
        return a.found.place.band.size() > b.found.place.band.size();
    });
    for (auto each = findings.begin(); each != findings.end(); ++each) {
        auto& found = each->found;
        const auto& zoomed = each->zoomed;
        if (found.age > 0) {
            continue;
        }
        const auto band = found.place.band;
        const box measured{ zoomed.time, band };
        found.noise = recent.noise_in(band) * band.size();
        // The window spreads a narrow signal's power a little beyond its edges.
        const auto spread = band.at_least(3 * zoomed.resolution);
        const double excess =
            zoomed.power_in(spread) - found.noise * spread.size() / band.size();
        double own = excess;
        std::vector<interval> others;
        bool tangled = false;
        for (auto other = findings.begin(); other != findings.end(); ++other) {
            const auto& theirs = other->found;
            if (other == each || theirs.confidence < min_rival_confidence) {
                continue;
            }
            if (other < each) {
                own -= theirs.power / theirs.place.band.size() *
                       overlap(measured, theirs.place) / zoomed.time.size();
            }
            if (overlap(zoomed.time, theirs.place.time) > 0.05 * zoomed.time.size() &&
                overlap(theirs.place.band, zoomed.span()) > 0) {
                others.push_back(theirs.place.band);
                tangled |= iou(band, theirs.place.band) > 0.07;
            }
        }
        found.power = std::max({ own, 0.03 * excess, 0.01 * found.noise });
        const int middle = recent.all.slices_between(zoomed.time.middle(), 0).first;
        found.contrast = found.power /
                         std::exp2(recent.quiet[std::min(middle, recent.all.size() - 1)]);
        if (steering) {
            found.steering = steering_of(recent, tuning, zoomed, band, others);
            auto& impurity = found.steering.weighted_impurity;
            impurity =
                std::max(impurity,
                         min_impurity(found.confidence, tangled) * found.steering.weight);
        }
    }
}

} // namespace arraylab
