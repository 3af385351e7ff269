"""The array types of the core, and how long axes are cut into blocks."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

CACHE_FLOATS = 1 << 16
"""A block of this many floats (512 kB) stays in one core's cache between two passes."""


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`, as equal as possible."""
    count = math.ceil(length / max(size, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def cache_blocks(length: int, width: int, least: int) -> list[slice]:
    """Cut rows of `width` floats into blocks of about 1 MB, but allow `least` rows in a block."""
    return blocks(length, max(least, 2 * CACHE_FLOATS // width))


def squared_norms(rows: Floats) -> Floats:
    """Return the squared length of each vector along the last axis."""
    norms: Floats = np.einsum("...i,...i->...", rows, rows)
    return norms
