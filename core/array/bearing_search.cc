// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/bearing_search.h"
#include "cpu_dispatch.h"

namespace arraylab {
namespace {

using complex = std::complex<double>;

constexpr double tau = 2 * M_PI;
constexpr double normal_95 = 1.645;

// Logarithms of likelihood ratios.
constexpr double rival_odds = 3;   // A peak this close to the best makes it ambiguous.
constexpr double outside_odds = 7; // Only this much evidence overrules the coverage.
constexpr double lobe_depth = 7;

constexpr double lobe_reach = 1.0 / 6;  // of a turn, on each side
constexpr double grid_slack = 0.15;     // The most that refining lowers a misfit.
constexpr double alike_misfits = 0.01;  // Real arrays are further than this from ideal.
constexpr double as_if_gaussian = 1000; // degrees of freedom

constexpr double min_poor_misfit = 0.1, poor_over_usual = 6;

// Into (-180, 180], where it stays when it is printed to four places.
double reported(double degrees)
{
    const double rounded = std::round(std::remainder(degrees, 360) * 1e4) / 1e4;
    return rounded == -180 ? 180 : rounded;
}

double student_95(double freedom) // Cornish and Fisher's series
{
    return normal_95 + (1.524 + (1.420 + 0.983 / freedom) / freedom) / freedom;
}

double chi_squared_95(double freedom) // Wilson and Hilferty's cube
{
    const double variance = 2 / (9 * freedom);
    return freedom * std::pow(1 - variance + normal_95 * std::sqrt(variance), 3);
}

// Adds conj(gain * exp(2 pi j lead * frequency)) * value at each bearing. `gain` and
// `sum` hold their real parts, then their imaginary parts.
ARRAYLEARN_CPU_CLONES void correlate(const float* __restrict lead,
                                     const float* __restrict gain,
                                     float frequency,
                                     std::complex<float> value,
                                     int count,
                                     float* __restrict sum)
{
#pragma omp simd
    for (int n = 0; n < count; n++) {
        const float turns = lead[n] * frequency;
        const float x = float(M_PI) * (turns - int(turns + std::copysign(0.5f, turns)));
        const float xx = x * x; // Series for half of the angle, which is then doubled.
        const float s =
            x *
            (1 + xx * (-1.f / 6 + xx * (1.f / 120 + xx * (xx / 362880 - 1.f / 5040))));
        const float c =
            1 + xx * (-0.5f + xx * (1.f / 24 + xx * (xx / 41420 - 1.f / 720)));
        const float cosine = c * c - s * s, sine = 2 * s * c;
        const float re = gain[n] * cosine - gain[count + n] * sine;
        const float im = gain[n] * sine + gain[count + n] * cosine;
        sum[n] += re * value.real() + im * value.imag();
        sum[count + n] += re * value.imag() - im * value.real();
    }
}

struct interval_steps {
    double centre, half_width; // of a 90% interval, in steps of the grid
};

struct peak {
    int node;
    double position; // in steps of the grid
    double misfit;   // the share of the vector's power that the manifold leaves
    double curvature = 0, score = 0;
    bool at_edge; // of its region, with the misfit still falling
};

// How much sooner than the origin each antenna hears; azimuth runs from +x towards -y.
antenna_reals leads_s(const array_manifold& manifold, double turns)
{
    return manifold.positions_s *
           Eigen::Vector2d(std::cos(tau * turns), -std::sin(tau * turns));
}

} // namespace

//! Of each bearing, given one steering vector.
class bearing_search::likelihood
{
public:
    likelihood(const bearing_search& search, const steering_estimate& heard)
        : d_manifold(search.d_manifold),
          d_regions(d_manifold.regions),
          d_count(d_manifold.gains.rows()),
          d_antennas(d_manifold.gains.cols()),
          d_learned(d_manifold.learned),
          d_heard(heard)
    {
        auto& vector = d_heard.vector;
        if (d_learned) {
            const double detuning = heard.frequency - d_manifold.delay_frequency;
            for (int i = 0; i < d_antennas; i++) {
                vector[i] *= std::polar(1.0, tau * detuning * d_manifold.delays_s[i]);
            }
        } else {
            // Geometry says nothing of the antennas' gains. Scaled so, a vector with the
            // right phases fits exactly, and its faded antennas count for less.
            vector *= std::sqrt(d_antennas) / vector.cwiseAbs2().cwiseSqrt().sum();
        }
        Eigen::MatrixX2f sum = Eigen::MatrixX2f::Zero(d_count, 2);
        for (int i = 0; i < d_antennas; i++) {
            correlate(&search.d_leads_s(0, i),
                      &search.d_gain_parts(0, 2 * i),
                      heard.frequency,
                      std::complex<float>(vector[i]),
                      d_count,
                      sum.data());
        }
        d_misfit = (1 - sum.col(0).array().square() - sum.col(1).array().square()).max(0);
    }

    bearing best_bearing()
    {
        auto peaks = find_peaks();
        choose_likelihood(peaks[0]);
        for (auto& each : peaks) {
            each.score = score(each.misfit, each.node);
        }
        const peak best = best_of(peaks, outside_odds);
        const auto [position, error] = interval(best);
        const double step_deg = 360.0 / d_count;

        bearing found;
        found.azimuth_deg = reported(position * step_deg);
        found.error_deg = std::min(error * step_deg * d_manifold.widening, 180.0);
        found.outside_angles =
            d_regions[best_of(peaks, rival_odds).node] == coverage::uncovered;
        found.poor_fit = best.misfit > std::max(poor_over_usual * (d_antennas - 1) *
                                                    variance(best.node),
                                                min_poor_misfit);

        auto& others = found.alternatives_deg;
        const auto mirror = [&](double degrees) {
            return reported(2 * d_manifold.line_deg - degrees);
        };
        const auto offer =
            [&](double degrees) { // End-on, a bearing is its own mirror image.
                if (std::isfinite(degrees) &&
                    !std::count(others.begin(), others.end(), degrees)) {
                    others.push_back(degrees);
                }
            };
        offer(mirror(found.azimuth_deg));
        if (const peak* rival = rival_of(peaks, best, position, error)) {
            // Where a calibration covers both sides of a line, it may be the mirror
            // image.
            const double degrees = reported(rival->position * step_deg);
            if (others.empty() ||
                std::abs(reported(degrees - others[0])) >= found.error_deg + step_deg) {
                offer(degrees);
                offer(mirror(degrees));
            }
        }
        return found;
    }

private:
    // `handicap` counts against the peaks that the calibration does not cover.
    const peak& best_of(const std::vector<peak>& peaks, double handicap) const
    {
        const auto odds = [&](const peak& each) {
            return each.score - handicap * (d_regions[each.node] == coverage::uncovered);
        };
        return *std::max_element(peaks.begin(), peaks.end(), [&](auto& a, auto& b) {
            return odds(a) < odds(b);
        });
    }

    // The best peak outside the interval that fits about as well, if there is one.
    const peak* rival_of(const std::vector<peak>& peaks,
                         const peak& best,
                         double position,
                         double error) const
    {
        const peak* rival = nullptr;
        for (const auto& each : peaks) {
            const double away =
                std::abs(std::remainder(each.position - position, d_count));
            const double allowance =
                d_regions[each.node] == coverage::covered ? rival_odds : 0;
            const bool close = each.score > best.score - allowance ||
                               (!d_learned && each.misfit < best.misfit + alike_misfits);
            if (away > std::max(error, 1.0) && close && !each.at_edge &&
                each.node != best.node && (!rival || each.score > rival->score)) {
                rival = &each;
            }
        }
        return rival;
    }

    // Best first. Each region has at least one.
    std::vector<peak> find_peaks() const
    {
        std::vector<peak> peaks;
        for (int n = 0; n < d_count; n++) {
            const int before = n ? n - 1 : d_count - 1,
                      after = n + 1 < d_count ? n + 1 : 0;
            const bool falls = d_misfit[n] < d_misfit[before];
            const bool rises = d_misfit[n] <= d_misfit[after];
            if (d_regions[n] != coverage::mirrored &&
                (falls || d_regions[before] != d_regions[n]) &&
                (rises || d_regions[after] != d_regions[n])) {
                const bool at_edge =
                    (!falls && d_regions[before] != coverage::mirrored) ||
                    (!rises && d_regions[after] != coverage::mirrored);
                peaks.push_back({ n, double(n), d_misfit[n], 0, 0, at_edge });
            }
        }
        if (peaks.empty()) { // All bearings fit alike.
            peaks.push_back({ 0, 0, d_misfit[0], 0, 0, true });
        }
        const auto better = [](auto& a, auto& b) { return a.misfit < b.misfit; };
        const double least = std::min_element(peaks.begin(), peaks.end(), better)->misfit;
        for (auto& each : peaks) {
            if (!each.at_edge && each.misfit < least + grid_slack) {
                refine(each);
            }
        }
        std::stable_sort(peaks.begin(), peaks.end(), better);
        return peaks;
    }

    // Newton's method, since a strong signal is far more precise than the grid.
    void refine(peak& found) const
    {
        for (const double step : { 0.5, 0.02 }) {
            const double before = misfit_at(found.position - step);
            const double after = misfit_at(found.position + step);
            const double bend = before + after - 2 * misfit_at(found.position);
            if (!(bend > 0)) {
                break;
            }
            found.curvature = bend / (2 * step * step);
            found.position += std::clamp(step * (before - after) / (2 * bend), -0.6, 0.6);
        }
        found.misfit = std::max(misfit_at(found.position), 0.0);
    }

    double misfit_at(double position) const
    {
        const int node = std::lround(position);
        const double t = position - node;
        const antenna_reals leads = leads_s(d_manifold, position / d_count);
        complex sum;
        double power = 0;
        for (int i = 0; i < d_antennas; i++) {
            const complex between = gain(node, i) * (1 - t * t) +
                                    gain(node - 1, i) * (t * (t - 1) / 2) +
                                    gain(node + 1, i) * (t * (t + 1) / 2);
            const complex turn = std::polar(1.0, tau * d_heard.frequency * leads[i]);
            sum += std::conj(between * turn) * d_heard.vector[i];
            power += std::norm(between);
        }
        return 1 - std::norm(sum) / power;
    }

    // The likelihood is Student's, so a poor match widens the interval by itself. A
    // calibration knows its usual scatter. Geometry is trusted while noise explains the
    // misfit; beyond that, the misfit is the only measure of what is wrong with it.
    void choose_likelihood(const peak& closest)
    {
        const int spare_phases = d_antennas - 2;
        if (d_learned) {
            d_freedom = 2 * d_antennas - 1;
            d_prior = 1;
        } else if (spare_phases > 0 && 2 * closest.misfit / variance(closest.node) >
                                           chi_squared_95(spare_phases)) {
            d_freedom = spare_phases;
            d_prior = 0;
        } else {
            d_freedom = as_if_gaussian;
            d_prior = as_if_gaussian / 2;
        }
    }

    double score(double misfit, int node) const
    {
        const double prior = d_prior * variance(node);
        return (d_learned ? std::log(prior) : 0) -
               (d_freedom + 1) / 2 * std::log(misfit + prior + 1e-20);
    }

    // From the curvature where the peak is sharp, and else from the posterior's mass.
    interval_steps interval(const peak& best) const
    {
        const double scale = best.misfit + d_prior * variance(best.node);
        const double error =
            student_95(d_freedom) * std::sqrt(scale / (d_freedom * best.curvature));
        if (error < 2) {
            return { best.position, error };
        }
        std::vector<std::pair<double, double>> lobe{ { best.node, 1 } }; // place, mass
        const double top = score(d_misfit[best.node], best.node);
        const double reach = d_count * (d_learned ? lobe_reach : 0.49);
        for (const int side : { -1, 1 }) {
            for (int away = 1; away <= reach; away++) {
                const int place = best.node + side * away, n = wrapped(place);
                const double odds = score(d_misfit[n], n) - top;
                if (d_regions[n] != d_regions[best.node] || odds < -lobe_depth) {
                    break;
                }
                lobe.emplace_back(place, std::exp(odds));
            }
        }
        double total = 0, moment = 0;
        for (const auto& [place, mass] : lobe) {
            total += mass;
            moment += mass * place;
        }
        // Echoes pull the peak about, and the mean is the estimate that they harm least.
        const double centre = d_learned ? moment / total : best.position;
        std::sort(lobe.begin(), lobe.end(), [&](auto& a, auto& b) {
            return std::abs(a.first - centre) < std::abs(b.first - centre);
        });
        double held = 0;
        for (const auto& [place, mass] : lobe) {
            if ((held += mass) >= 0.9 * total) {
                return { centre, std::max(std::abs(place - centre), 1.0) + 0.25 };
            }
        }
        return { centre, double(d_count) };
    }

    int wrapped(int node) const { return (node + d_count) % d_count; }
    complex gain(int node, int i) const { return d_manifold.gains(wrapped(node), i); }
    double variance(int node) const
    {
        return d_manifold.scatter[node] + d_heard.variance;
    }

    const array_manifold& d_manifold;
    const std::vector<coverage>& d_regions;
    const int d_count, d_antennas;
    const bool d_learned;
    steering_estimate d_heard;
    Eigen::ArrayXf d_misfit; // [grid]
    double d_freedom = 0, d_prior = 0;
};

bearing_search::bearing_search(array_manifold manifold) : d_manifold(std::move(manifold))
{
    const auto& regions = d_manifold.regions;
    const long count = d_manifold.gains.rows(), antennas = d_manifold.gains.cols();
    if (d_manifold.positions_s.rows() != antennas ||
        d_manifold.delays_s.size() != antennas ||
        long(d_manifold.scatter.size()) != count || long(regions.size()) != count ||
        !std::count(regions.begin(), regions.end(), coverage::covered)) {
        throw std::invalid_argument("the manifold's parts do not fit each other");
    }
    d_leads_s.resize(count, antennas);
    for (int node = 0; node < count; node++) {
        d_leads_s.row(node) = leads_s(d_manifold, double(node) / count).cast<float>();
    }
    d_gain_parts.resize(count, 2 * antennas);
    for (int i = 0; i < antennas; i++) {
        d_gain_parts.col(2 * i) = d_manifold.gains.col(i).real().cast<float>();
        d_gain_parts.col(2 * i + 1) = d_manifold.gains.col(i).imag().cast<float>();
    }
}

bearing bearing_search::locate(const steering_estimate& heard) const
{
    if (heard.vector.size() != d_manifold.gains.cols()) {
        throw std::invalid_argument("the steering vector is of another antenna count");
    }
    return likelihood(*this, heard).best_bearing();
}

} // namespace arraylab
