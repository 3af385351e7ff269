"""Choose a bandwidth, or among any partitions, without labels. docs/choosing.md has the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kkexp.bandwidth.evidence import Evidence
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from kkexp.core.kernels import Radial
from kkexp.core.method import Method
from kkexp.core.neighbours import sample
from kkexp.core.problem import Problem

CLOSE = 1.5
"""A leak within this factor of the least may differ from it by chance."""

RESTARTS = 10


def bandwidths(evidence: Evidence, method: Method) -> list[float]:
    """Return the bandwidths worth trying, narrowest first.

    A normalised cut works at the scale of neighbours, and plain kernel k-means at that of clusters.
    """
    family, cut = method.family, method.cut
    assert issubclass(family, Radial)
    if not family.in_data_units:
        return [1.0, 2.0, 4.0] if cut == "none" else [0.25, 0.35, 0.5, 0.7, 1.0, 1.4]
    if cut == "none":
        ladder = evidence.far * 2 ** (np.arange(-5, 1) / 2)
    else:
        ladder = evidence.near * 2 ** (np.arange(-4, 6) / 2)
        ladder = ladder[ladder <= max(evidence.far, evidence.near) * (1 + 1e-9)]
    stretch = evidence.points.shape[1] ** (1 / family.norm - 1 / 2)  # from Euclidean distances
    return [float(f"{h * stretch:.6g}") for h in ladder]


@dataclass(frozen=True)
class Choice:
    """The place of the chosen partition, and what was measured of each."""

    chosen: int
    leaks: Floats
    gaps: list[bool]
    agreements: Floats  # each finalist's mean ARI with the finalists; NaN for the others


def choose(evidence: Evidence, partitions: Sequence[Ints]) -> Choice:
    """Choose among partitions into the same number of clusters.

    The finalists are those with clear gaps or, if there is none, those whose leak is close to the
    least. The one that agrees most with the others wins; of several equal ones, the middle one.
    """
    leaks = np.array([evidence.leak(labels) for labels in partitions])
    gaps = [evidence.has_gaps(labels) for labels in partitions]
    found = np.array([len(np.unique(labels)) for labels in partitions])
    whole = found == found.max()
    clear = whole & gaps
    finalists = np.flatnonzero(
        clear if clear.any() else whole & (leaks <= CLOSE * leaks[whole].min())
    )
    scores = np.eye(len(finalists))
    for i, j in zip(*np.triu_indices(len(finalists), 1), strict=True):
        pair = partitions[finalists[i]], partitions[finalists[j]]
        scores[i, j] = scores[j, i] = adjusted_rand_index(*pair)
    agreements = np.full(len(partitions), np.nan)
    agreements[finalists] = scores.mean(axis=1)
    best = finalists[agreements[finalists] >= np.nanmax(agreements) - 1e-9]
    best = best[leaks[best] <= leaks[best].min() * (1 + 1e-9)]
    return Choice(int(best[len(best) // 2]), leaks, gaps, agreements)


def with_chosen_h(
    X: Floats, method: Method, first_seed: int, weights: Floats | None, memory: float | None
) -> Method:
    """Return `method` with the bandwidth that `choose` prefers on X's sample."""
    some = sample(len(X))
    X, weights = X[some], None if weights is None else weights[some]
    evidence, seeds = Evidence(X, weights), range(first_seed, first_seed + RESTARTS)
    methods = [replace(method, h=h) for h in bandwidths(evidence, method)]
    partitions = [
        Problem(X, one, weights=weights, restarts=RESTARTS, memory=memory).best(seeds).labels
        for one in methods
    ]
    return methods[choose(evidence, partitions).chosen]
