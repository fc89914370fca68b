from collections.abc import Callable

def usable_cpus() -> int:
    """The CPUs that this job may use: its affinity mask, within its cgroup's quota."""

def default_threads() -> int:
    """How many threads a pool of ours gets."""

class ThreadPool:
    """A share of the core's own threads, which go on working while Python shuts down."""

    def __init__(self, threads: int, /) -> None: ...
    def parallel_for(self, count: int, job: Callable[[int, int], object], /) -> None:
        """Calls job(worker, index) for each index. `worker` is below `threads`."""
