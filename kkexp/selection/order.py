"""One order for the rows and columns of a table, whichever order they came in."""

import numpy as np
import pandas as pd
from pandas.util import hash_array

from kkexp.core.arrays import Ints


def canonical(values: pd.DataFrame) -> tuple[Ints, Ints, Ints]:
    """Return the order of the rows, that of the columns, and a code for each ordered row.

    Equal rows have equal codes, from 0. The orders come from hashes of the values' ranks, so a
    change of unit does not move them. Names settle only ties between columns.
    """
    ranks = [pd.factorize(series, sort=True)[0] for _, series in values.items()]
    cells = [hash_array(rank + 2) for rank in ranks]
    unordered = np.sum([hash_array(cell + cell.sum()) for cell in cells], axis=0)
    keys = [int(hash_array(cell + unordered).sum()) for cell in cells]
    columns = np.lexsort((values.columns.astype(str), np.array(keys, np.uint64)))
    rows = np.zeros(len(values), np.uint64)
    for column in columns:
        rows = hash_array(rows + cells[column])
    order = np.argsort(rows, kind="stable")
    return order, columns, pd.factorize(rows[order])[0]
