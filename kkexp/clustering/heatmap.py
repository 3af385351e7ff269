"""The profile as a reader sees it: a few rows for each column, with a shade for each cluster.

A shade runs from -1 (far below all rows) to 1 (far above). The shades in a row are in the order of
the numbers that its cells show, so the two cannot disagree. traits.py defines a standing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kkexp.clustering.profile import MEAN, MEDIAN, SHARE, SHARE_OF_TOTAL
from kkexp.clustering.result import Clustering
from kkexp.clustering.units import digits_for, in_file_units, percent
from kkexp.config.settings import Settings
from kkexp.core.arrays import Floats
from kkexp.render.language import N_, _

FULL_SHADE_DEVIATIONS = 1.3
"""A cluster this far from all rows gets the full shade. It is the standing of the top quarter."""

LEAST_REMAINDER = 0.0005
"""A category's other and blank rows are shown from this share on. Less would read 0.0%."""

STATISTICS = {MEDIAN: N_("median"), MEAN: N_("mean"), SHARE_OF_TOTAL: N_("share of total")}

Statistics = dict[str, Floats]
"""Each statistic of one column, for each cluster and then for all rows."""


class HeatRow(NamedTuple):
    """One statistic of one column."""

    statistic: str  # in words; for a category, the value whose share this is
    texts: list[str]  # for each cluster
    shades: list[float]
    overall: str  # for all rows


@dataclass
class HeatColumn:
    """The rows for one column of the user's table."""

    name: str
    rows: list[HeatRow]

    @property
    def contrast(self) -> float:
        """How much the clusters differ in it: its deepest shade."""
        return max((abs(shade) for row in self.rows for shade in row.shades), default=0.0)


def heat_columns(result: Clustering) -> dict[str, HeatColumn]:
    """Return every profiled column by its name."""
    if "profile" not in result.records:
        return _from_medians(result)
    columns = {}
    for name, statistics in _statistics_by_column(result.records["profile"]).items():
        if _is_number(name, result.findings):
            columns[name] = HeatColumn(name, _number_rows(name, statistics, result.findings))
        else:
            columns[name] = HeatColumn(name, _category_rows(statistics))
    return columns


def _statistics_by_column(profile: pd.DataFrame) -> dict[str, Statistics]:
    numbers = profile.drop(columns=["column", "statistic"]).replace("", np.nan).to_numpy(float)
    by_column: dict[str, Statistics] = {}
    for name, statistic, row in zip(profile["column"], profile["statistic"], numbers, strict=True):
        by_column.setdefault(name, {})[statistic] = row
    return by_column


def most_different(columns: list[HeatColumn], most: int) -> list[HeatColumn]:
    """Return at most so many columns, those in which the clusters differ most, in their order."""
    ranked = sorted(columns, key=lambda column: -column.contrast)
    kept = {column.name for column in ranked[:most]}
    return [column for column in columns if column.name in kept]


def _is_number(name: str, findings: Settings) -> bool:
    return name in findings["clusters"][0]["standings"]


def _number_rows(name: str, statistics: Statistics, findings: Settings) -> list[HeatRow]:
    """Return a number's average and, if it has one, its share of the total."""
    average = findings["averages"][name]
    values = statistics[average]
    rows = [_average_row(name, average, values[:-1], values[-1], findings)]
    if SHARE_OF_TOTAL in statistics:
        *texts, overall = map(percent, statistics[SHARE_OF_TOTAL])
        no_shades = [0.0] * len(texts)  # since it mostly follows a cluster's size
        rows.append(HeatRow(_(STATISTICS[SHARE_OF_TOTAL]), texts, no_shades, overall))
    return rows


def _category_rows(shares: Statistics) -> list[HeatRow]:
    """Return the share of each common value, and then that of the remaining rows, if any."""
    rows = [_share_row(name.removeprefix(SHARE), row) for name, row in shares.items()]
    remainder = 1 - np.nansum(list(shares.values()), axis=0)
    if remainder.max() > LEAST_REMAINDER:
        rows.append(_share_row(_("(other or blank)"), remainder))
    return rows


def _share_row(value: str, shares: Floats) -> HeatRow:
    """Return the row of one value, given its share in each cluster and then in all rows."""
    *texts, overall_text = map(percent, shares)
    differences, overall = shares[:-1] - shares[-1], shares[-1]
    deviation = np.sqrt(overall * (1 - overall))
    standings = differences / deviation if deviation > 0 else np.zeros_like(differences)
    shades = _shades(differences, standings)
    return HeatRow(value, texts, _alike_where_texts_are(shades, texts, overall_text), overall_text)


def _average_row(
    name: str, statistic: str, averages: Floats, overall: float, findings: Settings
) -> HeatRow:
    reading, digits = findings["reading"], digits_for(averages)
    texts = [in_file_units(average, name, reading, digits) for average in averages]
    overall_text = in_file_units(overall, name, reading, digits)
    standings = np.array([cluster["standings"][name] for cluster in findings["clusters"]])
    shades = _alike_where_texts_are(_shades(averages - overall, standings), texts, overall_text)
    return HeatRow(_(STATISTICS[statistic]), texts, shades, overall_text)


def _shades(differences: Floats, standings: Floats) -> Floats:
    """Shade each cluster on the side that its number is on, as deeply as its standing says.

    Standings are by rank, so one cluster far out in a long tail does not leave the others white.
    A number that is further from all rows never gets a paler shade than one that is nearer.
    """
    shades = np.zeros(len(differences))
    for side in (1, -1):
        depth = 0.0
        for cluster in np.argsort(side * differences):
            if side * differences[cluster] > 0:
                depth = max(depth, side * standings[cluster] / FULL_SHADE_DEVIATIONS)
                shades[cluster] = side * min(depth, 1)
    return shades


def _alike_where_texts_are(shades: Floats, texts: list[str], overall_text: str) -> list[float]:
    """Give cells that read alike one shade, and none to those that read like all rows."""
    shade_of_text = dict(zip(texts, shades.tolist(), strict=True)) | {overall_text: 0.0}
    return [shade_of_text[text] for text in texts]


def _from_medians(result: Clustering) -> dict[str, HeatColumn]:
    """Return the features of a folder of format 2, which has clusters.csv and no profile.

    It has no figure for all rows, so the shades compare the clusters with each other.
    """
    findings = result.findings
    sizes = pd.Series([cluster["size"] for cluster in findings["clusters"]])
    centres = (
        result.records["clusters"].iloc[:, 2:].set_axis(findings["reading"]["features"], axis=1)
    )
    columns = {}
    for name, cells in centres.items():
        if _is_number(name, findings):
            medians = cells.replace("", np.nan).astype(float)
            middle = float((medians * sizes).sum() / sizes[medians.notna()].sum())
            row = _average_row(name, MEDIAN, medians.to_numpy(), middle, findings)
        else:
            row = HeatRow(_("commonest"), cells.tolist(), [0.0] * len(cells), "")
        columns[name] = HeatColumn(name, [row._replace(overall="")])
    return columns
