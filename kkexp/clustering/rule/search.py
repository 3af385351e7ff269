"""The default route from a table to its clusters."""

import math
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd

from kkexp.clustering.rule.among import select_among
from kkexp.clustering.rule.compact import Compact
from kkexp.clustering.rule.graph import Graph, rounded
from kkexp.clustering.rule.mixture import Mixture
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.rule.number import search
from kkexp.clustering.rule.order import canonical
from kkexp.clustering.rule.outcome import Search, conclude
from kkexp.clustering.rule.result import Selection
from kkexp.clustering.rule.rule import SAMPLE, Judge
from kkexp.clustering.rule.valleys import ROWS_PER_CLUSTER, THIN
from kkexp.core import neighbours
from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import all_cores
from kkexp.data.preparation import SAME_UNIT, Preparation
from kkexp.errors import InputError

__all__ = ["select", "select_among"]

MOST_K = 20
"""k=auto looks at least this far, and half as far again as the deep valleys suggest."""

UNRELATED = 4.0
"""Noise correlates with no column by more than this many standard errors."""


def _rows_to_search(kinds: Ints, most: int, k: int) -> Ints:
    """Return a sample, with more rows if it has under k distinct ones."""
    some = neighbours.sample(len(kinds), most)
    present = np.unique(kinds[some])
    absent = np.setdiff1d(np.arange(kinds[-1] + 1), present)[: max(0, k - len(present))]
    return np.union1d(some, np.searchsorted(kinds, absent))


def _repeated(seen: pd.DataFrame, kinds: Ints) -> bool:
    """Say whether a few rows repeat, and leave a cell of their grid empty as rounding would not."""
    copies = np.unique(kinds, return_counts=True)[1]
    if len(copies) > MOST_K or copies.min() <= neighbours.NEIGHBOURS:
        return False
    return bool(len(copies) < math.prod(seen.nunique(dropna=False).tolist()))


def _above_noise(own: Preparation, points: Floats) -> list[int]:
    """Return the places of 2 or 3 columns in one unit, if the rest are small and unrelated."""
    columns = own.columns
    if own.scale != "auto" or own.alike or points.shape[1] != len(columns):
        return []
    widest = max(column.deviation for column in columns)
    large = [i for i, column in enumerate(columns) if SAME_UNIT * column.deviation > widest]
    if not 2 <= len(large) <= THIN or any(columns[i].coarse for i in large):
        return []
    standard = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-300)
    correlations = standard[:, large].T @ np.delete(standard, large, axis=1) / len(points)
    return large if np.abs(correlations).max(initial=0) < UNRELATED / len(points) ** 0.5 else []


def _exactly(k: int, labels: Ints, kinds: Ints) -> Ints:
    """Give equal rows one cluster, and split rows off the largest until there are k clusters."""
    _, first, kinds = np.unique(kinds, return_index=True, return_inverse=True)
    labels = np.unique(labels[first], return_inverse=True)[1]
    while labels.max() + 1 < k:
        labels[np.argmax(labels == np.bincount(labels).argmax())] = labels.max() + 1
    return labels[kinds]


def _in_prepared_units(compact: Compact, labels: Ints) -> Mixture:
    means, whiteners, costs = compact.gaussians(labels)
    means = means @ np.linalg.pinv(compact.axes) + compact.centre
    return Mixture(means, compact.axes @ whiteners, costs)


def _select(
    table: pd.DataFrame, kinds: Ints, some: Ints, ks: list[int], own: Preparation, seed: int
) -> Selection:
    """Cluster an ordered table from its rows `some`. With no `ks`, any k may do."""
    seen = table.iloc[some]
    dither = None if _repeated(seen, kinds[some]) else np.random.default_rng(seed)
    points, dithered = own.transform(seen), own.transform(seen, dither)
    compact = Compact(points, dithered, seed)
    most = max(ks, default=MOST_K)
    unit = own.in_one_unit(table) if own.alike else own
    judge = Judge(compact, dithered if unit is own else unit.transform(seen, dither), most)
    if (large := _above_noise(own, points)) and judge.deep == 1:
        as_given = own.in_one_unit(table)
        other = Judge(compact, as_given.transform(seen, dither)[:, large], most)
        unit, judge = (as_given, other) if other.deep > 1 else (unit, judge)

    if not ks:
        most = min(max(MOST_K, 3 * judge.deep // 2), max(2, len(some) // ROWS_PER_CLUSTER))
        ks = list(range(1, min(most, len(np.unique(kinds[some]))) + 1))
    candidates, ranking = search(judge, ks)
    winner = ranking[0]
    labels = _exactly(winner.k, winner.labels, kinds[some])
    gaussian = winner.method in ("one", "tied", "consensus")
    preparation = own if gaussian else unit
    X = preparation.transform(table)
    mixture = _in_prepared_units(compact, labels) if gaussian else None
    model = Labeller.of(preparation, X[some], labels, mixture=mixture)
    placed = model.place(X)
    model = model.remembering(seen, labels, placed[some])

    def refit(rows: Ints) -> Ints:
        if winner.method in ("spectral", "merged"):
            return rounded(Graph(judge.shapes[rows]).spectrum("local", 0.5, winner.k))
        members = Compact(compact.X[rows], compact.dithered[rows], seed).members(winner.k)
        return members.get("full" if winner.method == "full" else "", members["consensus"])

    extension = "mixture" if gaussian else "neighbour"
    found = Search(judge, some, some, candidates, ranking, refit, extension)
    return conclude(found, model, table, X, placed)


def select(
    values: pd.DataFrame,
    ks: Sequence[int] | None = None,
    *,
    scale: str = "auto",
    poly_features: int = 1,
    sample: int | None = None,
    seed: int = 0,
) -> Selection:
    """Cluster the rows of `values` by the default rule, whatever their order or the columns'.

    `values` has columns of floats or text, with gaps or not. `ks` are the numbers of clusters
    allowed, or None for any. The search sees `sample` rows, by default 2,000 and at most 3,000,
    at O(m²) for m rows; the rest cost O(m) each. `Selection.model.preparation` is the preparation
    that decided, with the columns in an order of its own.
    """
    import_module("scipy.linalg")  # now, so that its BLAS is held at one thread with NumPy's
    if values.empty:
        raise InputError("there is nothing to cluster. Give at least one row and one feature.")
    order, columns, kinds = canonical(values)
    table, distinct = values.iloc[order, columns], int(kinds[-1]) + 1
    allowed = sorted(set(ks or ()))
    for k in (k for k in allowed if not 1 <= k <= distinct):
        raise InputError(
            f"k={k} cannot be met by {distinct} distinct rows. Give k=1 to {distinct}."
        )
    some = _rows_to_search(kinds, min(sample or SAMPLE, neighbours.SAMPLE), max(allowed, default=1))
    with all_cores(len(table) > 10_000):
        own = Preparation.fit(table, scale, poly_features, shared=False)
        found = _select(table, kinds, some, allowed, own, seed)
    back = np.argsort(order)
    return replace(
        found,
        labels=found.labels[back],
        unusual=found.unusual[back],
        searched=order[found.searched],
        typical=[order[rows] for rows in found.typical],
    )
