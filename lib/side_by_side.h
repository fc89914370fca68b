// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace gr::arraylearn {

//! How many threads a block may share its work among.
inline int usable_workers()
{
    return std::clamp<int>(std::thread::hardware_concurrency(), 1, 4);
}

//! Calls job(worker, index) for each index below `count`. Worker 0 is this thread.
template <typename Job>
void side_by_side(int workers, int count, Job job)
{
    std::atomic<int> next = 0;
    const auto share = [&](int worker) {
        for (int index = next++; index < count; index = next++) {
            job(worker, index);
        }
    };
    std::vector<std::future<void>> others;
    for (int worker = 1; worker < std::min(workers, count); worker++) {
        others.push_back(std::async(std::launch::async, share, worker));
    }
    share(0);
    for (auto& other : others) {
        other.get();
    }
}

} // namespace gr::arraylearn
