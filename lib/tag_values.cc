// SPDX-License-Identifier: GPL-3.0-or-later
#include "tag_values.h"
#include <algorithm>
#include <chrono>
#include <cmath>

namespace gr::arraylearn {
namespace {

// Far beyond any clock, and small enough for sums and differences not to overflow.
constexpr long double largest_count = 4e18L;

int64_t nearest_count(long double value)
{
    return std::llround(std::clamp(value, -largest_count, largest_count));
}

} // namespace

std::optional<double> parse_number(const pmt::pmt_t& value)
{
    if (pmt::is_uint64(value)) {
        return pmt::to_uint64(value);
    }
    if ((pmt::is_real(value) || pmt::is_integer(value)) &&
        std::isfinite(pmt::to_double(value))) {
        return pmt::to_double(value);
    }
    return std::nullopt;
}

instant instant::now()
{
    const auto elapsed = std::chrono::system_clock::now().time_since_epoch();
    return instant().after(std::chrono::nanoseconds(elapsed).count(), 1e9);
}

std::optional<instant> instant::parse(const pmt::pmt_t& value)
{
    if (!pmt::is_tuple(value) || pmt::length(value) != 2) {
        return std::nullopt;
    }
    const auto seconds = parse_number(pmt::tuple_ref(value, 0));
    const auto fraction = parse_number(pmt::tuple_ref(value, 1));
    if (!seconds || !fraction || *seconds < 0 || *fraction < 0) {
        return std::nullopt;
    }
    return instant{ nearest_count(*seconds), *fraction };
}

pmt::pmt_t instant::tag_value() const
{
    return pmt::make_tuple(pmt::from_uint64(seconds), pmt::from_double(fraction));
}

instant instant::after(int64_t samples, double rate) const
{
    const long double elapsed = fraction + static_cast<long double>(samples) / rate;
    const int64_t whole = nearest_count(std::floor(elapsed));
    return { seconds + whole, static_cast<double>(elapsed - whole) };
}

int64_t instant::samples_since(const instant& earlier, double rate) const
{
    const long double whole = seconds - earlier.seconds;
    return nearest_count((whole + (fraction - earlier.fraction)) * rate);
}

} // namespace gr::arraylearn
