"""One order for the rows and columns of a table, whichever order they came in."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.core.arrays import Ints

Hashes = NDArray[np.uint64]


class CanonicalOrder(NamedTuple):
    """Positions that sort a table. Equal rows end up next to each other."""

    rows: Ints
    columns: Ints
    row_codes: Ints  # for each sorted row a number from 0, which equal rows share


def scrambled(numbers: Hashes) -> Hashes:
    """Scramble the bits of each number, as SplitMix64 does. Stored models depend on the result."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


def _ranks(series: pd.Series) -> Hashes:
    """Return the rank of each value among the distinct ones, from 1."""
    if series.dtype == float:
        return np.unique(series.to_numpy(), return_inverse=True)[1].astype(np.uint64) + 1
    ranks: Hashes = (pd.factorize(series, sort=True)[0] + 2).astype(np.uint64)  # a blank is -1
    return ranks


def canonical_order(values: pd.DataFrame) -> CanonicalOrder:
    """Sort rows and columns by hashes of the values' ranks, which a change of unit does not move.

    A column's hash is a sum over its rows, and so ignores their order. Names settle only ties.
    """
    cells = [scrambled(_ranks(series)) for _, series in values.items()]
    row_sums = np.sum([scrambled(column + column.sum()) for column in cells], axis=0)
    column_hashes = np.array([scrambled(column + row_sums).sum() for column in cells])
    columns = np.lexsort((values.columns.astype(str), column_hashes))
    row_hashes = np.zeros(len(values), np.uint64)
    for place in columns:
        row_hashes = scrambled(row_hashes + cells[place])
    rows = np.argsort(row_hashes, kind="stable")
    return CanonicalOrder(rows, columns, pd.factorize(row_hashes[rows])[0])
