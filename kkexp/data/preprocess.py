"""Feature selection, scaling and polynomial features, in that order; and samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.core.neighbours import sample
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation, polynomial
from kkexp.data.read.table import folded
from kkexp.errors import unknown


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
    """Return the data that is clustered."""
    X, names = data.X, data.features
    if features is not None:
        chosen = list(dict.fromkeys(position(name, names) for name in features))
        X, names = X[:, chosen], tuple(names[i] for i in chosen)
    if scale != "none":
        values = pd.DataFrame(X).rename(columns=str)
        X = Preparation.fit(values, scale).transform(values)
        names = tuple(f"{name} (scaled)" for name in names)
    if degree > 1:
        from sklearn.preprocessing import PolynomialFeatures

        expansion = PolynomialFeatures(degree, include_bias=False)
        X, names = polynomial(X, degree), tuple(expansion.fit(X[:1]).get_feature_names_out(names))
    return replace(data, X=np.ascontiguousarray(X), features=names)


def sampled(data: Dataset, most: int | None) -> Dataset:
    """Return a uniform sample of at most so many rows, the same every time."""
    if most is None or most >= len(data.X):
        return data
    rows = sample(len(data.X), most)
    return replace(data, X=data.X[rows], y=None if data.y is None else data.y[rows])


def dominant_feature(spreads: Floats, names: Sequence[str]) -> str | None:
    """Name the feature, if any, that dwarfs the rest: it spreads 10 times as far as most do."""
    rest = np.sort(spreads)[:-1]
    dwarfs = rest.any() and spreads.max() > 10 * np.median(rest[rest > 0])
    return names[int(spreads.argmax())] if dwarfs else None
