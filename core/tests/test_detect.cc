// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/engine.h"
#include <doctest/doctest.h>
#include <random>

using namespace arraylab;

namespace {

burst heard(interval time, interval band, bool ongoing)
{
    return { { time, band }, ongoing, 1024, 0.9f, 0, 100, 1 };
}

// Stand-ins for the networks: one fixed band, which is on wherever its level is high.
networks plain_networks(interval band)
{
    const auto bands = [=](const network_batch& input) {
        return std::vector<std::vector<float>>{
            { float(band.low), float(band.high), 0.9f },
            std::vector<float>(input.columns * cell_bins / floor_bins)
        };
    };
    const auto timing = [](const network_batch& input) {
        std::vector<float> curves(input.views * 4 * input.columns);
        for (size_t view = 0; view < size_t(input.views); view++) {
            for (int n = 0; n < input.columns; n++) {
                curves[view * 4 * input.columns + n] =
                    input.values[view * input.rows * input.columns + n] > 1;
            }
        }
        return std::vector<std::vector<float>>{ curves };
    };
    return { bands, timing, [](const auto&) {
                return std::vector<std::vector<float>>();
            } };
}

} // namespace

TEST_CASE("non-maximum suppression keeps one proposal a signal, at its voters' mean")
{
    const float rows[] = { 10,   20, 0.8f, 11,    21, 0.8f, 50, 60,
                           0.5f, 80, 90,   0.05f, 9,  8,    1 };
    const auto merged = merge_proposals(rows, 5, { 0, 55 }, 0.2f);
    REQUIRE(merged.size() == 2);
    CHECK(merged[0].band.low == doctest::Approx(10.5));
    CHECK(merged[1].band.high == 55);
}

TEST_CASE("a burst that is seen to go on is joined, and one that follows it is not")
{
    tracker tracks(1024, true);
    tracks.update({ heard({ 9000, 64512 }, { 100, 200 }, true) }, 64512);
    tracks.update({ heard({ 9100, 90000 }, { 102, 202 }, false),
                    heard({ 91000, 95000 }, { 100, 200 }, false) },
                  130048);
    const auto ended = tracks.flush();
    REQUIRE(ended.size() == 2);
    CHECK(ended[0].place().time.low == 9000);
    CHECK(ended[0].place().time.high == 90000);
    CHECK(ended[1].place().time.low == 91000);
}

TEST_CASE("the engine times a tone across frames, and measures its power")
{
    const frame_shape shape(2, 256, 32);
    const int length = shape.samples(), start = 3000, end = 2 * length + 1000;
    std::mt19937 random(1);
    std::normal_distribution<float> normal(0, 0.01f);
    std::vector<sample> samples(2 * 4 * length);
    for (int n = 0; n < 2 * 4 * length; n++) {
        const int time = n % (4 * length);
        samples[n] = sample(normal(random), normal(random)) +
                     std::polar(0.1f * (time >= start && time < end),
                                float(M_PI / 2 * (time % 4)));
    }
    interval proposed{ 188, 197 };
    int step = 128;
    SUBCASE("by its networks") {}
    SUBCASE("by its backstop, if they look elsewhere")
    {
        proposed = { 20, 30 };
        step = 256; // It finds the tone's own band, which is so narrow that it is timed
                    // slowly.
    }
    engine detector({ shape, 0.5f, false, 2 }, plain_networks(proposed));
    std::vector<input_frame> frames;
    for (int frame = 0; frame < 4; frame++) {
        frames.push_back({ frame * length, length, { 0, 1 }, false });
    }
    std::vector<signal_row> rows;
    for (const auto& result : detector.process(frames, [&](size_t index, sample*) {
             return antenna_samples{ &samples[index * length],
                                     &samples[(4 + index) * length] };
         })) {
        rows.insert(rows.end(), result.ended.begin(), result.ended.end());
    }
    CHECK(detector.flush().empty());
    REQUIRE(rows.size() == 1);
    CHECK(std::abs(rows[0].sample_start - start) < step);
    CHECK(std::abs(rows[0].sample_start + rows[0].sample_count - end) < step);
    CHECK(rows[0].power_dbfs == doctest::Approx(-20).epsilon(0.01));
}

TEST_CASE("a frame with more bands than can be timed sheds the rest, and counts them")
{
    const frame_shape shape(1, 8192, 4);
    auto models = plain_networks({});
    models.bands = [](const network_batch&) {
        std::vector<float> rows;
        for (float lower = 0; lower < 8000; lower += 10) {
            rows.insert(rows.end(), { lower, lower + 8, 0.9f });
        }
        return std::vector<std::vector<float>>{ rows,
                                                std::vector<float>(8192 / floor_bins) };
    };
    std::mt19937 random(1);
    std::vector<sample> samples(shape.samples());
    std::generate(samples.begin(), samples.end(), [&] { return random() / 4e9f; });
    engine detector({ shape, 0.5f, false, 1 }, models);
    detector.process({ { 0, shape.samples(), { 0, 1 }, false } },
                     [&](size_t, sample*) { return antenna_samples{ samples.data() }; });
    CHECK(detector.bursts_shed() == 800 - 512);
}
