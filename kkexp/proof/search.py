"""The search for a certificate: rounds of the solver, until the checker is satisfied."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from kkexp.core.arrays import Floats
from kkexp.proof.candidate import Candidate
from kkexp.proof.checker import Verified
from kkexp.proof.relaxation import Relaxation

Certificate: TypeAlias = dict[str, Any]

ROUND = 25
"""Iterations between two looks at the bound."""

HANDICAP = 0.03
"""The solver first works against the candidate by this share of the spectral gap.

That leaves N room to prove uniqueness. Too much of it lets a close rival win, so it shrinks
whenever the solver stalls at a gap that it could be holding open.
"""


def search(
    K: Floats,
    weights: Floats,
    best: Candidate,
    iterations: int,
    judge: Callable[[Certificate], Verified],
    report: Callable[[int, float], None],
) -> tuple[Certificate, Verified, int]:
    """Return the best certificate found, what `judge` says of it, and the iterations used.

    `best` may improve on the way. `report` gets the iterations so far, and the absolute gap.
    The search ends early if the gap closes with no proof, as it does on a tie.
    """
    if best.k in (1, len(K)):  # there is one partition, so N = 0 and any large τ will do
        certificate = {
            "labels": best.labels,
            "pairs": np.zeros(K.shape),
            "triples": np.empty((0, 3), int),
            "multipliers": np.empty(0),
            "tau": np.array(1 + np.abs(K).max() * weights.sum()),
        }
        return certificate, judge(certificate), 0

    solver = Relaxation(K, weights, best.labels)
    gap, left, tau, lead = solver.estimate()
    solver.handicap = HANDICAP * max(gap, 1e-3 * solver.scale)
    used, refused, ceiling = 0, 0.0, np.inf  # no partition explains more than the ceiling
    while True:
        if solver.explained + gap < ceiling:
            ceiling, kept = solver.explained + gap, solver.multipliers() | {"tau": np.array(tau)}
        report(used, max(ceiling - solver.explained, 0))
        if lead > 2 * refused:
            certificate = solver.multipliers() | {"labels": best.labels, "tau": np.array(tau)}
            if (verdict := judge(certificate)).unique:
                return certificate, verdict, used
            refused = lead
        if used >= iterations or solver.handicap < 1e-12 * solver.scale:
            certificate = kept | {"labels": best.labels}
            return certificate, judge(certificate), used

        if used > ROUND:
            solver.add_triples()
        if solver.explained_by(solver.factor) < solver.explained:
            solver.restart()
        solver.run(length := min(ROUND, iterations - used))
        used += length
        if used % (4 * ROUND) == 0 or used == iterations:
            best.round(solver.factor, weights, used)
            best.round(solver.rival, weights, used)
            solver.aim_at(best.labels)
        before, (gap, left, tau, lead) = left, solver.estimate()
        if lead > 0 or (abs(left - before) < 0.05 * left and gap < 100 * solver.handicap):
            solver.handicap /= 3
