"""Branch and bound on pairs of points, as in Piccialli, Sudoso and Wiegele (2022).

Where the relaxation stalls short of the gap that is asked for, the partitions are split into those
that keep two points together and those that keep them apart. Each half has a tighter relaxation.
The halves are the leaves of a tree, and the bound is the least of theirs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kkexp.core.arrays import Floats
from kkexp.proof.checker import Pair, Verified, leaf_suffix
from kkexp.proof.incumbent import Incumbent
from kkexp.proof.relaxation import Relaxation
from kkexp.proof.search import HANDICAP, ROUND, ROUNDING_INTERVAL, Certificate, search

STALL_ROUNDS, STALL_SHARE = 4, 0.8
"""A leaf has stalled if so many rounds leave over this share of its distance from the gap."""

LOOSE_SHARE = 0.1
"""A relaxation is loose if its own solution Z is at least this share as far from the gap."""

RENEWED_HANDICAP = 9
"""A handicap that starts again is this many times the leaf's shortfall."""

LEAST_INDECISION = 1e-3
"""A pair that the relaxation has decided to within this share is not worth a split."""

STEP_OPERATIONS = 4e7
"""An iteration of up to so many operations is one step, and a larger one counts more."""

TREE_BYTES = 3e8
"""What the leaves may hold. Writing the certificate takes up to twice as much again."""


@dataclass
class Leaf:
    """The partitions that keep some pairs together and some apart, and the best bound on them."""

    together: list[Pair]
    apart: list[Pair]
    ceiling: float  # none of them explains more of the kernel than this,
    multipliers: dict[str, Any]  # as these prove
    factor: Floats  # the solver's Z and ρ, to resume from
    rho: float


def solve_to_gap(
    K: Floats,
    weights: Floats,
    incumbent: Incumbent,
    steps: int,
    check: Callable[[Certificate], Verified],
    report: Callable[[int, float], None] | None = None,
    *,
    gap: float,
    spare_bytes: float = np.inf,
) -> tuple[Certificate, Verified, int]:
    """Do as `search` does, but stop once the bound is within the share `gap` of the objective.

    It counts steps in place of iterations. The tree and its file must fit in `spare_bytes`.
    """
    if incumbent.k in (1, len(K)):  # there is one partition
        return search(K, weights, incumbent, steps, check, report)

    solver = Relaxation(K, weights, incumbent.labels)
    tree = Tree(solver, incumbent, gap, steps, min(TREE_BYTES, spare_bytes / 3), report)
    tree.grow()
    verdict = check(tree.certificate())

    # The checker's margin for rounding is known only now. If it matters, make room for it.
    shortfall = verdict.objective - verdict.bound
    margin = 2 * (shortfall - tree.shortfall)
    if margin < gap * abs(incumbent.objective) < shortfall and tree.used < steps:
        tree.margin = margin
        tree.grow()
        verdict = check(tree.certificate())
    return tree.certificate(), verdict, tree.used


class Tree:
    """Leaves that cover every partition, and the one solver that works on each in turn.

    A split (leaf_index, a, b) keeps a and b together in that leaf, and appends a leaf that
    keeps them apart. `used` counts the steps, which never pass `budget`. Each
    leaf must come within the share `gap` of the incumbent's objective, with `margin` to spare.
    """

    def __init__(
        self,
        solver: Relaxation,
        incumbent: Incumbent,
        gap: float,
        budget: int,
        most_bytes: float,
        report: Callable[[int, float], None] | None,
    ) -> None:
        self.solver, self.incumbent, self.budget, self.report = solver, incumbent, budget, report
        estimate = solver.estimate()
        ceiling = solver.explained + estimate.shortfall
        self.leaves = [Leaf([], [], ceiling, solver.multipliers(), solver.factor, solver.rho)]
        self.splits: list[tuple[int, int, int]] = []
        self.tau = estimate.tau
        self.gap, self.margin, self.most_bytes = gap, 0.0, most_bytes
        self.used = self.rounds = 0

    @property
    def shortfall(self) -> float:
        """The distance from the incumbent's objective down to the least bound."""
        return max(leaf.ceiling for leaf in self.leaves) - self.solver.explained

    def grow(self) -> None:
        """Work on the leaf with the least bound, until all are within the gap."""
        while self.used < self.budget:
            leaf_index = int(np.argmax([leaf.ceiling for leaf in self.leaves]))
            if self._excess(self.leaves[leaf_index].ceiling) <= 0:
                return
            self._work_on(leaf_index)

    def _excess(self, ceiling: float) -> float:
        """Return how far the bound with this ceiling is from the gap."""
        allowed = self.gap * abs(self.incumbent.objective) - self.margin
        return ceiling - self.solver.explained - max(allowed, self.solver.rounding)

    def _work_on(self, leaf_index: int) -> None:
        """Raise a leaf's bound until it is within the gap, the leaf is split or the budget ends.

        A bound stalls for one of three reasons. The handicap may be too large, so that a close
        rival wins; or too small, so that Z settles and the bound only creeps; or the relaxation
        is loose. So each stall lowers the handicap until it is too small to be the cause. Then
        the leaf is split if the relaxation is loose, and otherwise the handicap starts again.
        """
        solver, leaf = self.solver, self.leaves[leaf_index]
        solver.constrain(leaf.together, leaf.apart)
        solver.resume(leaf.multipliers, leaf.factor, leaf.rho)
        solver.handicap = HANDICAP * (leaf.ceiling - solver.explained)
        ceilings = []  # without the parent's, which a leaf needs some rounds to regain
        while self.used < self.budget and self._excess(leaf.ceiling) > 0:
            ceilings.append(self._run_round(leaf))
            earlier = self._excess(min(ceilings[:-STALL_ROUNDS], default=np.inf))
            latest = self._excess(min(ceilings[-STALL_ROUNDS:]))
            if latest <= STALL_SHARE * earlier or self._excess(leaf.ceiling) <= 0:
                continue
            shortfall = leaf.ceiling - solver.explained
            harmless = shortfall / solver.k  # a handicap costs at most k − 1 times itself
            is_loose = self._excess(solver.explained_by(leaf.factor)) > LOOSE_SHARE * latest
            if solver.handicap > harmless:
                solver.handicap = harmless / 2 if is_loose else solver.handicap / 3
            elif not is_loose:
                solver.handicap = RENEWED_HANDICAP * shortfall
            elif self._split(leaf_index):
                return
            ceilings = ceilings[-1:]

    def _run_round(self, leaf: Leaf) -> float:
        """Run the solver on a leaf, and return the new ceiling, which the leaf keeps if lower."""
        solver = self.solver
        if self.rounds > 1:
            solver.renew_triples()
        if not self.splits and solver.explained_by(solver.factor) < solver.explained:
            solver.restart()
        cost = max(1, solver.operations() / STEP_OPERATIONS)
        steps = min(round(ROUND * cost), self.budget - self.used)
        solver.run(min(ROUND, math.ceil(steps / cost)))
        self.used += steps
        self.rounds += 1

        if self.rounds * ROUND % ROUNDING_INTERVAL == 0 or self.used == self.budget:
            self.incumbent.offer_roundings(solver.factor, solver.weights, seed=self.used)
            self.incumbent.offer_roundings(solver.rival, solver.weights, seed=self.used)
            solver.aim_at(self.incumbent.labels)
        estimate = solver.estimate()
        leaf.factor, leaf.rho = solver.factor, solver.rho
        ceiling = solver.explained + estimate.shortfall
        if ceiling < leaf.ceiling:
            leaf.ceiling, leaf.multipliers = ceiling, solver.multipliers()
            self.tau = estimate.tau
        if self.report:
            self.report(self.used, max(self.shortfall, 0))
        return ceiling

    def _split(self, leaf_index: int) -> bool:
        """Split a leaf if there is room and a pair to split it on, and say whether there was.

        Both halves start with its multipliers, so neither has a lower bound than it has.
        """
        leaf = self.leaves[leaf_index]
        leaf_bytes = sum(array.nbytes for array in leaf.multipliers.values())
        if leaf_bytes * (len(self.leaves) + 1) > self.most_bytes:
            return False
        pair = _most_undecided_pair(leaf.factor / self.solver.s[:, None], leaf.apart)
        if pair is None:
            return False
        self.leaves[leaf_index] = replace(leaf, together=[*leaf.together, pair])
        self.leaves.append(replace(leaf, apart=[*leaf.apart, pair]))
        self.splits.append((leaf_index, *pair))
        return True

    def certificate(self) -> Certificate:
        """Return the incumbent, the splits and each leaf's multipliers, as the checker's arrays."""
        certificate = {"labels": self.incumbent.labels, "tau": np.array(self.tau)}
        if self.splits:
            certificate["splits"] = np.array(self.splits)
        for leaf_index, leaf in enumerate(self.leaves):
            for name, array in leaf.multipliers.items():
                certificate[name + leaf_suffix(leaf_index)] = array
        return certificate


def _most_undecided_pair(factor: Floats, apart: list[Pair]) -> Pair | None:
    """Return the pair that T = factor factorᵀ keeps least together and least apart, if any.

    Two points are apart if T_ab = 0, and together if T_aa + T_bb − 2 T_ab = 0.
    """
    T = factor @ factor.T
    diagonal = T.diagonal()
    indecision = np.minimum(T, diagonal + diagonal[:, None] - 2 * T)
    for a, b in apart:  # the solver's Z only comes close to 0 there
        indecision[a, b] = indecision[b, a] = 0
    a, b = divmod(int(indecision.argmax()), len(T))
    return (a, b) if indecision[a, b] > LEAST_INDECISION * diagonal.min() else None
