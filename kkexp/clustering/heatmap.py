"""The profile as a reader sees it: a few rows for each column, with a shade for each cluster.

A shade runs from -1 (far below all rows) to 1 (far above). It is worked out from the number that
its cell shows, so the two cannot disagree.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kkexp.clustering.profile import MEAN, MEDIAN, SHARE, SHARE_OF_TOTAL
from kkexp.clustering.result import Clustering
from kkexp.clustering.units import in_file_units, percent
from kkexp.config.settings import Settings
from kkexp.core.arrays import Floats
from kkexp.reporting.language import N_, _

FULL_SHADE_DEVIATIONS = 1.3
"""A cluster this far from all rows gets the full shade. It is the standing of the top quarter."""

STATISTICS = {MEDIAN: N_("median"), MEAN: N_("mean"), SHARE_OF_TOTAL: N_("share of total")}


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
    findings, profile = result.findings, result.records["profile"]
    numbers = profile.iloc[:, 2:].replace("", np.nan).to_numpy(float)
    columns: dict[str, HeatColumn] = {}
    for name, statistic, values in zip(
        profile["column"], profile["statistic"], numbers, strict=True
    ):
        rows = columns.setdefault(name, HeatColumn(name, [])).rows
        by_cluster, overall = values[:-1], values[-1]
        if not _is_number(name, findings):
            rows.append(_share_row(statistic.removeprefix(SHARE), by_cluster, overall))
        elif statistic == SHARE_OF_TOTAL:  # unshaded, since it mostly follows a cluster's size
            texts = [percent(share) for share in by_cluster]
            rows.append(
                HeatRow(_(STATISTICS[statistic]), texts, [0] * len(texts), percent(overall))
            )
        elif statistic == findings["averages"][name]:
            rows.append(_average_row(name, statistic, by_cluster, overall, findings))
    return columns


def most_different(columns: list[HeatColumn], most: int) -> list[HeatColumn]:
    """Return at most so many columns, those in which the clusters differ most, in their order."""
    ranked = sorted(columns, key=lambda column: -column.contrast)
    kept = {column.name for column in ranked[:most]}
    return [column for column in columns if column.name in kept]


def _is_number(name: str, findings: Settings) -> bool:
    return name in findings["clusters"][0]["standings"]


def _share_row(value: str, shares: Floats, overall: float) -> HeatRow:
    deviation = np.sqrt(overall * (1 - overall))
    largest = np.abs(shares - overall).max() / deviation if deviation else 0.0
    texts = [percent(share) for share in shares]
    shades = _shades(shares - overall, texts, percent(overall), largest)
    return HeatRow(value, texts, shades, percent(overall))


def _average_row(
    name: str, statistic: str, averages: Floats, overall: float, findings: Settings
) -> HeatRow:
    largest = max(abs(cluster["standings"][name]) for cluster in findings["clusters"])
    texts = [in_file_units(average, name, findings["reading"]) for average in averages]
    overall_text = in_file_units(overall, name, findings["reading"])
    shades = _shades(averages - overall, texts, overall_text, largest)
    return HeatRow(_(STATISTICS[statistic]), texts, shades, overall_text)


def _shades(
    differences: Floats, texts: list[str], overall_text: str, largest_deviations: float
) -> list[float]:
    """Shade each cell by its difference from all rows. Cells that read alike are shaded alike.

    `largest_deviations` says how far the most different cluster is, and sets the deepest shade.
    """
    differences = np.nan_to_num(differences)
    if not differences.any():
        return [0.0] * len(texts)
    deepest = min(largest_deviations / FULL_SHADE_DEVIATIONS, 1)
    shades = deepest * (differences / np.abs(differences).max())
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
