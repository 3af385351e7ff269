"""The cores and the memory that a fit may use.

Work is cut into blocks that do not depend on the number of threads, and BLAS runs each block on
one thread. The thread count therefore changes the time of a fit, and not its arithmetic.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

GB = 1e9
_local = threading.local()


def free_bytes() -> float:
    """Return the memory that is free now."""
    import psutil

    return float(psutil.virtual_memory().available)


def fits(n_bytes: float, memory: float | None) -> bool:
    """Say whether `n_bytes` is within `memory` GB, or by default half of what is free."""
    if memory is not None:
        return n_bytes <= memory * GB
    return n_bytes < 32e6 or n_bytes <= free_bytes() / 2


@cache
def _blas(with_scipy: bool) -> Any:
    """Find the loaded BLAS libraries. SciPy brings its own, so its import renews the search."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasHold:
    """Holds BLAS at one thread while any fit of this process runs: the limit is global."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0

    def __enter__(self) -> int:
        with self.lock:
            if not self.holders:
                blas = _blas("scipy.linalg" in sys.modules)
                self.threads: int = min((i["num_threads"] for i in blas.info()), default=1)
                self.limit = blas.limit(limits=1)
            self.holders += 1
            return self.threads

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.limit.restore_original_limits()


_hold = _BlasHold()


@contextmanager
def all_cores(worthwhile: bool = True) -> Iterator[None]:
    """Let `each` use as many threads as BLAS would have, so OMP_NUM_THREADS limits both.

    On small data threads only wait for each other, and are not `worthwhile`.
    """
    if threads() > 1:
        yield
        return
    with _hold as count, ThreadPoolExecutor(max(count - 1, 1)) as pool:
        _local.pool, _local.threads = pool, count if worthwhile else 1
        try:
            yield
        finally:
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
    queue = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in queue:
                results[index] = work(items[index])
        finally:
            for _ in queue:  # after an error or Ctrl-C, leave the other threads nothing to take
                pass

    helpers = [_local.pool.submit(drain) for _ in range(min(count, len(items)) - 1)]
    _local.threads = 1
    try:
        drain()
    finally:
        _local.threads = count
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(items))]
