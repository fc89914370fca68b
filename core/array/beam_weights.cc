// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/beam_weights.h"

namespace arraylab {
namespace {

constexpr int max_parts = 8, min_part_bins = 3;
constexpr double min_contrast = 2;    // of the band over its flanks
constexpr double max_noise = 4;       // in the band, over the quietest bins
constexpr double min_noise = 0.01;    // Less is a dead antenna.
constexpr double noise_spread = 1.25; // among the antennas, once they are whitened

// With diagonal loading. A direction survives only if every part has power in it.
antenna_matrix harmonic_mean(const std::vector<antenna_matrix>& parts,
                             const whitening& noise,
                             double loading)
{
    antenna_matrix inverse = antenna_matrix::Zero(parts[0].rows(), parts[0].cols());
    for (const auto& part : parts) {
        antenna_matrix white = noise(part);
        white.diagonal().array() += loading;
        inverse += eigensystem(white).inverse();
    }
    return eigensystem(inverse / parts.size()).inverse();
}

} // namespace

void beam_weights::forget()
{
    d_slices = 0;
    d_steering.resize(0);
}

bool beam_weights::remember(const band_covariance& frame, bin_range band, int slices)
{
    const antenna_reals noise = frame.noise();
    const antenna_matrix whole = frame.mean(frame.without_dc({ band }));
    const double power = whole.trace().real();
    if (!std::isfinite(noise.sum() + power) || power <= 0) {
        return false;
    }
    const auto add = [&](auto& sum, const auto& latest) {
        if (d_slices > 0 && sum.size()) {
            sum = d_keep * sum + double(slices) * latest;
        } else {
            sum = double(slices) * latest;
        }
    };
    add(d_noise, noise);
    add(d_band, whole);

    // The edges are left out, since the emitter has little power there.
    const int first = band.first + band.size() / 10, size = band.size() - band.size() / 5;
    const int count = std::clamp(size / min_part_bins, 1, max_parts);
    d_part_bins = size / count;
    d_parts.resize(count);
    for (int n = 0; n < count; n++) {
        const bin_range part{ first + size * n / count, first + size * (n + 1) / count };
        add(d_parts[n], frame.mean(frame.without_dc({ part })));
    }
    const auto flanks = without(frame.flanks(band), band);
    d_flanks.resize(flanks.size());
    for (size_t n = 0; n < flanks.size(); n++) {
        add(d_flanks[n], frame.mean(frame.without_dc({ flanks[n] })));
    }
    d_slices = d_keep * d_slices + slices;
    return true;
}

antenna_vector beam_weights::whitened_steering(const whitening& noise) const
{
    // A covariance of few snapshots is nearly singular, which its inverse would magnify.
    const double loading = 4 * d_band.rows() / (d_slices * d_part_bins);
    const antenna_matrix common = harmonic_mean(d_parts, noise, loading);
    if (!d_flanks.empty()) {
        // A wider emitter is common to the parts too, but it also lies on both sides.
        const auto beside =
            whitening::of_covariance(harmonic_mean(d_flanks, noise, loading));
        if (const eigensystem over(beside(common)); over.values[0] > min_contrast) {
            return beside.back * over.vectors.col(0);
        }
    }
    return eigensystem(common).vectors.col(0);
}

std::optional<antenna_vector>
beam_weights::update(const band_covariance& frame, bin_range band, int slices)
{
    if (!remember(frame, band, slices)) {
        return std::nullopt;
    }
    const auto noise = whitening::of_powers(d_noise);
    const antenna_vector wanted = whitened_steering(noise);

    // MVDR within the signal subspace. In the noise subspace it could only use the
    // steering vector's error to cancel the wanted emitter.
    const eigensystem heard(noise(d_band));
    const auto values = heard.values.array();
    const double chance = 4 * std::sqrt(2 * frame.antennas / (d_slices * band.size()));
    const double quiet =
        (values > min_noise).select(values.min(max_noise), max_noise).minCoeff();
    antenna_reals inverse =
        (values > quiet * (noise_spread + chance)).select(values.inverse(), 0);
    inverse[0] = 1 / values[0];
    antenna_vector weights = noise.forward * (heard.with_values(inverse) * wanted);

    // A steering vector's phase is arbitrary, so it is made to follow the last one's.
    antenna_vector steering = noise.back * wanted;
    const auto lead = is_following() ? d_steering.dot(steering) : steering[0];
    steering *=
        std::polar(std::sqrt(frame.antennas / steering.squaredNorm()), -std::arg(lead));
    weights *= 1.0 / steering.dot(weights);
    if (!weights.allFinite()) {
        forget();
        return std::nullopt;
    }
    d_steering = steering;
    return weights;
}

} // namespace arraylab
