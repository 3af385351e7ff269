"""Self-contained HTML pages: no script, and nothing to fetch."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from kkexp.config.configs import Configs
from kkexp.config.settings import Settings
from kkexp.files import relative
from kkexp.reporting.figures.style import Drawing
from kkexp.reporting.formats import grid_of
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import _, catalogue, current
from kkexp.reporting.published import Comparison
from kkexp.reporting.results import tables_of
from kkexp.runner.results import ExperimentResult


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


def render(
    template: str, made_with: Settings, package: str = "kkexp.reporting", **values: Any
) -> bytes:
    """Fill a template of some package, in the current language. Every value is escaped."""
    page = templates(package).get_template(template)
    return page.render(values, made_with=made_with, lang=current.get()).encode()


def templates(package: str = "kkexp.reporting") -> Environment:
    """Return a package's templates and the shared ones, with the current language's catalogue."""
    found: Any = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("kkexp.reporting")]),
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
