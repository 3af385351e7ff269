"""Threads that change the time of a fit, and never its result.

A threaded BLAS adds numbers in an order that depends on its thread count. So a fit limits BLAS to
one thread, cuts its work into fixed blocks, and shares those among threads of its own:

    with all_cores():
        results = parallel_map(work_on_block, blocks(n, 128))
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from kkexp.core.memory_budget import free_under_ulimit

Item = TypeVar("Item")
Output = TypeVar("Output")

THREADED_POINTS = 1200
"""A kernel matrix of more points than this gets threads. On fewer they wait for each other."""

THREAD_BYTES = 128e6
"""The address space that `ulimit` must leave for a thread's stack, heap and BLAS buffer."""


class _ThreadState(threading.local):
    """What `parallel_map` may use when it is called from the current thread."""

    count = 1
    pool: ThreadPoolExecutor | None = None


_state = _ThreadState()


@contextmanager
def all_cores(worthwhile: bool = True) -> Iterator[None]:
    """Limit BLAS to one thread, and let `parallel_map` use the threads that BLAS had.

    OMP_NUM_THREADS therefore limits both. For small data, pass `worthwhile=False` to start no
    threads. Inside a block that already has threads, this changes nothing.
    """
    if thread_count() > 1:
        yield
        return
    outer_pool = _state.pool
    with _blas_limiter.one_thread() as count, ThreadPoolExecutor(max(count - 1, 1)) as pool:
        _state.pool = pool
        if worthwhile:
            affordable = max(1, free_under_ulimit() / 2 / THREAD_BYTES)
            _state.count = int(min(count, affordable))
        try:
            yield
        finally:
            _state.pool = outer_pool
            _state.count = 1


def one_blas_thread() -> AbstractContextManager[None]:
    """Limit BLAS to one thread, so that its digits repeat, and start no other threads."""
    return all_cores(worthwhile=False)


def load_scipy_blas() -> None:
    """Load SciPy's own copy of BLAS. Call this before `all_cores`, which limits what is loaded."""
    import_module("scipy.linalg")


def thread_count() -> int:
    """Return the threads that `parallel_map` would use: 1 outside `all_cores`, or when nested."""
    return _state.count


def parallel_map(work: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Return `[work(item) for item in items]`, on this thread and those of `all_cores`."""
    count, pool = _state.count, _state.pool
    if pool is None or count == 1 or len(items) < 2:
        return [work(item) for item in items]
    outputs: dict[int, Output] = {}
    errors: list[BaseException] = []
    queue = iter(range(len(items)))  # all the threads take from it

    def work_through_queue() -> None:
        try:
            for index in queue:
                outputs[index] = work(items[index])
        except BaseException as error:
            errors.append(error)
            list(queue)  # empty it, so that the other threads stop after an error or Ctrl-C

    def work_on_pool_thread() -> None:
        with _blas_limiter.one_thread():
            work_through_queue()

    futures = []
    try:
        for _ in range(min(count, len(items)) - 1):
            futures.append(pool.submit(copy_context().run, work_on_pool_thread))
    except RuntimeError:  # the system allows no more threads, so go on with this one
        pool.shutdown()
        futures, count = [], 1
    _state.count = 1  # a nested call must not wait for the pool that it runs in
    work_through_queue()
    _state.count = count
    for future in futures:
        future.result()
    if errors:
        raise errors[0]
    return [outputs[index] for index in range(len(items))]


_SavedLimits = dict[str, tuple[Any, int]]
"""By file path, each library that has been limited, and the thread count to give back to it."""


class _BlasLimiter:
    """Limits BLAS to one thread for as long as any fit in this process runs.

    `threadpool_limits` does not serve when fits overlap in several threads: the first to end would
    lift the limit under the others. Most libraries have one limit for the process, which the last
    fit to end restores. MKL and OpenMP builds have one for each thread.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.process_limits: _SavedLimits = {}

    @contextmanager
    def one_thread(self) -> Iterator[int]:
        """Limit every loaded BLAS, and give the number of threads that a fit may use."""
        thread_limits: _SavedLimits = {}
        with self.lock:
            self.users += 1
        try:
            with self.lock:
                libraries = _blas_libraries("scipy.linalg" in sys.modules)
                counts = [self._limit(library, thread_limits) for library in libraries]
            yield min(counts) if counts else _allowed_cores()
        finally:
            with self.lock:
                self.users -= 1
                _restore(thread_limits)
                if self.users == 0:
                    _restore(self.process_limits)

    def _limit(self, library: Any, thread_limits: _SavedLimits) -> int:
        """Set a library to one thread, and return the count that it had before any fit began.

        If other code has set it to 1, nothing is saved, and that code is left to undo it.
        """
        is_openmp = getattr(library, "threading_layer", None) == "openmp"
        is_per_thread = is_openmp or library.internal_api == "mkl"
        saved = thread_limits if is_per_thread else self.process_limits
        count = library.get_num_threads() or 1
        if count > 1:
            saved[library.filepath] = library, count
            _set_threads(library, 1)
        if library.filepath in saved:
            return saved[library.filepath][1]
        return 1


_blas_limiter = _BlasLimiter()


@cache
def _blas_libraries(scipy_is_loaded: bool) -> list[Any]:
    """Find the loaded BLAS libraries. The argument renews the cache when SciPy adds its own."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _allowed_cores() -> int:
    """Count the threads as a BLAS would, for one that threadpoolctl cannot see, such as Apple's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")  # the workers of a sweep are given their share
    if limit.isdecimal() and int(limit) > 0:
        return min(cores or 1, int(limit))
    return cores or 1


def _restore(saved: _SavedLimits) -> None:
    for library, count in saved.values():
        _set_threads(library, count)
    saved.clear()


def _set_threads(library: Any, count: int) -> None:
    """Set a library's thread count from any thread, and leave any thread free to set it next.

    From version 3.8, threadpoolctl lets only the first thread that sets OpenBLAS set it again.
    `clear_controlling_thread` lifts that. It is not exported, so a test watches over it.
    """
    if not hasattr(library, "clear_controlling_thread"):
        library.set_num_threads(count)
        return
    library.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    library.clear_controlling_thread()
