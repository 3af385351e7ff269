"""A dataset: points, and the true classes if they are known."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError


@dataclass(frozen=True)
class Dataset:
    """Points X (n, d), their columns' names, and classes y (n,) numbered from 0; -1 is unknown."""

    X: Floats
    y: Ints | None
    features: tuple[str, ...]
    classes: tuple[str, ...] = ()
    reading: Reading | None = None  # of a file

    @classmethod
    def of(cls, X: Any, labels: Any = None, features: Any = None) -> "Dataset":
        """Check and wrap an array or DataFrame of numbers, and labels of any kind."""
        features = getattr(X, "columns", None) if features is None else features
        X = np.ascontiguousarray(X, dtype=float)
        if X.ndim != 2 or not X.size or not np.isfinite(X).all():
            raise InputError(
                f"the data has shape {X.shape}, or holds NaN or infinity. "
                "It must be finite numbers, with a row for each point."
            )
        names = [f"x{i + 1}" for i in range(X.shape[1])] if features is None else features
        if labels is None:
            return cls(X, None, tuple(map(str, names)))
        if np.shape(labels) != (len(X),):
            raise InputError(f"{len(X)} points need as many labels, not shape {np.shape(labels)}.")
        classes, y = np.unique(labels, return_inverse=True)
        return cls(X, y, tuple(map(str, names)), tuple(map(str, classes)))

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the points and classes."""
        digest = hashlib.sha256(f"{self.X.shape}".encode())
        digest.update(np.ascontiguousarray(self.X).data)
        digest.update(b"" if self.y is None else self.y.astype(np.int64).data)
        return digest.hexdigest()
