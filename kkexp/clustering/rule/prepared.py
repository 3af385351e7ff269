"""From a table to the sample that is searched."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from kkexp.clustering.rule.cleaning import completed, dithered, wild_rows
from kkexp.clustering.rule.order import canonical_order
from kkexp.clustering.rule.sample import THIN_COLUMNS, RowSample
from kkexp.clustering.rule.stretching import stretched
from kkexp.core import sampling
from kkexp.core.arrays import Floats, Ints
from kkexp.data.preparation import SAME_UNIT, Preparation, alike, polynomial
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
        if not 2 <= len(large) <= THIN_COLUMNS or not alike([columns[i] for i in large]):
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
