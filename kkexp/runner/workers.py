"""Run tasks in this process, in joblib's processes, or on a Dask cluster.

A task is any callable that cloudpickle can serialise. It travels as bytes, because neither joblib
nor Dask would always heed `register_pickle_by_value`, which carries the user's code along. Whatever
goes wrong on the way loses that task only.
"""

import logging
import os
import pickle
import sys
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from kkexp.config.code_hash import versions
from kkexp.core.memory_budget import GB, default_budget, free_bytes
from kkexp.errors import InputError, described

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
log = logging.getLogger("kkexp")


@dataclass(frozen=True)
class Lost:
    """Stands for the value of a task that failed in the pool itself."""

    reason: str


class Pool:
    """Where tasks run. This one runs them in this process, one after another."""

    @property
    def count(self) -> int:
        """How many tasks run at once."""
        return 1

    def share(self, memory: float | None, tasks: int) -> float | None:
        """Return the budget in GB of one of `tasks` tasks, given the user's `memory` or None."""
        return memory

    def run(
        self, keys: Sequence[Key], task: Callable[[Key], Callable[[], Value]]
    ) -> Iterator[tuple[Key, Value | Lost]]:
        """Yield each key with its task's value as it ends. Tasks are built a few ahead."""
        for key in keys:
            yield key, task(key)()


class Processes(Pool):
    """joblib's processes. It shares BLAS's threads among them, and keeps them for the next call."""

    def __init__(self, count: int) -> None:
        self._count = count

    @property
    def count(self) -> int:
        return self._count

    def share(self, memory: float | None, tasks: int) -> float | None:
        if memory is None:
            memory = default_budget(free_bytes()) / GB
        return memory / max(1, min(self.count, tasks))

    def run(
        self, keys: Sequence[Key], task: Callable[[Key], Callable[[], Value]]
    ) -> Iterator[tuple[Key, Value | Lost]]:
        """A crash stops every running task. The oldest is then tried alone, to find the culprit."""
        remaining = dict.fromkeys(keys)
        has_crashed = False
        while remaining:
            attempted = list(remaining)[:1] if has_crashed else list(remaining)
            has_crashed = False
            try:
                for place, result in self._run_with_joblib(attempted, task):
                    del remaining[attempted[place]]
                    yield attempted[place], unpack(result)
            except (BrokenExecutor, CancelledError) as error:
                if len(attempted) > 1:
                    has_crashed = True
                else:
                    del remaining[attempted[0]]
                    yield attempted[0], Lost(f"its worker died ({type(error).__name__})")
            except (RuntimeError, OSError) as error:  # the system allows no more threads or files
                log.warning("jobs=%d cannot start (%s), so one process runs", self.count, error)
                yield from super().run(list(remaining), task)
                return

    def _run_with_joblib(
        self, keys: list[Key], task: Callable[[Key], Callable[[], Value]]
    ) -> Iterator[tuple[int, bytes]]:
        from joblib import Parallel, delayed, parallel_config

        _require_threads(2)  # joblib needs these, and would fail only after starting processes
        with parallel_config("loky", initializer=_exit_with_parent, initargs=(os.getpid(),)):
            parallel = Parallel(self.count, batch_size=1, return_as="generator_unordered")
        yield from parallel(
            delayed(_perform_numbered)(place, pack(task(key)), versions())
            for place, key in enumerate(keys)
        )


def _require_threads(count: int) -> None:
    """Raise RuntimeError unless so many more threads can run at once."""
    release = threading.Event()
    with ThreadPoolExecutor(count) as threads:
        try:
            for _ in range(count):
                threads.submit(release.wait)
        finally:
            release.set()


def _perform_numbered(place: int, packed: bytes, required: dict[str, str]) -> tuple[int, bytes]:
    return place, perform(packed, required)


def _exit_with_parent(parent: int) -> None:
    """End this worker if the run is killed, rather than leave it computing for nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    with suppress(RuntimeError):  # with no thread to spare, it can still work
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[Pool]:
    """Give the pool that `jobs=` or `scheduler=` asks for. Nothing starts until it is needed."""
    if scheduler is not None:
        try:
            from kkexp.runner.dask import Cluster
        except ImportError as error:
            raise InputError(
                "scheduler= needs Dask. Install kkexp with its [dask] extra."
            ) from error
        with closing(Cluster(scheduler)) as cluster:
            yield cluster
    elif jobs in (None, 1):
        yield Pool()
    else:
        from joblib import effective_n_jobs

        count = effective_n_jobs(jobs)
        yield Processes(count) if count > 1 else Pool()


class Batch(ABC, Generic[Key, Value]):
    """Tasks that belong together, such as the runs of one experiment. Each has one of `keys`."""

    keys: Sequence[Key]

    @abstractmethod
    def task(self, key: Key) -> Callable[[], Value | Lost]:
        """Build a task, shortly before it runs. That keeps few copies of the data in memory."""

    @abstractmethod
    def collect(self, key: Key, value: Value | Lost) -> None:
        """Take in what a task returned. Tasks end in any order."""


AnyBatch = TypeVar("AnyBatch", bound=Batch[Any, Any])


def run_batches(
    pool: Pool, batches: Sequence[AnyBatch], progress_label: str | None = None
) -> Iterator[AnyBatch]:
    """Queue the batches' tasks in order, and yield each batch once it has all its values."""
    yield from (batch for batch in batches if not batch.keys)
    n_waiting = [len(batch.keys) for batch in batches]
    queue = [(number, key) for number, batch in enumerate(batches) for key in batch.keys]
    ended: Iterable[Any] = pool.run(queue, lambda entry: batches[entry[0]].task(entry[1]))
    if progress_label and sys.stderr.isatty():
        from tqdm import tqdm

        ended = tqdm(ended, progress_label, len(queue), leave=False, unit="cell", delay=0.5)
    for (number, key), value in ended:
        batches[number].collect(key, value)
        n_waiting[number] -= 1
        if not n_waiting[number]:
            yield batches[number]


def pack(task: Callable[[], object]) -> bytes:
    """Serialise a task, or else one that returns `Lost`."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(task))
    except Exception as error:
        return pickle.dumps(partial(Lost, f"it cannot be sent to a worker ({described(error)})"))


def perform(packed: bytes, required_versions: dict[str, str]) -> bytes:
    """On a worker, run a packed task, and return its pickled value."""
    import cloudpickle

    if mismatch := version_mismatch(required_versions, versions()):
        reason = f"its worker has {mismatch}. Install the same there, and restart it"
        return pickle.dumps(Lost(reason))
    failure = "its worker cannot load it"
    try:
        task = pickle.loads(packed)
        failure = "it stopped on its worker"
        value = task()
        failure = "its worker cannot send the result"
        return bytes(cloudpickle.dumps(value))
    except (Exception, SystemExit) as error:
        return pickle.dumps(Lost(f"{failure} ({described(error)})"))


def unpack(result: bytes) -> Any:
    """Return the value that `perform` sent, or `Lost`."""
    try:
        return pickle.loads(result)
    except Exception as error:
        return Lost(f"its result cannot be read ({described(error)})")


def version_mismatch(ours: dict[str, str], theirs: dict[str, str]) -> str:
    """Say how a worker's `versions` differ from the run's, or return "" if they do not."""
    return ", ".join(
        f"{name} {theirs.get(name)} (here {value})"
        for name, value in ours.items()
        if theirs.get(name) != value
    )


_task_texts: ContextVar[list[str]] = ContextVar("task_texts")


def _show_warning(outside_tasks: Callable[..., None], message: object, *where: Any) -> None:
    texts = _task_texts.get(None)
    if texts is None:
        outside_tasks(message, *where)
    elif str(message) not in texts:
        texts.append(str(message))


class _SharedHook:
    """Installs `_show_warning` when the first task starts, and removes it when the last ends."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.n_tasks = 0
        self.undo = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.n_tasks:
                self.undo.enter_context(warnings.catch_warnings())
                warnings.simplefilter("always", UserWarning)
                warnings.simplefilter("always", append=True)  # or only the first task would hear
                warnings.showwarning = partial(_show_warning, warnings.showwarning)
            self.n_tasks += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_tasks -= 1
            if not self.n_tasks:
                self.undo.close()


_hook = _SharedHook()


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """Give the list of the distinct warnings that this thread raises, or its `parallel_map`.

    Python has one warning hook for all threads, and several tasks may run in the threads of one
    process. So `warnings.catch_warnings` alone would mix their warnings up.
    """
    texts: list[str] = []
    token = _task_texts.set(texts)
    try:
        with _hook:
            yield texts
    finally:
        _task_texts.reset(token)
