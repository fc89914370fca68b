// SPDX-License-Identifier: GPL-3.0-or-later
// Finds each band's signature: how its emitter, and no other, reaches the antennas.
#include "array/band_covariance.h"
#include <optional>
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;
using namespace arraylab;
using namespace py::literals;

namespace {

template <typename T>
using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

constexpr int header_values = 4;
constexpr double looks_per_bin = 18.0 / 35; // A Hann window ties bins to each other.
constexpr double least_own_share = 0.15;    // of a band, for it to be read there alone
constexpr double loud_neighbour = 10;       // Its sidelobes may outweigh the signal.
constexpr double least_contrast = 2;        // over the flanks
constexpr double same_direction = 0.9;      // of two signatures: their squared match
constexpr double least_variance = 1e-14;
constexpr double pull = 0.15; // of a second emitter: the variance over its squared share

struct band {
    bin_range bins;
    double level; // mean power, over the noise
};

struct signature {
    column direction;
    double variance; // of its error, in each complex dimension
    double impurity; // a second emitter's power over the first's
    double contrast; // over the background
};

// The direction in which a covariance most exceeds its background.
signature strongest(const matrix& covariance, const whitening& background, double looks)
{
    const eigensystem parts(background(covariance));
    const auto& values = parts.values;
    const int antennas = values.size();
    const auto mean_from = [&](int first) {
        return std::accumulate(values.begin() + first, values.end(), 0.0) /
               (antennas - first);
    };
    const column direction = background.back * parts.vectors[0];
    const double spread = inner(background.back.values, background.back.values).real() /
                          (antennas * inner(direction, direction).real());
    // The first look goes on the direction itself, and only the others show the noise.
    const double rest = mean_from(1), spare_looks = looks - 1;
    const double variance =
        spread * values[0] * rest / (spare_looks * std::pow(values[0] - rest, 2));
    double impurity = 0;
    if (antennas > 2 &&
        values[1] > mean_from(2) * (1.6 + 3 * std::sqrt(antennas / looks))) {
        impurity = (values[1] - mean_from(2)) / (values[0] - mean_from(2));
    }
    return { unit(direction),
             variance < 1 ? std::max(variance, least_variance) : 1,
             impurity,
             values[0] };
}

struct reading {
    signature found;
    double middle;         // of the power that was read, as a position
    double drowning_level; // of a neighbour that overlaps it
};

class frame_reader
{
public:
    frame_reader(band_covariance spectrum, double slices)
        : d_spectrum(spectrum), d_looks(slices * looks_per_bin), d_noise(spectrum.noise())
    {
    }

    void add_band(double lower, double upper)
    {
        const auto bins = d_spectrum.between(lower, upper);
        d_bands.push_back({ bins, moments({ bins }).first / bins.size() });
    }

    // A band that points the same way as the one that it lies under may show only that.
    std::vector<reading> read_all() const
    {
        std::vector<reading> readings;
        for (size_t index = 0; index < d_bands.size(); index++) {
            readings.push_back(read(index));
        }
        for (size_t index = 0; index < d_bands.size(); index++) {
            auto& [found, middle, drowning_level] = readings[index];
            const auto own = d_bands[index].bins;
            for (size_t other = 0; other < d_bands.size(); other++) {
                const auto& [bins, level] = d_bands[other];
                if (other != index && bins.first < own.end && bins.end > own.first &&
                    level > drowning_level &&
                    std::norm(inner(found.direction, readings[other].found.direction)) >
                        same_direction) {
                    found.impurity = 1;
                }
            }
        }
        return readings;
    }

private:
    reading read(size_t index) const
    {
        const auto& [bins, level] = d_bands[index];
        bin_ranges own{ bins };
        bool shadowed = false;
        for (const auto& other : d_bands) {
            if (&other == &d_bands[index]) {
                continue;
            }
            const auto [first, end] = other.bins;
            const int width = end - first;
            const int margin = other.level > level / 2 ? width / 20 + 1 : 0;
            if (first - margin < bins.end && end + margin > bins.first) {
                own = without(own, { first - margin, end + margin });
            }
            shadowed |= other.level > loud_neighbour * level &&
                        first - width < bins.end && end + width > bins.first;
        }
        const bool covered = count_bins(own) < least_own_share * bins.size();
        own = d_spectrum.without_dc(covered ? bin_ranges{ bins } : own);
        const matrix covariance = d_spectrum.mean(own);
        const double looks = std::max(d_looks * count_bins(own), 1.0);
        const auto [power, moment] = moments(own);
        const double middle = power > 0 ? moment / power : bins.first;
        const double drowning = covered ? 0 : loud_neighbour * power / count_bins(own);

        if (covered || shadowed) {
            if (const auto found = against_flanks(covariance, bins, looks)) {
                return { *found, middle, drowning };
            }
        }
        auto found = strongest(covariance, d_noise, looks);
        found.impurity = covered ? 1 : found.impurity;
        return { found, middle, drowning };
    }

    // What lies beside a band shows how the emitters that spill into it arrive.
    std::optional<signature>
    against_flanks(const matrix& covariance, bin_range bins, double looks) const
    {
        const auto flanks = d_spectrum.without_dc(d_spectrum.flanks(bins));
        const matrix beside = d_spectrum.mean(flanks);
        const double flank_looks = d_looks * count_bins(flanks);
        if (flank_looks < 4 * d_spectrum.antennas || !(beside.trace() > 0)) {
            return std::nullopt;
        }
        const auto found = strongest(covariance, whitening(beside), looks);
        return found.contrast > least_contrast ? std::optional(found) : std::nullopt;
    }

    // The power over the noise, and its first moment along the spectrum.
    std::pair<double, double> moments(const bin_ranges& ranges) const
    {
        double total = 0, total_moment = 0;
        for (int i = 0; i < d_spectrum.antennas; i++) {
            const float* row = d_spectrum.row(i, i);
            const float scale = d_noise.forward(i, i).real();
            for (const auto& range : ranges) {
                float power = 0, moment = 0;
#pragma omp simd reduction(+ : power, moment)
                for (int bin = range.first; bin < range.end; bin++) {
                    const float value = row[bin] * scale * scale;
                    power += value;
                    moment += value * (bin + 0.5f);
                }
                total += power;
                total_moment += moment;
            }
        }
        return { total, total_moment };
    }

    const band_covariance d_spectrum;
    const double d_looks; // in each bin
    const whitening d_noise;
    std::vector<band> d_bands;
};

py::array_t<std::complex<double>> measure_signatures(const array<float>& covariance,
                                                     const array<float>& bands,
                                                     double slices,
                                                     double frequency,
                                                     double rate)
{
    if (covariance.ndim() != 3 || covariance.shape(0) != covariance.shape(1) ||
        covariance.shape(0) < 2 || bands.ndim() != 2) {
        throw std::invalid_argument("expected [antennas, antennas, bins] and [bands, 2]");
    }
    const frame_shape shape(covariance.shape(0), covariance.shape(2), 1);
    const py::ssize_t count = bands.shape(0);
    const py::ssize_t width = header_values + shape.antennas * shape.antennas;
    py::array_t<std::complex<double>> rows({ count, width });
    if (count == 0) {
        return rows;
    }
    frame_reader reader({ covariance.data(), shape.antennas, shape.fft_size }, slices);
    for (py::ssize_t index = 0; index < count; index++) {
        reader.add_band(bands.at(index, 0), bands.at(index, 1));
    }
    const auto readings = reader.read_all();
    for (py::ssize_t index = 0; index < count; index++) {
        const auto& [found, middle, drowning_level] = readings[index];
        const double weight = 1 / found.variance;
        auto* row = rows.mutable_data(index);
        row[0] = weight;
        row[1] = weight * (frequency + rate * ((middle - 0.5) / shape.fft_size - 0.5));
        row[2] = weight * found.impurity;
        row[3] = 1;
        matrix outer(shape.antennas);
        if (std::isfinite(std::norm(found.direction[0]))) { // Silence has no direction.
            outer.add_outer(found.direction, weight);
        }
        std::copy(outer.values.begin(), outer.values.end(), row + header_values);
    }
    return rows;
}

py::tuple resolve_signatures(const array<std::complex<double>>& sums)
{
    const py::ssize_t count = sums.shape(0);
    const int antennas = std::lround(std::sqrt(sums.shape(1) - header_values));
    if (antennas < 2 || sums.shape(1) != header_values + antennas * antennas) {
        throw std::invalid_argument("expected rows from measure_signatures");
    }
    array<std::complex<double>> vectors({ count, py::ssize_t(antennas) });
    array<double> noise(count), frequencies(count), impurities(count);
    for (py::ssize_t index = 0; index < count; index++) {
        const auto* row = sums.data(index);
        const double variance = 1 / row[0].real(), frames = row[3].real();
        matrix outer(antennas);
        std::copy_n(row + header_values, outer.values.size(), outer.values.begin());
        const eigensystem parts(outer);
        // Frames that disagree by more than noise explains show movement, or a second
        // emitter.
        const double drift =
            std::max(1 - (parts.values[0] + 2 * (antennas - 1) * frames) * variance, 0.0);
        const double impurity = std::min(row[2].real() * variance, 1.0);
        std::copy_n(parts.vectors[0].begin(), antennas, vectors.mutable_data(index));
        noise.mutable_at(index) = variance + drift + pull * impurity * impurity;
        frequencies.mutable_at(index) = row[1].real() * variance;
        impurities.mutable_at(index) = impurity + drift;
    }
    return py::make_tuple(vectors, noise, frequencies, impurities);
}

} // namespace

void bind_steering(py::module m)
{
    m.def("measure_signatures",
          &measure_signatures,
          "covariance"_a,
          "bands"_a,
          "slices"_a,
          "frequency"_a,
          "rate"_a);
    m.def("resolve_signatures", &resolve_signatures, "sums"_a);
}
