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
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

import dask.config
import psutil
from distributed import Client, KilledWorker, Security, rpc

from kkexp.core import machine
from kkexp.errors import InputError
from kkexp.parallel.code import differences, versions
from kkexp.parallel.workers import K, Lost, Pool, V, described, pack, perform, unpack

TIMEOUT = 10.0
"""Seconds for the scheduler to answer."""

POLL = 1.0
"""Seconds between two looks at the workers."""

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
    return versions(), machine.free_bytes(), psutil.Process().memory_info().rss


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
        self.address, self.waiting = address, False

    @cached_property
    def client(self) -> Any:
        """The connection."""
        return _connect(self.address)

    def close(self) -> None:
        """Disconnect, which cancels the tasks that have not begun."""
        if "client" in vars(self):
            self.client.close()

    def _present(self) -> dict[str, dict[str, Any]]:
        """Return the scheduler's record of each worker that takes tasks. Say when none does."""
        try:
            known = self.client.scheduler_info(n_workers=-1)["workers"]
        except TypeError:  # older versions give every worker unasked
            known = self.client.scheduler_info()["workers"]
        present = {name: one for name, one in known.items() if one.get("status") != "paused"}
        if not present and not self.waiting:
            why = "only workers that have paused near their memory limit" if known else "no workers"
            log.warning("%s has %s. Waiting for one; Ctrl-C stops the run", self.address, why)
        self.waiting = not present
        return present

    @cached_property
    def _first(self) -> list[dict[str, Any]]:
        """Wait for workers, and return their records with `free` and `held` bytes, or refuse."""
        ask = partial(
            self.client.run, pickle.loads, pickle.dumps(_Call(_report)), on_error="return"
        )
        while self.client.status == "running":
            reports = {}
            if present := self._present():
                with suppress(OSError):  # the scheduler has stopped, as the status will show
                    reports = ask(workers=list(present))
            found = [
                present[name] | _checked(name, report)
                for name, report in reports.items()
                if not isinstance(report, OSError)  # it has left
            ]
            if found:
                return found
            time.sleep(POLL)
        raise InputError(f"the Dask scheduler at scheduler={self.address} has stopped. Start it.")

    @property
    def count(self) -> int:
        return sum(worker["nthreads"] for worker in self._first)

    def share(self, memory: float | None, tasks: int) -> float | None:
        """`memory` is each machine's budget. A worker's own limit holds whatever it says."""
        if not tasks:
            return memory
        on_host: Counter[str] = Counter()
        for worker in self._first:
            on_host[worker["host"]] += worker["nthreads"]
        least = math.inf
        for worker in self._first:
            of_host = memory * machine.GB if memory else machine.default_budget(worker["free"])
            of_worker = machine.default_budget(
                (worker["memory_limit"] or math.inf) - worker["held"]
            )
            least = min(
                least,
                of_host / min(tasks, on_host[worker["host"]]),
                of_worker / min(tasks, worker["nthreads"]),
            )
        return least / machine.GB

    def run(
        self, keys: Sequence[K], task: Callable[[K], Callable[[], V]]
    ) -> Iterator[tuple[K, V | Lost]]:
        # Dask blames a death on every task that the worker had, so several are each tried alone.
        suspects = []
        for key, value in self._stream(keys, task):
            if value is _KILLED:
                suspects.append(key)
            else:
                yield key, value
        for key in suspects:
            yield from self._stream([key], task) if len(suspects) > 1 else [(key, _KILLED)]

    def _stream(
        self, keys: Sequence[K], task: Callable[[K], Callable[[], V]]
    ) -> Iterator[tuple[K, V | Lost]]:
        """Keep two tasks sent for each thread, and yield them as they end."""
        unsent, sent, news = deque(keys), dict[Any, K](), threading.Event()
        threads, looked = self.count if keys else 0, time.monotonic()
        while unsent or sent:
            if self.client.status != "running":
                yield from ((key, _STOPPED) for key in (*sent.values(), *unsent))
                return
            if time.monotonic() > looked + POLL:
                threads = sum(worker["nthreads"] for worker in self._present().values())
                looked = time.monotonic()
            elif unsent and len(sent) < 2 * max(threads, 1):
                future = self._submit(task(unsent[0]))
                future.add_done_callback(lambda _: news.set())
                sent[future] = unsent.popleft()
            else:
                news.wait(POLL)
                news.clear()
                for future in [one for one in sent if one.status not in ("pending", "lost")]:
                    with suppress(TimeoutError):  # its worker has just died, so it runs again
                        value = _value(future)
                        yield sent.pop(future), value

    def _submit(self, task: Callable[[], object]) -> Any:
        call = pickle.dumps(_Call(perform, (pack(task), versions())))
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return self.client.submit(pickle.loads, call, key=f"kkexp-{uuid4().hex}")


_KILLED = Lost("its worker died each time that it ran. It may need more than the worker's memory")
_STOPPED = Lost("the Dask scheduler has stopped, or cancelled it")


def _checked(name: str, report: Any) -> dict[str, float]:
    """Return a worker's `free` and `held` bytes, or refuse it for its code."""
    if isinstance(report, Exception):
        other = f"another kkexp or none ({described(report)})"
    else:
        other = differences(versions(), report[0])
    if other:
        raise InputError(
            f"the Dask worker {name} has {other}. Install the same as here, and restart it."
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
