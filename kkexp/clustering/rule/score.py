"""The score that picks the partition, and with it k: its terms, and their fitted weights."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from kkexp.clustering.rule.measures import Measured
from kkexp.core.arrays import Floats, Ints

FILE = Path(__file__).with_name("weights.json")

Linear = dict[str, float]
"""A weight for each measure, by name. "constant" is the intercept."""


class Weights(TypedDict):
    """The weights for one regime: low-dimensional samples, or high-dimensional ones."""

    clarity: Linear  # of a border: the log odds that it parts two classes
    score: Linear  # of a partition
    evidence: Linear  # of a winner's border: the log odds that no search would find it in noise
    structure: Linear  # of a sample with its winner: the log odds that it is no single cloud
    needed: dict[str, float]  # the "evidence" of a clear border, and the "structure" for k over 1


def regime(is_low_dimensional: bool) -> str:
    """Name the weights that apply."""
    return "low_dimensional" if is_low_dimensional else "high_dimensional"


@cache
def shipped() -> dict[str, Weights]:
    """Return the weights of each regime."""
    weights: dict[str, Weights] = json.loads(FILE.read_text())
    return weights


def weighted_sum(weights: Linear, measures: Mapping[str, Any]) -> Any:
    """Apply weights to measures, which may be numbers or arrays."""
    terms = (weight * measures[name] for name, weight in weights.items() if name != "constant")
    return sum(terms, weights.get("constant", 0.0))


MOST_CLARITY = 6.0
"""Log odds beyond this are as good as certain, and count no more."""

CERTAIN_CLEARANCE = math.log(3)
"""A gap of so many times the longest step within either cluster is certain to part classes.

Clarity alone doubts it between groups of a few rows, which are too few to show a dip or a valley.
"""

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
    tied_bics, full_bics = terms.pop("tied_bic"), terms["full_bic"]
    best_tied, best_full = _best_of_same_k(tied_bics, ks), _best_of_same_k(full_bics, ks)
    return terms | {
        "full_bic": _closeness(full_bics, best_full),
        "full_bic_of_k": _closeness(best_full, full_bics.max()),
        "tied_bic_of_k": _closeness(best_tied, tied_bics.max()),
    }


def _best_of_same_k(bics: Floats, ks: Ints) -> Floats:
    best_by_k = np.full(ks.max() + 1, -np.inf)
    np.maximum.at(best_by_k, ks, bics)
    return best_by_k[ks]


def _closeness(bics: Floats, best: Floats) -> Floats:
    return -np.log(SHORTFALL_FLOOR + best - bics)


def _own_terms(candidate: Measured, clarity: Linear) -> dict[str, float]:
    """Return the terms that no candidate of another k changes, and the two BICs."""
    borders = candidate.borders
    clarities = np.clip(weighted_sum(clarity, borders.measures), -MOST_CLARITY, MOST_CLARITY)
    entropies = border_entropies(candidate.sizes, borders.pairs, clarities)
    chances = 1 / (1 + np.exp(-clarities))
    chances[borders.measures["clearance"] >= CERTAIN_CLEARANCE] = 1
    return candidate.measures | {
        "agreement": candidate.agreement,
        "clear_entropy": entropies @ chances,
        "least_clarity": clarities.min(),
        "mean_separation": entropies @ borders.measures["separation"] / entropies.sum(),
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
