"""What sets each cluster apart from the rest, in the table's own units."""

from typing import Any

import numpy as np
import pandas as pd

from kkexp.core.arrays import Ints

MARKED = 0.5
"""A cluster is high or low in a feature if its mean rank is off by this many deviations."""

NARROW = 0.5
"""It is in the middle if instead its ranks spread under this share of all the ranks' spread."""

LIFT = 0.25
"""A category sets it apart if most of its rows have it, and this much more of them than of all."""

MOST_TRAITS = 3


def centres(values: pd.DataFrame, labels: Ints) -> pd.DataFrame:
    """Return each cluster's median of each number, and its commonest value of each text."""
    found = values.select_dtypes(float).groupby(labels).median()
    for name in values.columns.difference(found.columns):
        found[name] = values[name].groupby(labels).agg(lambda texts: texts.mode().min())
    return found[values.columns]


def standings(values: pd.DataFrame, labels: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the mean and the deviation of each cluster's ranks, in deviations of all ranks.

    Ranks have no unit, and no long tail or outlier can sway them.
    """
    ranks = values.select_dtypes(float).rank()
    groups = ((ranks - ranks.mean()) / ranks.std(ddof=0)).groupby(labels)
    return groups.mean().fillna(0), groups.std(ddof=0).fillna(1)


def profile(values: pd.DataFrame, categories: pd.DataFrame, labels: Ints) -> list[dict[str, Any]]:
    """Return each cluster's size, the standing of each of its numbers, and its few main traits."""
    means, spreads = standings(values, labels)
    medians = values[means.columns].groupby(labels).median()
    clusters: list[dict[str, Any]] = []
    for cluster, size in enumerate(np.bincount(labels).tolist()):
        mean, spread = means.loc[cluster], spreads.loc[cluster]
        marked = mean.abs()[mean.abs() >= MARKED].sort_values(ascending=False, kind="stable")
        middle = spread[(spread < NARROW) & (mean.abs() < MARKED)].sort_values(kind="stable")
        levels = {name: "high" if mean[name] > 0 else "low" for name in marked.index}
        levels |= dict.fromkeys(middle.index[medians.loc[cluster, middle.index].notna()], "middle")
        traits = [
            {"column": name, "level": level, "value": float(medians.at[cluster, name])}
            for name, level in list(levels.items())[:MOST_TRAITS]
        ]
        clusters.append({"size": size, "standings": mean.round(2).to_dict(), "traits": traits})
    texts = pd.concat([values.drop(columns=means.columns), categories], axis=1)
    for cluster, found in _categories(texts, labels).items():
        clusters[cluster]["traits"] += found[:MOST_TRAITS]
    return clusters


def _categories(texts: pd.DataFrame, labels: Ints) -> dict[int, list[dict[str, Any]]]:
    """Return the categories that set each cluster apart, the most telling first."""
    found = []
    for name, column in texts.items():
        counts = column.groupby(labels).value_counts()
        shares = counts / pd.Series(np.bincount(labels)).reindex(counts.index, level=0)
        overall = column.value_counts() / len(column)
        for (cluster, value), share in shares[shares > 0.5].items():
            trait = {"column": name, "level": "category", "value": value, "share": share}
            found.append((share - overall[value], cluster, trait))
    traits: dict[int, list[dict[str, Any]]] = {}
    for lift, cluster, trait in sorted(found, key=lambda one: -one[0]):
        if lift >= LIFT:
            traits.setdefault(cluster, []).append(trait)
    return traits


def restated(
    clusters: list[dict[str, Any]], values: pd.DataFrame, categories: pd.DataFrame, labels: Ints
) -> list[dict[str, Any]]:
    """Return a stored profile with each of its numbers worked out again from the table.

    The traits stay the ones that it names, so that a change to their choice fails no folder.
    """
    table = pd.concat([values, categories], axis=1)
    means = standings(values, labels)[0].round(2)
    recomputed = []
    for number, cluster in enumerate(clusters):
        members = table[labels == number]
        traits = []
        for trait in cluster["traits"]:
            column = members[trait["column"]]
            if trait["level"] == "category":
                traits.append(trait | {"share": float((column == trait["value"]).mean())})
            else:
                traits.append(trait | {"value": float(column.median())})
        standing = means.loc[number].to_dict()
        recomputed.append({"size": len(members), "standings": standing, "traits": traits})
    return recomputed
