"""Self-contained HTML pages: no script, and nothing to fetch."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from kkexp.config.configs import Configs
from kkexp.config.settings import Settings
from kkexp.files import relative
from kkexp.render.formats import grid_of
from kkexp.render.grid import Grid
from kkexp.render.language import _
from kkexp.render.pages import render
from kkexp.render.style import Drawing
from kkexp.runner.experiment import Experiment
from kkexp.runner.paper.published import Comparison
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.results import tables_of

HASH_DIGITS = 16
"""How much of a SHA-256 a page shows: enough to tell files apart. The manifest has it all."""


def side_by_side(comparisons: Iterable[Comparison]) -> dict[str, Grid]:
    """Lay out each published table, with cells like `0.175 = 0.175` or `0.175 ≠ 0.176`."""
    by_table = defaultdict(list)
    for comparison in comparisons:
        by_table[comparison.published.table].append(comparison)
    return {name: _comparison_grid(members) for name, members in by_table.items()}


def _comparison_grid(comparisons: list[Comparison]) -> Grid:
    row_names = dict.fromkeys(comparison.published.row for comparison in comparisons)
    column_names = dict.fromkeys(comparison.published.column for comparison in comparisons)
    row_of = {name: row for row, name in enumerate(row_names)}
    column_of = {name: column for column, name in enumerate(column_names, 1)}

    rows = [[name, *("" for _column in column_names)] for name in row_names]
    differing = set()
    for comparison in comparisons:
        number = comparison.published
        row, column = row_of[number.row], column_of[number.column]
        sign = "=" if comparison.matches else "≠"
        rows[row][column] = f"{number.value} {sign} {comparison.got}"
        if not comparison.matches:
            differing.add((row, column))
    return Grid([_("row"), *column_names], rows, bold=differing)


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
    import_flags = []
    for file in result.experiment.imports:
        import_flags += ["--import", relative(file, folder)]
    return render(
        "sweep.html",
        result.provenance,
        section=section(result, result.provenance["command"], pictures),
        description=_own_description(result.experiment),
        imports=f" {shlex.join(import_flags)}".rstrip(),
        hashes=_hashes(result),
    )


def _own_description(experiment: Experiment) -> str:
    """Return the description, unless it is a shipped one, which overrides may have made false."""
    configs = Configs()
    shipped = configs.files("experiment").get(experiment.name)
    if shipped and configs.read(shipped).get("description") == experiment.description:
        return ""
    return experiment.description


def _hashes(result: ExperimentResult) -> Grid:
    """List the datasets, the data files and the imported code, each with its hash."""
    names = {
        cell_result.data_digest: cell_result.cell.settings["dataset"]
        for cell_result in result.finished
    }
    for file in [*result.provenance.get("inputs", ()), *result.provenance.get("code", ())]:
        names[file["sha256"]] = Path(file["path"]).name
    rows = [[name, digest[:HASH_DIGITS]] for digest, name in names.items()]
    return Grid([_("data or code"), "SHA-256"], rows)
