// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/engine.h"
#include <tbb/parallel_pipeline.h>

namespace arraylab {
namespace {

constexpr long max_samples_in_flight = 1 << 22; // over all antennas; each takes 20 bytes
constexpr int covariance_interval = 16;         // frames
// Fainter lines are nearly all the receiver's own, of which a dongle has dozens.
constexpr double min_line_snr = 4;
constexpr double same_band_iou = 0.75;
constexpr double min_checked_bins = 8; // A narrower band's power is too unsteady to tell.

// More than one a thread would only crowd the cache: an idle thread helps with the
// bursts.
size_t frames_in_flight(const frame_shape& shape, int threads)
{
    return std::clamp<long>(
        max_samples_in_flight / shape.antennas / shape.samples(), 1, threads);
}

// The band network can take a long burst for a steady signal, so its word is checked.
void check_steadiness(const frame_shape& shape, surveyed_frame& frame)
{
    const recent_frames alone(shape, { &frame }, frame.start, false);
    for (auto& [band, confidence, steady] : frame.proposals) {
        if (steady > 0.05f && band.size() >= min_checked_bins &&
            !fills_frame(alone, band)) {
            steady = 0;
        }
    }
}

} // namespace

engine::engine(const engine_settings& settings, networks models)
    : d_shape(settings.shape),
      d_models(std::move(models)),
      d_steering(settings.steering),
      d_milestone_samples(settings.milestone_samples),
      d_threshold(settings.threshold),
      d_pool(settings.threads > 0 ? settings.threads : default_threads()),
      d_workers(frames_in_flight(d_shape, d_pool.size())),
      d_context_frames((burst_timer::window_steps / 4 + d_shape.slices - 1) /
                       d_shape.slices),
      d_ring(d_context_frames + 1 + d_workers.size()),
      d_finder(d_models, d_steering, settings.backstop),
      d_tracker(d_shape.fft_size / 2, d_shape.antennas > 1)
{
}

engine::worker& engine::worker_for(size_t index)
{
    auto& own = d_workers[index % d_workers.size()];
    if (!own) {
        own = std::make_unique<worker>(d_shape);
    }
    return *own;
}

std::vector<frame_result> engine::process(const std::vector<input_frame>& frames,
                                          const reader& read)
{
    for (const auto& frame : frames) {
        if (frame.length < 1 || frame.length > d_shape.samples()) {
            throw std::invalid_argument("a frame's length must be from 1 to its shape's");
        }
    }
    std::vector<frame_result> results(frames.size());
    std::vector<char> starts_run(frames.size());
    const size_t first = std::exchange(d_frames_read, d_frames_read + frames.size());
    const auto slot = [&](size_t index) -> auto&
    {
        return d_ring[(first + index) % d_ring.size()];
    };

    size_t next = 0;
    const auto count = [&](tbb::flow_control& flow) {
        if (next == frames.size()) {
            flow.stop();
        }
        return next++;
    };
    const auto transform = [&](size_t index) {
        auto& [surveyor, room] = worker_for(index);
        room.resize(size_t(d_shape.antennas) * d_shape.samples());
        slot(index).start = frames[index].start;
        slot(index).length = frames[index].length;
        surveyor.transform(read(index, room.data()), slot(index));
        return index;
    };
    const auto join = [&](size_t index) {
        auto& frame = slot(index);
        const auto* before =
            std::exchange(d_last_joined, frame.finite ? &frame : nullptr);
        starts_run[index] = !before || frames[index].discontinuity || !frame.finite ||
                            before->start + d_shape.samples() != frame.start;
        if (frame.finite) {
            worker_for(index).surveyor.join(starts_run[index] ? nullptr : before, frame);
        }
        return index;
    };
    const auto propose = [&](size_t index) {
        if (slot(index).finite) {
            worker_for(index).surveyor.propose(d_models.bands, slot(index));
            check_steadiness(d_shape, slot(index));
        }
        return index;
    };
    const auto track = [&](size_t index) {
        auto& result = results[index];
        if (starts_run[index]) {
            // A change of gain cuts a frame short, but the signals go on.
            const bool seam =
                !d_recent.empty() && !frames[index].discontinuity && slot(index).finite &&
                d_recent.back()->start + d_recent.back()->length == frames[index].start;
            result.ended_before = end_run(seam);
            d_run_start = frames[index].start;
            d_tuning = frames[index].tuning;
        }
        result.blanked = slot(index).blanked;
        if ((result.finite = slot(index).finite)) {
            follow(slot(index), result);
        }
    };
    constexpr auto in_order = tbb::filter_mode::serial_in_order;
    constexpr auto parallel = tbb::filter_mode::parallel;
    d_pool.run([&] {
        tbb::parallel_pipeline(d_workers.size(),
                               tbb::make_filter<void, size_t>(in_order, count) &
                                   tbb::make_filter<size_t, size_t>(parallel, transform) &
                                   tbb::make_filter<size_t, size_t>(in_order, join) &
                                   tbb::make_filter<size_t, size_t>(parallel, propose) &
                                   tbb::make_filter<size_t, void>(in_order, track));
    });
    return results;
}

void engine::follow(const surveyed_frame& frame, frame_result& result)
{
    if (d_recent.size() > d_context_frames) {
        d_recent.erase(d_recent.begin());
    }
    d_recent.push_back(&frame);
    for (const auto& signal : step(false, &result.on_air)) {
        add_row(signal, result.ended);
    }
    for (auto& signal : d_tracker.open_tracks()) {
        const bool wanted =
            signal.had_milestone() || (is_reportable(signal) && !signal.is_line());
        if (d_milestone_samples && wanted && signal.take_milestone(d_milestone_samples)) {
            add_row(signal, result.ended);
            result.ended.back().ongoing = true;
        }
    }
    if (d_steering &&
        (frame.start - int64_t(d_run_start)) / d_shape.samples() % covariance_interval ==
            0) {
        result.covariance = frame.covariance;
        result.antennas = d_shape.antennas;
    }
}

std::vector<track> engine::step(bool again, std::vector<signal_row>* on_air)
{
    const recent_frames recent(d_shape, d_recent, d_run_start, again);
    auto bursts = d_finder.find(
        recent, again ? std::vector<interval>() : d_tracker.expected_bands(), d_tuning);
    auto ended = d_tracker.update(bursts, recent.horizon());

    // Bursts that take turns in a band are one row of the frame.
    const interval frame{ double(recent.newest.start), recent.run.high };
    std::stable_sort(bursts.begin(), bursts.end(), [](const auto& a, const auto& b) {
        return a.confidence > b.confidence;
    });
    std::vector<interval> bands;
    for (auto& each : bursts) {
        auto& [time, band] = each.place;
        const auto same = [band = band](interval other) {
            return iou(band, other) > same_band_iou;
        };
        if (on_air && overlap(time, frame) > std::min(time.size() / 2, 2 * each.step) &&
            std::none_of(bands.begin(), bands.end(), same)) {
            bands.push_back(band);
            time = frame;
            add_row(track(each, 0), *on_air);
        }
    }
    return ended;
}

std::vector<signal_row> engine::end_run(bool seam)
{
    std::vector<signal_row> rows;
    if (d_recent.empty()) {
        return rows;
    }
    const auto& last = *d_recent.back();
    if (last.length == d_shape.samples() && d_finder.has_unfinished()) {
        for (const auto& signal : step(true, nullptr)) {
            add_row(signal, rows);
        }
    }
    d_tracker.continue_to(last.start + last.length);
    for (const auto& signal : seam ? std::vector<track>() : d_tracker.flush()) {
        add_row(signal, rows);
    }
    d_finder.forget();
    d_recent.clear();
    return rows;
}

std::vector<signal_row> engine::flush()
{
    d_last_joined = nullptr;
    std::vector<signal_row> rows;
    d_pool.run([&] { rows = end_run(false); });
    return rows;
}

bool engine::is_reportable(const track& signal) const
{
    // A receiver's first samples may be far louder than the rest, right across the band.
    const auto [time, band] = signal.place();
    const int bins = d_shape.fft_size;
    const bool start_up = time.low < 1 && time.size() < bins &&
                          band.size() > 0.4 * bins &&
                          d_recent.back()->start + d_recent.back()->length > 2 * bins;
    return signal.confidence() >= d_threshold && !start_up &&
           !(signal.is_line() && signal.power() < min_line_snr * signal.noise());
}

void engine::add_row(const track& signal, std::vector<signal_row>& rows) const
{
    const auto [time, band] = signal.place();
    const double snr = signal.power() / signal.noise();
    if (!is_reportable(signal) && !signal.had_milestone()) {
        return;
    }
    const auto hertz = [&](double position) {
        const double cycles =
            std::clamp((position - 0.5) / d_shape.fft_size - 0.5, -0.5, 0.5);
        return d_tuning.frequency + d_tuning.sample_rate * cycles;
    };
    const int64_t start = std::llround(time.low);
    rows.push_back(
        { start,
          std::max<int64_t>(std::llround(time.high) - start, 1),
          hertz(band.low),
          hertz(band.high),
          signal.confidence(),
          float(10 * std::log10(snr)),
          float(10 * std::log10(signal.power() / d_shape.fft_size / d_shape.antennas)),
          signal.is_line(),
          signal.steering(),
          signal.id(),
          false,
          is_reportable(signal) });
}

} // namespace arraylab
