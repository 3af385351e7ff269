"""Keeps accidents of recording from looking like clusters: blank cells, ties and wild rows."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from kkexp.core.arrays import Bools, Floats, Ints, blocks, squared_norms
from kkexp.core.neighbours import neighbour_distances
from kkexp.core.sampling import sample
from kkexp.data.preparation import Preparation

WILD_RADII = 2.0
"""A wild row is this many radii from the other rows: over 4 deviations from a Gaussian's edge."""

PILE_RATIO = 3.0
"""An extreme value is a pile if it has this many times the rows of the next values, on average."""

FEW_PATTERNS = 20
"""Up to so many distinct rows may each be a cluster. More are records, which may be repeated."""

LONE_ROWS = 0.1
"""From this share of rows with a pattern of their own, the answers are noisy, and fully spread."""


def completed(
    values: pd.DataFrame, preparation: Preparation, donors: Floats | None = None
) -> Floats:
    """Encode the rows, and fill each blank cell from the nearest row that has a value there.

    The nearest is judged by the cells that are known. A median would put the row between the
    clusters, where it joins them or starts a new one. `donors` are encoded rows with no blank; by
    default the rows lend to each other.
    """
    X = preparation.encode(values)
    names = [column.name for column in preparation.columns]
    blank = values[names].isna().to_numpy()[:, preparation.sources]
    incomplete = np.flatnonzero(blank.any(axis=1))
    if not len(incomplete):
        return X
    if donors is None:
        donors, donor_blank = X.copy(), blank
    else:
        donor_blank = np.zeros(donors.shape, bool)

    centre = donors.mean(axis=0)
    centred = donors - centre
    for block in blocks(len(incomplete), 512):
        rows = incomplete[block]
        known = ~blank[rows]
        # Squared distances over each row's known cells, less a term that no donor changes.
        distances = known @ (centred**2).T - 2 * ((X[rows] - centre) * known) @ centred.T
        for column in np.flatnonzero(~known.all(axis=0)):
            lacking = ~known[:, column]
            usable = np.where(donor_blank[:, column], np.inf, distances[lacking])
            X[rows[lacking], column] = donors[usable.argmin(axis=1), column]
    return X


def wild_rows(X: Floats) -> Bools:
    """Flag the rows that lie far from all others, alone or in a pair.

    The unit is the table's radius: the distance from the median that holds 90% of the rows.
    """
    radii = np.sqrt(squared_norms(X - np.median(X[sample(len(X))], axis=0)))
    limit = WILD_RADII * np.quantile(radii, 0.9)
    outer = np.flatnonzero(radii > limit)
    wild = np.zeros(len(X), bool)
    if len(outer) and limit > 1e-6 * radii.max():  # otherwise nearly all rows are the same
        others = X[np.union1d(outer[sample(len(outer))], sample(len(X)))]
        wild[outer] = neighbour_distances(X[outer], others, 2, exact=False) > limit
    return wild


def dithered(X: Floats, sources: Ints, rng: Generator) -> Floats:
    """Spread out equal values, so that the steps of a rounded column are no valleys.

    `sources` says which columns of X come from one column of the table, as indicators do.
    """
    ordered = np.sort(X, axis=0)
    lowest, highest = ordered[0], ordered[-1]
    tied = (ordered[1:] == ordered[:-1]).any(axis=0) & (lowest < highest)
    binary = tied & np.all((lowest == X) | (highest == X), axis=0)
    spread = X.copy()
    if binary.any():
        widths = (highest - lowest)[binary] * _pattern_share(X[:, binary], sources[binary], rng)
        spread[:, binary] += widths * rng.uniform(-0.5, 0.5, (len(X), binary.sum()))
    numbers = np.flatnonzero(tied & ~binary)
    for column in numbers:
        spread[:, column] = _dithered_numbers(X[:, column], rng)
    if len(numbers):
        spread[:, numbers] += _scatter_of_copies(X, spread, numbers, rng)
    return spread


def _scatter_of_copies(X: Floats, spread: Floats, columns: Ints, rng: Generator) -> Floats:
    """Return what to add to these columns, so that a row's copies reach the nearest other row.

    A record that was entered several times is no cluster, but its columns' steps are too fine to
    spread it. `spread` is X as it has been dithered so far.
    """
    distinct, places, copies = np.unique(X, axis=0, return_inverse=True, return_counts=True)
    shape = len(X), len(columns)
    if len(distinct) <= FEW_PATTERNS or len(distinct) == len(X):
        return np.zeros(shape)
    squares = neighbour_distances(distinct[:, columns], distinct[:, columns], 1) ** 2
    squares = np.minimum(squares, np.quantile(squares, 0.9))  # a far group of copies stays far
    squares[copies == 1] = 0
    so_far = squared_norms((spread - X)[:, columns]).mean()
    variances = np.maximum(squares[places.ravel()] - so_far, 0) / len(columns)
    scatter: Floats = np.sqrt(variances)[:, None] * rng.normal(size=shape)
    return scatter


def _pattern_share(indicators: Floats, sources: Ints, rng: Generator) -> float:
    """Return how far categories are spread, where 1 makes them touch.

    Where the rows keep to a few patterns, the absent ones are a fact about the data, so the
    categories are spread only by the share of patterns that occur. But rows with a pattern of
    their own show that more would turn up (Good, 1953), and then no single answer is a border.
    """
    columns = [
        np.unique(indicators[:, sources == source], axis=0, return_inverse=True)[1].ravel()
        for source in np.unique(sources)
    ]
    copies = np.unique(columns, axis=1, return_counts=True)[1]
    if_independent = np.unique([rng.permutation(codes) for codes in columns], axis=1).shape[1]
    lone_share = np.sum(copies == 1) / len(indicators)
    return float(min(1, max(len(copies) / if_independent, lone_share / LONE_ROWS)))


def _dithered_numbers(x: Floats, rng: Generator) -> Floats:
    """Spread each repeated value over its step, and a pile at a floor or a ceiling outwards."""
    distinct, places, counts = np.unique(x, return_inverse=True, return_counts=True)
    steps = np.diff(distinct)
    widths = np.minimum(np.append(steps[0], steps), np.append(steps, steps[-1]))
    widths[counts == 1] = 0
    spread: Floats = x + widths[places] * rng.uniform(-0.5, 0.5, len(x))

    for end, outwards in ((0, -1), (-1, 1)):
        inner_counts = counts[::-outwards][1:4]
        if counts[end] <= PILE_RATIO * inner_counts.mean():
            continue
        # The pile becomes a hump about as wide as the same number of rows beside it.
        pile = x == distinct[end]
        distances = np.sort(np.abs(x[~pile] - distinct[end]))
        width = distances[min(counts[end], int(0.9 * (len(distances) - 1)))]
        spread[pile] = distinct[end] + 0.4 * width * rng.normal(outwards, 1, counts[end])
    return spread
