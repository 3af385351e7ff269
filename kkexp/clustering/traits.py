"""What sets each cluster apart. A trait is a fact about one column, which answer.py puts in words.

A cluster's standing in a number is its rows' mean rank, in standard deviations from the mean of all
ranks. Ranks have no unit, and no long tail or outlier can sway them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd

from kkexp.clustering.profile import MEDIAN, average_for
from kkexp.core.arrays import Ints

LEAST_STANDING = 0.5
"""A cluster is high or low from this standing on. Half a deviation is a visible difference."""

MOST_MIDDLE_SPREAD = 0.5
"""A cluster that is neither is "middle" if its ranks spread under this share of all ranks'."""

LEAST_EXTRA_SHARE = 0.25
"""A category is cited if its share is this far above that in all rows. Less may be chance."""

MOST_RARE_SHARE = 0.1
"""A cluster lacks a trait if at most this share of its rows have it. Real data has exceptions."""

MOST_TRAITS = 3
"""Of the features, and again of the describing columns, so that a description fits a line."""

LACKS = {"high": "rarely_high", "low": "rarely_low", "category": "rarely"}
"""The level of a cluster that lacks a trait of each level."""


@dataclass(frozen=True)
class Trait:
    """One fact about a cluster in one column. Its `level` is one of these:

    - "high", "low" and "middle": the value is the cluster's average, which `statistic` names.
    - "category": most of the cluster's rows have the value, and `share` says how many.
    - "rarely_high", "rarely_low" and "rarely": the cluster lacks another's high, low or category
      trait. The value is that trait's, and `share` counts this cluster's rows that reach it.
    - "zero": it lacks another's high trait, and has nothing but 0 in the column.
    - "blank": most of the cluster's rows have no value of a feature, and `share` says how many.
      Nothing else is said of that column, since the few values do not stand for the rest.
    """

    column: str
    level: str
    value: float | str | None
    statistic: str = MEDIAN
    share: float | None = None


@dataclass(frozen=True)
class Cluster:
    """A cluster's size, its standing in each number, and its few main traits."""

    size: int
    standings: dict[str, float]
    traits: list[Trait]


def describe_clusters(
    features: pd.DataFrame, described: pd.DataFrame, labels: Ints
) -> list[Cluster]:
    """Find what sets each cluster apart: first what it has, and then what it lacks."""
    table = pd.concat([features, described], axis=1)
    standings, spreads = _standings(table, labels)
    members = [table[labels == cluster] for cluster in standings.index]
    main_traits = []
    for cluster, rows in enumerate(members):
        known = _mostly_known(rows)
        standing, spread = standings.loc[cluster].filter(known), spreads.loc[cluster].filter(known)
        of_features = chain(
            _blank_traits(features, rows),
            _number_traits(features, rows, standing, spread),
            _category_traits(features, rows),
        )
        of_described = chain(
            _number_traits(described, rows, standing, spread), _category_traits(described, rows)
        )
        main_traits.append([*islice(of_features, MOST_TRAITS), *islice(of_described, MOST_TRAITS)])

    clusters = []
    for cluster, rows in enumerate(members):
        others = main_traits[:cluster] + main_traits[cluster + 1 :]
        traits = main_traits[cluster] + _lacks(table, rows, main_traits[cluster], others)
        clusters.append(Cluster(len(rows), standings.loc[cluster].round(2).to_dict(), traits))
    return clusters


def remeasure_clusters(
    stored: list[Cluster], features: pd.DataFrame, described: pd.DataFrame, labels: Ints
) -> list[Cluster]:
    """Work out each number and level of some stored clusters again, in the columns they cite."""
    table = pd.concat([features, described], axis=1)
    standings, _ = _standings(table, labels)
    clusters = []
    for number, cluster in enumerate(stored):
        rows, standing = table[labels == number], standings.loc[number]
        traits = [_remeasured(trait, rows[trait.column], standing) for trait in cluster.traits]
        clusters.append(Cluster(len(rows), standing.round(2).to_dict(), traits))
    return clusters


def _remeasured(trait: Trait, members: pd.Series, standings: pd.Series) -> Trait:
    if trait.share is None:
        level = _level(standings[trait.column])
        return replace(trait, level=level, value=float(members.agg(trait.statistic)))
    if trait.level == "zero" and not _is_all_zero(members):
        trait = replace(trait, level="rarely_high")
    return replace(trait, share=_share(trait, members))


def _standings(table: pd.DataFrame, labels: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each cluster's standing in each number, and the spread of its ranks."""
    ranks = table.select_dtypes(float).rank()
    groups = ((ranks - ranks.mean()) / ranks.std(ddof=0)).groupby(labels)
    return groups.mean().fillna(0), groups.std(ddof=0).fillna(1)


def _mostly_known(rows: pd.DataFrame) -> pd.Index:
    """Name the columns in which at least half of some rows have a value."""
    return rows.columns[rows.isna().mean() <= 0.5]


def _blank_traits(features: pd.DataFrame, rows: pd.DataFrame) -> Iterator[Trait]:
    """Yield the features that most of some rows lack, and far fewer of all rows do."""
    for name in features.columns.difference(_mostly_known(rows), sort=False):
        share = float(rows[name].isna().mean())
        if share - features[name].isna().mean() >= LEAST_EXTRA_SHARE:
            yield Trait(name, "blank", None, share=share)


def _number_traits(
    table: pd.DataFrame, rows: pd.DataFrame, standings: pd.Series, spreads: pd.Series
) -> Iterator[Trait]:
    """Yield the table's numbers in which some rows are high or low, then those in the middle."""
    standings, spreads = standings.filter(table.columns), spreads.filter(table.columns)
    is_extreme = standings.abs() >= LEAST_STANDING
    extreme = standings[is_extreme].abs().sort_values(ascending=False, kind="stable")
    middle = spreads[~is_extreme & (spreads < MOST_MIDDLE_SPREAD)].sort_values(kind="stable")

    for name in [*extreme.index, *middle.index]:
        level = _level(standings[name])
        statistic = average_for(table[name])
        value, overall = float(rows[name].agg(statistic)), table[name].agg(statistic)
        if level != "middle" and np.sign(value - overall) != np.sign(standings[name]):
            continue  # the number in brackets would contradict the word
        if not _is_what_most_rows_share(table[name], rows[name]):
            yield Trait(name, level, value, statistic)


def _level(standing: float) -> str:
    if abs(standing) < LEAST_STANDING:
        return "middle"
    return "high" if standing > 0 else "low"


def _is_what_most_rows_share(column: pd.Series, members: pd.Series) -> bool:
    """Say whether a cluster stands out only by having the value that most rows have anyway."""
    median = column.median()
    share = (column.dropna() == median).mean()  # a value that most rows have is the median
    return bool(0.5 < share <= (members.dropna() == median).mean())


def _category_traits(table: pd.DataFrame, rows: pd.DataFrame) -> list[Trait]:
    """Return the values that most of some rows have and most of the table lacks, best first."""
    ranked = []
    for name in table.select_dtypes(exclude=float):
        counts = rows[name].value_counts()
        if counts.empty:
            continue
        value, share = counts.index[0], float(counts.iloc[0] / len(rows))
        overall = (table[name] == value).mean()
        if share > 0.5 >= overall and share - overall >= LEAST_EXTRA_SHARE:
            trait = Trait(name, "category", value, share=share)
            ranked.append((share - overall, trait))
    return [trait for _, trait in sorted(ranked, key=lambda pair: -pair[0])]


def _lacks(
    table: pd.DataFrame, rows: pd.DataFrame, traits: list[Trait], others: list[list[Trait]]
) -> list[Trait]:
    """Fill up a short list of traits with those of other clusters that these rows lack."""
    cited = {trait.column for trait in traits}
    known = _mostly_known(rows)
    first_traits_first = filter(None, chain.from_iterable(zip_longest(*others)))
    lacks: list[Trait] = []
    for other in first_traits_first:
        if len(traits) + len(lacks) >= MOST_TRAITS:
            break
        name = other.column
        if name in cited or name not in known or other.level not in LACKS:
            continue
        lack = Trait(name, LACKS[other.level], other.value)
        if _share(lack, rows[name].dropna()) > MOST_RARE_SHARE:  # a blank may be anything
            continue
        if _leans_towards(other, table[name], rows[name]):
            continue
        if other.level == "high" and _is_all_zero(rows[name]):
            lack = replace(lack, level="zero")
        lacks.append(replace(lack, share=_share(lack, rows[name])))
        cited.add(name)
    return lacks


def _leans_towards(trait: Trait, column: pd.Series, members: pd.Series) -> bool:
    """Say whether the profile shows a cluster on the trait's side of all rows.

    Its cell is then shaded as the trait's is, and "rarely" would contradict that.
    """
    if trait.level == "category":
        return _share(trait, members) > _share(trait, column)
    excess = members.agg(trait.statistic) - column.agg(trait.statistic)
    return bool(excess > 0 if trait.level == "high" else excess < 0)


def _share(trait: Trait, column: pd.Series) -> float:
    """Return the share of a column's rows that have a trait's value, or go beyond it."""
    if trait.level == "blank":
        return float(column.isna().mean())
    if trait.level in ("rarely_high", "zero"):
        return float((column >= trait.value).mean())
    if trait.level == "rarely_low":
        return float((column <= trait.value).mean())
    return float((column == trait.value).mean())


def _is_all_zero(column: pd.Series) -> bool:
    return bool((column.dropna() == 0).all())
