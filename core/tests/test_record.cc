// SPDX-License-Identifier: GPL-3.0-or-later
#include "codec/record.h"
#include <doctest/doctest.h>

using namespace array_codec;

TEST_CASE("a header carries the receiver's gain, from version 2 on")
{
    const auto carried = [](std::optional<double> gain, int version = format_version) {
        record_header header;
        header.version = version;
        header.position.set_gain_db(gain);
        std::string record(sizeof header, 0);
        seal(header, record);
        return find_header(record, 0).value().header.position.gain_db();
    };
    for (const double gain : { 0.0, 49.6, -3.25 }) {
        CHECK(carried(gain) == gain);
    }
    CHECK_FALSE(carried(std::nullopt));
    CHECK_FALSE(carried(NAN));
    CHECK_FALSE(carried(0, 1));
}
