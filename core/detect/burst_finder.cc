// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/burst_finder.h"
#include "input_error.h"
#include "parallel.h"
#include "spectral/dc_line.h"

namespace arraylab {
namespace {

// None of these follows the user's threshold, so lowering that can only add rows.
constexpr float min_confidence = 0.15f, min_hint_confidence = 0.25f;
constexpr float trusted_confidence = 0.6f;
// With hysteresis, since the odd frame of an idle cell or a picture looks like bursts.
constexpr float steady_probability = 0.55f, still_steady_probability = 0.1f;
constexpr int max_coasting_age = 2;
constexpr double same_band_iou = 0.6, unchanged_band_iou = 0.75, rival_band_iou = 0.3;
constexpr double same_burst_iou = 0.4;
constexpr double min_trusted_bins = 8;               // Narrower edges need a finer FFT.
constexpr int max_age = 8;                           // frames
constexpr size_t max_bands = 512, max_bursts = 2048; // in a round

template <typename Items, typename Test>
bool any(const Items& items, Test test)
{
    return std::any_of(items.begin(), items.end(), test);
}

template <typename Item, typename Test>
void erase_if(std::vector<Item>& items, Test test)
{
    items.erase(std::remove_if(items.begin(), items.end(), test), items.end());
}

// The earlier verdict and measures, for a later time.
finding
repeated(const finding& before, interval time, bool ongoing, int steady_frames = 0)
{
    finding again{ before.found, before.asked, true, steady_frames };
    again.found.place.time = time;
    again.found.ongoing = ongoing;
    again.found.age++;
    again.found.loud = false;
    return again;
}

// Non-maximum suppression, over the time that is new. Returns those that lost.
std::vector<finding> suppress(const recent_frames& recent, std::vector<finding>& findings)
{
    erase_if(findings, [](const auto& each) { return each.found.place.area() <= 0; });
    std::stable_sort(findings.begin(), findings.end(), [](const auto& a, const auto& b) {
        return a.found.confidence > b.found.confidence;
    });
    promote_unexplained(recent, findings);
    const auto recently = [&](const finding& one) {
        const double earliest = recent.earlier_horizon - 4 * one.found.step;
        const auto& [time, band] = one.found.place;
        return box{ { std::max(time.low, earliest), time.high }, band };
    };
    std::vector<finding> kept, lost;
    for (auto& each : findings) {
        const auto suppresses = [&](const finding& other) {
            // The band network has already told its steady signals apart.
            const bool steady = each.steady_frames > 0 && other.steady_frames > 0;
            return iou(recently(each), recently(other)) >
                   (steady ? same_band_iou : same_burst_iou);
        };
        const bool loses =
            each.found.confidence < min_confidence || any(kept, suppresses);
        (loses ? lost : kept).push_back(std::move(each));
    }
    findings = std::move(kept);
    return lost;
}

} // namespace

void burst_finder::forget()
{
    d_watched.clear();
    d_backstop.forget();
    d_still_on.clear();
}

bool burst_finder::has_unfinished() const
{
    return d_backstop.is_waiting() ||
           any(d_watched, [](const auto& watched) { return watched.unfinished; });
}

const finding* burst_finder::still_on_in(interval band, double min_iou) const
{
    const finding* best = nullptr;
    for (const auto& each : d_still_on) {
        const double agreement =
            std::max(iou(band, each.asked), iou(band, each.found.place.band));
        if (agreement > min_iou) {
            min_iou = agreement;
            best = &each;
        }
    }
    return best;
}

// False if the band must be timed: it may hold another emitter than in the last frame.
bool burst_finder::add_if_steady(const recent_frames& recent,
                                 const proposal& proposed,
                                 const std::list<watched_band>& earlier,
                                 std::vector<finding>& findings) const
{
    const auto band = proposed.band;
    // So few slices give a narrow band no time axis, and no finer spectrum.
    const bool brief = !recent.previous && recent.newest.length <= 8 * recent.all.bins;
    const bool wide = band.size() >= min_trusted_bins || brief;
    const auto* before = still_on_in(band, wide ? 0.5 : rival_band_iou);
    const bool goes_on = before && recent.is_unchanged(band);
    const bool was_steady = goes_on && wide && before->steady_frames > 0;
    if (proposed.steady < (was_steady ? still_steady_probability : steady_probability)) {
        return false;
    }
    interval time{ 1.0 * recent.newest.start, recent.run.high };
    const auto rival = [&](const watched_band& other) {
        const bool was_long = !other.bursts.empty() &&
                              other.bursts.back().time.size() > 16 * recent.all.step;
        return iou(band, other.band()) > rival_band_iou &&
               (other.unfinished || (was_long && recent.is_unchanged(band)));
    };
    if (goes_on) {
        time.low = std::max(before->found.place.time.low, recent.seen().low);
    } else if (wide && before && before == still_on_in(band, same_band_iou) &&
               changes_hands_at_start(recent, band)) {
        const interval last{ std::max(before->found.place.time.low, recent.seen().low),
                             time.low };
        findings.push_back(repeated(*before, last, false));
        before = nullptr;
    } else if (!wide || still_on_in(band, rival_band_iou) || any(earlier, rival)) {
        return false;
    }
    const int frames = goes_on ? before->steady_frames + 1 : 1;
    // Narrow bands, and those that overlap, need the zoom network's edges.
    const auto overlaps = [&](const proposal& other) {
        return &other != &proposed && other.confidence >= explaining_confidence &&
               iou(band, other.band) > 0.1;
    };
    const bool trusted =
        (band.size() >= min_trusted_bins || recent.newest.length < 4 * recent.all.bins) &&
        wide && proposed.confidence >= trusted_confidence &&
        !any(recent.newest.proposals, overlaps);
    if (!trusted && before && before->found.age + 1 < max_age) {
        findings.push_back(repeated(*before, time, true, frames));
        return true;
    }
    const double step = burst_timer::step_for(band.size(), recent.all.step);
    finding steady{ { { time, band }, true, step, proposed.confidence },
                    band,
                    trusted,
                    frames,
                    !before };
    steady.timing = { proposed.steady, 0, 0 };
    if (trusted) {
        steady.zoomed = frame_spectrum(recent, band, d_steering);
    }
    findings.push_back(std::move(steady));
    return true;
}

// A steady signal that the band network overlooks for a frame has not ended.
void burst_finder::coast(const recent_frames& recent,
                         std::vector<finding>& findings) const
{
    for (const auto& before : d_still_on) {
        const auto [time, band] = before.found.place;
        const auto same = [band = band](const proposal& other) {
            return iou(band, other.band) > 0.5;
        };
        if (before.steady_frames > 1 && before.found.confidence >= trusted_confidence &&
            before.found.age < max_coasting_age && band.size() >= min_trusted_bins &&
            !any(recent.newest.proposals, same) && recent.is_unchanged(band) &&
            fills_frame(recent, band)) {
            const interval longer{ std::max(time.low, recent.seen().low),
                                   recent.run.high };
            findings.push_back(repeated(before, longer, true, before.steady_frames + 1));
        }
    }
}

// Null if the band is already watched. One that has hardly moved keeps its past.
watched_band* burst_finder::watch(interval band, std::list<watched_band>& earlier)
{
    const auto same = [&](const auto& other) {
        return iou(band, other.band()) > same_band_iou;
    };
    if (any(d_watched, same)) {
        return nullptr;
    }
    if (d_watched.size() >= max_bands) {
        d_shed++;
        return nullptr;
    }
    const auto old = std::find_if(earlier.begin(), earlier.end(), [&](const auto& other) {
        const bool slow = band.size() < 5; // Its past is longer than the recent frames.
        return iou(band, other.band()) > (slow ? same_band_iou : unchanged_band_iou);
    });
    if (old == earlier.end()) {
        return &d_watched.emplace_back(band);
    }
    d_watched.splice(d_watched.end(), earlier, old);
    return &d_watched.back();
}

void burst_finder::add_timed(const watched_band& watched,
                             std::vector<finding>& findings) const
{
    const auto* before = still_on_in(watched.band(), same_band_iou);
    for (const auto& [time, certainty] : watched.bursts) {
        const bool ongoing = time.high >= watched.horizon;
        // The last little of a burst would not change the verdict on it.
        if (before && !ongoing &&
            iou(time, before->found.place.time.within({ time.low, watched.horizon })) >
                0.8) {
            findings.push_back(repeated(*before, time, false));
        } else {
            findings.push_back({ { { time, watched.band() }, ongoing, watched.past.step },
                                 watched.band() });
            findings.back().timing = certainty;
        }
    }
}

std::vector<burst> burst_finder::find(const recent_frames& recent,
                                      const std::vector<interval>& expected,
                                      tuning_in_hertz tuning)
{
    std::list<watched_band> earlier = std::exchange(d_watched, {});
    if (recent.newest.quiet_power == 0) {
        d_still_on.clear();
        return {};
    }
    std::vector<finding> findings;
    std::vector<interval> wanted, proposed_bands;
    if (recent.earlier_horizon < recent.newest.start) {
        for (const auto& proposed : recent.newest.proposals) {
            if (!add_if_steady(recent, proposed, earlier, findings)) {
                proposed_bands.push_back(proposed.band);
            }
        }
        coast(recent, findings);
    }
    const size_t steady_count = findings.size();
    const auto is_steady = [&](interval band) {
        return std::any_of(
            findings.begin(), findings.begin() + steady_count, [&](const finding& one) {
                return std::max(iou(band, one.asked), iou(band, one.found.place.band)) >
                       same_band_iou;
            });
    };
    // Had any of one frame's steady signal run into the next, it would be proposed there.
    for (const auto band : expected) {
        const auto* before = still_on_in(band, same_band_iou);
        const auto rival = [&](interval other) {
            return iou(band, other) > rival_band_iou;
        };
        if (!before || !before->brief_and_steady || any(proposed_bands, rival)) {
            wanted.push_back(band);
        }
    }
    for (const auto& watched : earlier) {
        if (watched.unfinished) {
            wanted.push_back(watched.band());
        }
    }
    wanted.insert(wanted.end(), proposed_bands.begin(), proposed_bands.end());

    std::vector<box> hints;
    for (int round = 0; round < 2; round++) {
        std::vector<watched_band*> bands;
        for (const auto band : wanted) {
            if (auto* watched = is_steady(band) ? nullptr : watch(band, earlier)) {
                bands.push_back(watched);
            }
        }
        d_timer.time(recent, d_models.timing, bands);
        std::vector<finding> timed;
        for (const auto* watched : bands) {
            add_timed(*watched, timed);
        }
        // In the second round, only the bursts that were hinted at, and are not yet
        // known.
        erase_if(timed, [&](const finding& each) {
            const auto& place = each.found.place;
            const auto hinted = [&](const box& hint) { return overlap(hint, place) > 0; };
            const auto known = [&](const finding& other) {
                return other.found.confidence > 0.5f &&
                       iou(place, other.found.place) > same_band_iou;
            };
            return round > 0 && (!any(hints, hinted) || any(findings, known));
        });
        d_shed += std::max(timed.size(), max_bursts) - max_bursts;
        std::move(timed.begin(),
                  timed.begin() + std::min(timed.size(), max_bursts),
                  std::back_inserter(findings));
        hints = judge(recent, findings);
        wanted.clear();
        for (const auto& hint : hints) {
            wanted.push_back(hint.band);
        }
    }

    auto lost = suppress(recent, findings);
    if (d_with_backstop) {
        d_backstop.complete(recent, d_zooms.local(), findings);
    }
    measure(recent, tuning, d_steering, findings);
    std::vector<burst> bursts;
    for (const auto& each : findings) {
        bursts.push_back(each.found);
    }
    // A band that was judged empty need not be judged again while it stays as it is.
    erase_if(lost,
             [](const auto& each) { return each.found.confidence >= min_confidence; });
    std::move(lost.begin(), lost.end(), std::back_inserter(findings));
    erase_if(findings, [](const auto& each) { return !each.found.ongoing; });
    d_still_on = std::move(findings);
    return bursts;
}

// Settles the findings that are not yet judged. Returns what else the zoom network saw.
std::vector<box> burst_finder::judge(const recent_frames& recent,
                                     std::vector<finding>& findings)
{
    std::vector<finding*> looked;
    for (auto& each : findings) {
        if (!std::exchange(each.judged, true)) {
            looked.push_back(&each);
        }
    }
    if (looked.empty()) {
        return {};
    }
    network_input input(zoom_rows, zoom_bins, looked.size());
    nested_parallel_for(looked.size(), [&](size_t index) {
        auto& each = *looked[index];
        each.zoomed =
            d_zooms.local().look(recent, each.found.place, each.timing, input, index);
    });
    const auto outputs = input.pass_through(d_models.zoom);
    if (outputs.empty()) {
        for (auto* each : looked) {
            for (const auto& [band, confidence, steady] : recent.newest.proposals) {
                if (iou(band, each->asked) > 0.5 &&
                    confidence >= each->found.confidence) {
                    each->found.place.band = band;
                    each->found.confidence =
                        confidence * !is_dc_line(band.low, band.high, recent.all.bins);
                    break;
                }
            }
        }
        return {};
    }
    if (outputs.at(0).size() != 5 * looked.size()) {
        throw input_error("the model's zoom output has the wrong shape");
    }

    std::vector<box> more, moved;
    const long count = outputs.at(1).size() / (3 * looked.size());
    for (size_t index = 0; index < looked.size(); index++) {
        auto& found = looked[index]->found;
        const auto& zoomed = looked[index]->zoomed;
        const auto to_band = [&](double lower, double upper) {
            return interval{ zoomed.to_position(lower), zoomed.to_position(upper) }
                .within({ 0, 1.0 * recent.all.bins });
        };
        const float* verdict = &outputs[0][5 * index];
        found.place.band = to_band(verdict[0], verdict[1]);
        found.confidence = verdict[2];
        found.line = verdict[3];
        looked[index]->real = verdict[4];
        // A box that moved this far was timed on the wrong band.
        if ((found.confidence >= min_confidence || verdict[4] > 0.9f) &&
            iou(looked[index]->asked, found.place.band) < same_band_iou) {
            moved.push_back(found.place);
        }
        for (const auto& seen : merge_proposals(&outputs[1][3 * count * index],
                                                count,
                                                { -zoom_bins, 2 * zoom_bins },
                                                min_hint_confidence)) {
            more.push_back({ zoomed.time, to_band(seen.band.low, seen.band.high) });
        }
    }
    erase_if(more, [&](const box& hint) {
        return any(findings, [&](const finding& other) {
            const auto& [time, band] = other.found.place;
            return other.found.confidence >= min_confidence &&
                   iou(hint.band, band) > 0.5 && overlap(hint.time, time) > 0;
        });
    });
    more.insert(more.begin(), moved.begin(), moved.end());
    erase_if(more, [](const box& hint) { return hint.band.size() <= 0; });
    return more;
}

} // namespace arraylab
