"""The workload for the lower bound: the relaxation with pairs only, by kkexp and by CVXPY.

Both go from the data to multipliers, on one thread. The checker turns those into bounds, off the
clock. SCS gets the loosest of its tolerances that comes within CLOSE of the relaxation's value,
and only that run is timed. kkexp then runs until its bound is as high as SCS's, and its time
includes the search for the partition that it starts from.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import Setup, Target, print_row
from kkexp.core.arrays import Floats
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.data import generators
from kkexp.proof.prove import check
from kkexp.proof.relaxation import Relaxation
from kkexp.proof.search import ROUND

CLOSE = 1e-4
"""How near, relatively, SCS must come to the relaxation's value for its bound to count."""

SCS_TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
CVXPY_SCRIPT = Path(__file__).with_name("cvxpy_bound.py")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def against_cvxpy(setup: Setup) -> Iterator[Target]:
    """The chapter's rings, and iris."""
    rings = generators.circles(400, 5, 0, 3).X
    speed = _speed_over_cvxpy(setup, "rings, h = 1", rings, Method(k=2).with_h(1))
    yield Target("rings: speed over CVXPY with SCS", speed, at_least=100)

    iris = generators.iris().X
    speed = _speed_over_cvxpy(setup, "iris, k = 3", iris, Method(k=3, kernel="linear"))
    yield Target("iris: speed over CVXPY with SCS", speed, at_least=20)


def _speed_over_cvxpy(setup: Setup, work: str, X: Floats, method: Method) -> float:
    """Return how many times sooner kkexp reaches SCS's bound, or 0 if it does not."""
    converged_multipliers, _ = _by_kkexp(X, method, np.inf)
    relaxation_value = _bound(X, method, converged_multipliers)
    for tolerance in SCS_TOLERANCES:
        multipliers, their_seconds = _by_cvxpy(setup, X, method, tolerance)
        their_bound = _bound(X, method, multipliers)
        if their_bound >= relaxation_value * (1 - CLOSE):
            break
    print_row(work, f"SCS eps={tolerance:g}", their_seconds, f"bound {their_bound:.5f}")

    runs = [_by_kkexp(X, method, their_bound) for _ in range(5)]
    our_bound = _bound(X, method, runs[0][0])
    our_seconds = median(seconds for _, seconds in runs)
    print_row(work, "kkexp", our_seconds, f"bound {our_bound:.5f}")
    return their_seconds / our_seconds if our_bound >= their_bound else 0.0


def _bound(X: Floats, method: Method, multipliers: Floats) -> float:
    """Return the checker's bound for these multipliers. It does not depend on the labels."""
    certificate = {
        "labels": np.arange(len(X)) % method.k,
        "pairs": multipliers,
        "triples": np.empty((0, 3), int),
        "multipliers": np.empty(0),
        "tau": 0,
    }
    return check(X, method, certificate).bound


def _by_kkexp(X: Floats, method: Method, wanted_bound: float) -> tuple[Floats, float]:
    """Return multipliers for the wanted bound, or those of 1,000 steps, and the seconds taken."""
    with threadpool_limits(1):
        began = perf_counter()
        problem = Problem(X, method)
        best = problem.best(range(10))
        K = problem.kernel.block(problem.rows, problem.rows)
        solver = Relaxation(K, problem.weights, best.labels)
        for _ in range(1000 // ROUND):
            solver.run(ROUND)
            if best.objective - solver.estimate().shortfall > wanted_bound * (1 + 1e-9):
                break
        return solver.multipliers()["pairs"], perf_counter() - began


def _by_cvxpy(setup: Setup, X: Floats, method: Method, tolerance: float) -> tuple[Floats, float]:
    """Return SCS's multipliers, and the seconds taken."""
    kernel = method.make_kernel(X)
    rows = kernel.prepare(X)
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "work.npz")
        np.savez(file, K=kernel.block(rows, rows), k=method.k, tolerance=tolerance)
        command = [setup.peers, "-W", "ignore", str(CVXPY_SCRIPT), str(file)]
        subprocess.run(command, check=True, env=os.environ | ONE_THREAD)
        with np.load(file) as result:
            return result["pairs"], float(result["seconds"])
