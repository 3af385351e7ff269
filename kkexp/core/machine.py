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
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

GB = 1e9
SMALL = 32e6
"""So many bytes are within any default budget, so a small fit never asks what is free."""

THREADED_POINTS = 1200
"""Threads pay for a kernel matrix of more points than this. On fewer they wait for each other."""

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
            limit = resource.getrlimit(kind)[0]
            if limit != resource.RLIM_INFINITY:
                import psutil

                free = min(free, limit - getattr(psutil.Process().memory_info(), use))
    return free


def _free_in_cgroups() -> Iterator[int]:
    """Yield what each limit leaves, of this process's control group and of those above it."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_bytes().splitlines():
        _, controllers, name = line.decode(errors="surrogateescape").split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:  # version 2
                yield from _free_in_cgroup(CGROUPS / level, ["max", "high"], "current", "")
            elif "memory" in controllers.split(","):
                folder = CGROUPS / "memory" / level
                yield from _free_in_cgroup(folder, ["limit_in_bytes"], "usage_in_bytes", "total_")


def _free_in_cgroup(folder: Path, limits: list[str], usage: str, prefix: str) -> Iterator[int]:
    """Yield what each of one group's limits leaves. Their files' names depend on the version."""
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


def load_scipy_blas() -> None:
    """Load SciPy's own BLAS. Call this before `all_cores`, which holds only what is loaded."""
    import_module("scipy.linalg")


@cache
def _blas(with_scipy: bool) -> list[Any]:
    """Find the loaded BLAS libraries. SciPy brings its own, so its import renews the search."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(library: Any, count: int) -> None:
    """Set a limit from any thread, and leave any thread free to set the next.

    From version 3.8, threadpoolctl gives OpenBLAS to the first thread that sets it and ignores all
    others. But the last fit to end must be able to undo what the first one did.
    """
    if not hasattr(library, "clear_controlling_thread"):
        library.set_num_threads(count)
        return
    library.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    library.clear_controlling_thread()


_Limits = dict[str, tuple[Any, int]]
"""By its file, each library that is held at one thread, and the limit that it had before."""


class _BlasHold:
    """Holds BLAS at one thread while any fit of this process runs.

    Most libraries have one limit for the process, which the last holder restores. MKL and OpenMP
    builds have one for each thread. A library that is at 1 already is left to whoever set it.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.process_limits: _Limits = {}

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Give the number of threads that BLAS would have had."""
        thread_limits: _Limits = {}
        with self.lock:
            self.holders += 1
        try:
            with self.lock:
                libraries = _blas("scipy.linalg" in sys.modules)
                counts = [self._hold(library, thread_limits) for library in libraries]
            yield min(counts, default=1)
        finally:
            with self.lock:
                self.holders -= 1
                self._restore(thread_limits)
                if not self.holders:
                    self._restore(self.process_limits)

    def _hold(self, library: Any, thread_limits: _Limits) -> int:
        """Set a library to one thread, and return the limit that it had before any hold."""
        is_openmp = getattr(library, "threading_layer", None) == "openmp"
        is_per_thread = is_openmp or library.internal_api == "mkl"
        limits = thread_limits if is_per_thread else self.process_limits
        count = library.get_num_threads() or 1
        if count > 1:
            limits[library.filepath] = library, count
            _set_threads(library, 1)
        if library.filepath in limits:
            return limits[library.filepath][1]
        return 1

    @staticmethod
    def _restore(limits: _Limits) -> None:
        for library, count in limits.values():
            _set_threads(library, count)
        limits.clear()


_hold_blas = _BlasHold()


@contextmanager
def all_cores(worthwhile: bool = True) -> Iterator[None]:
    """Let `each` use as many threads as BLAS would have, so OMP_NUM_THREADS limits both.

    On small data threads only wait for each other, and are not `worthwhile`. BLAS is held at one
    thread either way.
    """
    if threads() > 1:
        yield
        return
    outer_pool = getattr(_local, "pool", None)
    with _hold_blas() as count, ThreadPoolExecutor(max(count - 1, 1)) as pool:
        _local.pool = pool
        _local.threads = 1
        if worthwhile:
            affordable = max(1, _free_under_ulimit() / 2 / THREAD_BYTES)
            _local.threads = int(min(count, affordable))
        try:
            yield
        finally:
            _local.pool = outer_pool
            _local.threads = 1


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
    queue = iter(range(len(items)))  # shared by the threads, this one among them

    def work_through_queue() -> None:
        try:
            for index in queue:
                results[index] = work(items[index])
        except BaseException as error:
            errors.append(error)
            list(queue)  # after an error or Ctrl-C, leave the other threads nothing to take

    def work_on_other_thread() -> None:
        with _hold_blas():
            work_through_queue()

    futures = []
    try:
        for _ in range(min(count, len(items)) - 1):
            futures.append(_local.pool.submit(copy_context().run, work_on_other_thread))
    except RuntimeError:  # the system allows no more threads, so go on with this one
        _local.pool.shutdown()
        futures, count = [], 1
    _local.threads = 1
    work_through_queue()
    _local.threads = count
    for future in futures:
        future.result()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
