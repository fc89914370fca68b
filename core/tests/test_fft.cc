// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/fft.h"
#include <doctest/doctest.h>
#include <hwy/targets.h>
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
        for (const auto target : hwy::SupportedAndGeneratedTargets()) {
            CAPTURE(size);
            CAPTURE(hwy::TargetName(target));
            hwy::SetSupportedTargetsForTest(target);
            fft(size).transform(in.data(), window.data(), re.data(), im.data());
            hwy::SetSupportedTargetsForTest(0);
            for (const auto& [bin, value] : expected) {
                const std::complex<double> found(re[bin], im[bin]);
                CHECK(std::abs(found - value) < 3e-6 * std::sqrt(size));
            }
        }
    }
}

TEST_CASE("fast_log2 is the C library's")
{
    for (float x = 1e-37f; x < 1e37f; x *= 1.0371f) {
        CHECK(fast_log2(x) == doctest::Approx(std::log2(x)).epsilon(3e-7));
    }
}
