"""The best partition known: the one that a proof is about."""

from dataclasses import replace

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import fits
from kkexp.core.method import Method
from kkexp.core.problem import Problem, is_lower

RESTARTS = 20
"""Of the refined search. A kernel matrix that is too large to store gets two."""

MEMORY = 0.5
"""GB for the search's kernel matrix. It is fixed, so that the search is the same everywhere."""


class Candidate:
    """Labels (n,) with exactly k clusters, and their objective. It only ever gets better."""

    def __init__(
        self,
        X: Floats,
        method: Method,
        labels: Ints,
        *,
        weights: Floats | None = None,
        memory: float | None = None,
    ) -> None:
        self.k, memory = method.k, MEMORY if memory is None else min(memory, MEMORY)
        refined = replace(method, solver="refined", init="k-means++", max_iter=300)
        self.problem = Problem(X, refined, weights=weights, restarts=RESTARTS, memory=memory)
        self.labels = self._complete(labels)
        self.objective = self.problem.objective(self.labels)
        if self.k == 1:
            return
        self.refine(self.labels, 0)
        cheap = method.family.explicit or fits(8 * self.problem.n**2, MEMORY)
        for run in self.problem.solve(range(RESTARTS if cheap else 2)):
            self.offer(run.labels)

    def _complete(self, labels: Ints) -> Ints:
        """Number the clusters from 0, and give a row of the largest to each that is missing."""
        labels = np.unique(labels, return_inverse=True)[1]
        for missing in range(labels.max() + 1, self.k):
            labels[np.argmax(labels == np.bincount(labels).argmax())] = missing
        return labels

    def offer(self, labels: Ints) -> None:
        """Adopt these labels if they are better."""
        labels = self._complete(labels)
        if is_lower(objective := self.problem.objective(labels), self.objective):
            self.labels, self.objective = labels, objective

    def refine(self, labels: Ints, seed: int) -> None:
        """Offer these labels, and those that the refined search reaches from them."""
        self.offer(labels)
        if self.problem.k == self.k:  # or else there are fewer distinct points than clusters
            self.offer(self.problem.improve(labels, seed).labels)

    def round(self, factor: Floats, weights: Floats, seed: int) -> None:
        """Refine partitions that are close to Z = factor factorᵀ: k-means of the factor's rows."""
        points = factor / np.sqrt(weights)[:, None]
        rounding = Problem(points, Method(k=self.k, kernel="linear"), weights=weights)
        for run in rounding.solve(range(seed, seed + 3)):
            self.refine(run.labels, seed)
