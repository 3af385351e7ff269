"""From a table to the sample that is searched."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from kkexp.clustering.rule.cleaning import completed, dithered, wild_rows
from kkexp.clustering.rule.order import canonical_order
from kkexp.clustering.rule.sample import FEW_COLUMNS, RowSample
from kkexp.core import sampling
from kkexp.core.arrays import Bools, Floats, Ints
from kkexp.core.sampling import sample
from kkexp.data.preparation import FEW_VALUES, SAME_UNIT, Preparation, alike, polynomial
from kkexp.errors import InputError

SEARCHED_ROWS = 2000
"""By default the search sees so many rows, since it takes O(m²) time for m."""

UNRELATED = 4.0
"""Noise correlates with no column by more than this many standard errors."""


@dataclass(frozen=True)
class PreparedTable:
    """A table in canonical order, with any wild rows last, and how it is turned into points."""

    table: pd.DataFrame
    positions: Ints  # of its rows in the table that was given
    row_codes: Ints  # for each row that is not wild; equal rows have equal codes
    preparation: Preparation

    @classmethod
    def of(
        cls, values: pd.DataFrame, scale: str = "auto", poly_features: int = 1, k: int = 1
    ) -> Self:
        """Order and prepare a table as if its wild rows were not there, unless k needs them."""
        if values.empty:
            raise InputError("there is nothing to cluster. Give at least one row and one feature.")
        order = canonical_order(values)
        table = values.iloc[order.rows, order.columns]
        preparation = Preparation.fit(table, scale, poly_features)
        is_wild = wild_rows(preparation.encode(table))
        if not is_wild.any() or len(np.unique(order.row_codes[~is_wild])) < k:
            return cls(table, order.rows, order.row_codes, stretched(preparation, table))

        tame_rows = order.rows[~is_wild]
        tame_order = canonical_order(values.iloc[tame_rows])
        positions = np.append(tame_rows[tame_order.rows], order.rows[is_wild])
        table = values.iloc[positions, tame_order.columns]
        tame_table = table[: len(tame_rows)]
        tame = stretched(Preparation.fit(tame_table, scale, poly_features), tame_table)
        return cls(table, positions, tame_order.row_codes, _with_counts(tame, preparation))

    @property
    def distinct(self) -> int:
        """The number of distinct rows that are not wild."""
        return int(self.row_codes[-1]) + 1

    def rows_to_search(self, most: int | None = None, k: int = 1) -> Ints:
        """Return the positions of a sample, with more rows if it has under k distinct ones."""
        rows = sampling.sample(len(self.row_codes), min(most or SEARCHED_ROWS, sampling.SAMPLE))
        present = np.unique(self.row_codes[rows])
        if len(present) >= k:
            return rows
        absent = np.setdiff1d(np.arange(self.distinct), present)[: k - len(present)]
        return np.union1d(rows, np.searchsorted(self.row_codes, absent))

    def points(self, rows: Ints) -> Floats:
        """Return some rows, prepared, with their blank cells filled from each other."""
        encoded = completed(self.table.iloc[rows], self.preparation)
        return polynomial(encoded, self.preparation.poly_features)

    def sample(self, rows: Ints, seed: int = 0, columns: list[int] | None = None) -> RowSample:
        """Return some rows as a sample: in all the prepared columns, or in these."""
        encoded = completed(self.table.iloc[rows], self.preparation)
        spread = dithered(encoded, self.preparation.sources, np.random.default_rng(seed))
        if columns:
            encoded, spread = encoded[:, columns], spread[:, columns]
        degree = self.preparation.poly_features
        return RowSample(
            polynomial(encoded, degree), polynomial(spread, degree), self.row_codes[rows]
        )

    def in_one_unit(self) -> Self:
        """Return the same table, with the geometry that its numbers have as they stand."""
        return replace(self, preparation=self.preparation.in_one_unit())

    def columns_above_noise(self, sample: RowSample) -> list[int]:
        """Return the places of 2 or 3 columns in one unit, if the rest are small and unrelated.

        Scaling would blow those others up until they hid a shape.
        """
        preparation, columns = self.preparation, self.preparation.columns
        is_plain = sample.d == len(columns) and all(c.categories is None for c in columns)
        if preparation.scale != "auto" or preparation.shared_unit or not is_plain:
            return []
        widest = max(column.deviation for column in columns)
        large = [place for place, c in enumerate(columns) if SAME_UNIT * c.deviation > widest]
        if not 2 <= len(large) <= FEW_COLUMNS or not alike([columns[i] for i in large]):
            return []
        standard = sample.points / (sample.points.std(axis=0) + 1e-300)
        correlations = standard[:, large].T @ np.delete(standard, large, axis=1) / sample.n
        return large if np.abs(correlations).max(initial=0) < UNRELATED / sample.n**0.5 else []


def _with_counts(preparation: Preparation, of_all_rows: Preparation) -> Preparation:
    """Count the missing and the wild values of all rows, since the answer reports them."""
    counted = {column.name: column for column in of_all_rows.columns}
    columns = [
        replace(column, missing=counted[column.name].missing, wild=counted[column.name].wild)
        for column in preparation.columns
    ]
    return replace(preparation, columns=tuple(columns))


MOST_GROUPS = 8
"""One column is searched for up to this many groups."""

LEAST_SEPARATION = 2.3
"""Two groups of many values need this separation. A cut through a uniform has 1.7."""

SMALL_GROUP_MARGIN = 5.0
"""A group of m values needs exp(this / m) times as much, since few values bunch by chance."""

HIDDEN_SHARE = 0.1
"""Groups are hidden if they explain less than this share of the other columns' variance."""


def stretched(preparation: Preparation, table: pd.DataFrame) -> Preparation:
    """Give more weight to each numeric column with separate groups that the other columns hide.

    Standardising puts two equal groups 2 apart, however tight they are, while two rows differ by
    √(2d) in d other columns. So the column is stretched until its nearest groups are as far apart
    as that. A table of few columns shows its groups anyway, and keeps its geometry.
    """
    if preparation.scale != "auto" or len(preparation.columns) <= FEW_COLUMNS:
        return preparation
    rows = table.iloc[sample(len(table))]
    X, sources = preparation.encode(rows), preparation.sources
    X = X - X.mean(axis=0)
    variances = X.var(axis=0)
    columns = list(preparation.columns)
    for place, (column, cells) in enumerate(preparation.cells(rows)):
        if column.categories is not None:
            continue
        is_known = ~np.isnan(cells)
        x = column.numbers(cells[is_known])
        groups = separate_groups(x)
        if groups:
            known_rows = X if is_known.all() else X[is_known]
            factor = _stretch(x, groups, known_rows, variances, is_other=sources != place)
            columns[place] = replace(column, spread=column.spread / factor)
    if tuple(columns) == preparation.columns:
        return preparation
    return replace(preparation, columns=tuple(columns), shared_unit=False)


def _stretch(
    x: Floats, groups: list[Floats], X: Floats, variances: Floats, *, is_other: Bools
) -> float:
    """Return the factor for a column with these groups: 1, unless X's other columns hide them."""
    labels = np.searchsorted([group[-1] for group in groups], x)
    is_member = labels == np.arange(len(groups))[:, None]
    sizes = is_member.sum(axis=1)
    means = (is_member.astype(float) @ X)[:, is_other] / sizes[:, None]
    shares = sizes / len(x)
    explained = (shares @ (means - shares @ means) ** 2).sum()
    variance = variances[is_other].sum()
    if explained >= HIDDEN_SHARE * variance:
        return 1.0
    spacing = np.diff([group.mean() for group in groups]).min()
    return max(1.0, math.sqrt(2 * variance) / float(spacing))


def separate_groups(x: Floats) -> list[Floats]:
    """Return the sorted values of a column in the most groups that are separate, or no group.

    Equal values count once, so that neither a rating nor a pile of zeros makes a group.
    """
    groups = [np.unique(x)]
    if len(groups[0]) <= FEW_VALUES:
        return []
    finest: list[Floats] = []
    while len(groups) < MOST_GROUPS:
        widest = int(np.argmax([np.ptp(group) for group in groups]))
        groups[widest : widest + 1] = _halves(groups[widest])
        if min(map(len, groups)) < 3:  # too few values to have a deviation
            break
        if all(_are_separate(lower, upper) for lower, upper in pairwise(groups)):
            finest = groups.copy()
    return finest


def _halves(ordered: Floats) -> list[Floats]:
    """Cut sorted values in two where that leaves the least variance: the exact 2-means."""
    sizes = np.arange(1, len(ordered))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    explained = sums**2 / (sizes * sizes[::-1])
    return np.split(ordered, [explained.argmax() + 1])


def _are_separate(lower: Floats, upper: Floats) -> bool:
    needed = LEAST_SEPARATION * math.exp(SMALL_GROUP_MARGIN / min(len(lower), len(upper)))
    return bool(upper.mean() - lower.mean() > needed * (lower.std() + upper.std()))
