"""The search for a certificate: rounds of the solver, until the checker is satisfied."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.proof.checker import Verified
from kkexp.proof.incumbent import Incumbent
from kkexp.proof.relaxation import Estimate, Relaxation

Certificate: TypeAlias = dict[str, Any]

ROUND = 25
"""Iterations between two estimates of the bound, each of which costs an eigendecomposition."""

ROUNDING_INTERVAL = 4 * ROUND
"""Iterations between two tries to round the relaxation to a better partition."""

HANDICAP = 0.03
"""The solver first works against the incumbent by this share of the spectral bound's shortfall.

That leaves N room to prove uniqueness. Too much of it lets a close rival win, so it shrinks
whenever the solver stalls at a shortfall that the handicap could be causing.
"""


def search(
    K: Floats,
    weights: Floats,
    incumbent: Incumbent,
    iterations: int,
    check: Callable[[Certificate], Verified],
    report: Callable[[int, float], None] | None = None,
) -> tuple[Certificate, Verified, int]:
    """Return the best certificate found, what `check` says of it, and the iterations used.

    The incumbent may improve on the way. `report` gets the iterations so far, and the bound's
    shortfall from the objective. The search ends early if that vanishes with no proof, as it does
    on a tie.
    """
    if incumbent.k in (1, len(K)):
        certificate = _trivial_certificate(K, weights, incumbent.labels)
        return certificate, check(certificate), 0

    solver = Relaxation(K, weights, incumbent.labels)
    estimate = solver.estimate()
    solver.handicap = HANDICAP * max(estimate.shortfall, 1e-3 * solver.scale)
    used = 0
    ceiling = np.inf  # no partition explains more of the kernel than this
    refused_surplus = 0.0  # the last one that was too small for the checker's margin
    while True:
        if solver.explained + estimate.shortfall < ceiling:
            ceiling = solver.explained + estimate.shortfall
            tightest = solver.multipliers() | {"tau": np.array(estimate.tau)}
        if report:
            report(used, max(ceiling - solver.explained, 0))

        if estimate.surplus > 2 * refused_surplus:
            certificate = solver.multipliers()
            certificate |= {"labels": incumbent.labels, "tau": np.array(estimate.tau)}
            verdict = check(certificate)
            if verdict.unique:
                return certificate, verdict, used
            refused_surplus = estimate.surplus
        if used >= iterations or solver.handicap < 1e-12 * solver.scale:
            certificate = tightest | {"labels": incumbent.labels}
            return certificate, check(certificate), used

        if used > ROUND:
            solver.renew_triples()
        if solver.explained_by(solver.factor) < solver.explained:
            solver.restart()
        steps = min(ROUND, iterations - used)
        solver.run(steps)
        used += steps

        if used % ROUNDING_INTERVAL == 0 or used == iterations:
            incumbent.offer_roundings(solver.factor, weights, seed=used)
            incumbent.offer_roundings(solver.rival, weights, seed=used)
            solver.aim_at(incumbent.labels)
        previous, estimate = estimate, solver.estimate()
        if estimate.surplus > 0 or _is_stalled(previous, estimate, solver.handicap):
            solver.handicap /= 3


def _is_stalled(previous: Estimate, estimate: Estimate, handicap: float) -> bool:
    """Say whether a round changed little, at a shortfall that the handicap could be causing."""
    change = abs(estimate.handicapped_shortfall - previous.handicapped_shortfall)
    return change < 0.05 * estimate.handicapped_shortfall and estimate.shortfall < 100 * handicap


def _trivial_certificate(K: Floats, weights: Floats, labels: Ints) -> Certificate:
    """With 1 or n clusters there is one partition, so N = 0 and any large τ will do."""
    return {
        "labels": labels,
        "pairs": np.zeros(K.shape),
        "triples": np.empty((0, 3), int),
        "multipliers": np.empty(0),
        "tau": np.array(1 + np.abs(K).max() * weights.sum()),
    }
