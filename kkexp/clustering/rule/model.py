"""All that is needed to label a row: the preparation, the clusters, and how far they reach."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.clustering.rule.mixture import Mixture
from kkexp.clustering.rule.order import mixed
from kkexp.core.arrays import Floats, Ints, blocks, squared_norms
from kkexp.core.machine import all_cores, each
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.data.preparation import Preparation

Flags = NDArray[np.bool_]

COMPANY = 3
"""A row's reach is its distance to a cluster's third nearest anchor, besides the nearest."""

FAR = 6.0
"""A usual reach exceeds the median by at most this many times what the 90th percentile does."""

LEAST_LIMIT = 0.25
"""A reach under this share of the cluster's radius is never unusual."""


def _reaches(X: Floats, anchors: Floats, rank: int) -> Floats:
    """Return each point's distance to the anchor of that rank, where 0 is the nearest."""
    centre = anchors[0]
    anchors = anchors - centre
    norms, rank = squared_norms(anchors), min(rank, len(anchors) - 1)

    def of_block(part: slice) -> Floats:
        points = X[part] - centre
        squares = (-2 * points) @ anchors.T
        squares += norms
        least = np.partition(squares, rank)[:, rank] if rank else squares.min(axis=1)
        reach: Floats = np.sqrt(np.maximum(least + squared_norms(points), 0))
        return reach

    with all_cores(len(X) > 10_000):
        return np.concatenate([np.empty(0), *each(of_block, blocks(len(X), 512))])


def _limit(members: Floats) -> float:
    """Return the reach beyond which a row is far from a cluster, or 0 for a few stray rows."""
    distinct = np.unique(members, axis=0)
    if len(distinct) <= COMPANY:
        return 0.0
    middle, high = np.quantile(_reaches(distinct, distinct, COMPANY), [0.5, 0.9], method="lower")
    radius = np.median(np.linalg.norm(members - members.mean(axis=0), axis=1))
    return float(max(middle + FAR * (high - middle), 2 * middle, LEAST_LIMIT * radius))


def _keys(values: pd.DataFrame, preparation: Preparation) -> NDArray[np.uint64]:
    """Return a hash of each row's features, as they are in the file."""
    keys = np.zeros(len(values), np.uint64)
    for column, cells in preparation.cells(values) if len(values) else ():
        if column.categories is None:
            hashes = (np.where(np.isnan(cells), np.inf, cells) + 0.0).view(np.uint64)  # -0.0 is 0.0
        else:
            hashes = pd.util.hash_array(cells.astype(str).where(cells.notna(), "").to_numpy(object))
        keys = mixed(keys + mixed(hashes + 1))
    return keys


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
    exceptions: NDArray[np.uint64]  # (2, e): sorted hashes, and their clusters
    mixture: Mixture | None = None
    method: Method | None = None

    @classmethod
    def of(cls, preparation: Preparation, anchors: Floats, owners: Ints, **rule: Any) -> Self:
        """Return a model with no exceptions, whose clusters keep their numbers."""
        none = np.zeros((2, 0), np.uint64)
        return cls(preparation, anchors, owners, np.arange(owners.max() + 1), none, **rule)

    def place(self, X: Floats) -> Ints:
        """Return the cluster of each prepared row by the rule alone, before numbering."""
        if self.mixture is not None:
            with all_cores(len(X) > 10_000):
                mixture = self.mixture
                return np.concatenate(
                    each(lambda rows: mixture.labels(X[rows]), blocks(len(X), 512))
                )
        clusters = np.unique(self.owners)
        if self.method is not None:
            problem = Problem(self.anchors, self.method)
            state = problem.state(np.searchsorted(clusters, self.owners))
            return clusters[problem.centres(state).nearest(X)]
        distances = [_reaches(X, self.anchors[self.owners == c], 0) for c in clusters]
        placed: Ints = clusters[np.argmin(distances, axis=0)]
        return placed

    def remembering(self, values: pd.DataFrame, labels: Ints, placed: Ints) -> Self:
        """Return a model that gives these rows `labels`, where the rule has them `placed`."""
        odd = labels != placed
        keys, first = np.unique(_keys(values[odd], self.preparation), return_index=True)
        return replace(self, exceptions=np.stack([keys, labels[odd][first].astype(np.uint64)]))

    def corrected(self, values: pd.DataFrame, placed: Ints) -> Ints:
        """Return the `placed` clusters of these rows with the exceptions made, and numbered."""
        known, clusters = self.exceptions
        if len(known):
            found = pd.Index(known).get_indexer(_keys(values, self.preparation))
            placed = np.where(found >= 0, clusters.astype(int)[found], placed)
        return self.numbers[placed]

    def unusual(self, X: Floats, labels: Ints) -> Flags:
        """Say of each prepared row whether it is far from every cluster. Its own is tried first."""
        groups = {c: self.anchors[self.owners == c] for c in np.unique(self.owners)}
        groups = {c: rows for c, rows in groups.items() if len(rows) > COMPANY} or {0: self.anchors}
        limits = {c: _limit(rows) for c, rows in groups.items()}
        least = 1e-6 * np.ptp(self.anchors, axis=0).max()
        far = np.ones(len(X), bool)
        for own in (True, False):
            for c, members in groups.items():
                rows = np.flatnonzero(far & ((labels == self.numbers[c]) == own))
                rank = COMPANY if limits[c] else 0
                far[rows] = _reaches(X[rows], members, rank) > max(limits[c], least)
        return far

    def predict(self, values: pd.DataFrame) -> tuple[Ints, Flags]:
        """Return each row's cluster, and whether it is unusual. Columns are found by name."""
        if not len(values):
            return np.zeros(0, int), np.zeros(0, bool)
        X = self.preparation.transform(values)
        labels = self.corrected(values, self.place(X))
        return labels, self.unusual(X, labels)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return arrays of numbers and text, which `np.savez` stores with no pickle."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays["preparation"] = np.array(self.preparation.to_json().encode())
        if self.method is not None:
            arrays["method"] = np.array(json.dumps(asdict(self.method)).encode())
        return arrays | (self.mixture._asdict() if self.mixture else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Read what `to_arrays` gave."""
        mixture = (
            Mixture(*(arrays[name] for name in Mixture._fields)) if "means" in arrays else None
        )
        method = Method(**json.loads(arrays["method"].item())) if "method" in arrays else None
        preparation = Preparation.from_json(arrays["preparation"].item())
        fields = {name: arrays[name] for name in _ARRAYS}
        return cls(preparation, **fields, mixture=mixture, method=method)


_ARRAYS = ("anchors", "owners", "numbers", "exceptions")
