"""What sets each cluster apart. A trait is a fact about one column, which answer.py puts in words.

A trait has a `column`, a `level` and a `value`. The levels are:

- "high", "low" and "middle": the value is the cluster's average, which `statistic` names.
- "category": most of the cluster's rows have the value, and `share` says how many.
- "rarely_high", "rarely_low" and "rarely": the cluster lacks another's high, low or category
  trait. The value is that trait's, and `share` counts this cluster's rows that reach it.
- "zero": it lacks another's high trait, and has nothing but 0 in the column.
- "blank": most of the cluster's rows have no value of a feature, and `share` says how many. Then
  nothing else is said of that column, since the few values do not stand for the rest.

A cluster's standing in a number is its rows' mean rank, in standard deviations from the mean of all
ranks. Ranks have no unit, and no long tail or outlier can sway them.
"""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering.profile import MEDIAN, average_for, majority_value
from kkexp.core.arrays import Floats, Ints

Trait = dict[str, Any]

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


def clusters(features: pd.DataFrame, described: pd.DataFrame, labels: Ints) -> list[dict[str, Any]]:
    """Return each cluster's size, its standing in each number, and its few main traits."""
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

    facts = []
    for cluster, rows in enumerate(members):
        traits = main_traits[cluster]
        others = main_traits[:cluster] + main_traits[cluster + 1 :]
        facts.append(
            {
                "size": len(rows),
                "standings": standings.loc[cluster].round(2).to_dict(),
                "traits": traits + _lacks(table, rows, traits, others),
            }
        )
    return facts


def _standings(table: pd.DataFrame, labels: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each cluster's standing in each number, and the spread of its ranks."""
    numbers = table.select_dtypes(float)
    by_name = {name: _ranks(column.to_numpy()) for name, column in numbers.items()}
    ranks = pd.DataFrame(by_name, table.index, numbers.columns, float)
    groups = ((ranks - ranks.mean()) / ranks.std(ddof=0)).groupby(labels)
    return groups.mean().fillna(0), groups.std(ddof=0).fillna(1)


def _ranks(values: Floats) -> Floats:
    """Return what `Series.rank` does, in a quarter of its time. Ties share their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    mean_ranks = np.cumsum(counts) - (counts - 1) / 2
    return np.where(np.isnan(values), np.nan, mean_ranks[places])


def _mostly_known(rows: pd.DataFrame) -> pd.Index:
    """Name the columns in which at least half of some rows have a value."""
    return rows.columns[rows.isna().mean() <= 0.5]


def _blank_traits(features: pd.DataFrame, rows: pd.DataFrame) -> Iterator[Trait]:
    """Yield the features that most of some rows lack, and far fewer of all rows do."""
    for name in features.columns.difference(_mostly_known(rows), sort=False):
        share = float(rows[name].isna().mean())
        if share - features[name].isna().mean() >= LEAST_EXTRA_SHARE:
            yield {"column": name, "level": "blank", "value": None, "share": share}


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
            yield {"column": name, "level": level, "value": value, "statistic": statistic}


def _level(standing: float) -> str:
    if abs(standing) < LEAST_STANDING:
        return "middle"
    return "high" if standing > 0 else "low"


def _is_what_most_rows_share(column: pd.Series, members: pd.Series) -> bool:
    """Say whether a cluster stands out only by having the value that most rows have anyway."""
    value = majority_value(column)
    if value is None:
        return False
    return bool((members.dropna() == value).mean() >= (column.dropna() == value).mean())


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
            trait = {"column": name, "level": "category", "value": value, "share": share}
            ranked.append((share - overall, trait))
    return [trait for _, trait in sorted(ranked, key=lambda pair: -pair[0])]


def _lacks(
    table: pd.DataFrame, rows: pd.DataFrame, traits: list[Trait], others: list[list[Trait]]
) -> list[Trait]:
    """Fill up a short list of traits with those of other clusters that these rows lack."""
    cited = {trait["column"] for trait in traits}
    known = _mostly_known(rows)
    lacks: list[Trait] = []
    for other in _main_ones_first(others):
        if len(traits) + len(lacks) >= MOST_TRAITS:
            break
        name = other["column"]
        if name in cited or name not in known or other["level"] not in LACKS:
            continue
        lack = {"column": name, "level": LACKS[other["level"]], "value": other["value"]}
        lack["share"] = _share(lack, rows[name])
        if _share(lack, rows[name].dropna()) > MOST_RARE_SHARE:  # a blank may be anything
            continue
        if _leans_towards(other, table[name], rows[name]):
            continue
        if other["level"] == "high" and other["value"] > 0 and _is_all_zero(rows[name]):
            lack["level"] = "zero"
        lacks.append(lack)
        cited.add(name)
    return lacks


def _leans_towards(trait: Trait, column: pd.Series, members: pd.Series) -> bool:
    """Say whether the profile shows a cluster on the trait's side of all rows.

    Its cell is then shaded as the trait's is, and "rarely" would contradict that.
    """
    if trait["level"] == "category":
        return _share(trait, members) > _share(trait, column)
    excess = members.agg(trait["statistic"]) - column.agg(trait["statistic"])
    return bool(excess > 0 if trait["level"] == "high" else excess < 0)


def _main_ones_first(traits_by_cluster: list[list[Trait]]) -> Iterator[Trait]:
    """Yield each cluster's first trait, then each one's second, and so on."""
    for same_place in zip_longest(*traits_by_cluster):
        yield from (trait for trait in same_place if trait is not None)


def _share(trait: Trait, column: pd.Series) -> float:
    """Return the share of a column's rows that have a trait's value, or go beyond it."""
    if trait["level"] == "blank":
        return float(column.isna().mean())
    if trait["level"] in ("rarely_high", "zero"):
        return float((column >= trait["value"]).mean())
    if trait["level"] == "rarely_low":
        return float((column <= trait["value"]).mean())
    return float((column == trait["value"]).mean())


def _is_all_zero(column: pd.Series) -> bool:
    return bool((column.dropna() == 0).all())


def restated(
    stored: list[dict[str, Any]], features: pd.DataFrame, described: pd.DataFrame, labels: Ints
) -> list[dict[str, Any]]:
    """Return what `clusters` once gave, with each number and level worked out again.

    The columns stay the ones that it cites, so that a change to their choice fails no folder.
    """
    table = pd.concat([features, described], axis=1)
    standings, _ = _standings(table, labels)
    facts = []
    for cluster, stored_facts in enumerate(stored):
        rows, standing = table[labels == cluster], standings.loc[cluster]
        traits = [_restated_trait(trait, rows, standing) for trait in stored_facts["traits"]]
        facts.append(
            {"size": len(rows), "standings": standing.round(2).to_dict(), "traits": traits}
        )
    return facts


def _restated_trait(trait: Trait, rows: pd.DataFrame, standings: pd.Series) -> Trait:
    name = trait["column"]
    if "share" not in trait:
        value = float(rows[name].agg(trait.get("statistic", MEDIAN)))  # format 2 has only medians
        return trait | {"level": _level(standings[name]), "value": value}
    if trait["level"] == "zero" and not _is_all_zero(rows[name]):
        trait = trait | {"level": "rarely_high"}
    return trait | {"share": _share(trait, rows[name])}
