// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/tracker.h"

namespace arraylab {
namespace {

constexpr double pause_steps = burst_timer::window_steps / 2;
// A line that fades or is drowned for less than this is still the same line.
constexpr double line_pause_steps = 64 * 256;
constexpr double min_host_steps = 96; // A shorter track may well share its band.
constexpr float doubtful_confidence = 0.65f;
constexpr double max_hidden_steps = 64 * 8;
constexpr double min_band_iou = 0.3, same_band_iou = 0.6;

} // namespace

track::track(const burst& first, uint64_t id)
    : d_id(id),
      d_time{ first.place.time.low, first.place.time.low },
      d_first_band(first.place.band),
      d_last_band(first.place.band)
{
    extend(first);
}

void track::extend(const burst& next)
{
    const auto& [time, band] = next.place;
    const double weight = std::max(time.high - std::max(time.low, d_time.high), 1.0);
    // The later look at an end has seen more of what followed it.
    d_time = { std::min(d_time.low, time.low), time.high };
    d_step = next.step;
    d_ongoing = next.ongoing;
    d_at_seam = false;
    d_last_power = next.power;
    d_last_contrast = next.contrast;
    d_last_band = band;
    d_weight += weight;
    d_confidence += weight * next.confidence;
    d_line += weight * next.line;
    d_loud_time += next.loud * time.size();
    d_power += weight * next.power;
    d_noise += weight * next.noise;

    const double energy = weight * next.confidence * std::sqrt(next.power / next.noise);
    const interval moved{ band.low - d_first_band.low, band.high - d_first_band.high };
    d_energy += energy;
    d_edges = { d_edges.low + energy * moved.low, d_edges.high + energy * moved.high };
    d_squared_edges.low += energy * moved.low * moved.low;
    d_squared_edges.high += energy * moved.high * moved.high;
    // Edges that move, as a voice's or a sweep's do, are each taken one deviation
    // outward.
    const auto outward = [&](double total, double squares, double sign) {
        const double mean = total / d_energy;
        return mean + sign * std::sqrt(std::max(squares / d_energy - mean * mean, 0.0));
    };
    d_band = { d_first_band.low + outward(d_edges.low, d_squared_edges.low, -1),
               d_first_band.high + outward(d_edges.high, d_squared_edges.high, 1) };
    if (next.age == 0 || !d_steering.measurements) {
        d_steering += next.steering;
    }
}

float track::confidence() const
{
    const bool loud = d_loud_time > 0.3 * d_time.size();
    return std::max<float>(d_confidence / d_weight, loud * loud_confidence);
}

void track::continue_to(double end)
{
    if (d_ongoing && d_time.high + 4 * d_step > end) {
        d_time.high = end;
        d_at_seam = true;
    }
}

bool track::take_milestone(double samples)
{
    const bool reached = d_time.high - d_milestone.value_or(d_time.low) >= samples;
    d_milestone = reached ? d_time.high : d_milestone;
    return reached;
}

double track::affinity(const burst& next) const
{
    const auto& [time, band] = next.place;
    const auto own = place().band;
    const double agreement = std::max(iou(own, band), iou(d_last_band, band));
    if (agreement == 0) {
        return 0;
    }
    if (is_line() && next.line > 0.5f && agreement > min_band_iou) {
        return agreement;
    }
    // The timing network joins them, by seeing one burst from well before this one's end.
    const double anchor =
        d_time.high +
        (d_at_seam ? 1.5 * d_step : -std::min(d_time.size() / 2, 1.5 * d_step));
    const auto near = [&](double power) {
        return std::abs(std::log2(next.power / power)) < 1;
    };
    const bool same_power = near(d_last_power) || near(power());
    if (!time.holds(anchor)) {
        const bool returns = time.low > anchor && time.low < hidden_until();
        // A step in gain changes its power, but not its contrast with the rest of the
        // band.
        const bool same_contrast = agreement > 0.85 &&
                                   next.contrast < 2 * d_last_contrast &&
                                   d_last_contrast < 2 * next.contrast;
        return returns && (same_power || same_contrast) && agreement > same_band_iou
                   ? 0.1 * agreement
                   : 0;
    }
    // Frequency modulation changes its band but not its power.
    const bool nested = overlap(own, band) > 0.5 * std::min(own.size(), band.size());
    return agreement > min_band_iou || (same_power && nested) ? agreement : 0;
}

bool track::is_repeated_by(const track& other, double frame_step, bool array) const
{
    if (d_time.size() <= std::max(min_host_steps * frame_step, other.d_time.size())) {
        return false;
    }
    const auto own = place(), theirs = other.place();
    const double width = theirs.band.size(), shared = overlap(own.time, theirs.time);
    if (confidence() <=
            std::clamp(other.confidence(), 0.1f, explaining_confidence) - 0.1f ||
        overlap(own.band, theirs.band) <= 0.5 * std::min(width, own.band.size()) ||
        width > 2.5 * own.band.size() || other.power() > 2.5 * power()) {
        return false;
    }
    // An array can tell two signals in one band apart, if they are some bins wide.
    if (array && width > 4 && other.confidence() >= doubtful_confidence &&
        iou(own.band, theirs.band) < 0.75) {
        return false;
    }
    // Something far narrower is a signal of its own, unless the networks doubt it.
    if (shared > 0.8 * theirs.time.size()) {
        return width > 0.25 * own.band.size() ||
               (other.confidence() < doubtful_confidence && !other.is_line());
    }
    return shared > 2 * d_step && power() < 2.5 * other.power() &&
           iou(own.band, theirs.band) > min_band_iou && other.confidence() > 0;
}

void track::absorb(track& other)
{
    d_time.low = std::min(d_time.low, other.d_time.low);
    if (other.d_time.high > d_time.high) {
        d_time.high = other.d_time.high;
        d_ongoing = other.d_ongoing;
        d_last_band = other.d_last_band;
        d_last_power = other.d_last_power;
    }
    other.d_confidence = other.d_loud_time = 0;
}

bool track::is_expected(double horizon, double frame_step) const
{
    // A slow band must be watched through a pause, or its past would be forgotten.
    const double patience = d_step > frame_step ? pause_steps : d_ongoing ? 3 : 0;
    return d_time.high + patience * d_step > horizon;
}

double track::deadline(double frame_step) const
{
    return std::max(d_time.high, hidden_until()) +
           std::max(pause_steps * d_step, is_line() * line_pause_steps * frame_step);
}

void track::shelter(const burst& other)
{
    const auto& [time, band] = other.place;
    const double slack = 2 * d_step, density = d_last_power / d_last_band.size();
    if (overlap(band, d_last_band) > 0.8 * d_last_band.size() &&
        other.power / band.size() > 2 * density &&
        time.low - slack < std::max(d_time.high, d_covered_until)) {
        d_covered_until = std::max(d_covered_until, time.high + slack);
    }
}

// One that was never seen to end may have faded, and a stronger one may have drowned it.
double track::hidden_until() const
{
    const double limit = d_time.high + std::min(d_time.size(), max_hidden_steps * d_step);
    return d_ongoing ? limit : std::min(limit, d_covered_until);
}

std::vector<track> tracker::update(const std::vector<burst>& bursts, double horizon)
{
    struct pairing {
        double merit;
        size_t track, burst;
    };
    std::vector<pairing> pairings;
    for (size_t t = 0; t < d_tracks.size(); t++) {
        for (const auto& other : bursts) {
            d_tracks[t].shelter(other);
        }
        for (size_t b = 0; b < bursts.size(); b++) {
            if (const double affinity = d_tracks[t].affinity(bursts[b]); affinity > 0) {
                pairings.push_back({ affinity * bursts[b].confidence, t, b });
            }
        }
    }
    std::stable_sort(pairings.begin(), pairings.end(), [](const auto& a, const auto& b) {
        return a.merit > b.merit;
    });
    std::vector<bool> extended(d_tracks.size()), used(bursts.size());
    for (const auto& [merit, t, b] : pairings) {
        if (!extended[t] && !used[b]) {
            extended[t] = used[b] = true;
            d_tracks[t].extend(bursts[b]);
        }
    }
    for (size_t b = 0; b < bursts.size(); b++) {
        if (!used[b]) {
            d_tracks.emplace_back(bursts[b], ++d_tracks_made);
        }
    }

    merge_repeats();

    d_horizon = horizon;
    const auto over =
        std::stable_partition(d_tracks.begin(), d_tracks.end(), [&](const track& each) {
            return each.confidence() > 0 && each.deadline(d_frame_step) > horizon;
        });
    std::vector<track> ended(over, d_tracks.end());
    d_tracks.erase(over, d_tracks.end());
    std::stable_sort(ended.begin(), ended.end(), [](const track& a, const track& b) {
        return a.place().time.high < b.place().time.high;
    });
    return ended;
}

void tracker::merge_repeats()
{
    for (auto& host : d_tracks) {
        for (auto& other : d_tracks) {
            if (host.is_repeated_by(other, d_frame_step, d_array)) {
                host.absorb(other);
            }
        }
    }
}

void tracker::continue_to(double end)
{
    for (auto& each : d_tracks) {
        each.continue_to(end);
    }
}

std::vector<interval> tracker::expected_bands() const
{
    std::vector<interval> bands;
    for (const auto& each : d_tracks) {
        if (each.is_expected(d_horizon, d_frame_step)) {
            bands.push_back(each.place().band);
        }
    }
    return bands;
}

} // namespace arraylab
