"""The array types of the core, and how long axes are cut into blocks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]

CACHE_FLOATS = 1 << 16
"""A block of this many floats (512 kB) stays in one core's cache between two passes."""


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`, as equal as possible."""
    count = -(-length // max(size, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def squared_norms(rows: Floats) -> Floats:
    """Return the squared length of each vector along the last axis."""
    norms: Floats = np.einsum("...i,...i->...", rows, rows)
    return norms
