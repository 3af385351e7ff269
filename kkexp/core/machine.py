"""The cores and the memory that a fit may use.

Work is cut into blocks that do not depend on the number of threads, and BLAS runs each block on
one thread. The thread count therefore changes the time of a fit, and not its arithmetic.
"""

import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

GB = 1e9
SMALL = 32e6
"""So many bytes are within any default budget."""

THREAD_BYTES = 128e6
"""The address space that a thread reserves: its stack, its heap and BLAS's buffer."""

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_local = threading.local()


def free_bytes() -> float:
    """Return the memory that is free now, within the limits of a container, a job or `ulimit`."""
    import psutil

    free = min(psutil.virtual_memory().available, _free_under_ulimit(), *_free_in_cgroups())
    return max(0.0, float(free))


def _free_under_ulimit() -> float:
    """Return what `ulimit -v` and `ulimit -d` leave, where they are enforced."""
    free = math.inf
    if sys.platform == "linux":
        import resource

        for kind, use in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                import psutil

                free = min(free, limit - getattr(psutil.Process().memory_info(), use))
    return free


def _free_in_cgroups() -> Iterator[int]:
    """Yield what each limit leaves, of this process's control group and of those above it."""
    for line in OWN_CGROUPS.read_bytes().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, name = line.decode(errors="surrogateescape").split(":", 2)
        if not controllers:  # version 2
            root, limits, usage, prefix = CGROUPS, ["max", "high"], "current", ""
        elif "memory" in controllers.split(","):
            root, limits = CGROUPS / "memory", ["limit_in_bytes"]
            usage, prefix = "usage_in_bytes", "total_"
        else:
            continue
        group = PurePosixPath(name.lstrip("/"))
        for folder in (root / part for part in (group, *group.parents)):
            for limit in limits:
                with suppress(OSError, ValueError):  # no such file, or "max" for no limit
                    allowed = int((folder / f"memory.{limit}").read_text())
                    used = int((folder / f"memory.{usage}").read_text())
                    yield allowed - used + _cached_files(folder, prefix)


def _cached_files(group: Path, prefix: str) -> int:
    """Return the bytes of files that count as the group's use, and are dropped when it is full."""
    with suppress(OSError):
        stat = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        return sum(int(stat.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
    return 0


def default_budget(free: float) -> float:
    """Return the bytes that work may take, of so many that are free."""
    return max(SMALL, free / 2)


def fits(n_bytes: float, memory: float | None) -> bool:
    """Say whether `n_bytes` is within `memory` GB, or by default half of what is free."""
    if memory is not None:
        return n_bytes <= memory * GB
    return n_bytes < SMALL or n_bytes <= default_budget(free_bytes())


@cache
def _blas(with_scipy: bool) -> list[Any]:
    """Find the loaded BLAS libraries. SciPy brings its own, so its import renews the search."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(library: Any, count: int) -> None:
    """Set a limit from any thread.

    threadpoolctl 3.8 gives OpenBLAS to the first thread that sets it and ignores all others, but
    the last fit to end must be able to undo what the first one did.
    """
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


class _BlasHold:
    """Holds BLAS at one thread while any fit of this process runs.

    Most libraries have one limit for the process, which the last holder restores. MKL and OpenMP
    builds have one for each thread. A library that is at 1 already is left to whoever set it.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.shared: dict[str, tuple[Any, int]] = {}  # by file: a library, and its limit before

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Give the number of threads that BLAS would have had."""
        own: dict[str, tuple[Any, int]] = {}
        with self.lock:
            self.holders += 1
        try:
            with self.lock:
                counts = [self._take(one, own) for one in _blas("scipy.linalg" in sys.modules)]
            yield min(counts, default=1)
        finally:
            with self.lock:
                self.holders -= 1
                if not self.holders:
                    own, self.shared = own | self.shared, {}
                for library, count in own.values():
                    _set_threads(library, count)

    def _take(self, library: Any, own: dict[str, tuple[Any, int]]) -> int:
        layer = getattr(library, "threading_layer", None)
        held = own if library.internal_api == "mkl" or layer == "openmp" else self.shared
        if (count := library.get_num_threads() or 1) > 1:
            held[library.filepath] = library, count
            _set_threads(library, 1)
        return held.get(library.filepath, (library, 1))[1]


_hold = _BlasHold()


@contextmanager
def all_cores(worthwhile: bool = True) -> Iterator[None]:
    """Let `each` use as many threads as BLAS would have, so OMP_NUM_THREADS limits both.

    On small data threads only wait for each other, and are not `worthwhile`.
    """
    if threads() > 1:
        yield
        return
    outer = getattr(_local, "pool", None)
    with _hold() as count, ThreadPoolExecutor(max(count - 1, 1)) as pool:
        room = max(1, _free_under_ulimit() / 2 / THREAD_BYTES) if worthwhile else 1
        _local.pool, _local.threads = pool, int(min(count, room))
        try:
            yield
        finally:
            _local.pool, _local.threads = outer, 1


def threads() -> int:
    """Return how many threads `each` would use here: 1 outside `all_cores` or inside `each`."""
    return getattr(_local, "threads", 1)


def each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Return `work(item)` for each item, in order, on the threads of `all_cores`."""
    count = threads()
    if count == 1 or len(items) < 2:
        return [work(item) for item in items]
    results: dict[int, R] = {}
    errors: list[BaseException] = []
    queue = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in queue:
                results[index] = work(items[index])
        except BaseException as error:
            errors.append(error)
            for _ in queue:  # after an error or Ctrl-C, leave the other threads nothing to take
                pass

    def assist() -> None:
        with _hold():
            drain()

    others = range(min(count, len(items)) - 1)
    try:
        helpers = [_local.pool.submit(copy_context().run, assist) for _ in others]
    except RuntimeError:  # the system allows no more threads, so go on with this one
        _local.pool.shutdown()
        helpers, count = [], 1
    _local.threads = 1
    drain()
    _local.threads = count
    for helper in helpers:
        helper.result()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
