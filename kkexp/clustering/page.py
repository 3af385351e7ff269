"""The page of `cluster`: the answer first, and the candidates last."""

from collections.abc import Container
from dataclasses import replace

from kkexp.clustering import figures
from kkexp.clustering.answer import Answer, number
from kkexp.clustering.result import Clustering
from kkexp.clustering.tables import CHAPTER_TABLES, tables_of
from kkexp.config.settings import Settings
from kkexp.reporting.account import account, doubts
from kkexp.reporting.formats import grid_of
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import _
from kkexp.reporting.pages import render
from kkexp.reporting.tables import Table

MOST_FEATURES = 30


def _heat(result: Clustering) -> dict[str, list[tuple[str, str]]]:
    """Return each cluster's median and colour, for the features that differ most."""
    clusters, names = result.findings["clusters"], list(result.findings["reading"]["features"])
    medians = dict(zip(names, result.records["clusters"].iloc[:, 2:].to_numpy().T, strict=True))
    standings = {name: [one["standings"].get(name, 0.0) for one in clusters] for name in names}
    shown = sorted(names, key=lambda name: -max(map(abs, standings[name])))[:MOST_FEATURES]

    def cell(name: str, median: str, standing: float) -> tuple[str, str]:
        hue = "230, 159, 0" if standing > 0 else "86, 160, 220"
        is_number = median and name in clusters[0]["standings"]
        return number(
            float(median)
        ) if is_number else median, f"rgba({hue}, {min(abs(standing) / 1.6, 1):.2f})"

    return {
        name: [cell(name, *pair) for pair in zip(medians[name], standings[name], strict=True)]
        for name in names
        if name in shown
    }


def _typical(findings: Settings, shown: Container[str]) -> Grid:
    given, features = findings["typical"], findings["reading"]["features"]
    columns = {n: cells for n, cells in given["columns"].items() if n in shown or n not in features}
    rows = zip(given["clusters"], given["lines"], *columns.values(), strict=True)
    return Grid([_("cluster"), _("line"), *columns], [list(map(number, row)) for row in rows])


def _marked(table: Table) -> Grid:
    grid = grid_of(table)
    row = table.frame["chosen"].tolist().index("chosen")
    return replace(grid, bold=[(row, column) for column in range(len(grid.headings))])


def cluster_page(result: Clustering) -> bytes:
    """Return the page of `cluster`: the answer first, and the candidates last."""
    findings, tables, heat = result.findings, tables_of(result), _heat(result)
    choice = tables["choice"].frame
    ks = choice["k"].astype(int)
    same_k = replace(tables["choice"], frame=choice[ks == ks[choice["chosen"] != ""].iloc[0]])
    grids: dict[str, Grid] = {
        name: grid_of(tables[name]) for name in CHAPTER_TABLES if name in tables
    }
    grids |= {"k": _marked(tables["k"])} if "k" in tables else {}
    return render(
        "cluster.html",
        result.provenance,
        "kkexp.clustering",
        answer=Answer(findings, tables),
        account=account(findings["reading"]),
        doubts=doubts(findings["reading"]),
        heat=heat,
        typical=_typical(findings, heat),
        pictures=figures.drawings(result),
        grids=grids | {"choice": _marked(same_k)},
    )
