// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/beam_weights.h"

namespace arraylab {
namespace {

constexpr int most_parts = 8, fewest_part_bins = 3;
constexpr double least_contrast = 2;  // of the band over its flanks
constexpr double most_noise = 4;      // in the band, over the quietest bins
constexpr double least_noise = 0.01;  // Less is a dead antenna.
constexpr double noise_spread = 1.25; // among the antennas, once they are whitened

// Large in the directions in which every one of them is large.
matrix
harmonic_mean(const std::vector<matrix>& parts, const whitening& noise, double loading)
{
    matrix inverse(parts[0].size);
    for (const auto& part : parts) {
        matrix white = noise(part);
        for (int i = 0; i < white.size; i++) {
            white(i, i) += loading;
        }
        inverse.add(eigensystem(white).power(-1), 1.0 / parts.size());
    }
    return eigensystem(inverse).power(-1);
}

} // namespace

void beam_weights::forget()
{
    d_slices = 0;
    d_signature.clear();
}

bool beam_weights::remember(const band_covariance& frame, bin_range band, int slices)
{
    const matrix noise = frame.noise(), whole = frame.mean(frame.without_dc({ band }));
    if (!std::isfinite(noise.trace() + whole.trace()) || whole.trace() <= 0) {
        return false;
    }
    const auto add = [&](matrix& sum, const matrix& latest) {
        matrix next(frame.antennas);
        next.add(latest, slices);
        if (d_slices > 0 && sum.size) {
            next.add(sum, d_keep);
        }
        sum = next;
    };
    add(d_noise, noise);
    add(d_band, whole);

    // The edges are left out, since the emitter has little power there.
    const int first = band.first + band.size() / 10, size = band.size() - band.size() / 5;
    const int count = std::clamp(size / fewest_part_bins, 1, most_parts);
    d_narrowest = size / count;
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

// In whitened coordinates.
column beam_weights::wanted_signature(const whitening& noise) const
{
    // A covariance from few looks is nearly singular, which its inverse would magnify.
    const double loading = 4 * d_band.size / (d_slices * d_narrowest);
    const matrix common = harmonic_mean(d_parts, noise, loading);
    if (!d_flanks.empty()) {
        // A wider emitter is common to the parts too, but it also lies on both sides.
        const whitening beside(harmonic_mean(d_flanks, noise, loading));
        if (const eigensystem over(beside(common)); over.values[0] > least_contrast) {
            return beside.back * over.vectors[0];
        }
    }
    return eigensystem(common).vectors[0];
}

std::optional<column>
beam_weights::update(const band_covariance& frame, bin_range band, int slices)
{
    if (!remember(frame, band, slices)) {
        return std::nullopt;
    }
    const whitening noise(d_noise);
    const column wanted = wanted_signature(noise);

    // Minimum variance, within the directions that hold emitters. In the others, it could
    // only use the signature's error to cancel the wanted emitter.
    const eigensystem heard(noise(d_band));
    const int antennas = frame.antennas;
    const double chance = 4 * std::sqrt(2 * antennas / (d_slices * band.size()));
    double quiet = most_noise;
    for (const double value : heard.values) {
        quiet = value > least_noise ? std::min(quiet, value) : quiet;
    }
    matrix inverse(antennas);
    for (int k = 0; k < antennas; k++) {
        if (k == 0 || heard.values[k] > quiet * (noise_spread + chance)) {
            inverse.add_outer(heard.vectors[k], 1 / heard.values[k]);
        }
    }
    const column weights = noise.forward * (inverse * wanted);

    // A signature's phase is arbitrary, so it is made to follow the last one's.
    column signature = unit(noise.back * wanted) * std::sqrt(antennas);
    const auto lead = d_signature.empty() ? signature[0] : inner(d_signature, signature);
    signature = signature * std::polar(1.0, -std::arg(lead));
    const column scaled = weights * (1.0 / std::conj(inner(weights, signature)));
    if (!std::isfinite(inner(scaled, scaled).real())) {
        forget();
        return std::nullopt;
    }
    d_signature = signature;
    return scaled;
}

} // namespace arraylab
