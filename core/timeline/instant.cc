// SPDX-License-Identifier: GPL-3.0-or-later
#include "timeline/instant.h"
#include <algorithm>
#include <chrono>
#include <cmath>

namespace arraylab {

int64_t nearest_count(long double value)
{
    return std::llround(std::clamp<long double>(value, -max_count, max_count));
}

instant instant::now()
{
    const auto elapsed = std::chrono::system_clock::now().time_since_epoch();
    return instant().after(std::chrono::nanoseconds(elapsed).count(), 1e9);
}

instant instant::after(int64_t samples, double rate) const
{
    const long double elapsed = fraction + static_cast<long double>(samples) / rate;
    const long double whole = std::floor(elapsed);
    return { nearest_count(seconds + whole), static_cast<double>(elapsed - whole) };
}

int64_t instant::samples_since(const instant& earlier, double rate) const
{
    const long double whole = seconds - earlier.seconds;
    return nearest_count((whole + (fraction - earlier.fraction)) * rate);
}

} // namespace arraylab
