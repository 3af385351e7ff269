"""The terms of the score, which picks the partition and with it k."""

import math
from collections.abc import Sequence

import numpy as np

from kkexp.clustering.rule.measures import Measured
from kkexp.clustering.rule.weights import Linear, weighted_sum
from kkexp.core.arrays import Floats, Ints

MOST_CLARITY = 6.0
"""Log odds beyond this are as good as certain, and count no more."""

SHORTFALL_FLOOR = 0.02
"""Shortfalls in BIC well under this, per row and per √d, are all as good as none."""


def score_terms(candidates: Sequence[Measured], clarity: Linear) -> dict[str, Floats]:
    """Return each term of the score, with a value for each candidate.

    Candidates of other k change a term only by an amount that all of one k share. So the best
    partition into k clusters is the same whether k was given or found.
    """
    rows = [_own_terms(candidate, clarity) for candidate in candidates]
    terms = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    ks = np.array([candidate.k for candidate in candidates])
    for name in ("tied_bic", "full_bic"):
        bics = terms[name]
        best_by_k = np.full(ks.max() + 1, -np.inf)
        np.maximum.at(best_by_k, ks, bics)
        terms[name] = -np.log(SHORTFALL_FLOOR + best_by_k[ks] - bics)
        terms[f"{name}_of_k"] = -np.log(SHORTFALL_FLOOR + bics.max() - best_by_k[ks])
    del terms["tied_gain"]
    return terms


def _own_terms(candidate: Measured, clarity: Linear) -> dict[str, float]:
    borders = candidate.borders
    clarities = np.clip(weighted_sum(clarity, borders.measures), -MOST_CLARITY, MOST_CLARITY)
    entropies = border_entropies(candidate.sizes, borders.pairs, clarities)
    entropy = entropies.sum()
    clear_entropy = entropies @ (1 / (1 + np.exp(-clarities)))
    return candidate.measures | {
        "agreement": sum(candidate.agreements.values()) / len(candidate.agreements),
        "entropy": entropy,
        "clear_entropy": clear_entropy,
        "unclear_entropy": math.log(0.02 + entropy - clear_entropy),
        "least_clarity": clarities.min(),
        "mean_clarity": entropies @ clarities / entropy,
        "mean_separation": entropies @ borders.measures["separation"] / entropy,
        "log_k": math.log(candidate.k),
        "is_two": float(candidate.k == 2),
    }


def border_entropies(sizes: Ints, pairs: Ints, clarities: Floats) -> Floats:
    """Share out a partition's entropy among its borders, which must connect its clusters.

    The borders are removed one by one, the least clear first. Each gets the entropy that is lost.
    """
    shares = (sizes / sizes.sum()).tolist()
    groups = list(range(len(sizes)))
    entropies = np.zeros(len(pairs))
    for border in np.argsort(clarities, kind="stable").tolist():
        kept, joined = (groups[cluster] for cluster in pairs[border].tolist())
        if kept == joined:
            continue
        p, q = shares[kept], shares[joined]
        entropies[border] = p * math.log1p(q / p) + q * math.log1p(p / q)
        shares[kept] = p + q
        groups = [kept if group == joined else group for group in groups]
    return entropies
