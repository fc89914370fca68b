def usable_cpus() -> int:
    """The CPUs that this job may use: its affinity mask, within its cgroup's quota."""

def default_threads() -> int:
    """How many threads a pool of ours gets."""
