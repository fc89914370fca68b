// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/band_sampler.h"
#include "spectral/covariance_kernel.h"
#include "vector_levels.h"
#include <random>

using namespace arraylab;

namespace {

constexpr int bins = 160, slices = 9;

// The same random spectra, as cells and as planes of floats.
struct spectra {
    slice_store store;
    spectrogram view;
    std::vector<float> planes; // [slices, antennas, (real, imaginary), bins]

    explicit spectra(int antennas)
        : view{ antennas, bins, 0, 1, 0, 1, {} }, planes(slices * antennas * 2 * bins)
    {
        std::mt19937 random(antennas);
        std::normal_distribution<float> normal;
        store.reshape(antennas, bins, slices);
        for (int row = 0; row < slices * antennas; row++) {
            for (int bin = 0; bin < bins; bin++) {
                const cell value = to_cell(normal(random), normal(random));
                store.row(row / antennas, row % antennas).cells[bin] = value;
                planes[2 * row * bins + bin] = real_part(value);
                planes[(2 * row + 1) * bins + bin] = imaginary_part(value);
            }
        }
        for (int slice = 0; slice < slices; slice++) {
            view.slices.push_back(store[slice]);
        }
    }

    // The sum of antenna i times the conjugate of j.
    sample product(int i, int j, index_range some_slices, index_range some_bins) const
    {
        sample total;
        for (int slice = some_slices.first; slice < some_slices.end; slice++) {
            for (int bin = some_bins.first; bin < some_bins.end; bin++) {
                const auto value = [&](int antenna) {
                    const float* re =
                        &planes[2 * (slice * view.antennas + antenna) * bins + bin];
                    return sample(re[0], re[bins]);
                };
                total += value(i) * std::conj(value(j));
            }
        }
        return total;
    }
};

} // namespace

TEST_CASE("the covariance kernel equals the plain sums at every vector level")
{
    for (const int antennas : { 1, 2, 3, 4, 5, 6, 7, 9, 16 }) {
        const spectra made(antennas);
        slice_group<cell> cells{ antennas, made.view.stride(), 0, slices };
        slice_group<float> floats{ antennas, 2 * bins, bins, slices };
        for (int slice = 0; slice < slices; slice++) {
            cells.slices[slice] = made.view.slices[slice].cells;
            floats.slices[slice] = &made.planes[slice * antennas * 2 * bins];
        }
        at_every_vector_level([&] {
            std::vector<float> packed(antennas * antennas * bins, 7);
            add_covariance(cells, { packed.data(), bins, 0.25f, true });
            add_covariance(floats, { packed.data(), bins, 0.75f, false });
            float worst = 0;
            for (size_t n = 0; n < packed.size(); n++) {
                const int bin = n % bins, i = n / bins / antennas,
                          j = n / bins % antennas;
                const auto sum = made.product(
                    std::min(i, j), std::max(i, j), { 0, slices }, { bin, bin + 1 });
                worst = std::max(
                    worst, std::abs(packed[n] - (i <= j ? sum.real() : sum.imag())));
            }
            CHECK(worst < 1e-4f);
        });
    }
}

TEST_CASE("a band sampler sums its live antennas at every vector level")
{
    const spectra made(5);
    const std::vector<float> gains{ 1, 0, 2, 0.5f, 3 };
    const int live[] = { 0, 2, 3, 4 };
    for (const index_range band : { index_range{ 5, 6 }, { 3, 32 }, { 119, 160 } }) {
        at_every_vector_level([&] {
            band_sampler sampler(made.view, gains);
            sampler.add_bins(band, band_sampler::max_runs);
            small_covariance each[slices];
            sampler.measure({ 0, slices }, each);
            const auto mean = sampler.mean({ 2, 6 });
            for (int entry = 0; entry < 16; entry++) {
                const int i = live[entry / 4], j = live[entry % 4];
                const auto expected = [&](index_range some) {
                    const auto sum = made.product(i, j, some, band) *
                                     (gains[i] * gains[j] / some.size());
                    return doctest::Approx((i == j ? 1 : M_SQRT2) *
                                           (i <= j ? sum.real() : sum.imag()))
                        .epsilon(1e-4);
                };
                CHECK(each[8][entry] == expected({ 8, 9 }));
                CHECK(mean[entry] == expected({ 2, 6 }));
            }
        });
    }
}
