"""Bound the objective from below, and prove the best partition unique where that can be done."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kkexp.core import machine
from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.proof.candidate import Candidate
from kkexp.proof.search import Certificate, check, search

DEFAULT_STEPS = 5000

STEP_ROWS = 500
"""An iteration on up to this many rows is one step. On n rows it counts (n / STEP_ROWS)² steps."""

FULL_ROWS = 3000
"""The most rows that get the full relaxation."""

BYTES = 120
"""What the solver and the checker hold at their peak, for each entry of the matrix."""


@dataclass(frozen=True)
class Proof:
    """The best partition known, and what the checker says of it.

    `kind` is "full" (with a certificate), "blocks" (a bound alone), or why there is no bound:
    "too_large_indefinite", or "too_large_blocks" if not even a block for k clusters fits.
    """

    labels: Ints
    objective: float
    bound: float = np.nan
    proved: bool = False
    kind: str = "full"
    steps: int = 0
    certificate: Certificate | None = None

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
    progress: Callable[[int, int, float], None] | None = None,
) -> Proof:
    """Improve on `labels` (n,), and bound every partition of X (n, d) into k ≤ n clusters.

    `method` has a named, exact kernel. `memory` is in GB. `progress` gets the steps used, `steps`,
    and the solver's estimate of the gap, which is NaN for blocks.
    """
    n, tell = len(X), progress or (lambda *_: None)
    most = FULL_ROWS if memory is None else int(min(FULL_ROWS, (memory * machine.GB / BYTES) ** 0.5))
    with machine.all_cores(n > FULL_ROWS):
        best = Candidate(X, method, labels, memory=memory)
        ends = partial(Proof, best.labels, best.objective)
        if n <= most:
            return _full(X, method, best, steps, tell)
        if not method.make_kernel(X).definite:
            return ends(kind="too_large_indefinite")
        size = min(most, max(400, min(100 * method.k, 1000), 4 * method.k))
        if size < 2 * method.k:
            return ends(kind="too_large_blocks")
        bound, used = _blocks(X, method, best.problem, size, steps, tell)
        return ends(bound, kind="blocks", steps=used)


def _full(
    X: Floats, method: Method, best: Candidate, steps: int, tell: Callable[[int, int, float], None]
) -> Proof:
    cost = _cost(len(X))

    def report(iterations: int, distance: float) -> None:
        tell(iterations * cost, steps, _share(distance, best.objective))

    K, weights = _matrix(best.problem, np.arange(len(X)))
    judge = partial(check, X, method)
    certificate, verdict, used = search(K, weights, best, steps // cost, judge, report)
    return Proof(
        best.labels, best.objective, verdict.bound, verdict.unique, "full", used * cost, certificate
    )


def _blocks(
    X: Floats,
    method: Method,
    problem: Problem,
    size: int,
    steps: int,
    tell: Callable[[int, int, float], None],
) -> tuple[float, int]:
    """Return the sum of the bounds of random blocks of at most `size` rows, and the steps used.

    With a definite kernel, a block's points are no closer to the centres of the whole than to the
    best k centres of their own. The blocks depend on no labels, and each gets an equal budget.
    """
    parts = np.array_split(np.random.default_rng(0).permutation(len(X)), -(-len(X) // size))
    cost, given = _cost(len(parts[0])), Method(k=method.k, kernel="precomputed")
    bounds, used = [], 0
    for rows in parts:
        K, weights = _matrix(problem, rows)
        best = Candidate(K, given, np.zeros(len(rows), int), weights=weights)
        judge, allowed = partial(check, X, method, block=rows), steps // (cost * len(parts))
        _, verdict, iterations = search(K, weights, best, allowed, judge, lambda *_: None)
        bounds.append(verdict.bound)
        used += iterations * cost
        tell(used, steps, np.nan)
    return math.fsum(bounds), used


def _matrix(problem: Problem, some: Ints) -> tuple[Floats, Floats]:
    """Return the kernel matrix and the weights of some of the data's own rows."""
    rows = problem.rows[some if problem.became is None else problem.became[some]]
    weights = 1 / rows[:, -1] if problem.method.cut == "normalized" else np.ones(len(rows))
    return problem.kernel.block(rows, rows), weights


def _cost(n: int) -> int:
    return max(1, round((n / STEP_ROWS) ** 2))


def _share(distance: float, objective: float) -> float:
    return distance / abs(objective) if objective else np.nan
