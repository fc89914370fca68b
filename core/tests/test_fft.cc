// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/fft.h"
#include "vector_levels.h"
#include <random>

using namespace arraylab;

TEST_CASE("the FFT equals the plain DFT at every vector level")
{
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    for (const int size :
         { 8, 64, 192, 256, 512, 1024, 2048, 4096, 8192, 16384, 65536 }) {
        std::vector<sample> in(size);
        std::vector<float> window(size), re(size), im(size);
        for (int n = 0; n < size; n++) {
            in[n] = { normal(random), normal(random) };
            window[n] = normal(random);
        }
        std::vector<std::pair<int, std::complex<double>>> expected;
        for (int trial = 0; trial < 64; trial++) {
            const long bin = random() % size;
            std::complex<double> total;
            for (long n = 0; n < size; n++) {
                total += std::complex<double>(in[n] * window[n]) *
                         std::polar(1.0, -2 * M_PI * (n * bin % size) / size);
            }
            expected.emplace_back(bin, total);
        }
        at_every_vector_level([&] {
            CAPTURE(size);
            fft(size).transform(in.data(), window.data(), re.data(), im.data());
            for (const auto& [bin, value] : expected) {
                const std::complex<double> found(re[bin], im[bin]);
                CHECK(std::abs(found - value) < 3e-6 * std::sqrt(size));
            }
        });
    }
}

TEST_CASE("a spectrogram's cells and power are the FFT's at every vector level")
{
    std::mt19937 random(2);
    std::normal_distribution<float> normal;
    for (const int size : { 8, 192, 256, 512, 2048, 16384 }) {
        std::vector<sample> in(size);
        std::generate(
            in.begin(), in.end(), [&] { return sample(normal(random), normal(random)); });
        std::vector<float> window(size, 1 / std::sqrt(size)), re(size), im(size);
        fft(size).transform(in.data(), window.data(), re.data(), im.data());
        at_every_vector_level([&] {
            slice_store store;
            store.reshape(2, size, 1);
            for (const int antenna : { 0, 1, 0, 1 }) {
                fft(size).transform(in.data(), window.data(), store.row(0, antenna));
            }
            float worst_cell = 0, worst_power = 0;
            for (int bin = 0; bin < size; bin++) {
                const sample expected(re[bin], im[bin]);
                const cell found = store[0].cells[store.stride() + bin];
                const float error =
                    std::abs(sample(real_part(found), imaginary_part(found)) - expected);
                worst_cell = std::max(worst_cell, error / (std::abs(expected) + 1e-2f));
                worst_power = std::max(
                    worst_power, std::abs(store[0].power[bin] - 2 * std::norm(expected)));
            }
            CHECK(worst_cell < 0x1p-8f);
            CHECK(worst_power < 1e-4f);
        });
    }
}

TEST_CASE("fast_log2 is the C library's")
{
    for (float x = 1e-37f; x < 1e37f; x *= 1.0371f) {
        CHECK(fast_log2(x) == doctest::Approx(std::log2(x)).epsilon(3e-7));
    }
}
