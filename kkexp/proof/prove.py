"""Bound the objective from below, and prove the best partition unique where that can be done."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.memory_budget import GB
from kkexp.core.method import Method
from kkexp.core.points import Points, as_points, centre_of
from kkexp.core.problem import Problem
from kkexp.core.threads import all_cores, load_scipy_blas
from kkexp.proof.branching import solve_to_gap
from kkexp.proof.checker import Verified, verify
from kkexp.proof.incumbent import Incumbent
from kkexp.proof.search import Certificate, search

Progress: TypeAlias = Callable[[int, int, float], None]

DEFAULT_STEPS = 4000
"""The budget of a proof, unless `prove_steps=` gives another."""

GAP_STEPS = 10_000
"""The same with `prove_gap=`, where a proof seldom uses it all."""

STEP_ROWS, STEP_CLUSTERS = 500, 10
"""An iteration on a problem of up to this size is one step, and on a larger one it counts more."""

FULL_ROWS = 3000
"""The most rows that get the full relaxation, which then holds about 1.4 GB."""

BYTES = 150
"""What the solver and the checker hold at their peak, for each entry of the matrix."""

MOST_DISAGREEMENT = 1e-4
"""The checker's kernel and the core's differ by rounding, which is far less than this share."""


@dataclass(frozen=True)
class Proof:
    """The best partition known, and what the checker says of it.

    Attributes
    ----------
    labels : (n,) array
    objective : float
    bound : float
        No partition into exactly k clusters has a lower objective. NaN if there is no bound.
    proved : bool
        Whether every other such partition is proved to be worse.
    kind : str
        "full" (with a certificate), "blocks" (a bound alone), or why there is no bound:
        "too_large_indefinite", or "too_large_blocks" if not even a block for k clusters fits.
    steps : int
        How much of the budget was used.
    certificate : dict of arrays, or None
    """

    labels: Ints
    objective: float
    bound: float
    proved: bool
    kind: str
    steps: int
    certificate: Certificate | None

    def __post_init__(self) -> None:
        if self.bound > self.objective + MOST_DISAGREEMENT * abs(self.objective):
            raise ValueError(
                f"the bound {self.bound:g} is above the objective {self.objective:g}, so the "
                "checker and the core disagree on the kernel. That is a fault in kkexp"
            )

    @property
    def gap(self) -> float:
        """The distance to the bound as a share of the objective; NaN if the objective is 0."""
        return _relative(max(self.objective - self.bound, 0.0), self.objective)

    @property
    def leaves(self) -> int | None:
        """How many the certificate's tree has. It is 1 without branching."""
        return 1 + len(self.certificate.get("splits", ())) if self.certificate else None


def prove(
    X: Points,
    method: Method,
    labels: Ints,
    *,
    steps: int = DEFAULT_STEPS,
    gap: float | None = None,
    centre: bool = True,
    memory: float | None = None,
    progress: Progress | None = None,
) -> Proof:
    """Improve on `labels`, and bound the objective of every partition of X into k ≤ n clusters.

    The bound is that of Peng and Wei (2007), with triangle cuts; see docs/runner/proof.md. It takes
    O(n²) memory, and O(n²k) time for each iteration. Larger data is bounded in blocks.

    Parameters
    ----------
    X : (n, d) array or sparse matrix, or a precomputed kernel matrix (n, n)
    method : Method
        Its kernel is named or precomputed, and has no landmarks.
    labels : (n,) array
    steps : int
        The budget.
    gap : float, optional
        Stop once the bound is within this share of the objective, and branch to get there.
        Without it, the aim is to prove the best partition unique.
    centre : bool
        Whether the checker centres the data of plain k-means, which shrinks its margin.
    memory : float, optional
        A budget in GB.
    progress : function, optional
        Gets the steps used, `steps`, and the solver's estimate of the gap (NaN for blocks).

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> proof = prove(X, Method(k=2, kernel="linear"), np.array([0, 1, 0, 1]))
    >>> proof.objective, proof.proved
    (1.0, True)
    """
    n = X.shape[0]
    best = Incumbent(X, method, labels, memory=memory)
    origin = {}
    if centre and (method.kernel, method.cut) == ("linear", "none"):
        origin["centre"] = centre_of(as_points(X))

    def check_rows(certificate: Certificate, block: Ints | None = None) -> Verified:
        return check(X, method, certificate | origin, block)

    if n > _most_rows(memory):
        bound, kind, used = _block_bound(
            X,
            method,
            check_rows,
            objective=best.objective,
            gap=gap,
            steps=steps,
            memory=memory,
            progress=progress,
        )
        return Proof(best.labels, best.objective, bound, False, kind, used, None)
    cost = 1 if gap else _steps_per_iteration(n, method.k)  # `solve_to_gap` counts its own steps

    def report(iterations: int, shortfall: float) -> None:
        if progress:
            progress(iterations * cost, steps, _relative(shortfall, best.objective))

    solve = partial(solve_to_gap, gap=gap, spare_bytes=_spare_bytes(n, memory)) if gap else search
    with _one_thread():
        K, weights = _kernel_and_weights(best.problem, np.arange(n))
        certificate, verdict, iterations = solve(
            K, weights, best, steps // cost, check_rows, report
        )
    used = iterations * cost
    return Proof(
        best.labels,
        best.objective,
        verdict.bound,
        verdict.unique,
        "full",
        used,
        certificate | origin,
    )


def _block_bound(
    X: Points,
    method: Method,
    check_rows: Callable[..., Verified],
    *,
    objective: float,
    gap: float | None,
    steps: int,
    memory: float | None,
    progress: Progress | None,
) -> tuple[float, str, int]:
    """Return the sum of the bounds of random blocks (or NaN), a `Proof.kind`, and the steps used.

    With a definite kernel, a block's points are no closer to the centres of the whole than to the
    best k centres of their own. The blocks share the budget equally, and depend on no labels.
    """
    X = as_points(X)
    n, k = X.shape[0], method.k
    if not method.make_kernel(X).definite:
        return np.nan, "too_large_indefinite", 0
    size = min(_block_size(k), _most_rows(memory))
    if size < 2 * k:
        return np.nan, "too_large_blocks", 0

    problem = Problem(X, method, memory=0)  # so that it stores no matrix
    block_method = Method(k=k, kernel="precomputed")
    blocks = np.array_split(np.random.default_rng(0).permutation(n), math.ceil(n / size))
    cost = 1 if gap else _steps_per_iteration(len(blocks[0]), k)

    def bound_block(rows: Ints, iterations: int, allowed: float | None) -> tuple[Verified, int]:
        """Bound a block, until it is within `allowed` of its own best objective, if given."""
        K, weights = _kernel_and_weights(problem, rows)
        best = Incumbent(K, block_method, np.zeros(len(rows), int), weights=weights)
        check_block = partial(check_rows, block=rows)
        if allowed is None:
            return search(K, weights, best, iterations, check_block)[1:]
        share = allowed / abs(best.objective) if best.objective else 0
        spare_bytes = _spare_bytes(len(rows), memory)
        return solve_to_gap(
            K, weights, best, iterations, check_block, gap=share, spare_bytes=spare_bytes
        )[1:]

    bounds, used, allowed_each = [], 0, None
    with _one_thread():
        if gap:
            # The blocks' own optima fall short of the whole's, and they share what that leaves of
            # the gap. If it leaves nothing, they stop once more work would gain less than the gap.
            allowed = gap * abs(objective)
            lost = objective - math.fsum(bound_block(rows, 0, None)[0].objective for rows in blocks)
            allowed_each = (allowed - lost if lost < allowed else allowed) / len(blocks)
        for rows in blocks:
            verdict, iterations = bound_block(rows, steps // (cost * len(blocks)), allowed_each)
            bounds.append(verdict.bound)
            used += iterations * cost
            if progress:
                progress(used, steps, np.nan)
    return math.fsum(bounds), "blocks", used


def check(
    X: Points, method: Method, certificate: Mapping[str, Any], block: Ints | None = None
) -> Verified:
    """Call the checker with a method's settings, on one thread so that its digits repeat."""
    settings = {"kernel": method.kernel, "cut": method.cut, **method.kernel_parameters}
    with all_cores(False):
        return verify(X, method.k, certificate, block=block, **settings)


def _one_thread() -> AbstractContextManager[None]:
    load_scipy_blas()
    return all_cores(False)


def _most_rows(memory: float | None) -> int:
    """Return the size of the largest relaxation. What happens to be free plays no part."""
    if memory is None:
        return FULL_ROWS
    return int(min(FULL_ROWS, math.sqrt(memory * GB / BYTES)))


def _spare_bytes(n: int, memory: float | None) -> float:
    """Return what `memory` leaves beside a relaxation of n rows."""
    return np.inf if memory is None else memory * GB - BYTES * n**2


def _block_size(k: int) -> int:
    """Return a block's rows: enough in each cluster for a tight bound, and few enough to solve."""
    affordable = int(np.clip(100 * k, 400, 1000))
    return max(affordable, 4 * k)


def _kernel_and_weights(problem: Problem, data_rows: Ints) -> tuple[Floats, Floats]:
    """Return the kernel matrix and the weights of some of the data's own rows, none merged."""
    points = data_rows if problem.point_of_row is None else problem.point_of_row[data_rows]
    rows = problem.rows[points]
    K = problem.kernel.block(rows, rows)
    if problem.method.family.precomputed:  # it may be symmetric only to within rounding
        K = (K + K.T) / 2
    return K, problem.degrees[points]


def _steps_per_iteration(n: int, k: int) -> int:
    return max(1, round((n / STEP_ROWS) ** 2 * max(1, k / STEP_CLUSTERS)))


def _relative(shortfall: float, objective: float) -> float:
    return shortfall / abs(objective) if objective else np.nan
