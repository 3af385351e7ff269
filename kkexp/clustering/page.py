"""The page of `cluster`, and the part of it that a notebook shows. The answer comes first.

A shade in the profile runs from -1 (far below all rows) to 1 (far above). The shades in a row are
in the order of the numbers that its cells show, so the two cannot disagree.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering import figures
from kkexp.clustering.answer import Answer, legend_grid
from kkexp.clustering.findings import Findings
from kkexp.clustering.profile import SHARE, SHARE_OF_TOTAL, ProfileRow
from kkexp.clustering.units import digits_for, in_file_units, percent
from kkexp.core.arrays import Floats
from kkexp.data.account import account, warning_sentences
from kkexp.render.grid import Grid
from kkexp.render.language import _
from kkexp.render.pages import render
from kkexp.render.table import Table
from kkexp.store.manifest import Manifest

MOST_COLUMNS = 30
"""The page profiles this many features, and as many categories: a screen or two of each."""

MOST_CLUSTERS_IN_TABLE = 10
"""More would not fit across a desktop's page, so the profile goes on in another table."""

FULL_SHADE_STANDING = 1.3
"""A cluster gets the full shade from this standing on, which is that of the top quarter."""


@dataclass(frozen=True)
class ShadedColumn:
    """The profile of one column of the user's table."""

    name: str
    rows: list[ProfileRow]
    shades: list[list[float]]  # for each row, of each cluster


def cluster_page(
    findings: Findings, tables: Mapping[str, pd.DataFrame], manifest: Manifest, *, labels_file: str
) -> bytes:
    """Return report.html. `labels_file` is where it sends the reader for each row's cluster."""
    summary = _summary(Answer(findings, tables))
    profiled = [column.name for column in summary["described"] + summary["features"]]
    candidates = tables["choice"]
    has_chosen_k = candidates["k"] == candidates["k"][candidates["chosen"] != ""].iloc[0]
    return render(
        "cluster.html",
        manifest,
        "kkexp.clustering",
        **summary,
        phone_map=figures.map_drawing(findings, figures.PHONE_WIDTH),
        typical=_typical_rows(findings, profiled or list(findings.reading.features)),
        labels_file=labels_file,
        best_of_each_k=legend_grid(tables["k"]) if "k" in tables else None,
        candidates=legend_grid(candidates[has_chosen_k]),
    )


def notebook_html(
    findings: Findings, tables: Mapping[str, pd.DataFrame], manifest: Manifest
) -> str:
    """Return the answer, the profile and the map, as HTML that can sit inside another page."""
    summary = _summary(Answer(findings, tables))
    return render("notebook.html", manifest, "kkexp.clustering", **summary).decode()


def _summary(answer: Answer) -> dict[str, Any]:
    """Return the values that the page and a notebook share."""
    findings, reading = answer.findings, answer.findings.reading
    profile = answer.profile()
    features, named, categories = [], [], []
    for name, rows in profile.items():
        column = ShadedColumn(name, rows, [_row_shades(name, row, findings) for row in rows])
        if name in reading.features:
            features.append(column)
        elif name in answer.named_in_describe():
            named.append(column)
        else:
            categories.append(column)
    features, described = _most_different(features), named + _most_different(categories)

    n_tables = math.ceil(findings.k / MOST_CLUSTERS_IN_TABLE)
    return {
        "answer": answer,
        "findings": findings,
        "account": account(reading),
        "warnings": warning_sentences(reading.warnings),
        "row_shares": [percent(cluster.size / reading.n_rows) for cluster in findings.clusters],
        "cluster_ranges": [part.tolist() for part in np.array_split(range(findings.k), n_tables)],
        "described": described,
        "features": features,
        "n_hidden_columns": len(profile) - len(described) - len(features),
        "centres": None if profile else Table("clusters", answer.tables["clusters"]).grid(),
        "map": figures.map_drawing(findings),
    }


def _most_different(columns: list[ShadedColumn]) -> list[ShadedColumn]:
    """Return the columns that have the deepest shades, in their order."""
    ranked = sorted(columns, key=lambda column: -np.abs(column.shades).max())
    kept = {column.name for column in ranked[:MOST_COLUMNS]}
    return [column for column in columns if column.name in kept]


def _row_shades(name: str, row: ProfileRow, findings: Findings) -> list[float]:
    """Shade a row. Cells that read alike get one shade, and none if they read like all rows."""
    differences, overall = row.values[:-1] - row.values[-1], row.values[-1]
    if row.statistic == SHARE_OF_TOTAL:  # which mostly follows a cluster's size
        standings = np.zeros(findings.k)
    elif row.statistic == SHARE:
        deviation = np.sqrt(overall * (1 - overall))
        standings = differences / deviation if deviation > 0 else np.zeros(findings.k)
    else:
        standings = np.array([cluster.standings[name] for cluster in findings.clusters])

    *texts, overall_text = row.texts
    shade_of_text = dict(zip(texts, _shades(differences, standings).tolist(), strict=True))
    shade_of_text[overall_text] = 0.0
    return [shade_of_text[text] for text in texts]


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
                depth = max(depth, side * standings[cluster] / FULL_SHADE_STANDING)
                shades[cluster] = side * min(depth, 1)
    return shades


def _typical_rows(findings: Findings, profiled: list[str]) -> Grid:
    """Lay out each cluster's most typical rows, in the columns that the page's profile has."""
    typical = findings.typical
    cells_by_name = typical.described | typical.columns
    names = [name for name in profiled if name in cells_by_name]
    columns = [list(map(str, typical.clusters)), list(map(str, typical.lines))]
    for name in names:
        cells = cells_by_name[name]
        digits = digits_for(cells)
        columns.append([in_file_units(cell, name, findings.reading, digits) for cell in cells])
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Grid([_("cluster"), _("line"), *names], rows)
