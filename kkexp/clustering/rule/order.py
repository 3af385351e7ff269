"""One order for the rows and columns of a table, whichever order they came in."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.core.arrays import Ints

Hashes = NDArray[np.uint64]


def mixed(numbers: Hashes) -> Hashes:
    """Scramble the bits of each number, as SplitMix64 does. Stored models depend on the result."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


def _ranks(series: pd.Series) -> Hashes:
    if series.dtype == float:
        return np.unique(series.to_numpy(), return_inverse=True)[1].astype(np.uint64) + 1
    ranks: Hashes = (pd.factorize(series, sort=True)[0] + 2).astype(np.uint64)
    return ranks


def canonical(values: pd.DataFrame) -> tuple[Ints, Ints, Ints]:
    """Return the order of the rows, that of the columns, and a code for each ordered row.

    Equal rows have equal codes, from 0. The orders come from hashes of the values' ranks, so a
    change of unit does not move them. Names settle only ties between columns.
    """
    cells = [mixed(_ranks(series)) for _, series in values.items()]
    unordered = np.sum([mixed(cell + cell.sum()) for cell in cells], axis=0)
    keys = np.array([mixed(cell + unordered).sum() for cell in cells])
    columns = np.lexsort((values.columns.astype(str), keys))
    rows = np.zeros(len(values), np.uint64)
    for column in columns:
        rows = mixed(rows + cells[column])
    order = np.argsort(rows, kind="stable")
    return order, columns, pd.factorize(rows[order])[0]
