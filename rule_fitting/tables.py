"""Generated tables with known classes, made to resemble measured data.

Each family takes a random generator and returns a table and the class of each row. The classes
are drawn in a few latent dimensions, and `as_recorded` then gives the columns the faults of real
ones. The ranges are wide on purpose: no single value here is meant to matter.
"""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.spatial.distance import cdist

from kkexp.core.arrays import Floats, Ints

Labelled = tuple[pd.DataFrame, Ints]
"""A table and its classes. A row of class -1 is noise, and is not scored."""


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def as_table(X: Floats | Ints) -> pd.DataFrame:
    """Name the columns x0, x1, ..."""
    return pd.DataFrame(X).add_prefix("x")


def standardised(X: Floats) -> Floats:
    """Give each column mean 0 and deviation 1."""
    scaled: Floats = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-12)
    return scaled


def draw_classes(rng: Generator, k: int, rows: int, fewest: int = 6) -> Ints:
    """Return the classes of about so many rows, of equal or unequal sizes."""
    shares = rng.dirichlet(np.full(k, rng.choice([2, 5, 100])))
    return np.repeat(np.arange(k), np.maximum(fewest, (shares * rows).astype(int)))


def draw_centres(rng: Generator, k: int, dimensions: int, spacing: float) -> Floats:
    """Return k centres, whose median distance to the nearest other one is `spacing`."""
    tries = rng.choice([2, 4, 12])  # the best of more tries is more evenly spaced
    centres = rng.normal(size=(1, dimensions))
    for _ in range(k - 1):
        offers = rng.normal(size=(tries, dimensions))
        centres = np.vstack([centres, offers[cdist(offers, centres).min(axis=1).argmax()]])
    nearest = np.sort(cdist(centres, centres), axis=1)[:, 1]
    spaced: Floats = centres * spacing / np.median(nearest)
    return spaced


def _scatter(rng: Generator, classes: Ints, dimensions: int) -> Floats:
    """Return each row's offset from its centre. Classes differ in spread, shape and tails."""
    offsets = rng.normal(size=(len(classes), dimensions))
    if rng.random() < 0.4:
        freedom = rng.uniform(4, 12)
        offsets /= np.sqrt(rng.chisquare(freedom, (len(classes), 1)) / (freedom - 2))
    unlikeness, skew = rng.choice([0.1, 0.25, 0.45]), rng.choice([0, 0, 0.15])
    for label in range(classes.max() + 1):
        part = offsets[classes == label]
        part += skew * rng.normal(size=dimensions) * (np.minimum(part**2, 9) - 1)
        shear = rng.normal(size=(dimensions, dimensions)) / np.sqrt(dimensions)
        part = part @ (np.eye(dimensions) + unlikeness * shear)
        offsets[classes == label] = part * np.exp(0.8 * unlikeness * rng.normal())
    return offsets


def _observed(rng: Generator, latent: Floats, columns: int) -> Floats:
    """Return columns that each measure a mix of the latent dimensions, with an error."""
    rows, dimensions = latent.shape
    loadings = rng.normal(size=(dimensions, columns))
    if rng.random() < 0.5:  # each column is mostly about one thing
        loadings *= 0.35
        loadings[np.arange(columns) % dimensions, np.arange(columns)] = 1
    X = standardised(latent @ loadings)
    if rng.random() < 0.3:  # as an area is to a length
        X += rng.uniform(0, 0.25, columns) * X * X[:, rng.permutation(columns)]
    errors = log_uniform(rng, 0.04, 0.7) * np.exp(0.6 * rng.normal(size=columns))
    X += errors * rng.normal(size=X.shape)
    if columns > 3 and rng.random() < 0.3:
        unrelated = rng.normal(size=(rows, 1 + int(columns * rng.uniform(0, 0.5))))
        X = np.hstack([X, unrelated])
    return X


def as_recorded(rng: Generator, X: Floats) -> pd.DataFrame:
    """Make some columns skewed, coarse, floored or binary, and give each a unit of its own."""
    X = standardised(X)
    kinds = ["plain", "skewed", "coarse", "floored", "binary"]
    shares = rng.dirichlet([2.5, 1.2, 0.35, 0.2, 0.15])
    for place, kind in enumerate(rng.choice(kinds, X.shape[1], p=shares)):
        x = X[:, place]
        if kind == "skewed":
            X[:, place] = np.exp(x * rng.uniform(0.2, 1))
        elif kind == "coarse":
            X[:, place] = np.round(x * rng.uniform(0.8, 3) + rng.random())
        elif kind == "floored":
            X[:, place] = np.maximum(x, rng.uniform(-1.2, 0.6))
        elif kind == "binary":
            X[:, place] = x > rng.uniform(-1, 1)
    if rng.random() < 0.25:  # a few mistyped cells
        count = rng.integers(1, 2 + len(X) // 100)
        cells = rng.integers(len(X), size=count), rng.integers(X.shape[1], size=count)
        X[cells] += rng.uniform(4, 12, count) * X.std(axis=0)[cells[1]]
    if rng.random() < 0.8:
        X *= 10 ** rng.uniform(-1, 2, X.shape[1])
    return as_table(X)


def _draw_rows(rng: Generator, k: int) -> int:
    return max(15 * k, int(log_uniform(rng, 70, 1200)))


def overlapping(rng: Generator) -> Labelled:
    """A few classes that may overlap, beside variation that has nothing to do with them."""
    k = rng.choice([2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 10])
    classes = draw_classes(rng, k, _draw_rows(rng, k))
    informative = int(rng.integers(1 if k < 4 else 2, min(k, 6) + 1))
    dimensions = informative + int(rng.integers(0, 6))
    latent = _scatter(rng, classes, dimensions)
    centres = draw_centres(rng, k, informative, log_uniform(rng, 2.4, 7.5))
    latent[:, :informative] += centres[classes]
    if rng.random() < 0.25:  # each class has subgroups, such as its two sexes
        subgroups = 2 * classes + rng.integers(2, size=len(classes))
        latent += rng.normal(size=(2 * k, dimensions))[subgroups] * 1.5 / np.sqrt(dimensions)
    latent[:, informative:] *= np.exp(0.5 * rng.normal(size=dimensions - informative))
    columns = max(dimensions, int(log_uniform(rng, 3, 36)))
    return as_recorded(rng, _observed(rng, latent, columns)), classes


def graded(rng: Generator) -> Labelled:
    """Classes along one gradient, such as healthy to ill, whose spread grows along it."""
    k = rng.choice([2, 2, 2, 3, 3, 4])
    classes = draw_classes(rng, k, _draw_rows(rng, k))
    spreads = rng.uniform(1, 2.2) ** np.linspace(0, 1, k)
    steps = (spreads[1:] + spreads[:-1]) * rng.uniform(1.1, 2.3, k - 1)
    latent = _scatter(rng, classes, int(rng.integers(2, 7))) * spreads[classes, None]
    latent[:, 0] += np.append(0, np.cumsum(steps))[classes]
    columns = max(latent.shape[1], int(log_uniform(rng, 3, 32)))
    return as_recorded(rng, _observed(rng, latent, columns)), classes


def curved(rng: Generator) -> Labelled:
    """Classes that are curved sheets in many columns, as images and sensor readings are."""
    k = rng.choice([2, 3, 4, 5, 6, 8, 10, 10, 15, 20])
    classes = draw_classes(rng, k, max(20 * k, int(log_uniform(rng, 300, 1000))))
    dimensions, freedom = int(rng.integers(4, 14)), rng.integers(1, 5)
    latent = draw_centres(rng, k, dimensions, log_uniform(rng, 2.5, 7))[classes]
    for label in range(k):
        pose = rng.normal(size=((classes == label).sum(), freedom))
        waves = np.sin(pose @ rng.normal(size=(freedom, 8)) * 0.7 + rng.uniform(0, 7, 8))
        sheet = waves @ rng.normal(size=(8, dimensions)) / np.sqrt(dimensions)
        latent[classes == label] += sheet * rng.uniform(0.7, 1.6)
    X = _observed(rng, latent, max(dimensions, int(log_uniform(rng, 8, 64))))
    if rng.random() < 0.5:  # pixels saturate
        return as_table(np.round(8 * np.clip(X, rng.uniform(-1.5, 0), 1.5))), classes
    return as_recorded(rng, X), classes


def separate(rng: Generator) -> Labelled:
    """Round groups that stand well apart, from two to dozens, in few rows or many."""
    k = int(log_uniform(rng, 2, 45))
    rows = min(1200, k * int(log_uniform(rng, 8, 120)))
    classes = draw_classes(rng, k, rows, fewest=7)
    columns = int(log_uniform(rng, 1 if k < 6 else 3, 40))
    X = draw_centres(rng, k, columns, log_uniform(rng, 6, 25))[classes]
    X += rng.normal(size=X.shape)
    if rng.random() < 0.3:
        X = np.round(X, rng.integers(2))
    if rng.random() < 0.2:
        X[rng.random(X.shape) < 0.03] = np.nan
    return as_table(X), classes


def among_noise(rng: Generator) -> Labelled:
    """Groups that stand far apart in one or two columns, beside many columns of noise."""
    k = rng.choice([2, 2, 2, 3, 3, 4, 5])
    classes = draw_classes(rng, k, _draw_rows(rng, k), fewest=15)
    informative = rng.choice([1, 1, 2])
    X = rng.normal(size=(len(classes), informative + int(log_uniform(rng, 4, 100))))
    X[:, :informative] += draw_centres(rng, k, informative, log_uniform(rng, 8, 40))[classes]
    if rng.random() < 0.5:
        X *= 10 ** rng.uniform(-1, 2, X.shape[1])
    return as_table(X), classes


def many_small(rng: Generator) -> Labelled:
    """Dozens of groups of a few rows each that stand far apart, as repeated measurements do."""
    k = int(log_uniform(rng, 30, 90))
    classes = np.repeat(np.arange(k), rng.integers(4, 8))
    columns = int(log_uniform(rng, 2, 12))
    X = rng.normal(0, log_uniform(rng, 30, 300), (k, columns))[classes]
    return as_table(X + rng.normal(size=X.shape)), classes


def tiny(rng: Generator) -> Labelled:
    """Two or three groups of a few rows each, as in an example typed by hand."""
    k = rng.choice([2, 2, 3])
    classes = draw_classes(rng, k, k * int(rng.integers(4, 14)), fewest=4)
    X = draw_centres(rng, k, int(rng.integers(1, 6)), log_uniform(rng, 6, 40))[classes]
    return as_table(X + rng.normal(size=X.shape)), classes


def survey(rng: Generator) -> Labelled:
    """Classes that each have a pattern of answers, as text or as numbers, beside an age or not."""
    k = rng.choice([2, 2, 3, 3, 4, 5, 7])
    classes = draw_classes(rng, k, max(20 * k, int(log_uniform(rng, 50, 600))), fewest=10)
    slips = rng.choice([0, 0.05, 0.1, 0.2, 0.3])  # the chance of an answer at random
    questions = rng.integers(6, 20) if slips else rng.integers(2, 7)
    levels = rng.choice([2, 2, 3, 5])
    patterns = rng.integers(levels, size=(k, questions))
    patterns[:2, 0] = 0, 1
    classes = np.unique(patterns, axis=0, return_inverse=True)[1].ravel()[classes]
    answers = np.unique(patterns, axis=0)[classes]
    slipped = rng.random(answers.shape) < slips
    answers[slipped] = rng.integers(levels, size=slipped.sum())
    table = as_table(answers.astype(float))
    if not slips or rng.random() < 0.6:
        table = table.astype(str)
    table = table.mask(rng.random(table.shape) < rng.choice([0, 0, 0.01, 0.04]))
    if slips and rng.random() < 0.4:
        table["age"] = rng.integers(18, 80, len(table)).astype(float)
    return table, classes
