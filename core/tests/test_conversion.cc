// SPDX-License-Identifier: GPL-3.0-or-later
#include "samples/conversion.h"
#include <cmath>
#include <doctest/doctest.h>
#include <random>

using namespace arraylab;

namespace {

sample first_sample(std::string_view datatype, std::vector<uint8_t> bytes)
{
    const deinterleaver reader(datatype, 1, { 0 });
    REQUIRE(reader.row_bytes() == bytes.size());
    sample value, *output = &value;
    reader.read(reinterpret_cast<const char*>(bytes.data()), 1, &output, 0);
    return value;
}

template <typename Part>
void check_round_trip(std::string_view datatype, int num_channels)
{
    constexpr size_t count = 1301;
    std::mt19937 random(1);
    const auto part = [&] { return int16_t(random()) / 32768.0f; };
    std::vector<std::vector<sample>> channels(num_channels, std::vector<sample>(count));
    std::vector<const sample*> inputs;
    for (auto& channel : channels) {
        for (auto& value : channel)
            value = { part(), part() };
        inputs.push_back(channel.data());
    }
    std::vector<Part> rows(2 * count * num_channels);
    interleave(inputs.data(), num_channels, count, rows.data());
    const float scale = std::is_integral_v<Part> ? 32768 : 1;
    CHECK(rows[2 * num_channels * 300 + 1] == channels[0][300].imag() * scale);
    CHECK(rows.back() == channels.back().back().imag() * scale);

    std::vector<sample> last(count), first(count);
    sample* outputs[] = { last.data(), first.data() };
    deinterleaver(datatype, num_channels, { size_t(num_channels - 1), 0 })
        .read(reinterpret_cast<const char*>(rows.data()), count, outputs, 0);
    CHECK(last == channels.back());
    CHECK(first == channels.front());
}

} // namespace

TEST_CASE("each kind of part has its scale, offset and byte order")
{
    const sample expected(0.5, -1);
    CHECK(first_sample("ci8", { 0x40, 0x80 }) == expected);
    CHECK(first_sample("cu8", { 0xc0, 0 }) == expected);
    CHECK(first_sample("ci16_le", { 0, 0x40, 0, 0x80 }) == expected);
    CHECK(first_sample("cu16_be", { 0xc0, 0, 0, 0 }) == expected);
    CHECK(first_sample("ci24_le", { 0, 0, 0x40, 0, 0, 0x80 }) == expected);
    CHECK(first_sample("cf32_be", { 0x3f, 0, 0, 0, 0xbf, 0x80, 0, 0 }) == expected);
    CHECK(first_sample("ri24_be", { 0xff, 0xff, 0xfe }) == sample(-0x1p-22f));
    CHECK(first_sample("ru32_le", { 1, 0, 0, 0x80 }) == sample(0x1p-31f));
    CHECK_THROWS_AS(deinterleaver("cf16_le", 1, { 0 }), std::invalid_argument);
    CHECK_THROWS_AS(deinterleaver("ci8", 2, { 2 }), std::invalid_argument);
}

TEST_CASE("what is interleaved reads back, for any number of channels")
{
    for (const int num_channels : { 1, 2, 3, 4, 17 }) {
        check_round_trip<int16_t>("ci16_le", num_channels);
        check_round_trip<float>("cf32_le", num_channels);
    }
}

TEST_CASE("16-bit parts are rounded and clipped, and clipping is counted")
{
    const sample values[] = {
        { 1.4f / 32768, -1.6f / 32768 }, { 1, -1 }, { 1e30f, -INFINITY }, { NAN, 0.25 }
    };
    const sample* channel = values;
    std::vector<int16_t> rows(8);
    interleave(&channel, 1, 4, rows.data());
    CHECK(rows == std::vector<int16_t>{ 1, -2, 32767, -32768, 32767, -32768, 0, 8192 });
    CHECK(count_clipped(values, 4) == 3);
}
