"""The profile: statistics of each column, for each cluster and for all rows.

A table here has columns of floats and columns of text, and NaN for a missing value.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kkexp.clustering.units import digits_for, in_file_units, percent
from kkexp.core.arrays import Floats, Ints
from kkexp.data.reading import Conversion, Reading
from kkexp.render.language import N_, _

MEDIAN, MEAN, SHARE_OF_TOTAL = N_("median"), N_("mean"), N_("share of total")
"""The statistics of a number, as profile.csv names them."""

SHARE = "share "
"""The statistic of a category is this, and then one of its values."""

ALL = "all"
"""The heading for all rows together."""

MOST_VALUES = 10
"""A category gets a share for this many of its commonest values: about what a reader takes in."""

FEW_VALUES = 12
"""The medians of a number with no more values mostly tie. It covers a scale from 0 to 10."""

LEAST_REMAINDER = 0.0005
"""A category's other and blank rows are shown from this share on. Less would read 0.0%."""


def profile(
    features: pd.DataFrame,
    described: pd.DataFrame,
    labels: Ints,
    conversions: Mapping[str, Conversion] | None = None,
) -> pd.DataFrame:
    """Return profile.csv: the describing columns, and then the features.

    The reader's `conversions` say which numbers stand for dates, whose total means nothing.
    """
    dates = [name for name, kind in (conversions or {}).items() if kind.code == "date"]
    table = pd.concat([described, features], axis=1)
    numbers = table.select_dtypes(float)
    medians = _by_cluster_and_all(numbers, labels, "median")
    means = _by_cluster_and_all(numbers, labels, "mean")
    totals = _by_cluster_and_all(described.select_dtypes(float), labels, "sum")

    rows = []
    for name, column in table.items():
        if name in numbers:
            statistics = {MEDIAN: medians[name], MEAN: means[name]}
            if name in totals and name not in dates and column.min() >= 0:
                statistics[SHARE_OF_TOTAL] = totals[name] / totals.at[ALL, name]
        else:
            shares = _by_cluster_and_all(_has_common_values(column), labels, "mean")
            statistics = {f"{SHARE}{value}": share for value, share in shares.items()}
        for statistic, values in statistics.items():
            rows.append([name, statistic, *map(_without_rounding_noise, values)])
    return pd.DataFrame(rows, columns=["column", "statistic", *medians.index])


def _by_cluster_and_all(table: pd.DataFrame, labels: Ints, statistic: str) -> pd.DataFrame:
    """Return a statistic of each column, with a row for each cluster and a last one for all."""
    by_cluster = table.groupby(labels).agg(statistic).rename(index=str)
    # As one group, since pandas then sums in an order that does not depend on the machine.
    overall = table.groupby(np.zeros_like(labels)).agg(statistic).set_axis([ALL])
    return pd.concat([by_cluster, overall])


def _has_common_values(texts: pd.Series) -> pd.DataFrame:
    """Return a column of flags for each of the commonest values. Ties go by the alphabet."""
    counts = texts.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    flags = {value: texts == value for value in counts.index[:MOST_VALUES]}
    return pd.DataFrame(flags, texts.index)


def _without_rounding_noise(value: float) -> float:
    """Turn 19.700000000000003 into 19.7."""
    return float(f"{value:z.15g}")


def centres(table: pd.DataFrame, labels: Ints) -> pd.DataFrame:
    """Return each cluster's median of each number, and its commonest value of each text."""
    centres = table.select_dtypes(float).groupby(labels).median()
    for name in table.columns.difference(centres.columns):
        centres[name] = table[name].groupby(labels).agg(lambda texts: texts.mode().min())
    return centres[table.columns]


def average_for(numbers: pd.Series) -> str:
    """Name the average that a reader is shown: the median, or the mean where medians would tie."""
    values = numbers.to_numpy()
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if len(counts) <= FEW_VALUES or counts.max() > counts.sum() / 2:
        return MEAN
    return MEDIAN


@dataclass(frozen=True)
class ProfileRow:
    """One statistic of one column, as a reader sees it: for each cluster, and last for all rows."""

    statistic: str  # MEDIAN, MEAN, SHARE_OF_TOTAL or SHARE
    heading: str  # the statistic in words, or the value whose share this is
    values: Floats
    texts: list[str]


def rows_to_show(
    records: pd.DataFrame, averages: Mapping[str, str], reading: Reading
) -> dict[str, list[ProfileRow]]:
    """Return the rows that a reader sees of each column in profile.csv, in the file's units.

    A number shows the average that `averages` names, and any share of the total. A category shows
    the share of each common value, and then that of its remaining rows.
    """
    numbers = records.drop(columns=["column", "statistic"]).replace("", np.nan).to_numpy(float)
    by_column: dict[str, dict[str, Floats]] = {}
    for name, statistic, row in zip(records["column"], records["statistic"], numbers, strict=True):
        by_column.setdefault(name, {})[statistic] = row

    shown = {}
    for name, statistics in by_column.items():
        if name in averages:
            shown[name] = _number_rows(name, statistics, averages[name], reading)
        else:
            shown[name] = _category_rows(statistics)
    return shown


def _number_rows(
    name: str, statistics: dict[str, Floats], average: str, reading: Reading
) -> list[ProfileRow]:
    values = statistics[average]
    digits = digits_for(values[:-1])
    texts = [in_file_units(value, name, reading, digits) for value in values]
    rows = [ProfileRow(average, _(average), values, texts)]
    if SHARE_OF_TOTAL in statistics:
        rows.append(_percent_row(SHARE_OF_TOTAL, _(SHARE_OF_TOTAL), statistics[SHARE_OF_TOTAL]))
    return rows


def _category_rows(shares: dict[str, Floats]) -> list[ProfileRow]:
    rows = [_percent_row(SHARE, name.removeprefix(SHARE), row) for name, row in shares.items()]
    remainder = 1 - np.nansum(list(shares.values()), axis=0)
    if remainder.max() > LEAST_REMAINDER:
        rows.append(_percent_row(SHARE, _("(other or blank)"), remainder))
    return rows


def _percent_row(statistic: str, heading: str, shares: Floats) -> ProfileRow:
    return ProfileRow(statistic, heading, shares, [percent(share) for share in shares])
