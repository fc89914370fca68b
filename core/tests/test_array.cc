// SPDX-License-Identifier: GPL-3.0-or-later
#include "array/beam_weights.h"
#include "array/bearing_search.h"
#include "spectral/quiet_floor.h"
#include <doctest/doctest.h>
#include <random>

using namespace arraylab;
using doctest::Approx;

namespace {

constexpr int bins = 128;
constexpr double tuning = 1e9, rate = 1.28e6;

//! On a line along y, half a wavelength apart.
antenna_vector plane_wave(double azimuth_deg, int antennas = 4)
{
    const double step = -M_PI * std::sin(azimuth_deg * M_PI / 180);
    return antenna_vector::NullaryExpr(
        antennas, [&](long i) { return std::polar(1 / std::sqrt(antennas), i * step); });
}

array_manifold ideal_line(int antennas = 4)
{
    per_antenna<double, 2> positions_s = per_antenna<double, 2>::Zero(antennas, 2);
    positions_s.col(1).setLinSpaced(0, (antennas - 1) * 0.5 / tuning);
    std::vector regions(360, coverage::covered);
    std::fill(regions.begin() + 91, regions.begin() + 270, coverage::mirrored);
    return { positions_s,
             antenna_reals::Zero(antennas),
             tuning,
             Eigen::MatrixXcd::Constant(360, antennas, 1 / std::sqrt(antennas)),
             std::vector(360, 0.0),
             regions,
             false,
             90,
             1 };
}

//! The expected covariance of unit noise, and of the emitters that are added.
struct scene {
    std::vector<float> packed = std::vector<float>(16 * bins);

    scene() { add(antenna_matrix::Identity(4, 4), { 0, bins }); }

    scene& add(const antenna_matrix& covariance, bin_range band)
    {
        for (int i = 0; i < 4; i++) {
            for (int j = 0; j < 4; j++) {
                const auto part =
                    i <= j ? covariance(i, j).real() : covariance(j, i).imag();
                for (int bin = band.first; bin < band.end; bin++) {
                    packed[(i * 4 + j) * bins + bin] += part;
                }
            }
        }
        return *this;
    }
    scene& add(double azimuth_deg, double power, bin_range band)
    {
        const auto wave = plane_wave(azimuth_deg);
        return add(power * wave * wave.adjoint(), band);
    }
    band_covariance view() const { return { packed.data(), 4, bins }; }
    steering_evidence measure(bin_range band, const bin_ranges& others = {}) const
    {
        return measure_steering(view(), { 32, tuning, rate }, { band }, others).at(0);
    }
};

double misfit(const steering_estimate& found, double azimuth_deg)
{
    return 1 - std::norm(found.vector.dot(plane_wave(azimuth_deg)));
}

} // namespace

TEST_CASE("an eigensystem finds the values that a matrix was made from, largest first")
{
    for (const int size : { 1, 2, 4, 16 }) {
        const antenna_vector normal = antenna_vector::Random(size).normalized();
        const antenna_matrix identity = antenna_matrix::Identity(size, size);
        const antenna_matrix reflection = identity - 2 * normal * normal.adjoint();
        const antenna_reals values = antenna_reals::LinSpaced(size, 1, size);
        const antenna_matrix made = reflection * values.asDiagonal() * reflection;
        const eigensystem parts(made);
        CHECK(parts.values.isApprox(values.reverse()));
        CHECK(std::abs(parts.vectors.col(0).dot(reflection.col(size - 1))) == Approx(1));
        CHECK((parts.inverse() * made).isApprox(identity));
        CHECK(whitening::of_covariance(made)(made).isApprox(identity));
    }
}

TEST_CASE("the quiet floor ignores signals over most of the band")
{
    std::vector<float> power(256, 2.0f);
    std::fill_n(power.begin() + 32, 160, 1e4f);
    CHECK(quiet_floor(power.data(), power.size()) == 2.0f);
}

TEST_CASE("a band's steering vector is free of the DC line and of an overlap")
{
    scene both;
    both.add(20, 100, { 50, 90 }).add(-40, 400, { 70, 100 }).add(60, 1e4, { 63, 66 });
    const auto alone = both.measure({ 50, 90 }, { { 70, 100 } }).resolve();
    CHECK(misfit(alone, 20) < 1e-6);
    CHECK(alone.impurity < 1e-6);
    CHECK(both.measure({ 50, 90 }).resolve().impurity > 0.25);

    const auto plain = scene().add(20, 100, { 80, 91 }).measure({ 80, 91 }).resolve();
    CHECK(plain.frequency - tuning == Approx(210e3));
}

TEST_CASE("a band inside a louder one is measured against its flanks")
{
    scene both;
    both.add(-40, 400, { 70, 120 }).add(20, 50, { 90, 100 });
    CHECK(misfit(both.measure({ 90, 100 }, { { 70, 120 } }).resolve(), 20) < 1e-6);
}

TEST_CASE("known noise serves where no bin is quiet")
{
    const antenna_reals noise = Eigen::Vector4d(1, 30, 1, 5);
    scene full;
    full.add(20, 10, { 0, bins })
        .add((noise.array() - 1).matrix().cast<std::complex<double>>().asDiagonal(),
             { 0, bins });
    const auto evidence =
        measure_steering(full.view(), { 32, tuning, rate, noise }, { { 0, bins } });
    CHECK(misfit(evidence.at(0).resolve(), 20) < 1e-6);
    CHECK(misfit(full.measure({ 0, bins }).resolve(), 20) > 0.01);
}

TEST_CASE("evidence that agrees grows surer, and evidence that does not is impure")
{
    const auto from = [](double azimuth_deg) {
        return scene().add(azimuth_deg, 100, { 80, 90 }).measure({ 80, 90 });
    };
    steering_evidence sum;
    CHECK_THROWS_AS(sum.resolve(), std::invalid_argument);
    (sum += from(20)) += from(20);
    CHECK(2 * sum.resolve().variance / from(20).resolve().variance == Approx(1));
    CHECK(misfit(sum.rotated(-plane_wave(20).array().arg()).resolve(), 0) < 1e-6);
    CHECK((sum += from(-20)).resolve().impurity > 0.25);
}

TEST_CASE("a line gives the bearing and its mirror image, within the stated interval")
{
    const bearing_search search(ideal_line());
    std::mt19937 random(1);
    const double variance = 1e-4;
    std::normal_distribution<double> normal(0, std::sqrt(variance / 2));
    int held = 0;
    for (int trial = 0; trial < 1000; trial++) {
        const double truth = -60 + 0.12 * trial;
        antenna_vector vector = plane_wave(truth);
        for (int i = 0; i < vector.size(); i++) {
            vector[i] += std::complex{ normal(random), normal(random) };
        }
        const auto found = search.locate({ vector.normalized(), variance, tuning, 0 });
        held += std::abs(found.azimuth_deg - truth) <= found.error_deg;
        REQUIRE(found.alternatives_deg.size() >= 1);
        REQUIRE(std::abs(found.azimuth_deg + found.alternatives_deg[0]) == Approx(180));
        REQUIRE_FALSE(found.poor_fit);
    }
    CHECK(std::abs(held - 900) < 35);
    const antenna_vector no_wave = Eigen::Vector4cd(0.5, 0.5, 0.5, -0.5);
    CHECK(search.locate({ no_wave, variance, tuning, 0 }).poor_fit);
}

TEST_CASE("a beam passes the emitter that fills the band, and nulls one on part of it")
{
    scene both;
    both.add(20, 100, { 70, 120 }).add(-5, 1000, { 70, 90 });
    const auto weights = beam_weights(1).update(both.view(), { 70, 120 }, 1000).value();
    CHECK(std::abs(weights.dot(2 * plane_wave(20))) == Approx(1).epsilon(0.02));
    CHECK(std::abs(weights.dot(2 * plane_wave(-5))) < 0.02);
}
