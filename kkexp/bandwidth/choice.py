"""Choose a bandwidth without labels: fit several, and keep the one with the best partition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kkexp.bandwidth.evidence import Evidence
from kkexp.core.ari import mean_agreements
from kkexp.core.arrays import Floats, Ints
from kkexp.core.kernels import Radial
from kkexp.core.method import Method
from kkexp.core.points import Points, as_points
from kkexp.core.problem import Problem
from kkexp.core.sampling import sample, weighted_sample

FINALIST_LEAK_FACTOR = 1.5
"""A partition is a finalist if its leak is within this factor of the least, as chance allows."""

RESTARTS = 10
"""The runs for each bandwidth. It is fixed, so that h does not depend on `seeds` or `n_init`."""


def with_chosen_h(
    X: Points, method: Method, first_seed: int, weights: Floats | None, memory: float | None
) -> Method:
    """Return `method` with the bandwidth whose best partition `choose` prefers: h=auto.

    Up to 10 bandwidths are fitted to a sample of X, so the cost stops growing at 3,000 rows.

    Parameters
    ----------
    X : (n, d) array or sparse matrix
    method : Method
        Its kernel must have a bandwidth.
    first_seed : int
        Each bandwidth is run with this seed and the next nine.
    weights : (n,) array or None
    memory : float or None
        A budget in GB.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> with_chosen_h(X, Method(k=2), 0, None, None).h
    4.75
    """
    method.check_data(X)
    if weights is None or weights.min() == weights.max():
        sample_rows = sample(X.shape[0])
        weights = None if weights is None else weights[sample_rows]
    else:
        sample_rows, weights = weighted_sample(weights)
    X = as_points(X)[sample_rows]
    evidence = Evidence(X, weights)
    candidates = [replace(method, h=h) for h in bandwidths(evidence, method)]
    seeds = range(first_seed, first_seed + RESTARTS)
    partitions = [
        Problem(X, candidate, weights=weights, restarts=RESTARTS, memory=memory).best(seeds).labels
        for candidate in candidates
    ]
    return candidates[choose(evidence, partitions).chosen]


def bandwidths(evidence: Evidence, method: Method) -> list[float]:
    """Return the bandwidths worth trying, narrowest first.

    A normalised cut works at the scale of neighbours, and plain kernel k-means at that of clusters.
    """
    family = method.family
    assert issubclass(family, Radial)
    if not family.in_data_units:  # h multiplies each point's own scale
        if method.cut == "none":
            return [1.0, 2.0, 4.0]
        return [0.25, 0.35, 0.5, 0.7, 1.0, 1.4]
    if method.cut == "none":
        distances = evidence.far * 2 ** (np.arange(-5, 1) / 2)
    else:
        distances = evidence.near * 2 ** (np.arange(-4, 6) / 2)
        distances = distances[distances <= max(evidence.far, evidence.near) * (1 + 1e-9)]
    # Those distances are Euclidean. In d columns, a p-norm is about d^(1/p - 1/2) times as large.
    norm_ratio = evidence.points.shape[1] ** (1 / family.norm - 1 / 2)
    # Six digits, so that the h which is printed is the h which was used.
    return [float(f"{distance * norm_ratio:.6g}") for distance in distances]


@dataclass(frozen=True)
class Choice:
    """The index of the chosen partition, and what was measured of each partition."""

    chosen: int
    leaks: Floats
    all_islands: list[bool]
    agreements: Floats  # each finalist's mean ARI with the finalists; NaN for the others


def choose(evidence: Evidence, partitions: Sequence[Ints]) -> Choice:
    """Choose among partitions into the same number of clusters.

    The finalists are those whose clusters are all islands or, if there is none, those whose leak is
    close to the least. The one that agrees most with the others wins. A tie goes to the least leak,
    and then to the middle of the tied ones.
    """
    leaks = np.array([evidence.leak(labels) for labels in partitions])
    all_islands = [evidence.all_islands(labels) for labels in partitions]
    cluster_counts = np.array([len(np.unique(labels)) for labels in partitions])
    is_complete = cluster_counts == cluster_counts.max()  # a run may have lost a cluster

    is_finalist = is_complete & all_islands
    if not is_finalist.any():
        is_finalist = is_complete & (leaks <= FINALIST_LEAK_FACTOR * leaks[is_complete].min())
    finalists = np.flatnonzero(is_finalist)

    agreements = np.full(len(partitions), np.nan)
    agreements[finalists] = mean_agreements([partitions[index] for index in finalists.tolist()])
    tied = finalists[agreements[finalists] >= np.nanmax(agreements) - 1e-9]
    tied = tied[leaks[tied] <= leaks[tied].min() * (1 + 1e-9)]
    return Choice(int(tied[len(tied) // 2]), leaks, all_islands, agreements)
