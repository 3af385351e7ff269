import os
import shutil
import sys
import threading
import time
import types
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import kkexp
from kkexp.config import code_hash as code
from kkexp.core.threads import all_cores, parallel_map
from kkexp.runner.workers import Lost, caught_warnings, workers

SWEEP = "dataset.n_samples=1500 h=0.5,1,2 seeds=60 solver=lloyd,refined cache=false"


def same_files(a, b):
    names = ("runs.csv", "bandwidth.csv")
    return all(Path(a, name).read_bytes() == Path(b, name).read_bytes() for name in names)


def register_fragile():
    """Register a clusterer whose process dies at `trouble` 1, once, and at 2, always."""

    class Fragile:  # local, so that workers get it by value
        def __init__(self, trouble=0, flag=""):
            self.trouble, self.flag = trouble, Path(flag)

        def fit_predict(self, X):
            time.sleep(0.05)
            if self.trouble == 2 or (self.trouble == 1 and not self.flag.exists()):
                self.flag.touch()
                os._exit(1)
            return np.linalg.norm(X, axis=1) > 2

    kkexp.register("fragile", algorithm=Fragile)
    return f"algorithm=fragile seeds=1 cache=false algorithm.flag='{Path('died').resolve()}'"


@pytest.mark.slow
def test_jobs_change_no_result(kk):
    assert kk(f"{SWEEP} out=one").code == kk(f"{SWEEP} jobs=2 out=two").code == 0
    assert same_files("one", "two")


@pytest.mark.slow
def test_a_cell_that_kills_its_process_loses_no_other(kk):
    said = kk(f"{register_fragile()} algorithm.trouble=0,2,3,4,5 jobs=2")
    assert said.code == 1 and "algorithm.trouble=2 failed: its worker died" in said.err
    assert [row[0] for row in said.rows] == ["0", "3", "4", "5"]


def test_what_cannot_travel_loses_its_own_task():
    module = sys.modules["only_here"] = types.ModuleType("only_here")
    exec("def answer(): return 42", vars(module))
    tasks = {
        "module": module.answer,
        "task": partial(id, threading.Lock()),
        "value": threading.Lock,
        "exit": sys.exit,
        "fine": int,
    }
    with workers(2, None) as pool:
        values = dict(pool.run(list(tasks), tasks.get))
        assert values.pop("fine") == 0 and all(isinstance(one, Lost) for one in values.values())
        assert "only_here" in values["module"].reason and len(values) == 4
        cloudpickle.register_pickle_by_value(module)
        assert dict(pool.run(["module"], tasks.get)) == {"module": 42}
    cloudpickle.unregister_pickle_by_value(sys.modules.pop("only_here"))


def test_processes_with_other_code_give_no_result(monkeypatch):
    monkeypatch.setitem(code.versions(), "kkexp code", "edited")
    with workers(2, None) as pool:
        [(_, value)] = pool.run([0], lambda key: int)
    assert "(here edited)" in value.reason


def test_processes_that_cannot_start(monkeypatch, caplog):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    with workers(2, None) as pool:
        assert dict(pool.run([1, 2], lambda key: partial(abs, -key))) == {1: 1, 2: 2}
    assert "jobs=2 cannot start" in caplog.text


def test_processes_share_the_budget(monkeypatch):
    monkeypatch.setattr("kkexp.runner.workers.free_bytes", lambda: 8e9)
    with workers(4, None) as four, workers(1, None) as one:
        assert [four.share(None, tasks) for tasks in (0, 1, 2, 9)] == [4, 4, 2, 1]
        assert (four.share(2, 9), one.share(2, 9), one.share(None, 9)) == (0.5, 2, None)


def test_each_thread_catches_its_own_warnings():
    both, before = threading.Barrier(2), (list(warnings.filters), warnings.showwarning)

    def task(name):
        with caught_warnings() as texts:
            both.wait(30)
            for _ in range(2):
                warnings.warn(name, stacklevel=1)
                warnings.warn("both", RuntimeWarning, stacklevel=1)
            both.wait(30)
        return texts

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(task, "ab")) == [["a", "both"], ["b", "both"]]
    assert (warnings.filters, warnings.showwarning) == before


def test_a_fits_threads_warn_for_their_task():
    both = threading.Barrier(2)

    def work(name):
        both.wait(30)
        warnings.warn(name, stacklevel=1)

    with caught_warnings() as texts, threadpool_limits(2), all_cores():
        parallel_map(work, "ab")
    assert sorted(texts) == ["a", "b"]


def test_the_hash_follows_the_source_and_not_its_line_ends(tmp_path, monkeypatch):
    original = code.code_hash()
    copy = Path(shutil.copytree(code.PACKAGE, tmp_path / "kkexp"))
    monkeypatch.setattr(code, "PACKAGE", copy)

    def is_same_after(name, change):
        file = copy / name
        file.touch()
        before = file.read_bytes()
        file.write_bytes(change(before))
        same = code.code_hash.__wrapped__() == original
        file.write_bytes(before)
        return same

    assert is_same_after("core/lloyd.py", lambda text: text.replace(b"\n", b"\r\n"))
    assert is_same_after("core/.#lloyd.py", lambda text: text + b"#")
    for name in ("core/lloyd.py", "runner/run.py", "errors.py"):
        assert not is_same_after(name, lambda text: text + b"#")
