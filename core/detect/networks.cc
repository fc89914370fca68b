// SPDX-License-Identifier: GPL-3.0-or-later
#include "detect/networks.h"
#include "parallel.h"

namespace arraylab {
namespace {

// A call costs about as much as two more views, so fewer than this are not split up.
constexpr size_t call_views = 10;

} // namespace

void network_input::resize(size_t views)
{
    places.resize(views);
    values.resize(views * rows * columns);
}

void network_input::append(const network_input& others)
{
    places.insert(places.end(), others.places.begin(), others.places.end());
    values.insert(values.end(), others.values.begin(), others.values.end());
}

network_outputs network_input::pass_through(const network& model) const
{
    const size_t calls =
        size() < call_views ? 1 : std::max<size_t>(size() / call_views, 2);
    std::vector<network_outputs> parts(calls);
    nested_parallel_for(calls, [&](size_t call) {
        const size_t first = size() * call / calls, end = size() * (call + 1) / calls;
        parts[call] = model({ int(end - first),
                              rows,
                              columns,
                              &values[first * rows * columns],
                              &places[first] });
    });
    auto all = std::move(parts[0]);
    for (size_t call = 1; call < calls; call++) {
        for (size_t n = 0; n < all.size(); n++) {
            const auto& more = parts[call].at(n);
            all[n].insert(all[n].end(), more.begin(), more.end());
        }
    }
    return all;
}

} // namespace arraylab
