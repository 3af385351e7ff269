"""The rules that choose a kernel's width without labels. Start at `width_by_rule`.

gamma=scale and h=median measure the data's spread. h=auto fits several bandwidths, and keeps the
one with the best partition.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kkexp.core.ari import mean_agreements
from kkexp.core.arrays import Floats, Ints
from kkexp.core.graph import NeighbourGraph, distances_of_pairs
from kkexp.core.kernels import Radial
from kkexp.core.method import Method
from kkexp.core.neighbours import NEIGHBOURS
from kkexp.core.points import Points, as_points, is_sparse
from kkexp.core.problem import Problem
from kkexp.core.repeats import distinct_rows
from kkexp.core.sampling import sample, weighted_sample
from kkexp.core.threads import one_blas_thread
from kkexp.errors import InputError


def width_by_rule(
    X: Points,
    method: Method,
    settings: Mapping[str, Any],
    weights: Floats | None = None,
    memory: float | None = None,
) -> dict[str, float]:
    """Return the number to put in place of the rule in `settings`, or {} if they name none.

    Parameters
    ----------
    X : (n, d) array or sparse matrix
    method : Method
        The one that was made from `settings`.
    settings : dict
        With h="median", gamma="scale", or h="auto" and the `first_seed` of its runs.
    weights : (n,) array or None
        A row of weight 2 counts as two rows.
    memory : float or None
        A budget in GB.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> width_by_rule(X, Method(k=2), {"h": "median"})
    {'h': 9.5}
    >>> width_by_rule(X, Method(k=2), {"h": "auto", "first_seed": 0})
    {'h': 4.75}
    """
    takes_gamma = method.family.has_bandwidth or "gamma" in method.family.parameters
    if settings.get("gamma") == "scale" and takes_gamma:
        name, width = "gamma", _scale_gamma(X, weights)
    elif settings.get("h") == "median":
        name, width = "h", _median_distance(X, method, weights)
    elif settings.get("h") == "auto":
        name, width = "h", _best_bandwidth(X, method, settings["first_seed"], weights, memory)
    else:
        return {}
    if not 0 < width < np.inf:
        raise InputError(f"{name}={settings[name]} gives {width} on this data. Rescale the data.")
    return {name: width}


def _scale_gamma(X: Points, weights: Floats | None) -> float:
    """Return 1 / (columns × the variance of all entries), or 1 if they are equal, as SVC does."""
    if is_sparse(X):
        mean = np.average(X.mean(axis=1), weights=weights)
        variance = np.average(X.multiply(X).mean(axis=1), weights=weights) - mean**2
    else:
        entry_weights = None if weights is None else np.broadcast_to(weights[:, None], X.shape)
        mean = np.average(X, weights=entry_weights)
        variance = np.average((X - mean) ** 2, weights=entry_weights)
    return 1.0 if variance == 0 else float(1 / (X.shape[1] * variance))


def _median_distance(X: Points, method: Method, weights: Floats | None) -> float:
    """Return the median distance between two unequal rows of X's sample, in the kernel's norm.

    Equal rows are no pair, since many copies of one point would make the median 0.
    """
    assert issubclass(method.family, Radial)
    X, weights = _sample_of(X, weights)
    distances = distances_of_pairs(X, method.family.norm)
    is_pair = distances > 0
    distances = distances[is_pair]
    if not len(distances):  # any bandwidth will do for a single point
        return 1.0
    if weights is None or weights.min() == weights.max():
        return float(np.median(distances))

    shares = weights / weights.max()
    pair_weights = np.outer(shares, shares)[np.triu_indices(len(shares), 1)][is_pair]
    order = np.argsort(distances)
    totals = np.cumsum(pair_weights[order])
    # If half the weight ends between two pairs, up to rounding, the median is their mean.
    middle = np.searchsorted(totals, totals[-1] * np.array([0.5 - 1e-10, 0.5 + 1e-10]))
    return float(distances[order[middle]].mean())


def _sample_of(X: Points, weights: Floats | None) -> tuple[Points, Floats | None]:
    """Return the fixed sample of X, drawn by weight, and the weight that each row stands for."""
    if weights is None or weights.min() == weights.max():
        rows = sample(X.shape[0])
        weights = None if weights is None else weights[rows]
    else:
        rows, weights = weighted_sample(weights)
    return as_points(X)[rows], weights


ISLAND_SIGNIFICANCE = 0.01
"""A cluster is an island if evenly spread points would look like one less often than this."""

VOLUME_PRIOR = 0.1
"""A weight of outgoing links that every cluster is given, so that cutting off an outlier leaks.

It is small beside a typical point's links, and so hardly affects a cluster of several points.
"""


class Evidence:
    """Two measures of a partition of X: its `leak`, and whether its clusters are all islands.

    Both look at the m distinct points of X's sample, in O(m²) time and memory, and neither depends
    on the data's unit. docs/bandwidth.md explains them.

    Attributes
    ----------
    points : (m, d) array or sparse matrix
    rows : (m,) array
        The first row of X at each point.
    copies, weights : (m,) arrays
        How many of the sample's rows each point stands for, and their weight, with a mean of 1.
    graph : NeighbourGraph
    near, far : float
        The median distance to a point's 7th neighbour, and between two points.
    """

    def __init__(self, X: Points, weights: Floats | None = None) -> None:
        X = as_points(X)
        sample_rows = sample(X.shape[0])
        first_rows, point_of_row = distinct_rows(X[sample_rows])
        self.rows = sample_rows[first_rows]
        self.points = X[self.rows]
        self.copies = np.bincount(point_of_row)
        totals = self.copies if weights is None else np.bincount(point_of_row, weights[sample_rows])
        self.weights = totals / totals.mean()
        self.graph = NeighbourGraph(self.points)
        # A single point has no distances, and any bandwidth will do for it.
        self.near = float(np.median(self.graph.neighbour_distances(NEIGHBOURS))) or 1.0
        self.far = self.graph.median_distance or 1.0

    @cached_property
    def _neighbour_links(self) -> Any:
        """Links to each point's 7 nearest: of weight 1 if they are mutual, and otherwise 0.5."""
        from scipy.sparse import csr_array

        radii = self.graph.neighbour_distances(NEIGHBOURS) * (1 + 1e-9)  # ties are all in
        is_neighbour = self.graph.distances <= radii[:, None]
        np.fill_diagonal(is_neighbour, False)
        links = csr_array(is_neighbour)
        return 0.5 * links + 0.5 * links.T

    @cached_property
    def _gaussian_links(self) -> Floats:
        """Gaussian links with h = near / 2, which tell a wide empty space from a narrow one."""
        exponents = np.square(self.graph.distances / self.near)
        np.fill_diagonal(exponents, np.inf)
        np.minimum(exponents, 150, out=exponents)  # exp() is slow where it underflows
        exponents *= -2
        return np.exp(exponents, out=exponents)

    def links(self, labels: Ints) -> Floats:
        """Return the weight of the links between clusters, in each of the two graphs: (2, k, k)."""
        is_member = labels[self.rows, None] == np.arange(labels.max() + 1)
        members = is_member * self.weights[:, None]
        with one_blas_thread():
            graphs = self._neighbour_links, self._gaussian_links
            return np.array([members.T @ (graph @ members) for graph in graphs])

    def leak(self, labels: Ints) -> float:
        """Return the geometric mean of the partition's normalised cuts in the two graphs.

        A normalised cut is the share of a cluster's links that leave it, summed over the clusters.
        """
        links = self.links(labels)
        volumes = links.sum(axis=2) + VOLUME_PRIOR
        within = links.diagonal(axis1=1, axis2=2)
        cuts = (1 - within / volumes).sum(axis=1)
        return float(np.sqrt(cuts.prod()))

    def all_islands(self, labels: Ints) -> bool:
        """Say whether every cluster is an island, with empty space all round it.

        Prim's method reaches all of an island's points before it leaves. So in its order, each
        cluster's points must be consecutive.
        """
        tree = self.graph.spanning_tree
        starts = np.flatnonzero(np.diff(labels[self.rows[tree.order]], prepend=-1))
        cluster_count = labels.max() + 1
        if cluster_count < 2 or len(starts) != cluster_count:
            return False
        clusters = np.split(tree.order, starts[1:])
        crossings = tree.lengths[tree.order[starts[1:]]]  # from each cluster to the next
        separations = np.minimum(np.append(np.inf, crossings), np.append(crossings, np.inf))
        return all(map(self._is_island, clusters, separations))

    def _is_island(self, points: Ints, separation: float) -> bool:
        """Say whether a cluster, in Prim's order, is too tight for its separation to be chance.

        If the m - 1 steps within it could be anything up to the separation g, they would all stay
        under their longest, w, with the chance (w / g)^(m - 1). A single point is an island only
        if it has more copies than a point has neighbours.
        """
        if len(points) == 1:
            return bool(self.copies[points[0]] > NEIGHBOURS)
        longest_step = self.graph.spanning_tree.lengths[points[1:]].max()
        log_chance = (len(points) - 1) * np.log(longest_step / separation)
        return bool(log_chance < np.log(ISLAND_SIGNIFICANCE))


FINALIST_LEAK_FACTOR = 1.5
"""A partition is a finalist if its leak is within this factor of the least, as chance allows."""

RESTARTS = 10
"""The runs for each bandwidth. It is fixed, so that h does not depend on `seeds` or `n_init`."""


def _best_bandwidth(
    X: Points, method: Method, first_seed: int, weights: Floats | None, memory: float | None
) -> float:
    """Return the bandwidth whose best partition `choose` prefers: h=auto.

    Up to 10 bandwidths are fitted to a sample of X, so the cost stops growing at 3,000 rows.
    """
    X, weights = _sample_of(X, weights)
    evidence = Evidence(X, weights)
    candidates = [method.with_stand_in().with_h(h) for h in bandwidths(evidence, method)]
    seeds = range(first_seed, first_seed + RESTARTS)
    partitions = [
        Problem(X, candidate, weights=weights, restarts=RESTARTS, memory=memory).best(seeds).labels
        for candidate in candidates
    ]
    return candidates[choose(evidence, partitions).chosen].h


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
