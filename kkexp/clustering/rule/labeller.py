"""All that is needed to label a row: the preparation, the clusters, and how far they reach."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.clustering.rule.cleaning import completed
from kkexp.clustering.rule.mixture import Mixture
from kkexp.clustering.rule.order import Hashes, scrambled
from kkexp.core.arrays import Bools, Floats, Ints, blocks
from kkexp.core.method import Method
from kkexp.core.neighbours import neighbour_distances
from kkexp.core.problem import Problem
from kkexp.core.threads import all_cores, parallel_map
from kkexp.data.preparation import Preparation, polynomial

OUTLIER_NEIGHBOUR_RANK = 3
"""A row's distance from a cluster is that to this anchor of it, where 0 is the nearest.

So a few outliers do not vouch for each other.
"""

OUTLIER_SPREADS = 6.0
"""An unusual distance exceeds the median by this many times what the 90th percentile does.

That leaves the thin edge of a Gaussian alone.
"""

LEAST_OUTLIER_RADII = 0.25
"""A distance under this share of a cluster's radius is never unusual, however dense it is."""

THREADED_ROWS = 10_000
"""On fewer rows, threads only wait for each other."""


def _distances(X: Floats, anchors: Floats, rank: int) -> Floats:
    return neighbour_distances(X, anchors, rank, exact=False)


def outlier_limit(members: Floats) -> float:
    """Return the distance beyond which a row is far from a cluster, or 0 for a few stray rows."""
    distinct = np.unique(members, axis=0)
    if len(distinct) <= OUTLIER_NEIGHBOUR_RANK:
        return 0.0
    distances = _distances(distinct, distinct, OUTLIER_NEIGHBOUR_RANK)
    median, high = np.quantile(distances, [0.5, 0.9], method="lower")
    radius = np.median(np.linalg.norm(members - members.mean(axis=0), axis=1))
    limit = median + OUTLIER_SPREADS * (high - median)
    return float(max(limit, 2 * median, LEAST_OUTLIER_RADII * radius))


def _row_hashes(values: pd.DataFrame, preparation: Preparation) -> Hashes:
    """Return a hash of each row's features, as they are in the file."""
    hashes = np.zeros(len(values), np.uint64)
    if not len(values):
        return hashes
    for column, cells in preparation.cells(values):
        if column.categories is None:
            numbers = np.where(np.isnan(cells), np.inf, cells) + 0.0  # the sum turns -0.0 into 0.0
            cell_hashes = numbers.view(np.uint64)
        else:
            texts = cells.astype(str).where(cells.notna(), "")
            cell_hashes = pd.util.hash_array(texts.to_numpy(object))
        hashes = scrambled(hashes + scrambled(cell_hashes + 1))
    return hashes


@dataclass(frozen=True)
class Labeller:
    """Labels any row. Its size does not grow with the table, but for the `exceptions`.

    The anchors are a sample of the prepared rows, with their clusters. A row goes to its likeliest
    Gaussian if there is a `mixture`, to the nearest of the anchors' centres in feature space if
    there is a `method`, and otherwise to its nearest anchor. Fitted rows that this would misplace
    are known by their hashes, in `exceptions`.
    """

    preparation: Preparation
    anchors: Floats
    owners: Ints  # each anchor's cluster
    numbers: Ints  # each cluster's number for the user
    # Two rows: sorted hashes, and their clusters.
    exceptions: Hashes = field(default_factory=lambda: np.zeros((2, 0), np.uint64))
    mixture: Mixture | None = None
    method: Method | None = None
    fills_from_anchors: bool = False  # a blank cell gets its nearest anchor's value, not the median

    def points(self, values: pd.DataFrame) -> Floats:
        """Return the prepared rows. Columns are found by name."""
        if not self.fills_from_anchors:
            return self.preparation.transform(values)
        donors = self.anchors[:, : len(self.preparation.sources)]  # any products come after these
        X = completed(values, self.preparation, donors)
        return polynomial(X, self.preparation.poly_features)

    def place(self, X: Floats) -> Ints:
        """Return the cluster of each prepared row, before exceptions and numbering."""
        mixture = self.mixture
        if mixture is not None:
            with all_cores(len(X) > THREADED_ROWS):
                parts = parallel_map(lambda rows: mixture.labels(X[rows]), blocks(len(X), 512))
            return np.concatenate(parts)
        clusters = np.unique(self.owners)
        if self.method is not None:
            problem = Problem(self.anchors, self.method)
            state = problem.state(np.searchsorted(clusters, self.owners))
            return clusters[problem.centres(state).nearest(X)]
        distances = [_distances(X, self.anchors[self.owners == cluster], 0) for cluster in clusters]
        placed: Ints = clusters[np.argmin(distances, axis=0)]
        return placed

    def remembering(self, values: pd.DataFrame, labels: Ints, placed: Ints) -> Self:
        """Return a model that gives these rows `labels`, where `place` gave them `placed`."""
        misplaced = labels != placed
        hashes = _row_hashes(values[misplaced], self.preparation)
        hashes, first = np.unique(hashes, return_index=True)
        clusters = labels[misplaced][first].astype(np.uint64)
        return replace(self, exceptions=np.stack([hashes, clusters]))

    def corrected(self, values: pd.DataFrame, placed: Ints) -> Ints:
        """Return the `placed` clusters of these rows with the exceptions made, and numbered."""
        hashes, clusters = self.exceptions
        if len(hashes):
            matches = pd.Index(hashes).get_indexer(_row_hashes(values, self.preparation))
            placed = np.where(matches >= 0, clusters.astype(int)[matches], placed)
        return self.numbers[placed]

    def unusual(self, X: Floats, labels: Ints) -> Bools:
        """Say of each prepared row whether it is far from every cluster."""
        members = {}
        for cluster in np.unique(self.owners):
            anchors = self.anchors[self.owners == cluster]
            if len(anchors) > OUTLIER_NEIGHBOUR_RANK:
                members[cluster] = anchors
        if not members:
            members = {0: self.anchors}
        limits = {cluster: outlier_limit(anchors) for cluster, anchors in members.items()}
        rounding = 1e-6 * np.ptp(self.anchors, axis=0).max()

        far = np.ones(len(X), bool)
        for is_member in (True, False):  # a row's own cluster settles most rows, so it goes first
            for cluster, anchors in members.items():
                rows = np.flatnonzero(far & ((labels == self.numbers[cluster]) == is_member))
                rank = OUTLIER_NEIGHBOUR_RANK if limits[cluster] else 0
                far[rows] = _distances(X[rows], anchors, rank) > max(limits[cluster], rounding)
        return far

    def predict(self, values: pd.DataFrame) -> tuple[Ints, Bools]:
        """Return each row's cluster, and whether it is unusual. Columns are found by name."""
        if not len(values):
            return np.zeros(0, int), np.zeros(0, bool)
        X = self.points(values)
        labels = self.corrected(values, self.place(X))
        return labels, self.unusual(X, labels)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return arrays of numbers and text, which `np.savez` stores with no pickle."""
        arrays: dict[str, NDArray[Any]] = {
            "anchors": self.anchors,
            "owners": self.owners,
            "numbers": self.numbers,
            "exceptions": self.exceptions,
            "preparation": np.array(self.preparation.to_json().encode()),
        }
        if self.method is not None:
            arrays["method"] = np.array(json.dumps(self.method.settings()).encode())
        if self.mixture is not None:
            arrays |= self.mixture._asdict()
        if self.fills_from_anchors:
            arrays["fills_from_anchors"] = np.array(True)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Read what `to_arrays` gave."""
        mixture, method = None, None
        if "means" in arrays:
            mixture = Mixture(arrays["means"], arrays["whiteners"], arrays["costs"])
        if "method" in arrays:
            method = Method.of(json.loads(arrays["method"].item()))
        return cls(
            preparation=Preparation.from_json(arrays["preparation"].item()),
            anchors=arrays["anchors"],
            owners=arrays["owners"],
            numbers=arrays["numbers"],
            exceptions=arrays["exceptions"],
            mixture=mixture,
            method=method,
            fills_from_anchors="fills_from_anchors" in arrays,
        )
