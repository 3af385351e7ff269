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
    for column in np.flatnonzero(tied & ~binary):
        spread[:, column] = _dithered_numbers(X[:, column], rng)
    return spread


def _pattern_share(indicators: Floats, sources: Ints, rng: Generator) -> float:
    """Return how many patterns of categories occur, as a share of those of independent columns.

    Independent categories are spread until they touch. Where only a few patterns occur, the empty
    ones are a fact about the data, and the categories are spread that much less.
    """
    columns = [
        np.unique(indicators[:, sources == source], axis=0, return_inverse=True)[1].ravel()
        for source in np.unique(sources)
    ]
    observed = np.unique(columns, axis=1).shape[1]
    shuffled = np.unique([rng.permutation(codes) for codes in columns], axis=1).shape[1]
    return float(min(1, observed / shuffled))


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
