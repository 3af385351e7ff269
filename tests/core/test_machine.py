import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from kkexp import KernelKMeans
from kkexp.core import machine

MB = 10**6
X = np.random.default_rng(0).normal(size=(1300, 2))
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")


def under_ulimit(flag, *arguments, cwd=None):
    """Run Python with 1,500,000 kB."""
    shell = ["sh", "-c", f'ulimit {flag} 1500000 && exec "$@"', "sh", sys.executable, *arguments]
    env = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    return subprocess.run(shell, capture_output=True, text=True, cwd=cwd, env=env, timeout=300)


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_the_default_budget_is_half_of_what_is_free(monkeypatch):
    monkeypatch.setattr(machine, "free_bytes", lambda: 1000 * MB)
    assert machine.fits(500 * MB, None) and not machine.fits(500 * MB + 1, None)
    assert machine.fits(2000 * MB, 2) and not machine.fits(2000 * MB + 1, 2)


@pytest.mark.parametrize(
    ("own", "files", "free"),
    [
        ("0::/", {"memory.max": 900, "memory.current": 200}, 700),
        ("0::/", {"memory.max": "max", "memory.high": 600, "memory.current": 200}, 400),
        ("0::/", {"memory.max": "max", "memory.current": 200}, 8000),
        ("0::/", {"memory.max": 100, "memory.current": 200}, 0),
        (
            "0::/",
            {"memory.max": 900, "memory.current": 800, "memory.stat": f"inactive_file {MB}"},
            101,
        ),
        (
            "0::/job/step",
            {"job/step/memory.max": 900, "job/step/memory.current": 100}
            | {"job/memory.max": 1000, "job/memory.current": 700},
            300,
        ),
        (
            "5:cpu:/\n4:memory:/docker/hidden\n0::/",
            {"memory/memory.limit_in_bytes": 900, "memory/memory.usage_in_bytes": 500}
            | {"memory/memory.stat": f"inactive_file 7\ntotal_inactive_file {50 * MB}"},
            450,
        ),
    ],
)
def test_a_control_group_limits_what_is_free(write, tmp_path, monkeypatch, own, files, free):
    for name, value in files.items():
        write(f"groups/{name}", f"{value if isinstance(value, str) else value * MB}\n")
    monkeypatch.setattr(machine, "OWN_CGROUPS", write("own", own))
    monkeypatch.setattr(machine, "CGROUPS", tmp_path / "groups")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8000 * MB))
    assert machine.free_bytes() == free * MB


@linux
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_ulimit_limits_what_is_free(flag):
    code = (
        "from kkexp.core.machine import free_bytes as f; print(f()); a = bytes(10**8); print(f())"
    )
    before, after = map(float, under_ulimit(flag, "-c", code).stdout.split())
    assert before < 1536 * MB and before - after == pytest.approx(100 * MB, rel=0.05)


@linux
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_a_matrix_over_ulimit_is_streamed(tmp_path, jobs):
    words = f"-m kkexp dataset.n_samples=15000 h=1 seeds=11 max_iter=1 jobs={jobs}".split()
    done = under_ulimit("-v", *words, cwd=tmp_path)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


def test_a_fit_goes_on_without_the_threads_that_cannot_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    with threadpool_limits(2):
        wanted = KernelKMeans(2, n_init=2).fit(X)
        monkeypatch.setattr(threading.Thread, "start", refuse)
        assert KernelKMeans(2, n_init=2).fit(X).inertia_ == wanted.inertia_


def test_an_error_on_any_thread_is_raised():
    with threadpool_limits(2), machine.all_cores(), pytest.raises(ZeroDivisionError):
        machine.each(lambda item: 1 / item, [3, 2, 1, 0, 4])


def test_work_may_ask_for_the_cores_again():
    def nested(item):
        with machine.all_cores():
            return sum(machine.each(abs, [item, -item]))

    with threadpool_limits(2), machine.all_cores():
        assert [machine.each(nested, range(50))[-1] for _ in range(5)] == [98] * 5
        assert machine.threads() == 2


@pytest.mark.parametrize("first_out", [0, 1])
def test_blas_is_held_until_the_last_thread_is_done(first_out):
    with threadpool_limits(2), ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        holds = [(thread, machine.all_cores()) for thread in (a, b)]
        for thread, hold in holds:
            thread.submit(hold.__enter__).result()
        for thread, hold in (holds[first_out], holds[1 - first_out]):
            assert thread.submit(blas_threads).result() == {1}
            thread.submit(hold.__exit__, None, None, None).result()
        assert blas_threads() == {2}


@pytest.mark.slow
def test_fits_in_threads_leave_blas_as_it_was_and_free_to_limit():
    code = """
import numpy as np
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info, threadpool_limits
from kkexp import KernelKMeans
counts = lambda: [one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"]
before, X = counts(), np.random.default_rng(0).normal(size=(600, 2))
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda k: KernelKMeans(k, n_init=2).fit(X).predict(X), range(2, 14)))
    assert counts() == before
    with threadpool_limits(1):
        assert set(counts()) == {1}
"""
    env = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", code], env=env, check=True)


def test_a_limit_that_another_set_and_lifted_stays_lifted():
    with threadpool_limits(2):
        other = threadpool_limits(1)
        with machine.all_cores():
            other.restore_original_limits()
        assert blas_threads() == {2}


def test_a_library_with_a_limit_for_each_thread(monkeypatch):
    class Library(threading.local):
        filepath, internal_api, count = "mkl.so", "mkl", 2

        def get_num_threads(self):
            return self.count

        def set_num_threads(self, count):
            self.count = count

    def count_when_both_work(_):
        both.wait(30)
        return library.count

    library, both = Library(), threading.Barrier(2)
    monkeypatch.setattr(machine, "_blas", lambda _: [library])
    with ThreadPoolExecutor(1) as other:
        hold = machine.all_cores()
        with machine.all_cores():
            other.submit(hold.__enter__).result()
            assert machine.each(count_when_both_work, [0, 1]) == [1, 1]
        other.submit(hold.__exit__, None, None, None).result()
        assert library.count == other.submit(library.get_num_threads).result() == 2
