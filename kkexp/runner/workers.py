"""Run tasks here, in joblib's processes, or on a Dask cluster through joblib."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from typing import Any

from kkexp.errors import InputError

Key = tuple[int, int]


def _leave_with(parent: int) -> None:
    """End this worker if the run is killed, rather than leave it computing for nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Workers:
    """Where tasks run. `count` can run at once, and `sharing` of them share one memory."""

    def __init__(self, count: int = 1, sharing: int = 1, **backend: Any) -> None:
        self.count, self.sharing, self.backend = count, sharing, backend
        self.crashes: tuple[type[BaseException], ...] = (BrokenExecutor, CancelledError)

    def run(self, keys: Sequence[Key], task: Callable[[Key], Any]) -> Iterator[tuple[Key, Any]]:
        """Yield each task's value as soon as it is there, or why there is none."""
        if not self.backend:
            yield from ((key, task(key)()) for key in keys)
            return
        left = dict.fromkeys(keys)
        batch = list(left)
        while left:
            try:
                for key, outcome in self._parallel(batch, task):
                    del left[key]
                    yield key, outcome
                batch = list(left)
            except self.crashes as error:
                # A crash stops every running task. The oldest is tried alone, to find the culprit.
                if len(batch) == 1:
                    del left[batch[0]]
                    yield batch[0], f"its worker died ({type(error).__name__})"
                batch = list(left) if len(batch) == 1 else list(left)[:1]

    def _parallel(self, keys: list[Key], task: Callable[[Key], Any]) -> Iterator[tuple[Key, Any]]:
        from joblib import Parallel, delayed, parallel_config

        with parallel_config(**self.backend):
            parallel = Parallel(max(self.count, 2), batch_size=1, return_as="generator_unordered")
            yield from parallel(delayed(lambda k, run: (k, run()))(key, task(key)) for key in keys)


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Workers]:
    """Start the workers. joblib gives each of its processes a share of BLAS's threads."""
    if scheduler is not None:
        with _dask(scheduler) as cluster:
            yield cluster
    elif jobs == 1:
        yield Workers()
    else:
        from joblib import effective_n_jobs

        count = effective_n_jobs(jobs)
        yield Workers(
            count, count, backend="loky", initializer=_leave_with, initargs=(os.getpid(),)
        )


@contextmanager
def _dask(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("scheduler= needs Dask. Install kkexp with its [dask] extra.") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at scheduler={address}. Check that it is running, and "
            "that the address is like tcp://127.0.0.1:8786."
        ) from error
    with client:
        threads = client.nthreads()
        hosts = [
            worker.rpartition(":")[0] for worker, count in threads.items() for _ in range(count)
        ]
        sharing = max(map(hosts.count, set(hosts)), default=1)
        cluster = Workers(max(len(hosts), 1), sharing, backend="dask", wait_for_workers_timeout=0)
        cluster.crashes += (KilledWorker,)
        yield cluster
