"""Prepare an experiment's data: choose features, scale, add polynomial features, and sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.core.points import as_points, is_sparse
from kkexp.core.sampling import sample
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation, polynomial
from kkexp.data.reading import folded
from kkexp.errors import InputError, unknown

DOMINANT_SPREAD = 10
"""A feature that spreads this many times as far as most others all but decides the distances."""


def position(wanted: str, names: Sequence[str]) -> int:
    """Return the place of a column given by its name, or else by its position from 0."""
    if wanted in names:
        return list(names).index(wanted)
    alike = [place for place, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(alike) == 1:
        return alike[0]
    if wanted.isdecimal() and int(wanted) < len(names):
        return int(wanted)
    raise unknown("column", wanted, names)


def preprocess(data: Dataset, features: Sequence[str] | None, scale: str, degree: int) -> Dataset:
    """Return the chosen features, scaled, with their products up to `degree`."""
    X, names = data.X, data.features
    if features is not None:
        columns = list(dict.fromkeys(position(name, names) for name in features))
        X, names = X[:, columns], tuple(names[column] for column in columns)
    if is_sparse(X):
        _refuse_making_dense(scale, degree)
        return replace(data, X=as_points(X), features=names)
    if scale != "none":
        values = pd.DataFrame(X).rename(columns=str)
        X = Preparation.fit(values, scale).transform(values)
        names = tuple(f"{name} (scaled)" for name in names)
    if degree > 1:
        from sklearn.preprocessing import PolynomialFeatures

        expansion = PolynomialFeatures(degree, include_bias=False).fit(X[:1])
        X, names = polynomial(X, degree), tuple(expansion.get_feature_names_out(names))
    return replace(data, X=np.ascontiguousarray(X), features=names)


def _refuse_making_dense(scale: str, degree: int) -> None:
    if scale != "none":
        raise InputError(
            f"scale={scale} would make sparse data dense. Give scale=none; kernel=cosine gives "
            "each row the same length."
        )
    if degree > 1:
        raise InputError(
            f"poly_features={degree} is for dense data. For sparse data, use kernel=polynomial."
        )


def as_kernel_matrix(data: Dataset) -> Dataset:
    """Return the data marked as a kernel matrix, or refuse it if it is not square."""
    n_rows, n_columns = data.X.shape
    if n_rows != n_columns:
        raise InputError(
            f"kernel=precomputed needs a square matrix, and the data has {n_rows:,} rows and "
            f"{n_columns:,} columns. For points, name a kernel, such as kernel=gaussian."
        )
    return replace(data, is_kernel_matrix=True)


def sampled(data: Dataset, most: int | None) -> Dataset:
    """Return a uniform sample of at most so many points, the same every time."""
    if most is None or most >= data.n_points:
        return data
    rows = sample(data.n_points, most)
    X = data.X[rows]
    if data.is_kernel_matrix:
        X = X[:, rows]
    return replace(data, X=X, y=None if data.y is None else data.y[rows])


def dominant_feature(spreads: Floats, names: Sequence[str]) -> str | None:
    """Name the feature, if any, whose spread dwarfs the median spread of the others."""
    others = np.sort(spreads)[:-1]
    others = others[others > 0]
    if len(others) and spreads.max() > DOMINANT_SPREAD * np.median(others):
        return names[int(spreads.argmax())]
    return None
