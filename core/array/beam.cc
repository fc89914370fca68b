// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/beam.h"
#include "array/combining.h"

namespace arraylab {
namespace {

std::vector<sample> first_antenna_only(int antennas)
{
    std::vector<sample> weights(antennas);
    weights[0] = 1;
    return weights;
}

} // namespace

beam::beam(const frame_shape& shape, int memory)
    : d_shape(shape), d_mvdr(memory), d_weights(first_antenna_only(shape.antennas))
{
    if (shape.antennas > 1) {
        d_estimator.emplace(shape);
        d_covariance.resize(shape.antennas * shape.antennas * shape.fft_size);
    }
}

void beam::restart()
{
    d_mvdr.forget();
    d_fresh = true;
}

void beam::apply(const antenna_samples& in,
                 int length,
                 std::optional<bin_range> band,
                 int interval,
                 sample* out)
{
    const auto next = next_weights(in, length, band, interval);
    combine(in, next, 0, length, out);
    if (!std::exchange(d_fresh, false) && next != d_weights) {
        aligned_vector<sample> old(std::min(length, d_shape.fft_size));
        combine(in, d_weights, 0, old.size(), old.data());
        for (size_t n = 0; n < old.size(); n++) {
            out[n] = old[n] + (out[n] - old[n]) * ((n + 1.0f) / old.size());
        }
    }
    d_weights = next;
}

std::vector<sample> beam::next_weights(const antenna_samples& in,
                                       int length,
                                       std::optional<bin_range> band,
                                       int interval)
{
    if (!band || !d_estimator) {
        d_mvdr.forget();
        return first_antenna_only(d_shape.antennas);
    }
    // A detector's edges wander from frame to frame, and still mean the same emitter.
    const int shared =
        std::min(band->end, d_band.end) - std::max(band->first, d_band.first);
    if (4 * shared < 3 * std::max(band->size(), d_band.size())) {
        d_mvdr.forget();
    }
    d_band = *band;
    if (d_mvdr.is_following() && --d_frames_to_wait > 0) {
        return d_weights;
    }
    d_frames_to_wait = interval;
    d_estimator->estimate(in, length, d_covariance.data());
    const auto found =
        d_mvdr.update({ d_covariance.data(), d_shape.antennas, d_shape.fft_size },
                      d_band,
                      slices_in(length, d_shape.fft_size));
    auto weights = d_weights;
    for (int antenna = 0; found && antenna < d_shape.antennas; antenna++) {
        weights[antenna] = std::conj((*found)[antenna]);
    }
    return weights;
}

} // namespace arraylab
