// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace arraylab {

//! The CPUs that this job may use: its affinity mask, within its cgroup's quota.
int usable_cpus();

//! Memory bandwidth limits our kernels before more threads than this would help.
inline int default_threads() { return std::min(usable_cpus(), 8); }

//! Calls job(index) for each index, on any idle threads of the caller's pool. While it
//! waits for them, the caller takes on no other work, which might be long.
template <typename Job>
void nested_parallel_for(size_t count, const Job& job)
{
    if (count == 1) {
        return job(0);
    }
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t(0), count, job); });
}

//! A share of oneTBB's threads. The caller's own thread is one of them.
class thread_pool
{
public:
    explicit thread_pool(int threads = default_threads()) : d_arena(threads) {}

    int size() const { return d_arena.max_concurrency(); }

    //! Calls job(worker, index) for each index. `worker` is below size(), for scratch.
    template <typename Job>
    void parallel_for(int count, const Job& job)
    {
        if (count == 1) {
            return job(0, 0);
        }
        run([&] {
            tbb::parallel_for(0, count, [&](int index) { job(worker(), index); });
        });
    }

    //! Any of oneTBB's algorithms that `job` calls stay within this pool.
    template <typename Job>
    void run(const Job& job)
    {
        d_arena.execute(job);
    }

    static int worker() { return tbb::this_task_arena::current_thread_index(); }

private:
    tbb::task_arena d_arena;
};

} // namespace arraylab
