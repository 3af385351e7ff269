import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from threadpoolctl import threadpool_info, threadpool_limits

from kkexp import KernelKMeans
from kkexp.core import threads

X = np.random.default_rng(0).normal(size=(1300, 2))


def blas_threads():
    return {blas["num_threads"] for blas in threadpool_info() if blas["user_api"] == "blas"}


def test_a_fit_goes_on_without_the_threads_that_cannot_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    with threadpool_limits(2):
        wanted = KernelKMeans(2, n_init=2).fit(X)
        monkeypatch.setattr(threading.Thread, "start", refuse)
        assert KernelKMeans(2, n_init=2).fit(X).inertia_ == wanted.inertia_


def test_an_error_on_any_thread_is_raised():
    with threadpool_limits(2), threads.all_cores(), pytest.raises(ZeroDivisionError):
        threads.parallel_map(lambda item: 1 / item, [3, 2, 1, 0, 4])


def test_work_may_ask_for_the_cores_again():
    def nested(item):
        with threads.all_cores():
            return sum(threads.parallel_map(abs, [item, -item]))

    with threadpool_limits(2), threads.all_cores():
        assert [threads.parallel_map(nested, range(50))[-1] for _ in range(5)] == [98] * 5
        assert threads.thread_count() == 2


@pytest.mark.parametrize("first_out", [0, 1])
def test_blas_is_held_until_the_last_thread_is_done(first_out):
    with threadpool_limits(2), ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        holds = [(thread, threads.all_cores()) for thread in (a, b)]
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
counts = lambda: [blas["num_threads"] for blas in threadpool_info() if blas["user_api"] == "blas"]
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
        with threads.all_cores():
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
    monkeypatch.setattr(threads, "_blas_libraries", lambda _: [library])
    with ThreadPoolExecutor(1) as other:
        hold = threads.all_cores()
        with threads.all_cores():
            other.submit(hold.__enter__).result()
            assert threads.parallel_map(count_when_both_work, [0, 1]) == [1, 1]
        other.submit(hold.__exit__, None, None, None).result()
        assert library.count == other.submit(library.get_num_threads).result() == 2


def test_threadpoolctl_still_has_what_threads_py_uses():
    """These are beyond `threadpool_limits`. If this fails, adapt `_BlasLimiter`."""
    libraries = threads._blas_libraries(True)
    assert len(libraries) == sum(info["user_api"] == "blas" for info in threadpool_info())
    version = tuple(map(int, threadpoolctl.__version__.split(".")[:2]))
    for library in libraries:
        assert os.path.exists(library.filepath)
        assert library.get_num_threads() >= 1 and callable(library.set_num_threads)
        if library.internal_api == "openblas":
            assert library.threading_layer in ("openmp", "pthreads", "disabled", "unknown")
            assert version < (3, 8) or callable(library.clear_controlling_thread)


@pytest.mark.parametrize(("limit", "expected"), [("", 8), ("3", 3), ("1", 1), ("64", 8)])
def test_a_blas_that_cannot_be_seen_leaves_all_the_cores(monkeypatch, limit, expected):
    monkeypatch.setattr(threads, "_blas_libraries", lambda scipy_is_loaded: [])
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    with threads.all_cores():
        assert threads.thread_count() == expected
