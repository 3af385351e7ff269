"""The incumbent: the best partition known, and so the one that a proof is about."""

from dataclasses import replace

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.memory_budget import fits
from kkexp.core.method import Method
from kkexp.core.points import Points
from kkexp.core.problem import Problem
from kkexp.core.ties import is_lower

RESTARTS = 20
"""Runs of the refined solver before a proof. They cost little beside the relaxation."""

STREAMED_RESTARTS = 2
"""The same, for a kernel matrix that is too large to store, where each run is slow."""

ROUNDING_RESTARTS = 3
"""Runs of k-means that round one solution of the relaxation. The search rounds many."""

MEMORY = 0.5
"""GB for the solver's kernel matrix. It is fixed, so that the search is the same everywhere."""


class Incumbent:
    """`labels` (n,) with exactly k clusters, and their `objective`. It only ever gets better.

    It starts as the best of the given labels and of some runs of the refined solver.
    """

    def __init__(
        self,
        X: Points,
        method: Method,
        labels: Ints,
        *,
        weights: Floats | None = None,
        memory: float | None = None,
    ) -> None:
        self.k = method.k
        memory = MEMORY if memory is None else min(memory, MEMORY)
        refined = replace(method, solver="refined", init="k-means++", max_iter=300)
        self.problem = Problem(X, refined, weights=weights, restarts=RESTARTS, memory=memory)
        self.labels = self._with_k_clusters(labels)
        self.objective = self.problem.objective(self.labels)
        if self.k == 1:
            return
        self.offer_and_refine(self.labels, seed=0)
        is_cheap = method.family.explicit or fits(8 * self.problem.n**2, MEMORY)
        for run in self.problem.solve(range(RESTARTS if is_cheap else STREAMED_RESTARTS)):
            self.offer(run.labels)

    def _with_k_clusters(self, labels: Ints) -> Ints:
        """Number the clusters from 0, and give a row of the largest to each that is missing."""
        labels = np.unique(labels, return_inverse=True)[1]
        for missing in range(labels.max() + 1, self.k):
            largest = np.bincount(labels).argmax()
            labels[np.argmax(labels == largest)] = missing
        return labels

    def offer(self, labels: Ints) -> None:
        """Adopt these labels if they are better."""
        labels = self._with_k_clusters(labels)
        objective = self.problem.objective(labels)
        if is_lower(objective, self.objective):
            self.labels, self.objective = labels, objective

    def offer_and_refine(self, labels: Ints, seed: int) -> None:
        """Offer these labels, and those that the refined solver reaches from them."""
        self.offer(labels)
        if self.problem.k == self.k:  # or else there are fewer distinct points than clusters
            self.offer(self.problem.improve(labels, seed).labels)

    def offer_roundings(self, factor: Floats, weights: Floats, seed: int) -> None:
        """Refine partitions that are close to Z = factor factorᵀ: k-means of the factor's rows."""
        points = factor / np.sqrt(weights)[:, None]
        rounding = Problem(points, Method(k=self.k, kernel="linear"), weights=weights)
        for run in rounding.solve(range(seed, seed + ROUNDING_RESTARTS)):
            self.offer_and_refine(run.labels, seed)
