"""The memetic search on plain k-means problems, beside ten refined runs and HG-means's results."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measure import Setup, Target, print_row
from kkexp.core.arrays import Floats
from kkexp.core.method import Method
from kkexp.core.problem import Problem


def against_hg_means(setup: Setup) -> Iterator[Target]:
    """Each problem of hg_means.csv, on one thread."""
    if setup.mssc is None:
        print("search: skipped. Give mssc=DIR.")
        return
    _best(np.eye(3), 2, "memetic", seed_count=1)  # so that imports are not timed
    excesses, refined_seconds, memetic_seconds = [], 0.0, 0.0
    for file, k, theirs in pd.read_csv(setup.mssc / "hg_means.csv").itertuples(index=False):
        X = np.loadtxt(setup.mssc / file, skiprows=1)
        work = f"{file} k={k}"
        objective, seconds = _best(X, k, "refined", seed_count=10)
        print_row(work, "refined, 10 runs", seconds, f"{objective / theirs - 1:+.3%}")
        refined_seconds += seconds
        objective, seconds = _best(X, k, "memetic", seed_count=1)
        print_row(work, "memetic, 1 run", seconds, f"{objective / theirs - 1:+.3%}")
        memetic_seconds += seconds
        excesses.append(100 * (objective / theirs - 1))
    yield Target("% above HG-means, worst", max(excesses), at_most=0.02)
    yield Target("% above HG-means, mean", float(np.mean(excesses)), at_most=0)
    yield Target("time over ten refined runs", memetic_seconds / refined_seconds, at_most=3.5)


def _best(X: Floats, k: int, solver: str, seed_count: int) -> tuple[float, float]:
    """Return the least objective of the first seeds, and the seconds that they took."""
    with threadpool_limits(1):
        began = perf_counter()
        problem = Problem(X, Method(k=k, kernel="linear", solver=solver), restarts=seed_count)
        return problem.best(range(seed_count)).objective, perf_counter() - began
