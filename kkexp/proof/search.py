"""The search for a certificate: rounds of the solver, until the checker is satisfied."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.proof.candidate import Candidate
from kkexp.proof.checker import Verified, verify
from kkexp.proof.relaxation import Relaxation
from kkexp.proof.triples import P

Certificate: TypeAlias = dict[str, Any]

ROUND = 25
"""Iterations between two looks at the bound."""
P.update(tau=1e-5, v=0, rnd=4, shrink=1, ks=1)


def check(
    X: Floats, method: Method, certificate: Certificate, block: Ints | None = None
) -> Verified:
    """Call the checker with a method's settings."""
    names = ("kernel", "cut", *method.family.parameters)
    settings = {name: getattr(method, name) for name in names}
    return verify(X, method.k, certificate, block=block, **settings)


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
    """
    n = len(K)
    if best.k in (1, n):  # there is one partition, so N = 0 and any large τ will do
        N = {"pairs": np.zeros((n, n)), "triples": np.empty((0, 3), int), "multipliers": np.empty(0)}
        only = N | {"labels": best.labels, "tau": np.array(1 + np.abs(K).max() * weights.sum())}
        return only, judge(only), 0

    solver, used = Relaxation(K, weights, best.labels), 0
    solver.handicap(P["tau"] * abs(best.objective))
    least, refused = np.inf, 0.0
    while True:
        gap, tau, lead = solver.estimate()
        if P["v"] and used % P["v"] == 0: r=solver; print(used,f'gap {gap:.2e} tau0 {r.tau:.1e} tau {tau:.1e} lead {lead:.1e} rho {r.rho/r.scale:.3g} rank {r.factor.shape[1]} t {len(r.triples.y)} {np.count_nonzero(r.triples.y)} dist {r.k-np.sum((r.factor.T@r.candidate)**2):.3f} prim {np.sum(r.factor*(r.A@r.factor))-r.explained:.2e} res {r.res[0]:.1e} {r.res[1]:.1e}')
        if lead > 2 * refused:
            certificate = solver.multipliers() | {"labels": best.labels, "tau": np.array(tau)}
            if (verdict := judge(certificate)).unique:
                return certificate, verdict, used
            refused = lead
        if not used or solver.explained + gap < least:
            least, kept = solver.explained + gap, solver.multipliers() | {"tau": np.array(tau)}
        report(used, max(least - solver.explained, 0))
        if used == iterations:
            certificate = kept | {"labels": best.labels}
            return certificate, judge(certificate), used
        if used > ROUND:
            solver.add_triples()
            if used % (P["rnd"] * ROUND) == 0 and best.round(solver.factor, weights, used):
                solver.aim_at(best.labels)
        if used and np.sum(solver.factor * (solver.A @ solver.factor)) < solver.explained:
            solver.restart()
        solver.run(length := min(ROUND, iterations - used))
        used += length
