// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/steering_vector.h"

namespace arraylab {
namespace {

constexpr double hann_independence = 18.0 / 35; // The window ties bins to each other.
constexpr double min_own_share = 0.15; // of a band, for it to be measured there alone
constexpr double loud_neighbour = 10;  // Its sidelobes may outweigh the signal.
constexpr double min_contrast = 2;     // over the flanks
constexpr double same_direction = 0.9; // two steering vectors' squared correlation
constexpr double min_variance = 1e-14;
constexpr int max_parts = 6; // of a band, whose directions are compared

// How far a second direction pulls the estimate, as a variance. Fitted in simulation.
double pull_of(double impurity) { return (0.01 + 0.15 * impurity) * impurity; }

// The first-order perturbation variance of a principal eigenvector, in each dimension.
// One snapshot is spent on the direction itself, and only the others show the noise.
double eigenvector_variance(double principal, double rest, double snapshots)
{
    return principal * rest / ((snapshots - 1) * std::pow(principal - rest, 2));
}

// The share of a covariance's principal direction that lies outside a unit vector, beyond
// what noise explains. Squaring finds that direction far sooner than an eigensolver.
double departure(antenna_matrix covariance, const antenna_vector& from, double snapshots)
{
    const int others = from.size() - 1;
    antenna_matrix projector = covariance /= covariance.trace().real();
    for (int squaring = 0; squaring < 4; squaring++) {
        projector = projector.lazyProduct(projector).eval();
        projector *= 1 / projector.trace().real();
    }
    const double principal = projector.cwiseProduct(covariance.transpose()).sum().real();
    const double noise =
        others * eigenvector_variance(principal, (1 - principal) / others, snapshots);
    const double outside = 1 - from.dot(projector.lazyProduct(from)).real() - 3 * noise;
    return outside > 0 ? outside : 0;
}

struct principal_direction {
    antenna_vector vector;
    double variance, impurity;
    double contrast; // its power over the background's
};

// The principal generalised eigenvector, with its first-order perturbation variance.
principal_direction
principal(const antenna_matrix& covariance, const whitening& background, double snapshots)
{
    const eigensystem parts(background(covariance));
    const auto& values = parts.values;
    const int antennas = values.size();
    const antenna_vector vector = background.back * parts.vectors.col(0);
    const double colouring =
        background.back.squaredNorm() / (antennas * vector.squaredNorm());
    const double rest = values.tail(antennas - 1).mean();
    const double variance = colouring * eigenvector_variance(values[0], rest, snapshots);
    double impurity = 0;
    if (antennas > 2) {
        const double noise = values.tail(antennas - 2).mean();
        if (values[1] > noise * (1.6 + 3 * std::sqrt(antennas / snapshots))) {
            impurity = (values[1] - noise) / (values[0] - noise);
        }
    }
    return { vector / vector.norm(),
             variance < 1 ? std::max(variance, min_variance) : 1,
             impurity,
             values[0] };
}

class band_estimator
{
public:
    band_estimator(const band_covariance& covariance, const covariance_origin& origin)
        : d_covariance(covariance),
          d_origin(origin),
          d_noise(whitening::of_powers(origin.noise ? *origin.noise : covariance.noise()))
    {
    }

    void add(const bin_ranges& bands)
    {
        d_bands.reserve(d_bands.size() + bands.size());
        for (const auto& bins : bands) {
            d_bands.push_back({ bins, moments({ bins }).power / bins.size(), {} });
        }
    }

    // A band that points the same way as a louder one over it may show only that one.
    steering_estimate estimate(size_t index)
    {
        auto [found, masking_level] = reading_of(index);
        for (size_t other = 0; other < d_bands.size(); other++) {
            if (other != index && d_bands[other].bins.overlaps(d_bands[index].bins) &&
                d_bands[other].level > masking_level &&
                std::norm(found.vector.dot(reading_of(other).estimate.vector)) >
                    same_direction) {
                found.impurity = 1;
            }
        }
        return found;
    }

private:
    struct reading {
        steering_estimate estimate;
        double masking_level; // above which an overlapping band may have drowned it
    };
    struct band {
        bin_range bins;
        double level; // mean power, over the noise
        std::optional<reading> read;
    };
    struct power_moments {
        double power = 0;  // over the noise
        double moment = 0; // of that power along the spectrum, in bins
    };

    const reading& reading_of(size_t index)
    {
        auto& wanted = d_bands[index];
        return wanted.read ? *wanted.read : wanted.read.emplace(read(wanted));
    }

    reading read(const band& wanted) const
    {
        const auto bins = wanted.bins;
        bin_ranges own{ bins };
        bool shadowed = false;
        for (const auto& other : d_bands) {
            if (&other == &wanted) {
                continue;
            }
            const auto [first, end] = other.bins;
            const int width = end - first;
            const int margin = other.level > wanted.level / 2 ? width / 20 + 1 : 0;
            if (const bin_range taken{ first - margin, end + margin };
                bins.overlaps(taken)) {
                own = without(own, taken);
            }
            shadowed |= other.level > loud_neighbour * wanted.level &&
                        bins.overlaps({ first - width, end + width });
        }
        const bool covered = count_bins(own) < min_own_share * bins.size();
        own = d_covariance.without_dc(covered ? bin_ranges{ bins } : own);
        const antenna_matrix mean = d_covariance.mean(own);
        const double snapshots = std::max(snapshots_in(own), 1.0);

        auto found =
            covered || shadowed ? against_flanks(mean, bins, snapshots) : std::nullopt;
        if (!found) {
            found = principal(mean, d_noise, snapshots);
            found->impurity = covered ? 1 : found->impurity;
        }
        found->impurity = std::max(found->impurity, disagreement(own, found->vector));
        const auto [power, moment] = moments(own);
        const double centroid = power > 0 ? moment / power : bins.first;
        const double frequency =
            d_origin.frequency +
            d_origin.sample_rate * (centroid / d_covariance.bins - 0.5);
        return { { found->vector, found->variance, frequency, found->impurity },
                 covered ? 0 : loud_neighbour * power / count_bins(own) };
    }

    // A neighbour that nobody boxed may outweigh the signal in a part of its band, or
    // come from too near its direction to show as a second eigenvalue. The parts then
    // disagree.
    double disagreement(const bin_ranges& own, const antenna_vector& found) const
    {
        const int bins = count_bins(own), antennas = d_covariance.antennas;
        const int parts = std::clamp<int>(
            snapshots_in(own) / (8 * antennas), 1, std::clamp(bins, 1, max_parts));
        const antenna_vector scales = d_noise.forward.diagonal();
        const antenna_vector whitened = scales.cwiseProduct(found).normalized();
        double total = 0;
        for (int part = 0; part < parts; part++) {
            const auto some =
                portion(own, { bins * part / parts, bins * (part + 1) / parts });
            total += departure(scales.asDiagonal() * d_covariance.mean(some) *
                                   scales.asDiagonal(),
                               whitened,
                               std::max(snapshots_in(some), 2.0));
        }
        return total / parts;
    }

    // What lies beside a band shows how the emitters that spill into it arrive.
    std::optional<principal_direction>
    against_flanks(const antenna_matrix& mean, bin_range bins, double snapshots) const
    {
        const auto flanks = d_covariance.without_dc(d_covariance.flanks(bins));
        const antenna_matrix beside = d_covariance.mean(flanks);
        if (snapshots_in(flanks) < 4 * beside.rows() || !(beside.trace().real() > 0)) {
            return std::nullopt;
        }
        const auto found = principal(mean, whitening::of_covariance(beside), snapshots);
        return found.contrast > min_contrast ? std::optional(found) : std::nullopt;
    }

    double snapshots_in(const bin_ranges& ranges) const
    {
        return d_origin.snapshots * hann_independence * count_bins(ranges);
    }

    power_moments moments(const bin_ranges& ranges) const
    {
        power_moments total;
        for (int i = 0; i < d_covariance.antennas; i++) {
            const float* row = d_covariance.row(i, i);
            const float scale = d_noise.forward(i, i).real();
            for (const auto& range : ranges) {
                float power = 0, moment = 0;
#pragma omp simd reduction(+ : power, moment)
                for (int bin = range.first; bin < range.end; bin++) {
                    const float value = row[bin] * scale * scale;
                    power += value;
                    moment += value * bin;
                }
                total.power += power;
                total.moment += moment;
            }
        }
        return total;
    }

    const band_covariance& d_covariance;
    const covariance_origin& d_origin;
    const whitening d_noise;
    std::vector<band> d_bands;
};

} // namespace

steering_evidence::steering_evidence(const steering_estimate& measured)
    : measurements(1),
      weight(1 / measured.variance),
      weighted_frequency(weight * measured.frequency),
      weighted_impurity(weight * measured.impurity),
      weighted_outer(weight * measured.vector * measured.vector.adjoint())
{
    if (!measured.vector.allFinite()) { // Silence has no direction.
        weighted_outer.setZero();
    }
}

steering_evidence& steering_evidence::operator+=(const steering_evidence& other)
{
    if (!measurements || !other.measurements) {
        return measurements ? *this : *this = other;
    }
    if (weighted_outer.rows() != other.weighted_outer.rows()) {
        throw std::invalid_argument("the evidence is from another number of antennas");
    }
    measurements += other.measurements;
    weight += other.weight;
    weighted_frequency += other.weighted_frequency;
    weighted_impurity += other.weighted_impurity;
    weighted_outer += other.weighted_outer;
    return *this;
}

steering_evidence steering_evidence::rotated(const antenna_reals& radians) const
{
    if (radians.size() != weighted_outer.rows()) {
        throw std::invalid_argument("there must be one phase for each antenna");
    }
    const antenna_vector turns =
        radians.unaryExpr([](double x) { return std::polar(1.0, x); });
    auto result = *this;
    result.weighted_outer =
        turns.asDiagonal() * weighted_outer * turns.conjugate().asDiagonal();
    return result;
}

steering_estimate steering_evidence::resolve() const
{
    if (!measurements) {
        throw std::invalid_argument("the evidence holds no measurement");
    }
    const eigensystem parts(weighted_outer);
    // Measurements that disagree by more than noise explains show movement, or a second
    // emitter.
    const double explained = 2.0 * (weighted_outer.rows() - 1) * measurements;
    const double drift = std::max(1 - (parts.values[0] + explained) / weight, 0.0);
    const double impurity = std::min(weighted_impurity / weight, 1.0);
    return { parts.vectors.col(0),
             1 / weight + drift + pull_of(impurity),
             weighted_frequency / weight,
             impurity + drift };
}

std::vector<steering_evidence> measure_steering(const band_covariance& covariance,
                                                const covariance_origin& origin,
                                                const bin_ranges& bands,
                                                const bin_ranges& others)
{
    std::vector<steering_evidence> evidence;
    if (bands.empty()) {
        return evidence;
    }
    band_estimator estimator(covariance, origin);
    estimator.add(bands);
    estimator.add(others);
    evidence.reserve(bands.size());
    for (size_t index = 0; index < bands.size(); index++) {
        evidence.emplace_back(estimator.estimate(index));
    }
    return evidence;
}

} // namespace arraylab
