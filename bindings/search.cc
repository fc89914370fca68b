// SPDX-License-Identifier: GPL-3.0-or-later
// Finds the bearing whose response best matches a signature, and how sure that is.
#include "cpu_dispatch.h"
#include <algorithm>
#include <cmath>
#include <complex>
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <vector>

namespace py = pybind11;
using namespace py::literals;

namespace {

template <typename T>
using array = py::array_t<T, py::array::c_style | py::array::forcecast>;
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

constexpr double least_poor_misfit = 0.1, poor_over_usual = 6;

enum region : int8_t { mirrored, uncovered, covered };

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

// Adds conj(response * exp(2 pi j path * frequency)) * value at each bearing.
ARRAYLEARN_CPU_CLONES void correlate(const float* __restrict path,
                                     const float* __restrict response,
                                     float frequency,
                                     std::complex<float> value,
                                     int count,
                                     float* __restrict sum)
{
#pragma omp simd
    for (int n = 0; n < count; n++) {
        const float turns = path[n] * frequency;
        const float x = float(M_PI) * (turns - int(turns + std::copysign(0.5f, turns)));
        const float xx = x * x; // Series for half of the angle, which is then doubled.
        const float s =
            x *
            (1 + xx * (-1.f / 6 + xx * (1.f / 120 + xx * (xx / 362880 - 1.f / 5040))));
        const float c =
            1 + xx * (-0.5f + xx * (1.f / 24 + xx * (xx / 41420 - 1.f / 720)));
        const float cosine = c * c - s * s, sine = 2 * s * c;
        const float re = response[n] * cosine - response[count + n] * sine;
        const float im = response[n] * sine + response[count + n] * cosine;
        sum[n] += re * value.real() + im * value.imag();
        sum[count + n] += re * value.imag() - im * value.real();
    }
}

struct peak {
    int node;
    double position; // in steps of the grid
    double misfit;   // the share of the signature's power that the response leaves
    double curvature = 0, score = 0;
    bool at_edge; // of its region, with the misfit still falling
};

class search
{
public:
    search(const array<double>& seconds,
           const array<complex>& gains,
           const array<double>& scatter,
           const array<int8_t>& regions,
           bool learned,
           double line,
           double widening)
        : d_count(gains.shape(0)),
          d_antennas(gains.shape(1)),
          d_learned(learned),
          d_line(line),
          d_widening(widening),
          d_seconds(seconds.data(), seconds.data() + seconds.size()),
          d_gains(gains.data(), gains.data() + gains.size()),
          d_scatter(scatter.data(), scatter.data() + scatter.size()),
          d_regions(regions.data(), regions.data() + regions.size()),
          d_sum(2 * d_count),
          d_misfit(d_count)
    {
        if (seconds.size() != 2 * d_antennas || scatter.size() != d_count ||
            regions.size() != d_count ||
            !std::count(d_regions.begin(), d_regions.end(), covered)) {
            throw std::invalid_argument("the response's parts do not fit each other");
        }
        for (int i = 0; i < d_antennas; i++) {
            for (int n = 0; n < d_count; n++) {
                d_paths.push_back(lead(i, std::polar(1.0, tau * n / d_count)));
            }
            for (int part = 0; part < 2; part++) {
                for (int n = 0; n < d_count; n++) {
                    d_planes.push_back(part ? gain(n, i).imag() : gain(n, i).real());
                }
            }
        }
    }

    array<double> locate(const array<complex>& vectors,
                         const array<double>& noise,
                         const array<double>& frequencies)
    {
        if (vectors.ndim() != 2 || vectors.shape(1) != d_antennas) {
            throw std::invalid_argument("the signatures are of another antenna count");
        }
        array<double> rows({ vectors.shape(0), py::ssize_t(7) });
        for (py::ssize_t index = 0; index < vectors.shape(0); index++) {
            d_vector.assign(vectors.data(index), vectors.data(index) + d_antennas);
            d_noise = noise.at(index);
            d_frequency = frequencies.at(index);
            locate_one(rows.mutable_data(index));
        }
        return rows;
    }

private:
    void locate_one(double* row)
    {
        if (!d_learned) {
            ignore_levels();
        }
        scan();
        auto peaks = find_peaks();
        choose_likelihood(peaks[0]);
        for (auto& each : peaks) {
            each.score = score(each.misfit, each.node);
        }
        const auto best_with = [&](double handicap) {
            const auto odds = [&](const peak& each) {
                return each.score - handicap * (d_regions[each.node] == uncovered);
            };
            return *std::max_element(peaks.begin(), peaks.end(), [&](auto& a, auto& b) {
                return odds(a) < odds(b);
            });
        };
        const peak best = best_with(outside_odds);
        const auto [position, error] = interval(best);

        const peak* rival = nullptr;
        for (const auto& each : peaks) {
            const bool apart = std::abs(std::remainder(each.position - position,
                                                       d_count)) > std::max(error, 1.0);
            const double allowance = d_regions[each.node] == covered ? rival_odds : 0;
            const bool close = each.score > best.score - allowance ||
                               (!d_learned && each.misfit < best.misfit + alike_misfits);
            if (apart && close && !each.at_edge && each.node != best.node &&
                (!rival || each.score > rival->score)) {
                rival = &each;
            }
        }
        const double degrees = 360.0 / d_count;
        row[0] = reported(position * degrees);
        row[1] = std::min(error * degrees * d_widening, 180.0);
        row[2] = d_regions[best_with(rival_odds).node] == uncovered;
        row[3] = best.misfit >
                 std::max(poor_over_usual * (d_antennas - 1) * variance(best.node),
                          least_poor_misfit);
        row[4] = reported(2 * d_line - row[0]);
        row[5] = rival ? reported(rival->position * degrees) : NAN;
        // Where a calibration covers both sides of a line, the rival may be the mirror
        // image.
        row[5] = std::abs(reported(row[5] - row[4])) < row[1] + degrees ? NAN : row[5];
        row[6] = reported(2 * d_line - row[5]);
    }

    // Geometry says nothing of the antennas' gains. Scaled so, a signature with the right
    // phases fits exactly, and its faded antennas count for less.
    void ignore_levels()
    {
        double sum = 0;
        for (const auto value : d_vector) {
            sum += std::sqrt(std::norm(value) / d_antennas);
        }
        for (auto& value : d_vector) {
            value /= sum;
        }
    }

    void scan()
    {
        std::fill(d_sum.begin(), d_sum.end(), 0.0f);
        for (int i = 0; i < d_antennas; i++) {
            correlate(&d_paths[i * d_count],
                      &d_planes[2 * i * d_count],
                      d_frequency,
                      std::complex<float>(d_vector[i]),
                      d_count,
                      d_sum.data());
        }
        for (int n = 0; n < d_count; n++) {
            const float re = d_sum[n], im = d_sum[d_count + n];
            d_misfit[n] = std::max(1 - re * re - im * im, 0.0f);
        }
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
            if (d_regions[n] != mirrored &&
                (falls || d_regions[before] != d_regions[n]) &&
                (rises || d_regions[after] != d_regions[n])) {
                const bool at_edge = (!falls && d_regions[before] != mirrored) ||
                                     (!rises && d_regions[after] != mirrored);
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
        const complex bearing = std::polar(1.0, tau * position / d_count);
        complex sum;
        double power = 0;
        for (int i = 0; i < d_antennas; i++) {
            const complex between = gain(node, i) * (1 - t * t) +
                                    gain(node - 1, i) * (t * (t - 1) / 2) +
                                    gain(node + 1, i) * (t * (t + 1) / 2);
            const complex turn = std::polar(1.0, tau * d_frequency * lead(i, bearing));
            sum += std::conj(between * turn) * d_vector[i];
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

    // The estimate, and half of the width of its 90% interval, in steps.
    std::pair<double, double> interval(const peak& best) const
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
        return { centre, d_count };
    }

    // How much sooner than the origin an antenna hears; azimuth runs from +x towards -y.
    double lead(int antenna, complex bearing) const
    {
        return d_seconds[2 * antenna] * bearing.real() -
               d_seconds[2 * antenna + 1] * bearing.imag();
    }

    int wrapped(int node) const { return (node + d_count) % d_count; }
    complex gain(int node, int i) const
    {
        return d_gains[wrapped(node) * d_antennas + i];
    }
    double variance(int node) const { return d_scatter[node] + d_noise; }

    const int d_count, d_antennas;
    const bool d_learned;
    const double d_line, d_widening;
    const std::vector<double> d_seconds; // [antennas, 2]
    const std::vector<complex> d_gains;  // [count, antennas]
    const std::vector<double> d_scatter;
    const std::vector<int8_t> d_regions;
    std::vector<float> d_paths, d_planes; // [antennas, count], [antennas, 2, count]

    // Of the signature in hand.
    std::vector<complex> d_vector;
    std::vector<float> d_sum, d_misfit;
    double d_noise = 0, d_frequency = 0, d_freedom = 0, d_prior = 0;
};

} // namespace

void bind_search(py::module m)
{
    py::class_<search>(m, "Search")
        .def(py::init<const array<double>&,
                      const array<complex>&,
                      const array<double>&,
                      const array<int8_t>&,
                      bool,
                      double,
                      double>(),
             "seconds"_a,
             "gains"_a,
             "scatter"_a,
             "regions"_a,
             "learned"_a,
             "line"_a,
             "widening"_a)
        .def("locate", &search::locate, "vectors"_a, "noise"_a, "frequencies"_a);
}
