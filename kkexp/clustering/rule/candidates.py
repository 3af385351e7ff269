"""The partitions that compete for each k, and the values of k that are worth a look."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kkexp.clustering.rule.mixture import agglomerate, fit_mixture
from kkexp.clustering.rule.sample import RowSample
from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.core.problem import Problem

METHODS = ("tied", "kmeans", "full", "full_joined", "spectral", "spectral_local")
"""These compete on every sample. Of several that give one partition, the first is named.

A name's first word is its kind.
"""


class MixtureRecipe(NamedTuple):
    """How EM runs: with one covariance or one for each cluster, and from which partitions."""

    tied: bool
    starts: tuple[str, ...]


MIXTURES = {
    "tied": MixtureRecipe(tied=True, starts=("kmeans", "ward", "spectral")),
    "full": MixtureRecipe(tied=False, starts=("tied", "spectral")),
    "full_joined": MixtureRecipe(tied=False, starts=("joined",)),
}

EM_ROUNDS = 15
"""EM starts from good partitions, so later rounds seldom move a row."""

JOINED_PIECES = 24
"""Model-based agglomeration starts from so many of Ward's clusters. Its cost grows as the cube."""

SPECTRAL = {"spectral": "plain", "spectral_local": "local"}
"""The kernel of each normalised cut."""

LINKAGE_POWERS = {"linkage": 0.15, "linkage_balanced": 0.6}
"""How much the size of the groups that a link parts counts, beside its length."""

MERGED = {"merged_local": ("local", 48), "merged_gaussian": ("gaussian", 32)}
"""For each path of merges across valleys, the kernel that cuts the pieces, and how many it cuts."""

ROWS_PER_PIECE = 8
"""A smaller piece has too few rows to show a shape, or a valley beside it."""

VALLEY_METHODS = (*LINKAGE_POWERS, *MERGED)
"""These follow valleys, so they compete only on a low-dimensional sample, which can show them."""

GRAPH_METHODS = (*SPECTRAL, *VALLEY_METHODS)
"""These cut the neighbour graph, and so find clusters of any shape."""

WARD_JUMP = 1.3
"""Beyond the first few, Ward's merge heights seldom grow by this factor unless clusters join."""

SUGGESTIVE_DEPTH = 2.0
"""Valleys of this many standard errors are worth a look."""


def renumbered(labels: Ints) -> Ints:
    """Number the clusters in the order of their first rows, so that equal partitions are equal."""
    _, first_rows, places = np.unique(labels, return_index=True, return_inverse=True)
    numbers: Ints = np.argsort(np.argsort(first_rows))[places]
    return numbers


class CandidatePool:
    """Makes the candidates of one sample, and keeps the trees that serve every k."""

    def __init__(self, sample: RowSample, seed: int) -> None:
        self.sample = sample
        self.seed = seed
        self._most_pieces = max(2, sample.n // ROWS_PER_PIECE)
        self._partitions: dict[tuple[str, int], Ints] = {}
        self._paths: dict[str, dict[int, Ints]] = {}

    def partitions(self, k: int) -> dict[str, Ints]:
        """Return each method's partition, unless it has fewer than k clusters.

        There is always one, if the sample has k distinct rows.
        """
        methods = METHODS + VALLEY_METHODS if self.sample.is_low_dimensional else METHODS
        partitions = {method: self.partition(method, k) for method in methods}
        return {method: labels for method, labels in partitions.items() if labels.max() == k - 1}

    def partition(self, method: str, k: int) -> Ints:
        """Return one method's partition into at most k clusters. Equal rows share a cluster."""
        if (method, k) not in self._partitions:
            labels = _by_majority(self._make(method, k), self.sample.row_codes)
            if method == "kmeans":
                labels = _split_up_to(k, labels, self.sample.row_codes)
            self._partitions[method, k] = renumbered(labels)
        return self._partitions[method, k]

    def _make(self, method: str, k: int) -> Ints:
        if method == "kmeans":
            return self._kmeans(k)
        if method == "ward":
            return self._ward(k)
        if method == "joined":
            return self._joined[k] if k in self._joined else self._ward(k)
        if method in MIXTURES:
            return self._mixture(MIXTURES[method], k)
        if method in SPECTRAL:
            return self.sample.cuts.spectral(SPECTRAL[method], k)
        if method in LINKAGE_POWERS:
            return self.sample.cuts.linkage(k, LINKAGE_POWERS[method])
        return self._merges(method).get(k, np.zeros(self.sample.n, int))

    def _kmeans(self, k: int) -> Ints:
        method = Method(k=k, kernel="linear", max_iter=20)
        return Problem(self.sample.points, method).best(range(self.seed, self.seed + 3)).labels

    @cached_property
    def _ward_tree(self) -> Floats:
        from scipy.cluster.hierarchy import ward

        tree: Floats = ward(self.sample.dithered)
        return tree

    def _ward(self, k: int) -> Ints:
        from scipy.cluster.hierarchy import fcluster

        labels: Ints = fcluster(self._ward_tree, k, "maxclust")
        return labels

    @cached_property
    def _joined(self) -> dict[int, Ints]:
        pieces = renumbered(self._ward(min(JOINED_PIECES, self._most_pieces)))
        return agglomerate(self.sample.points, pieces, self.sample.rounding_ridge)

    def _mixture(self, recipe: MixtureRecipe, k: int) -> Ints:
        """Return the likeliest of the mixtures that EM reaches from its starts."""
        points, ridge = self.sample.points, self.sample.rounding_ridge
        starts = [self.partition(method, k) for method in recipe.starts]
        fits = [
            fit_mixture(points, start, ridge, tied=recipe.tied, rounds=EM_ROUNDS)
            for start in {start.tobytes(): start for start in starts}.values()
        ]
        return max(fits, key=lambda fit: fit.log_likelihood).labels

    def _merges(self, method: str) -> dict[int, Ints]:
        """Return the partition for each k along one path of merges."""
        if method not in self._paths:
            kernel, count = MERGED[method]
            pieces = self.sample.cuts.spectral(kernel, min(count, self._most_pieces))
            self._paths[method] = self.sample.valleys.merges(pieces)
        return self._paths[method]

    def suggested_ks(self, lowest: int) -> set[int]:
        """Return the k from `lowest` where Ward's tree jumps, and the last with deep valleys."""
        suggestions = set()
        heights = self._ward_tree[::-1, 2] + 1e-9  # heights[k - 2] joins k clusters into k - 1
        ks = np.arange(lowest, self.sample.n // 2)
        jumps = heights[ks - 2] / heights[ks - 1]
        if jumps.max(initial=0) > WARD_JUMP:
            suggestions.add(int(ks[jumps.argmax()]))
        if self.sample.is_low_dimensional:
            for k, labels in self._merges("merged_local").items():  # the finest comes first
                if k < lowest:
                    break
                if min(self.sample.valleys.depths(labels).values()) > SUGGESTIVE_DEPTH:
                    return suggestions | {k}
        return suggestions


def _by_majority(labels: Ints, row_codes: Ints) -> Ints:
    """Give all copies of a row the cluster that most of them have."""
    votes = np.zeros((row_codes.max() + 1, labels.max() + 1), int)
    np.add.at(votes, (row_codes, labels), 1)
    majority: Ints = votes.argmax(axis=1)[row_codes]
    return majority


def _split_up_to(k: int, labels: Ints, row_codes: Ints) -> Ints:
    """Split distinct rows off the largest cluster, until there are k clusters or no such rows."""
    first_copies = np.unique(row_codes, return_index=True)[1]
    clusters = renumbered(labels[first_copies])
    for new_cluster in range(clusters.max() + 1, min(k, len(clusters))):
        largest = np.bincount(clusters).argmax()
        clusters[np.argmax(clusters == largest)] = new_cluster
    return clusters[row_codes]
