"""Bound the objective from below, and prove the best partition unique where that can be done."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from kkexp.core import machine
from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.proof.candidate import Candidate
from kkexp.proof.checker import Verified, verify
from kkexp.proof.search import Certificate, search

Progress: TypeAlias = Callable[[int, int, float], None]

DEFAULT_STEPS = 4000

STEP_ROWS, STEP_CLUSTERS = 500, 10
"""An iteration on a problem of up to this size is one step, and on a larger one it counts more."""

FULL_ROWS = 3000
"""The most rows that get the full relaxation."""

BYTES = 150
"""What the solver and the checker hold at their peak, for each entry of the matrix."""


@dataclass(frozen=True)
class Proof:
    """The best partition known, and what the checker says of it.

    `kind` is "full" (with a certificate), "blocks" (a bound alone), or why there is no bound:
    "too_large_indefinite", or "too_large_blocks" if not even a block for k clusters fits.
    """

    labels: Ints
    objective: float
    bound: float
    proved: bool
    kind: str
    steps: int
    certificate: Certificate | None

    @property
    def gap(self) -> float:
        """The distance to the bound as a share of the objective; NaN if the objective is 0."""
        return _share(max(self.objective - self.bound, 0.0), self.objective)


def prove(
    X: Floats,
    method: Method,
    labels: Ints,
    *,
    steps: int = DEFAULT_STEPS,
    memory: float | None = None,
    progress: Progress | None = None,
) -> Proof:
    """Improve on `labels` (n,), and bound every partition of X (n, d) into k ≤ n clusters.

    `method` has a named, exact kernel, and `memory` is in GB. `progress` gets the steps used,
    `steps`, and the solver's estimate of the gap, which is NaN for blocks.
    """
    best = Candidate(X, method, labels, memory=memory)
    if len(X) > _most_rows(memory):
        bound, kind, used = block_bound(X, method, steps=steps, memory=memory, progress=progress)
        return Proof(best.labels, best.objective, bound, False, kind, used, None)
    cost = _cost(len(X), method.k)

    def report(iterations: int, distance: float) -> None:
        if progress:
            progress(iterations * cost, steps, _share(distance, best.objective))

    with _one_thread():
        K, weights = _matrix(best.problem, np.arange(len(X)))
        judge = partial(check, X, method)
        certificate, verdict, used = search(K, weights, best, steps // cost, judge, report)
    return Proof(
        best.labels, best.objective, verdict.bound, verdict.unique, "full", used * cost, certificate
    )


def block_bound(
    X: Floats,
    method: Method,
    *,
    steps: int = DEFAULT_STEPS,
    memory: float | None = None,
    progress: Progress | None = None,
) -> tuple[float, str, int]:
    """Return the sum of the bounds of random blocks (or NaN), a `Proof.kind`, and the steps used.

    With a definite kernel, a block's points are no closer to the centres of the whole than to the
    best k centres of their own. The blocks share the budget equally, and depend on no labels.
    """
    if not method.make_kernel(X).definite:
        return np.nan, "too_large_indefinite", 0
    size = min(_most_rows(memory), max(400, min(100 * method.k, 1000), 4 * method.k))
    if size < 2 * method.k:
        return np.nan, "too_large_blocks", 0
    problem, given = Problem(X, method, memory=0), Method(k=method.k, kernel="precomputed")
    parts = np.array_split(np.random.default_rng(0).permutation(len(X)), -(-len(X) // size))
    cost, bounds, used = _cost(len(parts[0]), method.k), [], 0
    with _one_thread():
        for rows in parts:
            K, weights = _matrix(problem, rows)
            best = Candidate(K, given, np.zeros(len(rows), int), weights=weights)
            judge, allowed = partial(check, X, method, block=rows), steps // (cost * len(parts))
            _, verdict, iterations = search(K, weights, best, allowed, judge, lambda *_: None)
            bounds.append(verdict.bound)
            used += iterations * cost
            if progress:
                progress(used, steps, np.nan)
    return math.fsum(bounds), "blocks", used


def check(
    X: Floats, method: Method, certificate: Mapping[str, Any], block: Ints | None = None
) -> Verified:
    """Call the checker with a method's settings, on one thread so that its digits repeat."""
    names = ("kernel", "cut", *method.family.parameters)
    settings = {name: getattr(method, name) for name in names}
    with machine.all_cores(False):
        return verify(X, method.k, certificate, block=block, **settings)


def _one_thread() -> AbstractContextManager[None]:
    import_module("scipy.linalg")  # now, so that its BLAS is held at one thread with NumPy's
    return machine.all_cores(False)


def _most_rows(memory: float | None) -> int:
    """Return the size of the largest relaxation. What happens to be free plays no part."""
    if memory is None:
        return FULL_ROWS
    return int(min(FULL_ROWS, math.sqrt(memory * machine.GB / BYTES)))


def _matrix(problem: Problem, some: Ints) -> tuple[Floats, Floats]:
    """Return the kernel matrix and the weights of some of the data's own rows."""
    rows = problem.rows[some if problem.became is None else problem.became[some]]
    weights = 1 / rows[:, -1] if problem.method.cut == "normalized" else np.ones(len(rows))
    return problem.kernel.block(rows, rows), weights


def _cost(n: int, k: int) -> int:
    """Return how many steps an iteration counts."""
    return max(1, round((n / STEP_ROWS) ** 2 * max(1, k / STEP_CLUSTERS)))


def _share(distance: float, objective: float) -> float:
    return distance / abs(objective) if objective else np.nan
