"""The relaxation with pairs only, by kkexp and by CVXPY with SCS. The peers' Python runs this too.

Both go from the data to multipliers, on one thread. The checker turns those into bounds, off the
clock. SCS gets the loosest of its tolerances that comes within CLOSE of the relaxation's value,
and only that run is timed. kkexp then runs until its bound is as high as SCS's, and its time
includes the search for the partition that it starts from.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

CLOSE = 1e-4
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


def against_cvxpy(peers_python: str) -> Iterator[tuple[str, float]]:
    """Yield the name of each problem, and how many times faster than CVXPY kkexp bounds it."""
    from kkexp.core.method import Method
    from kkexp.data import generators

    works = {
        "rings, h = 1": (generators.circles(400, 5, 0, 3).X, Method(k=2, h=1)),
        "iris, k = 3": (generators.iris().X, Method(k=3, kernel="linear")),
    }
    for name, (X, method) in works.items():
        value = _bound(X, method, _by_kkexp(X, method, np.inf)[0])
        for tolerance in TOLERANCES:
            pairs, theirs = _by_peer(peers_python, X, method, tolerance)
            if (wanted := _bound(X, method, pairs)) >= value * (1 - CLOSE):
                break
        runs = [_by_kkexp(X, method, wanted) for _ in range(5)]
        reached, ours = _bound(X, method, runs[0][0]), median(run[1] for run in runs)
        print(f"{name:16} {f'SCS eps={tolerance:g}':22} {theirs:8.3f} s   bound {wanted:.5f}")
        print(f"{name:16} {'kkexp':22} {ours:8.3f} s   bound {reached:.5f}", flush=True)
        yield name, theirs / ours if reached >= wanted else 0.0


def _bound(X: Any, method: Any, pairs: Any) -> float:
    """Return the checker's bound for these multipliers. It does not depend on the labels."""
    from kkexp.proof.prove import check

    rest = {"triples": np.empty((0, 3), int), "multipliers": np.empty(0), "tau": 0}
    return check(X, method, rest | {"labels": np.arange(len(X)) % method.k, "pairs": pairs}).bound


def _by_kkexp(X: Any, method: Any, wanted: float) -> tuple[Any, float]:
    """Return multipliers for the `wanted` bound, or those of 1,000 steps, and the seconds taken."""
    from threadpoolctl import threadpool_limits

    from kkexp.core.problem import Problem
    from kkexp.proof.relaxation import Relaxation
    from kkexp.proof.search import ROUND

    with threadpool_limits(1):
        began, problem = perf_counter(), Problem(X, method)
        best, K = problem.best(range(10)), problem.kernel.block(problem.rows, problem.rows)
        solver = Relaxation(K, problem.weights, best.labels)
        for _ in range(1000 // ROUND):
            solver.run(ROUND)
            if best.objective - solver.estimate().shortfall > wanted * (1 + 1e-9):
                break
        return solver.multipliers()["pairs"], perf_counter() - began


def _by_peer(python: str, X: Any, method: Any, tolerance: float) -> tuple[Any, float]:
    """Run `_by_cvxpy` in the peers' Python."""
    kernel = method.make_kernel(X)
    rows, threads = (
        kernel.prepare(X),
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    )
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "work.npz")
        np.savez(file, K=kernel.block(rows, rows), k=method.k, tolerance=tolerance)
        env = os.environ | dict.fromkeys(threads, "1")
        subprocess.run([python, "-W", "ignore", __file__, file], check=True, env=env)
        with np.load(file) as result:
            return result["pairs"], float(result["seconds"])


def _by_cvxpy(file: str) -> None:
    """Solve Peng and Wei's relaxation of the file's K, and leave the multipliers of Z ≥ 0 there."""
    import cvxpy as cp  # type: ignore[import-not-found, unused-ignore]

    with np.load(file) as work:
        K, k, tolerance = work["K"], int(work["k"]), float(work["tolerance"])
    began, Z = perf_counter(), cp.Variable(K.shape, PSD=True)
    rules = [Z >= 0, cp.sum(Z, axis=1) == 1, cp.trace(Z) == k]
    cp.Problem(cp.Maximize(cp.sum(cp.multiply(K, Z))), rules).solve(solver="SCS", eps=tolerance)
    seconds, pairs = perf_counter() - began, np.maximum(rules[0].dual_value, 0)
    np.savez(file, pairs=(pairs + pairs.T) / 2, seconds=seconds)


if __name__ == "__main__":
    _by_cvxpy(sys.argv[1])
