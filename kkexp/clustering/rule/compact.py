"""Compact clusters, which may overlap: k-means, a spectral cut, mixtures, and their consensus."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kkexp.clustering.rule.graph import Graph
from kkexp.clustering.rule.mixture import Mixture, estimate, fit
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.core.neighbours import NEIGHBOURS
from kkexp.core.problem import Problem

MOST_AXES = 30
ROWS_PER_AXIS = 4
"""Wide data is cut down to its principal axes, of which few rows can support only few."""

STRAY = 3.0
"""A stray row must reach this many times as far for its neighbours as they do for theirs."""

RIDGE = 0.01
"""Added to each covariance, as a share of the columns' mean variance."""

POLISH = 3
"""Rounds of EM with a tied covariance: close to k-means in a metric that the clusters teach."""


def kmeans(X: Floats, k: int, seed: int, restarts: int) -> Ints:
    """Return the best of some runs of k-means, with no label unused."""
    method = Method(k=k, kernel="linear", solver="refined", max_iter=20)
    labels = Problem(X, method).best(range(seed, seed + restarts)).labels
    return np.unique(labels, return_inverse=True)[1]


def agreements(partitions: list[Ints]) -> Floats:
    """Return each partition's mean ARI with all of them."""
    scores = np.eye(len(partitions))
    for i, j in zip(*np.triu_indices(len(partitions), 1), strict=True):
        scores[i, j] = scores[j, i] = adjusted_rand_index(partitions[i], partitions[j])
    means: Floats = scores.mean(axis=1)
    return means


def principal_axes(X: Floats) -> Floats:
    """Return the axes (d, r) that are kept of centred points."""
    from scipy.linalg import qr

    d, count = X.shape[1], max(2, min(MOST_AXES, len(X) // ROWS_PER_AXIS))
    if d <= count:
        return np.eye(d)
    basis = np.random.default_rng(0).normal(size=(d, min(d, 2 * MOST_AXES)))
    for _ in range(5):
        basis = qr(X.T @ (X @ basis), mode="economic")[0]
    axes: Floats = basis @ np.linalg.svd(X @ basis, full_matrices=False)[2][:count].T
    return axes


def _strays(X: Floats) -> NDArray[np.bool_]:
    """Flag the rows that lie far out, alone or in a group of at most 2% and at most 7 rows."""
    graph, rank = Graph(X), min(max(len(X) // 50, 1), NEIGHBOURS, len(X) - 1)
    reach = graph.reach(rank)
    usual = np.maximum(reach[graph.nearest[:, rank]], np.quantile(reach, 0.9))
    strays: NDArray[np.bool_] = reach > STRAY * usual
    return strays


class Compact:
    """Points (n, d) and the same points dithered. Strays shape no cluster, but each gets one.

    Both are kept on their principal axes, in a unit that gives the columns a mean variance of 1.
    """

    def __init__(self, points: Floats, dithered: Floats, seed: int = 0) -> None:
        self.centre, self.seed = points.mean(axis=0), seed
        axes = principal_axes(points - self.centre)
        self.kept = ~_strays((dithered - self.centre) @ axes)
        self.axes = axes / (np.sqrt(points[self.kept].var(axis=0).mean()) or 1)
        self.X = (points - self.centre) @ self.axes
        self.dithered = (dithered - self.centre) @ self.axes
        rounding = (self.axes.T * (dithered - points).var(axis=0)) @ self.axes
        self.ridge = rounding + RIDGE * np.eye(len(rounding))

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self.X[self.kept])

    @cached_property
    def _tree(self) -> Floats:
        from scipy.cluster.hierarchy import ward

        tree: Floats = ward(self.X[self.kept])
        return tree

    def counted(self, labels: Ints) -> NDArray[np.bool_]:
        """Flag the rows that describe their cluster: all but the strays, unless it has no other."""
        return self.kept | ~np.isin(labels, labels[self.kept])

    def gaussians(self, labels: Ints) -> Mixture:
        """Return the clusters' Gaussians, with one covariance."""
        rows = self.counted(labels)
        return estimate(self.X[rows], np.eye(labels.max() + 1)[:, labels[rows]], self.ridge, "tied")

    def likelihood(self, labels: Ints, form: str = "full", rounds: int = 30) -> float:
        """Return the log likelihood for each row of a mixture that starts from `labels`."""
        return self._fit(labels[self.kept], form, rounds)[1] / int(self.kept.sum())

    def _fit(self, labels: Ints, form: str, rounds: int = 30) -> tuple[Ints, float]:
        return fit(self.X[self.kept], labels, self.ridge, form, rounds)

    def _polished(self, labels: Ints, rounds: int) -> Ints:
        polished = self._fit(labels, "tied", rounds)[0]
        return polished if polished.max() == labels.max() else labels

    def _with_strays(self, labels: Ints) -> Ints:
        extended = np.zeros(len(self.X), int)
        extended[self.kept] = labels
        return np.where(self.kept, extended, self.gaussians(extended).labels(self.X))

    def quick(self, k: int) -> Ints:
        """Return a mixture with one covariance, started from k-means."""
        return self._with_strays(self._polished(kmeans(self.X[self.kept], k, self.seed, 2), 10))

    def members(self, k: int) -> dict[str, Ints]:
        """Return each method's partition, and last their consensus."""
        from scipy.cluster.hierarchy import fcluster

        vectors = self._graph.spectrum("plain", 1, k)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        starts = [kmeans(self.X[self.kept], k, self.seed, 5), kmeans(vectors, k, self.seed, 2)]
        found = dict(zip(("kmeans", "spectral"), starts, strict=True))
        starts.append(fcluster(self._tree, k, "maxclust") - 1)
        for form in ("tied", "full", "diagonal"):
            found[form] = max((self._fit(start, form) for start in starts), key=lambda f: f[1])[0]
        found = {name: labels for name, labels in found.items() if labels.max() == starts[0].max()}
        partitions = list(found.values())
        found["consensus"] = self._polished(partitions[agreements(partitions).argmax()], POLISH)
        return {name: self._with_strays(labels) for name, labels in found.items()}
