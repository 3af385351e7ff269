"""Array types, and the slices that cut a long axis into blocks."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

CACHE_FLOATS = 1 << 16
"""The unit of block sizes. This many floats (512 kB) stay in a core's cache between two passes."""


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`, as equal as possible.

    >>> [(block.start, block.stop) for block in blocks(10, 4)]
    [(0, 3), (3, 6), (6, 10)]
    """
    count = math.ceil(length / max(size, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def cache_blocks(length: int, width: int, min_rows: int) -> list[slice]:
    """Cut `length` rows of `width` floats into blocks of about 1 MB, or of `min_rows` if more."""
    return blocks(length, max(min_rows, 2 * CACHE_FLOATS // width))


def squared_norms(rows: Floats) -> Floats:
    """Return the squared length of each vector along the last axis."""
    norms: Floats = np.einsum("...i,...i->...", rows, rows)
    return norms


def copy_to(values: Floats, out: Floats | None) -> Floats:
    """Return a copy of the values, in `out` if it is given."""
    copied: Floats = np.positive(values, out=out)
    return copied


def label_type(k: int) -> np.dtype[np.signedinteger]:
    """Return the smallest integer type that holds the numbers up to k."""
    return np.min_scalar_type(-k - 1)
