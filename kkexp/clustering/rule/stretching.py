"""Keeps the groups that one column shows by itself from being lost among unrelated columns."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from kkexp.clustering.rule.sample import THIN_COLUMNS
from kkexp.core.arrays import Floats
from kkexp.core.sampling import sample
from kkexp.data.preparation import FEW_VALUES, Preparation

MOST_GROUPS = 8
"""One column is searched for up to this many groups."""

LEAST_SEPARATION = 2.3
"""Two groups of many values need this separation. A cut through a uniform has 1.7."""

SMALL_GROUP_MARGIN = 5.0
"""A group of m values needs exp(this / m) times as much, since few values bunch by chance."""

HIDDEN_SHARE = 0.1
"""Groups are hidden if they explain less than this share of the other columns' variance."""


def stretched(preparation: Preparation, table: pd.DataFrame) -> Preparation:
    """Give more weight to each numeric column with separate groups that the other columns hide.

    Standardising puts two equal groups 2 apart, however tight they are, while two rows differ by
    √(2d) in d other columns. So the column is stretched until its nearest groups are as far apart
    as that. A table of few columns shows its groups anyway, and keeps its geometry.
    """
    if preparation.scale != "auto" or len(preparation.columns) <= THIN_COLUMNS:
        return preparation
    rows = table.iloc[sample(len(table))]
    X, sources = preparation.encode(rows), preparation.sources
    columns = list(preparation.columns)
    for place, (column, cells) in enumerate(preparation.cells(rows)):
        if column.categories is not None:
            continue
        is_known = ~np.isnan(cells)
        x = column.numbers(cells[is_known])
        groups = separate_groups(x)
        if groups:
            factor = _stretch(x, groups, X[is_known][:, sources != place])
            columns[place] = replace(column, spread=column.spread / factor)
    if tuple(columns) == preparation.columns:
        return preparation
    return replace(preparation, columns=tuple(columns), shared_unit=False)


def _stretch(x: Floats, groups: list[Floats], others: Floats) -> float:
    """Return the factor for a column with these groups: 1, unless the other columns hide them."""
    labels = np.searchsorted([group[-1] for group in groups], x)
    variance = others.var(axis=0).sum()
    explained = pd.DataFrame(others).groupby(labels).transform("mean").var(ddof=0).sum()
    if explained >= HIDDEN_SHARE * variance:
        return 1.0
    spacing = np.diff([group.mean() for group in groups]).min()
    return max(1.0, math.sqrt(2 * variance) / float(spacing))


def separate_groups(x: Floats) -> list[Floats]:
    """Return the sorted values of a column in the most groups that are separate, or no group.

    Equal values count once, so that neither a rating nor a pile of zeros makes a group.
    """
    groups = [np.unique(x)]
    if len(groups[0]) <= FEW_VALUES:
        return []
    finest: list[Floats] = []
    while len(groups) < MOST_GROUPS:
        widest = int(np.argmax([np.ptp(group) for group in groups]))
        groups[widest : widest + 1] = _halves(groups[widest])
        if min(map(len, groups)) < 3:  # too few values to have a deviation
            break
        if all(_are_separate(lower, upper) for lower, upper in pairwise(groups)):
            finest = groups.copy()
    return finest


def _halves(ordered: Floats) -> list[Floats]:
    """Cut sorted values in two where that leaves the least variance: the exact 2-means."""
    sizes = np.arange(1, len(ordered))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    explained = sums**2 / (sizes * sizes[::-1])
    return np.split(ordered, [explained.argmax() + 1])


def _are_separate(lower: Floats, upper: Floats) -> bool:
    needed = LEAST_SEPARATION * math.exp(SMALL_GROUP_MARGIN / min(len(lower), len(upper)))
    return bool(upper.mean() - lower.mean() > needed * (lower.std() + upper.std()))
