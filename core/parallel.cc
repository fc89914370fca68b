// SPDX-License-Identifier: GPL-3.0-or-later
#include "parallel.h"
#include <cmath>
#include <fstream>

namespace arraylab {

int usable_cpus()
{
    const int allowed = tbb::info::default_concurrency();
    // A container's limit. With none, the quota reads "max".
    double quota = 0, period = 0;
    std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
    return period > 0 ? std::clamp<int>(std::ceil(quota / period), 1, allowed) : allowed;
}

} // namespace arraylab
