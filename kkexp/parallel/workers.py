"""Run tasks here, in joblib's processes, or on a Dask cluster. A task is any picklable callable."""

import logging
import os
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from kkexp.core import machine
from kkexp.errors import InputError
from kkexp.parallel.code import differences, versions

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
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
        self, keys: Sequence[K], task: Callable[[K], Callable[[], V]]
    ) -> Iterator[tuple[K, V | Lost]]:
        """Yield each key with its task's value as it ends. Tasks are built a few ahead."""
        for key in keys:
            yield key, task(key)()


def pack(task: Callable[[], object]) -> bytes:
    """Serialise a task. Neither joblib nor Dask would always heed `register_pickle_by_value`."""
    import cloudpickle  # type: ignore[import-untyped, unused-ignore]

    try:
        return bytes(cloudpickle.dumps(task))
    except Exception as error:
        return pickle.dumps(partial(Lost, f"it cannot be sent to a worker ({described(error)})"))


def perform(packed: bytes, wanted: dict[str, str]) -> bytes:
    """On a worker with the `wanted` versions, run a packed task. Returns its pickled value."""
    import cloudpickle

    if other := differences(wanted, versions()):
        return pickle.dumps(Lost(f"its worker has {other}. Install the same there, and restart it"))
    step = "its worker cannot load it"
    try:
        task = pickle.loads(packed)
        step = "it stopped on its worker"
        value = task()
        step = "its worker cannot send the result"
        return bytes(cloudpickle.dumps(value))
    except (Exception, SystemExit) as error:
        return pickle.dumps(Lost(f"{step} ({described(error)})"))


def unpack(result: bytes) -> Any:
    """Return the value that `perform` sent, or `Lost`."""
    try:
        return pickle.loads(result)
    except Exception as error:
        return Lost(f"its result cannot be read ({described(error)})")


def described(error: BaseException) -> str:
    """Return an error's type and message."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


class Processes(Pool):
    """joblib's processes. It gives each of them a share of BLAS's threads."""

    def __init__(self, count: int) -> None:
        self._count = count

    @property
    def count(self) -> int:
        return self._count

    def share(self, memory: float | None, tasks: int) -> float | None:
        if memory is None:
            memory = machine.default_budget(machine.free_bytes()) / machine.GB
        return memory / max(1, min(self.count, tasks))

    def run(
        self, keys: Sequence[K], task: Callable[[K], Callable[[], V]]
    ) -> Iterator[tuple[K, V | Lost]]:
        left = dict.fromkeys(keys)
        batch = list(left)
        while left:
            try:
                for place, result in self._parallel(batch, task):
                    del left[batch[place]]
                    yield batch[place], unpack(result)
                batch = list(left)
            except (BrokenExecutor, CancelledError) as error:
                # A crash stops every running task. The oldest is tried alone, to find the culprit.
                if len(batch) == 1:
                    del left[batch[0]]
                    yield batch[0], Lost(f"its worker died ({type(error).__name__})")
                batch = list(left) if len(batch) == 1 else list(left)[:1]
            except (RuntimeError, OSError) as error:  # the system allows no more threads or files
                log.warning("jobs=%d cannot start (%s), so one process runs", self.count, error)
                yield from super().run(list(left), task)
                return

    def _parallel(
        self, keys: list[K], task: Callable[[K], Callable[[], V]]
    ) -> Iterator[tuple[int, bytes]]:
        from joblib import Parallel, delayed, parallel_config

        _try_threads(2)  # joblib needs these, and finds out only when its processes have started
        with parallel_config("loky", initializer=_leave_with, initargs=(os.getpid(),)):
            parallel = Parallel(self.count, batch_size=1, return_as="generator_unordered")
        yield from parallel(
            delayed(_numbered)(place, pack(task(key)), versions()) for place, key in enumerate(keys)
        )


def _try_threads(count: int) -> None:
    """Raise RuntimeError unless so many more threads can run at once."""
    done = threading.Event()
    with ThreadPoolExecutor(count) as threads:
        try:
            for _ in range(count):
                threads.submit(done.wait)
        finally:
            done.set()


def _numbered(place: int, packed: bytes, wanted: dict[str, str]) -> tuple[int, bytes]:
    return place, perform(packed, wanted)


def _leave_with(parent: int) -> None:
    """End this worker if the run is killed, rather than leave it computing for nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    with suppress(RuntimeError):  # with no thread to spare, it can still work
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[Pool]:
    """Give the pool that `jobs=` or `scheduler=` asks for. Nothing starts until it is needed."""
    if scheduler is not None:
        try:
            from kkexp.parallel.dask import Cluster
        except ImportError as error:
            raise InputError(
                "scheduler= needs Dask. Install kkexp with its [dask] extra."
            ) from error
        with closing(Cluster(scheduler)) as cluster:
            yield cluster
    elif jobs == 1:
        yield Pool()
    else:
        from joblib import effective_n_jobs

        count = effective_n_jobs(jobs)
        yield Processes(count) if count > 1 else Pool()


class _Warnings:
    """Hands each warning to the task that raised it: Python has one hook for all threads."""

    def __init__(self) -> None:
        self.lock, self.tasks, self.undo = threading.Lock(), 0, ExitStack()
        self.texts: ContextVar[list[str]] = ContextVar("texts")

    def __enter__(self) -> None:
        with self.lock:
            if not self.tasks:
                self.undo.enter_context(warnings.catch_warnings())
                warnings.simplefilter("always", UserWarning)
                warnings.simplefilter("always", append=True)  # or only the first task would hear
                warnings.showwarning = partial(self.show, warnings.showwarning)
            self.tasks += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.tasks -= 1
            if not self.tasks:
                self.undo.close()

    def show(self, otherwise: Callable[..., None], message: object, *where: Any) -> None:
        if (texts := self.texts.get(None)) is None:
            otherwise(message, *where)
        elif str(message) not in texts:
            texts.append(str(message))


_warnings = _Warnings()


@contextmanager
def caught_warnings() -> Iterator[list[str]]:
    """Give the list of the distinct warnings that this thread raises, or its `machine.each`."""
    texts: list[str] = []
    token = _warnings.texts.set(texts)
    try:
        with _warnings:
            yield texts
    finally:
        _warnings.texts.reset(token)
