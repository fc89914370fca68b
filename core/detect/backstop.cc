// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/backstop.h"

namespace arraylab {
namespace {

constexpr float min_peak_contrast = 50, min_unexplained_share = 0.25f;
constexpr double max_gap_steps = 4.5, max_gap_bins = 17;
constexpr double patience_steps = 24; // The narrowest bands are timed this far behind.
constexpr size_t max_patches = 64;

// Ridges that touch, or nearly.
struct patch {
    box place;
    std::vector<const ridge*> ridges = {};

    template <typename Test>
    float energy_share(Test test) const
    {
        double passed = 0, total = 0;
        for (const auto* each : ridges) {
            total += each->energy;
            passed += test(*each) * each->energy;
        }
        return passed / total;
    }
};

// `ridges` are in order of time.
std::vector<patch> gather(const std::vector<const ridge*>& ridges, double step)
{
    std::vector<patch> patches;
    for (const auto* each : ridges) {
        const interval reach{ each->band.low - max_gap_bins,
                              each->band.high + max_gap_bins };
        const auto own =
            std::find_if(patches.begin(), patches.end(), [&](const patch& p) {
                return each->time - p.place.time.high < max_gap_steps * step &&
                       overlap(p.place.band, reach) > 0;
            });
        if (own != patches.end()) {
            auto& [time, band] = own->place;
            time.high = each->time;
            band = { std::min(band.low, each->band.low),
                     std::max(band.high, each->band.high) };
            own->ridges.push_back(each);
        } else if (patches.size() < max_patches) {
            patches.push_back({ { { each->time, each->time }, each->band }, { each } });
        }
    }
    return patches;
}

// The unexplained parts of those patches that are not mostly explained.
std::vector<patch> leftovers(const std::vector<ridge>& ridges, double step)
{
    const auto unexplained = [](const ridge& each) { return !each.explained; };
    if (std::none_of(ridges.begin(), ridges.end(), unexplained)) {
        return {};
    }
    std::vector<const ridge*> all, left;
    for (const auto& each : ridges) {
        all.push_back(&each);
    }
    for (const auto& whole : gather(all, step)) {
        if (whole.energy_share(unexplained) > min_unexplained_share) {
            std::copy_if(whole.ridges.begin(),
                         whole.ridges.end(),
                         std::back_inserter(left),
                         [&](const ridge* each) { return unexplained(*each); });
        }
    }
    std::sort(left.begin(), left.end());
    return gather(left, step);
}

// Where the ridges that a burst accounts for may lie.
box reach_of(const burst& found, double step)
{
    const auto& [time, band] = found.place;
    const double slack = std::max(step, found.step);
    return { time.at_least(time.size() + 2 * slack),
             band.at_least(1.1 * band.size() + 4 * cell_bins) };
}

bool holds(const box& reach, const ridge& part)
{
    return reach.band.holds(part.peak) && reach.time.holds(part.time);
}

// The 99% occupied bandwidth of what stands over the noise within a band.
interval occupied(const zoomed_burst& zoomed, interval band, float noise)
{
    const int count = zoomed.power.size();
    std::vector<double> below{ 0 };
    for (int n = 0; n < count; n++) {
        const bool inside = band.holds(zoomed.to_position(n + 0.5));
        below.push_back(below.back() + inside * std::max(zoomed.power[n] - noise, 0.0f));
    }
    const auto edge = [&](double share) {
        return std::upper_bound(below.begin(), below.end(), share * below.back()) -
               below.begin();
    };
    return below.back() > 0 ? interval{ zoomed.to_position(edge(0.005) - 1),
                                        zoomed.to_position(edge(0.995)) }
                            : band;
}

} // namespace

void backstop::forget()
{
    d_ridges.clear();
    d_reaches.clear();
    d_waiting = false;
}

void backstop::remember(const recent_frames& recent, std::vector<finding>& findings)
{
    const auto seen = [&](const ridge& each) { return each.time >= recent.seen().low; };
    d_ridges.erase(d_ridges.begin(),
                   std::find_if(d_ridges.begin(), d_ridges.end(), seen));
    if (const auto& added = recent.newest.ridges;
        recent.earlier_horizon < recent.newest.start) {
        d_ridges.insert(d_ridges.end(), added.begin(), added.end());
    }
    std::vector<ridge*> open;
    for (auto& part : d_ridges) {
        const auto held = [&](const box& reach) { return holds(reach, part); };
        part.explained |= part.time == recent.newest.start &&
                          std::any_of(d_reaches.begin(), d_reaches.end(), held);
        if (!part.explained) {
            open.push_back(&part);
        }
    }
    d_reaches.clear();
    for (auto& each : findings) {
        if (each.found.confidence < explaining_confidence) {
            continue;
        }
        const box reach = d_reaches.emplace_back(reach_of(each.found, recent.all.step));
        const auto explain = [&](ridge* part) {
            if (!holds(reach, *part)) {
                return false;
            }
            // So that a doubt in another frame cannot take its row away.
            each.found.loud |= part->contrast > min_peak_contrast;
            return part->explained = true;
        };
        open.erase(std::remove_if(open.begin(), open.end(), explain), open.end());
    }
}

void backstop::complete(const recent_frames& recent,
                        burst_zoom& zoom,
                        std::vector<finding>& findings)
{
    remember(recent, findings);
    d_waiting = false;
    const double step = recent.all.step, patience = patience_steps * step;
    for (const auto& left : leftovers(d_ridges, step)) {
        const auto [time, band] = left.place;
        const auto loud = [](const ridge& each) {
            return each.contrast > min_peak_contrast;
        };
        if (time.high <= recent.earlier_horizon - patience || !left.energy_share(loud) ||
            left.ridges.size() < 2) { // Anything real lies in two slices, which overlap.
            continue;
        }
        if (!recent.closing && time.high > recent.horizon() - patience) {
            d_waiting = true;
            if (time.low > recent.horizon() - 2 * patience) {
                continue;
            }
        }
        const box place{ time.at_least(step).within(recent.seen()), band };
        const auto fits = [&](const finding& each) {
            const box reach = reach_of(each.found, step);
            const auto held = [&](const ridge& r) { return holds(reach, r); };
            return each.found.place.band.size() < 2 * place.band.size() &&
                   overlap(each.found.place.time, place.time) >
                       0.5 * each.found.place.time.size() &&
                   left.energy_share(held) > 0.85f;
        };
        if (const auto best = std::find_if(findings.begin(), findings.end(), fits);
            best != findings.end()) {
            best->found.loud = true;
            for (const auto* each : left.ridges) {
                d_ridges[each - d_ridges.data()].explained = true;
            }
            continue;
        }
        const bool ongoing = place.time.high > recent.horizon() - step;
        finding added{ { place, ongoing, step, explaining_confidence }, band, true };
        network_input unused(zoom_rows, zoom_bins, 1);
        added.zoomed = zoom.look(recent, place, {}, unused, 0);
        added.found.place.band = occupied(added.zoomed, band, recent.noise_in(band));
        added.found.loud = true;
        findings.push_back(std::move(added));
    }
}

} // namespace arraylab
