import logging
import os
import shutil
import sys
import threading
import time
import types
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from distributed import LocalCluster, Nanny

from kkexp import InputError
from kkexp.config import code_hash as code
from kkexp.runner import dask
from kkexp.runner.workers import Lost, caught_warnings, workers

pytestmark = pytest.mark.slow


def local(count, **options):
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    return LocalCluster(n_workers=count, **{"threads_per_worker": 1, **quiet, **options})


@pytest.fixture(scope="module")
def cluster():
    """One worker, in a process of its own."""
    with local(1, memory_limit="500MB") as running:
        yield running


@pytest.fixture
def pool(cluster):
    with workers(1, cluster.scheduler_address) as pool:
        yield pool


@contextmanager
def worker_with(cluster, folder):
    """Add a worker that imports from `folder` first."""

    async def start():
        preload = f"import sys; sys.path.insert(0, {str(folder)!r})"
        address = cluster.scheduler_address
        return await Nanny(address, nthreads=1, host="127.0.0.1", preload=[preload])

    nanny = cluster.sync(start)
    try:
        yield
    finally:
        cluster.sync(nanny.close)


def test_dask_changes_no_result(kk, cluster):
    sweep = "h=0.5,1,2 seeds=20 solver=lloyd,refined cache=false"
    kk(f"{sweep} out=here")
    assert kk(f"{sweep} scheduler={cluster.scheduler_address} out=there").code == 0
    assert Path("here/runs.csv").read_bytes() == Path("there/runs.csv").read_bytes()


def test_one_worker_does_the_work_and_tasks_are_built_late(pool):
    built = []
    stream = pool.run(range(20), lambda key: built.append(key) or os.getpid)
    assert next(stream)[1] != os.getpid() and len(built) <= 3
    assert pool.count == 1 and len(list(stream)) == 19


def test_a_workers_memory_limit_holds(kk, cluster, pool):
    assert 0.03 < pool.share(None, 5) == pool.share(100, 5) < 0.25 and pool.share(0.01, 5) == 0.01
    large = "dataset.n_samples=9000 h=1 seeds=11 max_iter=1"
    assert kk(f"{large} scheduler={cluster.scheduler_address}").code == 0


def test_threads_share_a_worker_and_workers_a_machine():
    pool = dask.Cluster("")
    worker = {"host": "a", "nthreads": 2, "free": 64e9, "held": 1e9, "memory_limit": 9e9}
    pool._initial_workers = [worker, worker, worker | {"host": "b", "memory_limit": 0}]
    assert (pool.count, pool.share(None, 1), pool.share(None, 9)) == (6, 4, 2)
    assert pool.share(4, 9) == 1


def test_a_module_that_the_worker_lacks(pool, monkeypatch):
    module = types.ModuleType("only_here")
    exec("def answer(): return 42", vars(module))
    monkeypatch.setitem(sys.modules, "only_here", module)
    tasks = {"module": partial(module.answer), "lock": partial(id, threading.Lock()), "fine": int}
    values = dict(pool.run(list(tasks), tasks.get))
    assert "only_here" in values["module"].reason and "lock" in values["lock"].reason
    assert values["fine"] == 0
    cloudpickle.register_pickle_by_value(module)
    assert dict(pool.run(["module"], tasks.get)) == {"module": 42}
    cloudpickle.unregister_pickle_by_value(module)


def test_a_task_that_kills_each_worker_loses_no_other(cluster, pool, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    values = dict(pool.run(range(4), lambda key: partial(os._exit, 1) if key == 1 else int))
    assert "its worker died" in values.pop(1).reason and values == {0: 0, 2: 0, 3: 0}


def test_a_worker_dies_once(pool, tmp_path):
    def task():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return 7

    assert dict(pool.run([0], lambda key: task)) == {0: 7}


@pytest.mark.parametrize("fault", ["kkexp code", "another kkexp or none", "numpy 0.1"])
def test_workers_with_other_code_are_refused(cluster, pool, tmp_path, write, fault):
    if fault == "kkexp code":
        shutil.copytree(code.PACKAGE, tmp_path / "kkexp")
        write("kkexp/core/more.py", "")
    elif fault == "numpy 0.1":
        write("numpy-0.1.dist-info/METADATA", "Name: numpy\nVersion: 0.1\n")
    else:
        write("kkexp/__init__.py", "")
    assert pool.count == 1
    with worker_with(cluster, tmp_path):
        with pytest.raises(InputError, match=fault), workers(1, cluster.scheduler_address) as new:
            list(new.run([0], lambda key: int))
        values = dict(pool.run(range(6), lambda key: lambda: time.sleep(0.2) or os.getpid()))
    lost = [value for value in values.values() if isinstance(value, Lost)]
    assert lost and all(fault in value.reason for value in lost)
    assert len(set(values.values()) - set(lost)) == 1


def test_it_waits_for_workers_and_their_threads_keep_their_warnings(monkeypatch):
    def task(name):
        with caught_warnings() as texts:
            time.sleep(0.3)
            warnings.warn(name, stacklevel=1)
            time.sleep(0.3)
        return texts

    with local(0, threads_per_worker=2) as empty, workers(1, empty.scheduler_address) as pool:
        handler, said = logging.Handler(), []
        handler.emit = lambda record: said.append(record.getMessage()) or empty.scale(1)
        monkeypatch.setattr(dask.log, "handlers", [handler])
        assert dict(pool.run("ab", lambda key: partial(task, key))) == {"a": ["a"], "b": ["b"]}
    assert len(said) == 1 and "has no workers. Waiting" in said[0]


def test_a_scheduler_that_stops_loses_only_what_is_left():
    with (
        local(1, processes=False, protocol="tcp") as brief,
        workers(1, brief.scheduler_address) as pool,
    ):
        stream = pool.run(range(9), lambda key: partial(np.sign, key))
        assert not isinstance(next(stream)[1], Lost)
        brief.close()
        rest = [value for _, value in stream]
    assert len(rest) == 8 and "scheduler has stopped" in rest[-1].reason


def test_an_address_that_is_no_scheduler(kk, cluster, monkeypatch):
    monkeypatch.setattr(dask, "TIMEOUT", 2)
    nanny = cluster.workers[0]
    for address, words in {
        "nonsense://127.0.0.1": "no Dask scheduler",
        f"tcp://127.0.0.1:{cluster.scheduler.http_server.port}": "not the dashboard's",
        nanny.worker_address: f"its scheduler, {cluster.scheduler_address}",
        nanny.address: "is a Dask nanny",
    }.items():
        said = kk(f"scheduler={address}")
        assert said.code == 2 and words in said.err and not os.listdir()


def test_with_nothing_to_run_no_scheduler_is_called():
    with workers(1, "nonsense://127.0.0.1") as pool:
        assert pool.share(None, 0) is None and not list(pool.run([], lambda key: int))
