"""Generated tables with no clusters, against which the evidence is fitted."""

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Floats
from rule_fitting import shapes
from rule_fitting.tables import Labelled, as_table, log_uniform, standardised


def _draw_size(rng: Generator, fewest_columns: int = 1) -> tuple[int, int]:
    rows = log_uniform(rng, 6, 25) if rng.random() < 0.08 else log_uniform(rng, 25, 2000)
    return int(rows), int(log_uniform(rng, fewest_columns, 21))


def _normal(rng: Generator, fewest_columns: int = 1) -> Floats:
    """Return standard normal columns: independent, mixed at random, or led by one factor."""
    X = rng.normal(size=_draw_size(rng, fewest_columns))
    kind = rng.choice(["independent", "mixed", "factor"])
    if kind == "mixed":
        X = X @ rng.normal(size=(X.shape[1], X.shape[1]))
    elif kind == "factor":
        X += log_uniform(rng, 0.5, 6) * rng.normal(size=(len(X), 1))
    return standardised(X)


def _one_group(rng: Generator, X: Floats) -> Labelled:
    if rng.random() < 0.5:
        X = X * 10 ** rng.uniform(-1, 2, X.shape[1])
    return as_table(X), np.zeros(len(X), int)


def uniform(rng: Generator) -> Labelled:
    """Independent uniform columns."""
    return _one_group(rng, rng.random(_draw_size(rng)))


def gaussian(rng: Generator) -> Labelled:
    """One Gaussian, with correlations from none to 0.97."""
    return _one_group(rng, _normal(rng))


def totals(rng: Generator) -> Labelled:
    """Normal or uniform scores, rounded or not, with their total beside them."""
    X = _normal(rng, 2)[:, :8]
    if rng.random() < 0.3:
        X = rng.uniform(-2, 2, X.shape)
    if rng.random() < 0.5:
        X = np.round(X * log_uniform(rng, 2, 20))
    return _one_group(rng, np.column_stack([X, X.sum(axis=1)]))


def skewed(rng: Generator) -> Labelled:
    """Amounts with long tails."""
    X = _normal(rng)
    if rng.random() < 0.35:
        return _one_group(rng, rng.gamma(log_uniform(rng, 0.7, 4), size=X.shape))
    return _one_group(rng, np.exp(X * rng.uniform(0.4, 1.3)))


def rounded(rng: Generator) -> Labelled:
    """Ratings and counts."""
    X = _normal(rng)
    if rng.random() < 0.3:
        return _one_group(rng, rng.poisson(log_uniform(rng, 0.5, 8) * np.exp(X / 3)).astype(float))
    X = np.round(X * rng.uniform(0.5, 3, X.shape[1]))
    return _one_group(rng, np.clip(X, -2, 2) if rng.random() < 0.5 else X)


def clipped(rng: Generator) -> Labelled:
    """One Gaussian, with a floor or a ceiling in some of its columns."""
    X = _normal(rng)
    for place in range(rng.choice([1, 1, rng.integers(1, X.shape[1] + 1)])):
        ceiling = rng.uniform(0.6, 1.5) if rng.random() < 0.3 else np.inf
        X[:, place] = np.clip(X[:, place], rng.uniform(-1.3, 0.5), ceiling) * rng.choice([-1, 1])
    return _one_group(rng, X)


def mostly_zero(rng: Generator) -> Labelled:
    """Independent amounts, of which most are zero."""
    size = _draw_size(rng)
    if rng.random() < 0.5:
        amounts = rng.lognormal(0, rng.uniform(0.5, 1.3), size)
    else:
        amounts = rng.gamma(rng.uniform(1, 3), size=size)
    present = rng.random(size) < rng.uniform(0.05, 0.5, size[1])
    present[:2] = True
    return _one_group(rng, amounts * present)


def records(rng: Generator) -> Labelled:
    """Columns of every kind around one cloud, as in a list of sales: amounts, counts and flags."""
    X = _normal(rng, 4)
    for place in range(X.shape[1]):
        x = X[:, place]
        recordings = [
            x,
            np.exp(x * rng.uniform(0.3, 1)),
            np.round(np.exp(x / 3) * rng.uniform(1, 4)),
            x > rng.uniform(0, 2.3),
            (x > rng.uniform(0, 1.7)) * rng.lognormal(0, log_uniform(rng, 0.02, 0.8), len(x)),
        ]
        X[:, place] = recordings[rng.choice(5, p=[0.25, 0.25, 0.25, 0.12, 0.13])]
    if rng.random() < 0.3:
        X[rng.random(X.shape) < 0.05] = np.nan
    return _one_group(rng, X)


def answers(rng: Generator) -> Labelled:
    """Independent categories."""
    rows, columns = _draw_size(rng, 2)
    shares = [rng.dirichlet(np.full(rng.choice([2, 2, 3, 5]), 4)) for _ in range(columns)]
    codes = np.column_stack([rng.choice(len(share), rows, p=share) for share in shares])
    return as_table(codes).astype(str), np.zeros(rows, int)


def single_shape(rng: Generator) -> Labelled:
    """One curve or one filled shape."""
    points = shapes.any_shape(rng, int(log_uniform(rng, 80, 1300)))
    return as_table(points), np.zeros(len(points), int)


def single_curve(rng: Generator) -> Labelled:
    """Columns that are smooth functions of one quantity, with errors."""
    rows, columns = int(log_uniform(rng, 60, 1300)), rng.choice([2, 2, 3, 5])
    along = rng.uniform(-1.7, 1.7, (rows, 1)) if rng.random() < 0.7 else rng.normal(size=(rows, 1))
    X = np.sin(along * rng.uniform(0.4, 1.8, columns) + rng.uniform(0, 7, columns))
    X[:, 0] = along[:, 0] / 2
    return _one_group(rng, X + log_uniform(rng, 0.02, 0.2) * rng.normal(size=X.shape))
