"""Compact clusters, which may overlap: k-means, a spectral cut and mixtures, and their consensus."""

from functools import cached_property

import numpy as np

from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.selection import mixture
from kkexp.selection.graph import Graph

RIDGE = 0.01
MOST_AXES = 30
POLISH = 3


def kmeans(X: Floats, k: int, seed: int, restarts: int = 6) -> Ints:
    """Return the best of some runs of k-means."""
    labels = (
        Problem(X, Method(k=k, kernel="linear", solver="refined", max_iter=30))
        .best(range(seed, seed + restarts))
        .labels
    )
    return np.unique(labels, return_inverse=True)[1]


def agreements(partitions: list[Ints]) -> Floats:
    """Return each partition's mean ARI with all of them."""
    scores = np.eye(len(partitions))
    for i, j in zip(*np.triu_indices(len(partitions), 1), strict=True):
        scores[i, j] = scores[j, i] = adjusted_rand_index(partitions[i], partitions[j])
    means: Floats = scores.mean(axis=1)
    return means


class Compact:
    """Points X (n, d) and the same points dithered, on at most MOST_AXES principal axes."""

    def __init__(self, X: Floats, dithered: Floats, seed: int = 0) -> None:
        self.centre, self.seed = X.mean(axis=0), seed
        X, dithered = X - self.centre, dithered - self.centre
        self.axes = np.eye(X.shape[1])
        if X.shape[1] > MOST_AXES:
            self.axes = np.linalg.eigh(X.T @ X)[1][:, -MOST_AXES:]
        self.axes = self.axes / (np.sqrt(X.var(axis=0).mean()) or 1)
        self.X, self.dithered = X @ self.axes, dithered @ self.axes
        blur = (dithered - X).var(axis=0)
        self.ridge = (self.axes.T * blur) @ self.axes + RIDGE * np.eye(self.X.shape[1])

    @cached_property
    def _spectrum(self) -> Floats:
        return Graph(self.X).spectrum("neighbours", 1, 21)

    def members(self, k: int) -> dict[str, Ints]:
        """Return each method's partition."""
        found = {"kmeans": kmeans(self.X, k, self.seed)}
        V = self._spectrum[:, :k]
        found["spectral"] = kmeans(
            V / (np.linalg.norm(V, axis=1, keepdims=True) + 1e-300), k, self.seed, 3
        )
        starts = list(found.values())
        for form in ("tied", "full", "diagonal"):
            fits = [mixture.fit(self.X, start, self.ridge, form) for start in starts]
            found[form] = max(fits, key=lambda fit: fit[1])[0]
        found = {name: a for name, a in found.items() if a.max() == found["kmeans"].max()}
        best = list(found.values())[agreements(list(found.values())).argmax()]
        polished = mixture.fit(self.X, best, self.ridge, "tied", POLISH)[0]
        return found | {"consensus": polished if polished.max() == best.max() else best}
