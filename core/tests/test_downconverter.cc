// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectral/downconverter.h"
#include <doctest/doctest.h>

using namespace arraylab;

namespace {

std::vector<sample>
converted(double tone, double centre, double width, double rate, int count, int chunk)
{
    std::vector<sample> in(count), out;
    for (int n = 0; n < count; n++) {
        in[n] = std::polar(1.0, 2 * M_PI * tone * n);
    }
    downconverter converter(centre, width, rate);
    for (int first = 0; first < count; first += chunk) {
        converter.process(&in[first], std::min(chunk, count - first), out);
    }
    converter.finish(out);
    return out;
}

} // namespace

TEST_CASE("a tone in the band comes out tuned and undelayed, at any rate")
{
    struct setting {
        double centre, width, rate;
    };
    for (const auto [centre, width, rate] : { setting{ 0.1234, 0.02, 0.04 },
                                              { -0.31, 0.1, 0.25 },
                                              { 0.2, 0.003, 1 / 151.3 },
                                              { -0.05, 0.5, 0.7331 },
                                              { 0.0, 0.8, 1 },
                                              { 0.45, 0.06, 0.9 },
                                              { 0.1, 0.3, 2.5 } }) {
        CAPTURE(width);
        const int count = 200'000;
        const double offset = 0.41 * width;
        const auto out = converted(centre + offset, centre, width, rate, count, 7777);
        REQUIRE(out.size() == std::ceil(count * rate - 1e-6));
        double worst = 0;
        for (size_t n = out.size() / 10; n < out.size() * 9 / 10; n++) {
            const auto expected = std::polar(1.0, 2 * M_PI * offset * n / rate);
            worst = std::max(worst, std::abs(std::complex<double>(out[n]) - expected));
        }
        CHECK(worst < 3e-3);
        CHECK(out == converted(centre + offset, centre, width, rate, count, count));
    }
}

TEST_CASE("a tone beside the band is stopped")
{
    const auto out = converted(0.1234 + 0.0213, 0.1234, 0.02, 0.04, 100'000, 100'000);
    for (size_t n = 400; n < out.size() - 400; n++) {
        REQUIRE(std::abs(out[n]) < 2e-3);
    }
}
