"""The page of `cluster`, and the part of it that a notebook shows. The answer comes first."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from kkexp.clustering import evidence, figures
from kkexp.clustering.answer import Answer
from kkexp.clustering.evidence_figure import evidence_drawing
from kkexp.clustering.heatmap import HeatColumn, heat_columns, most_different
from kkexp.clustering.result import Clustering
from kkexp.clustering.tables import CHAPTER_TABLES
from kkexp.clustering.units import digits_for, in_file_units, percent
from kkexp.config.settings import Settings
from kkexp.data.read.account import account, doubts
from kkexp.render.formats import grid_of
from kkexp.render.grid import Grid
from kkexp.render.language import _
from kkexp.render.pages import render
from kkexp.runner.tables.build import Table

MOST_COLUMNS = 30
"""The page profiles this many features, and as many categories: a screen or two of each."""

MOST_CLUSTERS_IN_TABLE = 10
"""More would not fit across a desktop's page, so the profile goes on in another table."""


def cluster_page(result: Clustering) -> bytes:
    """Return report.html."""
    answer = Answer(result)
    summary = _summary(answer)
    profiled = [column.name for column in summary["described"] + summary["features"]]
    return render(
        "cluster.html",
        result.provenance,
        "kkexp.clustering",
        **summary,
        phone_map=figures.map_drawing(result.findings, figures.PHONE_WIDTH),
        typical=_typical_rows(result.findings, profiled),
        grounds=evidence.for_specialists(result.findings),
        evidence_figure=evidence_drawing(result.records),
        grids=_specialists_grids(answer.tables),
    )


def notebook_html(result: Clustering) -> str:
    """Return the answer, the profile and the map, as HTML that can sit inside another page."""
    summary = _summary(Answer(result))
    return render("notebook.html", result.provenance, "kkexp.clustering", **summary).decode()


def _summary(answer: Answer) -> dict[str, Any]:
    """Return the values that the page and a notebook share."""
    findings = answer.findings
    columns = heat_columns(answer.result)
    features = [column for name, column in columns.items() if name in answer.reading["features"]]
    features = most_different(features, MOST_COLUMNS)
    described = _described_columns(answer, columns)
    return {
        "answer": answer,
        "evidence": evidence.for_everyone(findings),
        "account": account(answer.reading),
        "doubts": doubts(answer.reading),
        "row_shares": [
            percent(cluster["size"] / answer.n_rows) for cluster in findings["clusters"]
        ],
        "cluster_ranges": _cluster_ranges(findings["k"]),
        "described": described,
        "features": features,
        "n_hidden_columns": len(columns) - len(described) - len(features),
        "has_profile": "profile" in answer.result.records,
        "map": figures.map_drawing(findings),
    }


def _cluster_ranges(k: int) -> list[list[int]]:
    """Share the clusters evenly among as few tables of the profile as will hold them."""
    n_tables = math.ceil(k / MOST_CLUSTERS_IN_TABLE)
    return [clusters.tolist() for clusters in np.array_split(np.arange(k), n_tables)]


def _described_columns(answer: Answer, columns: dict[str, HeatColumn]) -> list[HeatColumn]:
    """Return all the columns of describe=, and then the other categories that differ most."""
    named, others = [], []
    for name, column in columns.items():
        if name in answer.named_in_describe():
            named.append(column)
        elif name not in answer.reading["features"]:
            others.append(column)
    return named + most_different(others, MOST_COLUMNS)


def _typical_rows(findings: Settings, profiled: list[str]) -> Grid:
    """Lay out each cluster's most typical rows, in the columns that the page's profile has."""
    typical, reading = findings["typical"], findings["reading"]
    cells_by_name = typical["described"] | typical["columns"]
    names = [name for name in profiled if name in cells_by_name]
    columns = [typical["clusters"], typical["lines"]]
    for name in names:
        cells = cells_by_name[name]
        digits = digits_for(cells)
        columns.append([in_file_units(cell, name, reading, digits) for cell in cells])
    rows = [list(map(str, row)) for row in zip(*columns, strict=True)]
    return Grid([_("cluster"), _("line"), *names], rows)


def _specialists_grids(tables: dict[str, Table]) -> dict[str, Grid]:
    """Lay out the candidates of the chosen k, the best of each k, and the chapter's tables."""
    candidates = tables["choice"].frame
    ks = candidates["k"].astype(int)
    chosen_k = ks[candidates["chosen"] != ""].iloc[0]
    grids = {
        "choice": _with_chosen_marked(replace(tables["choice"], frame=candidates[ks == chosen_k]))
    }
    if "k" in tables:
        grids["k"] = _with_chosen_marked(tables["k"])
    return grids | {name: grid_of(tables[name]) for name in CHAPTER_TABLES if name in tables}


def _with_chosen_marked(table: Table) -> Grid:
    grid = grid_of(table)
    row = table.frame["chosen"].tolist().index("chosen")
    return replace(grid, bold=[(row, column) for column in range(len(grid.headings))])
