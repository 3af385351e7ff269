"""A dataset: points, and the true classes if they are known."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Ints
from kkexp.core.points import Points, as_points, is_sparse
from kkexp.data.reading import Reading
from kkexp.errors import InputError


@dataclass(frozen=True)
class Dataset:
    """Points X (n, d), their columns' names, and classes y (n,) numbered from 0; -1 is unknown."""

    X: Points
    y: Ints | None
    features: tuple[str, ...]
    classes: tuple[str, ...] = ()
    reading: Reading | None = None  # of a file
    is_kernel_matrix: bool = False  # if so, X is (n, n) and a column is a point too

    @classmethod
    def of(cls, X: Any, labels: Any = None, features: Any = None) -> "Dataset":
        """Check and wrap an array, a sparse matrix or a DataFrame, and labels of any kind."""
        if features is None:
            features = getattr(X, "columns", None)
        X = as_points(X) if is_sparse(X) else np.ascontiguousarray(X, dtype=float)
        if X.ndim != 2 or 0 in X.shape or not np.isfinite(X.data if is_sparse(X) else X).all():
            raise InputError(
                f"the data has shape {X.shape}, or holds NaN or infinity. "
                "It must be finite numbers, with a row for each point."
            )
        n, d = X.shape
        if features is None:
            features = [f"x{number}" for number in range(1, d + 1)]
        names = tuple(map(str, features))
        if labels is None:
            return cls(X, None, names)
        if np.shape(labels) != (n,):
            raise InputError(f"{n} points need as many labels, not shape {np.shape(labels)}.")
        classes, y = np.unique(labels, return_inverse=True)
        return cls(X, y, names, tuple(map(str, classes)))

    @property
    def n_points(self) -> int:
        """The number of rows. A sparse X has no `len`."""
        return int(self.X.shape[0])

    def _arrays(self) -> list[NDArray[Any]]:
        """Return the arrays that hold X, in a form that is the same on every machine."""
        if not is_sparse(self.X):
            return [np.ascontiguousarray(self.X)]
        X = as_points(self.X)
        return [X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data]

    @cached_property
    def nbytes(self) -> int:
        """About how much memory X takes."""
        return sum(array.nbytes for array in self._arrays())

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the points and classes."""
        digest = hashlib.sha256(str(tuple(map(int, self.X.shape))).encode())
        for array in self._arrays():
            digest.update(array.data)
        if self.y is not None:
            digest.update(self.y.astype(np.int64).data)
        return digest.hexdigest()

    def for_worker(self) -> "Dataset":
        """Return the numbers alone, without the names and the reading, which may be larger."""
        return replace(self, features=(), classes=(), reading=None)
