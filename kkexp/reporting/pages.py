"""Self-contained HTML pages: no script, and nothing to fetch."""

import shlex
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from jinja2 import Environment, PackageLoader, StrictUndefined

from kkexp.clustering import figures as chosen
from kkexp.clustering.answer import Answer, number
from kkexp.config.configs import Configs
from kkexp.config.settings import Settings
from kkexp.files import relative
from kkexp.reporting.account import account, doubts
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.figures.style import Drawing
from kkexp.reporting.formats import grid_of
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import _, catalogue, current
from kkexp.reporting.published import Comparison
from kkexp.reporting.tables import Table
from kkexp.runner.results import ExperimentResult

MOST_FEATURES = 30


def side_by_side(comparisons: list[Comparison]) -> dict[str, Grid]:
    """Lay out each published table, with cells like `0.175 = 0.175` or `0.175 ≠ 0.176`."""
    tables: dict[str, dict[tuple[str, str], Comparison]] = defaultdict(dict)
    for one in comparisons:
        tables[one.published.table][one.published.row, one.published.column] = one
    grids = {}
    for name, cells in tables.items():
        rows, columns = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
        texts = {
            at: f"{c.published.value} {'=' if c.matches else '≠'} {c.got}"
            for at, c in cells.items()
        }
        body = [[row, *(texts.get((row, column), "") for column in columns)] for row in rows]
        wrong = [
            (rows.index(r), columns.index(c) + 1)
            for (r, c), one in cells.items()
            if not one.matches
        ]
        grids[name] = Grid([_("row"), *columns], body, bold=wrong)
    return grids


def _heat(result: ExperimentResult) -> dict[str, list[tuple[str, str]]]:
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


def cluster_page(result: ExperimentResult) -> bytes:
    """Return the page of `cluster`: the answer first, and the candidates last."""
    findings, tables, heat = result.findings, tables_of(result), _heat(result)
    choice = tables["choice"].frame
    ks = choice["k"].astype(int)
    same_k = replace(tables["choice"], frame=choice[ks == ks[choice["chosen"] != ""].iloc[0]])
    grids: dict[str, Grid] = {
        name: grid_of(tables[name]) for name in ("bandwidth", "objective", "init") if name in tables
    }
    grids |= {"k": _marked(tables["k"])} if "k" in tables else {}
    return render(
        "cluster.html",
        result.provenance,
        answer=Answer(findings, tables),
        account=account(findings["reading"]),
        doubts=doubts(findings["reading"]),
        heat=heat,
        typical=_typical(findings, heat),
        pictures=chosen.drawings(result),
        grids=grids | {"choice": _marked(same_k)},
    )


def section(result: ExperimentResult, command: str, pictures: Iterable[Drawing]) -> Settings:
    """Return what a page shows of one experiment."""
    return {
        "experiment": result.experiment,
        "command": command,
        "tables": {name: grid_of(table) for name, table in tables_of(result).items()},
        "failures": result.failures,
        "pictures": pictures,
    }


def sweep_page(result: ExperimentResult, pictures: Iterable[Drawing], folder: Path) -> bytes:
    """Return the page of a user's own sweep, which is to lie in `folder`."""
    made_by, experiment = result.provenance, result.experiment
    data = {one.data_digest: one.cell.settings["dataset"] for one in result.finished}
    files = {
        f["sha256"]: Path(f["path"]).name
        for key in ("inputs", "code")
        for f in made_by.get(key, ())
    }
    rows = [[name, digest[:16]] for digest, name in (data | files).items()]
    flags = [word for file in experiment.imports for word in ("--import", relative(file, folder))]
    shipped = Configs().files("experiment").get(experiment.name)
    is_borrowed = shipped and Configs().read(shipped).get("description") == experiment.description
    return render(
        "sweep.html",
        made_by,
        section=section(result, made_by["command"], pictures),
        description="" if is_borrowed else experiment.description,  # overrides may have outdated it
        imports=f" {shlex.join(flags)}".rstrip(),
        hashes=Grid([_("data or code"), "SHA-256"], rows),
    )


def render(template: str, made_with: Settings, **values: Any) -> bytes:
    """Fill a template, in the current language. Every value is escaped."""
    page = templates().get_template(template)
    return page.render(values, made_with=made_with, lang=current.get()).encode()


def templates() -> Environment:
    """Return the templates, with the current language's catalogue."""
    found: Any = Environment(
        loader=PackageLoader("kkexp.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.i18n"],
    )
    found.filters["translated"] = _
    found.policies["ext.i18n.trimmed"] = True
    found.install_gettext_translations(catalogue(current.get()), newstyle=True)
    return cast(Environment, found)
