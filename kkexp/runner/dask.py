"""A Dask cluster as a pool. Only this module needs Dask, and the scheduler needs no kkexp."""

import asyncio
import logging
import math
import pickle
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import uuid4

import dask.config
import psutil
from distributed import Client, KilledWorker, Security, rpc

from kkexp.config.code_hash import versions
from kkexp.core.memory_budget import GB, default_budget, free_bytes
from kkexp.errors import InputError, described
from kkexp.runner.workers import Key, Lost, Pool, Value, pack, perform, unpack, version_mismatch

TIMEOUT = 10.0
"""Seconds for the scheduler to answer. Even a busy one needs far fewer."""

POLL = 1.0
"""Seconds between two counts of the workers, which may join and leave during a run."""

TASKS_PER_THREAD = 2
"""So many are sent ahead: no thread waits for its next task, and little data is in transit."""

_KILLED = Lost("its worker died each time that it ran. It may need more than the worker's memory")
_STOPPED = Lost("the Dask scheduler has stopped, or cancelled it")

log = logging.getLogger("kkexp")


@dataclass
class _Call:
    """Pickles as a call, so that `pickle.loads` on a worker makes it.

    Dask then carries only bytes, and a worker that lacks the function raises an ordinary error.
    """

    function: Callable[..., object]
    arguments: tuple[object, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


def _report() -> tuple[dict[str, str], float, float]:
    """On a worker, return its versions, its machine's free bytes, and the bytes that it holds."""
    return versions(), free_bytes(), psutil.Process().memory_info().rss


def _identity(address: str) -> dict[str, Any]:
    """Ask whatever listens at the address what it is. `Client` waits for ever on a web server."""

    async def ask() -> Any:
        async with rpc(address, connection_args=Security().get_connection_args("client")) as peer:
            return await asyncio.wait_for(peer.identity(), TIMEOUT)

    with ThreadPoolExecutor(1) as thread:  # in a notebook, this thread has an event loop already
        return dict(thread.submit(asyncio.run, ask()).result())


def _connect(address: str) -> Any:
    try:
        identity = _identity(address)
        if "workers" in identity:
            return Client(address, timeout=TIMEOUT, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"no Dask scheduler answers at scheduler={address} ({described(error)}). Check that it "
            "is running, and that the address is like tcp://127.0.0.1:8786, not the dashboard's."
        ) from error
    raise InputError(
        f"scheduler={address} is a Dask {str(identity.get('type')).lower()}. Give the address of "
        f"its scheduler, {identity.get('scheduler', 'such as tcp://127.0.0.1:8786')}."
    )


class Cluster(Pool):
    """The workers of the scheduler at `address`, which is first called when they are needed."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.is_waiting = False  # for a worker, which has been said once

    @cached_property
    def client(self) -> Any:
        """The connection."""
        return _connect(self.address)

    def close(self) -> None:
        """Disconnect, which cancels the tasks that have not begun."""
        if "client" in vars(self):
            self.client.close()

    def _active_workers(self) -> dict[str, dict[str, Any]]:
        """Return the scheduler's record of each worker that takes tasks. Say when none does."""
        try:
            known = self.client.scheduler_info(n_workers=-1)["workers"]
        except TypeError:  # older versions give every worker unasked
            known = self.client.scheduler_info()["workers"]
        active = {name: info for name, info in known.items() if info.get("status") != "paused"}
        if not active and not self.is_waiting:
            why = "only workers that have paused near their memory limit" if known else "no workers"
            log.warning("%s has %s. Waiting for one; Ctrl-C stops the run", self.address, why)
        self.is_waiting = not active
        return active

    def _checked_workers(self) -> list[dict[str, Any]]:
        """Return the active workers' records with their `free` and `held` bytes."""
        active = self._active_workers()
        if not active:
            return []
        call = pickle.dumps(_Call(_report))
        try:
            reports = self.client.run(pickle.loads, call, workers=list(active), on_error="return")
        except OSError:  # the scheduler has stopped, as the client's status will show
            return []
        return [
            active[name] | _checked(name, report)
            for name, report in reports.items()
            if not isinstance(report, OSError)  # that worker has left
        ]

    @cached_property
    def _initial_workers(self) -> list[dict[str, Any]]:
        """Wait until there are some."""
        while self.client.status == "running":
            if records := self._checked_workers():
                return records
            time.sleep(POLL)
        raise InputError(f"the Dask scheduler at scheduler={self.address} has stopped. Start it.")

    @property
    def count(self) -> int:
        return sum(worker["nthreads"] for worker in self._initial_workers)

    def share(self, memory: float | None, tasks: int) -> float | None:
        """`memory` is each machine's budget. A worker's own limit holds whatever it says."""
        if not tasks:
            return memory
        threads_on_host: Counter[str] = Counter()
        for worker in self._initial_workers:
            threads_on_host[worker["host"]] += worker["nthreads"]
        shares = []
        for worker in self._initial_workers:
            host_bytes = memory * GB if memory else default_budget(worker["free"])
            shares.append(host_bytes / min(tasks, threads_on_host[worker["host"]]))
            worker_bytes = (worker["memory_limit"] or math.inf) - worker["held"]
            shares.append(default_budget(worker_bytes) / min(tasks, worker["nthreads"]))
        return float(min(shares) / GB)

    def run(
        self, keys: Sequence[Key], task: Callable[[Key], Callable[[], Value]]
    ) -> Iterator[tuple[Key, Value | Lost]]:
        """Dask blames a death on every task that the worker had, so several are each run alone."""
        suspects = []
        for key, value in self._stream(keys, task):
            if value is _KILLED:
                suspects.append(key)
            else:
                yield key, value
        if len(suspects) == 1:
            yield suspects[0], _KILLED
            return
        for key in suspects:
            yield from self._stream([key], task)

    def _stream(
        self, keys: Sequence[Key], task: Callable[[Key], Callable[[], Value]]
    ) -> Iterator[tuple[Key, Value | Lost]]:
        """Send tasks a few ahead of the workers, and yield them as they end."""
        if not keys:
            return
        unsent = deque(keys)
        sent: dict[Any, Key] = {}  # by future
        some_task_ended = threading.Event()
        n_threads, counted_at = self.count, time.monotonic()
        while unsent or sent:
            if self.client.status != "running":
                yield from ((key, _STOPPED) for key in (*sent.values(), *unsent))
                return
            if time.monotonic() > counted_at + POLL:
                n_threads = sum(worker["nthreads"] for worker in self._active_workers().values())
                counted_at = time.monotonic()
            elif unsent and len(sent) < TASKS_PER_THREAD * max(n_threads, 1):
                future = self._submit(task(unsent[0]))
                future.add_done_callback(lambda _: some_task_ended.set())
                sent[future] = unsent.popleft()
            else:
                some_task_ended.wait(POLL)
                some_task_ended.clear()
                ended = [future for future in sent if future.status not in ("pending", "lost")]
                for future in ended:
                    with suppress(TimeoutError):  # its worker has just died, so it runs again
                        value = _value(future)
                        yield sent.pop(future), value

    def _submit(self, task: Callable[[], object]) -> Any:
        call = pickle.dumps(_Call(perform, (pack(task), versions())))
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self.client.submit(pickle.loads, call, key=f"kkexp-{uuid4().hex}")


def _checked(name: str, report: Any) -> dict[str, float]:
    """Return a worker's `free` and `held` bytes, or refuse it for its code."""
    if isinstance(report, Exception):
        mismatch = f"another kkexp or none ({described(report)})"
    else:
        mismatch = version_mismatch(versions(), report[0])
    if mismatch:
        raise InputError(
            f"the Dask worker {name} has {mismatch}. Install the same as here, and restart it."
        )
    return {"free": report[1], "held": report[2]}


def _value(future: Any) -> Any:
    """Return the value of a task that has ended, or `Lost`."""
    try:
        return unpack(future.result(TIMEOUT))
    except TimeoutError:
        raise
    except CancelledError:
        return _STOPPED
    except KilledWorker:
        return _KILLED
    except (ImportError, AttributeError) as error:  # `perform` itself raises neither
        return Lost(
            f"its worker has another kkexp or none ({described(error)}). Install the same there, "
            "and restart it"
        )
    except Exception as error:
        return Lost(f"Dask lost it ({described(error)})")
