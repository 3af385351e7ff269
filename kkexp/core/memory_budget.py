"""How much memory is free, and whether an array fits in the user's budget."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

GB = 1e9

MIN_BUDGET_BYTES = 32e6
"""The least default budget. A fit this small need not ask what is free, which takes a while."""

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def fits(n_bytes: float, memory: float | None) -> bool:
    """Say whether `n_bytes` is within `memory` GB, or by default half of what is free."""
    if memory is not None:
        return n_bytes <= memory * GB
    return n_bytes < MIN_BUDGET_BYTES or n_bytes <= default_budget(free_bytes())


def default_budget(free: float) -> float:
    """Return the bytes that a fit may take when `free` bytes are free."""
    return max(MIN_BUDGET_BYTES, free / 2)


def free_bytes() -> float:
    """Return the memory that is free now, within the limits of a container, a job or `ulimit`."""
    import psutil

    free = min(psutil.virtual_memory().available, free_under_ulimit(), *_free_in_cgroups())
    return max(0.0, float(free))


def free_under_ulimit() -> float:
    """Return the bytes that `ulimit -v` and `ulimit -d` leave. Only Linux enforces them."""
    free = math.inf
    if sys.platform == "linux":
        import resource

        for limit_kind, usage_field in (resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data"):
            limit = resource.getrlimit(limit_kind)[0]
            if limit != resource.RLIM_INFINITY:
                import psutil

                used = getattr(psutil.Process().memory_info(), usage_field)
                free = min(free, limit - used)
    return free


class _CgroupNames(NamedTuple):
    """The names that one version of Linux's control groups gives to its figures."""

    limit_files: tuple[str, ...]
    usage_file: str
    file_cache_keys: tuple[str, ...]  # in memory.stat


_CGROUP_V1 = _CgroupNames(
    limit_files=("memory.limit_in_bytes",),
    usage_file="memory.usage_in_bytes",
    file_cache_keys=("total_active_file", "total_inactive_file"),
)
_CGROUP_V2 = _CgroupNames(
    limit_files=("memory.max", "memory.high"),
    usage_file="memory.current",
    file_cache_keys=("active_file", "inactive_file"),
)


def _free_in_cgroups() -> Iterator[int]:
    """Yield the bytes left under each limit of this process's control group and its ancestors."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_bytes().splitlines():
        _, controllers, name = line.decode(errors="surrogateescape").split(":", 2)
        own_group = PurePosixPath(name.lstrip("/"))
        for group in (own_group, *own_group.parents):
            if not controllers:
                yield from _free_in_cgroup(CGROUPS / group, _CGROUP_V2)
            elif "memory" in controllers.split(","):
                yield from _free_in_cgroup(CGROUPS / "memory" / group, _CGROUP_V1)


def _free_in_cgroup(folder: Path, names: _CgroupNames) -> Iterator[int]:
    """Yield the bytes left under each limit of one control group."""
    for limit_file in names.limit_files:
        with suppress(OSError, ValueError):  # no such file, or "max" for no limit
            limit = int((folder / limit_file).read_text())
            used = int((folder / names.usage_file).read_text())
            yield limit - used + _file_cache_bytes(folder, names)


def _file_cache_bytes(folder: Path, names: _CgroupNames) -> int:
    """Return the size of a group's file cache, which counts as used but is dropped on demand."""
    try:
        lines = (folder / "memory.stat").read_text().splitlines()
    except OSError:
        return 0
    statistics = dict(line.split() for line in lines)
    return sum(int(statistics.get(key, 0)) for key in names.file_cache_keys)
