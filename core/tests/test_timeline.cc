// SPDX-License-Identifier: GPL-3.0-or-later
#include "timeline/channel_clock.h"
#include "timeline/timeline.h"
#include <doctest/doctest.h>

using namespace arraylab;

namespace {

constexpr double rate = 1000;

template <typename T, typename Value>
mark at(uint64_t sample, std::optional<T> mark::*field, Value value)
{
    mark told;
    told.sample = sample;
    told.*field = value;
    return told;
}

std::vector<span>
cut_all(const std::vector<mark>& marks, uint64_t end, uint64_t max_length)
{
    timeline line(rate, 1e6);
    for (const auto& told : marks) {
        line.add(told);
    }
    std::vector<span> spans;
    while (line.position() < end) {
        spans.push_back(line.cut(std::min(max_length, end - line.position())));
    }
    return spans;
}

const mark started = at(0, &mark::time, instant{ 100, 0 });

} // namespace

TEST_CASE("an instant tells samples apart decades after the epoch")
{
    const instant start{ 1'700'000'000, 0.999'999'99 };
    CHECK(start.after(1, 50e6).seconds == start.seconds + 1);
    CHECK(start.after(1, 50e6).samples_since(start, 50e6) == 1);
    CHECK(start.after(-4'320'000'000'001, 50e6).samples_since(start, 50e6) ==
          -4'320'000'000'001);
}

TEST_CASE("marks that say nothing new cut nothing")
{
    const auto spans = cut_all({ started,
                                 at(100, &mark::frequency, 1e6),
                                 at(200, &mark::rate, rate),
                                 at(300, &mark::time, instant{ 100, 0.3004 }),
                                 at(400, &mark::time, instant{ 100, 0.3004 }),
                                 at(500, &mark::counter, 500) },
                               1000,
                               1000);
    CHECK(spans.size() == 1);
}

TEST_CASE("a new gain starts a capture, and only a retune or a gap is a discontinuity")
{
    const auto spans = cut_all({ started,
                                 at(100, &mark::gain, 9),
                                 at(200, &mark::frequency, 2e6),
                                 at(300, &mark::gap, 50) },
                               450,
                               100);
    REQUIRE(spans.size() == 5);
    for (size_t index = 0; index < spans.size(); index++) {
        CHECK(spans[index].starts_capture == (index < 4));
        CHECK(spans[index].discontinuity == (index == 2 || index == 3));
        CHECK(spans[index].gain == (index ? std::optional(9.0) : std::nullopt));
        CHECK(spans[index].lost_before == (index == 3 ? 50 : 0));
    }
    CHECK(spans[4].time->samples_since(*started.time, rate) == 450);
}

TEST_CASE("a gap is measured by a count, a counter or the time alike")
{
    for (const auto& told : { at(100, &mark::gap, 250),
                              at(100, &mark::counter, 350),
                              at(100, &mark::time, instant{ 100, 0.35 }) }) {
        const auto spans =
            cut_all({ started, told, at(150, &mark::counter, 400) }, 200, 200);
        REQUIRE(spans.size() == 2);
        CHECK(spans[1].lost_before == 250);
        CHECK(spans[1].time->samples_since(*started.time, rate) == 350);
    }
}

TEST_CASE("after a gap of unknown length the time is unknown, until it is told")
{
    const auto spans = cut_all(
        { started, at(100, &mark::gap, 0), at(200, &mark::time, instant{ 500, 0 }) },
        300,
        300);
    REQUIRE(spans.size() == 3);
    CHECK((spans[1].discontinuity && !spans[1].time));
    CHECK((!spans[2].discontinuity && spans[2].time == instant{ 500, 0 }));
}

TEST_CASE("a coarse time is trusted only as far as it was written")
{
    mark coarse = at(100, &mark::time, instant{ 100, 0.11 });
    CHECK(cut_all({ started, coarse }, 200, 200).size() == 2);
    coarse.time_step_ns = 10'000'000;
    CHECK(cut_all({ started, coarse }, 200, 200).size() == 1);
}

TEST_CASE("an interruption keeps the settings of the samples that it loses")
{
    timeline line(rate);
    line.add(started);
    line.add(at(150, &mark::frequency, 2e6));
    line.cut(100);
    line.interrupt();
    line.add(at(100, &mark::time, instant{ 101, 0 }));
    const span next = line.cut(100);
    CHECK((next.length == 100 && next.discontinuity && next.frequency == 2e6));
    CHECK(next.lost_before == 900);
}

TEST_CASE("a channel's ticks follow its counters, whether they lead or trail each packet")
{
    for (const uint64_t delay : { 0, 1018 }) {
        channel_clock::epochs epochs;
        channel_clock clock(7, 0, 0, epochs);
        clock.read({ at(7 + delay, &mark::counter, 5000),
                     at(1025 + delay, &mark::counter, 9000) },
                   2043,
                   false,
                   rate);
        CHECK(clock.seek_usable() == 1018);
        CHECK(clock.tick() == 5000);
        clock.move_to(1025);
        CHECK(clock.seek_usable() == 1018);
        CHECK(clock.tick() == 9000);
    }
}
