"""An experiment's tables: a row for each cell, with its swept settings and then its statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from kkexp.config.registry import built_in
from kkexp.config.settings import BANDWIDTH
from kkexp.render.language import _
from kkexp.render.table import Table, in_full
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import Experiment, TableSpec
from kkexp.runner.results import CellResult, ExperimentResult, typed_column
from kkexp.runner.tables.columns import (
    DEFAULT,
    PROOF,
    TRUTH_VALUES,
    Groups,
    TableColumn,
    columns_of,
    parse_column,
)
from kkexp.runner.tables.names import PATH, DisplayNames
from kkexp.runner.tables.notes import best_run_title, failure_notes, legend, optimum, proof_notes
from kkexp.runner.tables.pivot_table import pivot_table

TIME_CACHED = "time_cached"
"""The column that marks the times from the cache. A table has it only if there are any."""


@dataclass(frozen=True, kw_only=True)
class CellTable(Table):
    """A table with a row for each of some cells. Its `formats` name the runs' statistics."""

    groups: Groups

    @property
    def cells(self) -> list[Cell]:
        """Each row's cell."""
        return [cell_result.cell for cell_result in self.groups.cells.values()]


def tables_of(result: ExperimentResult, *, repeatable: bool = False) -> dict[str, Table]:
    """Return an experiment's tables by name, with its pivot first."""
    tables: dict[str, Table] = {}
    if result.experiment.pivot and result.finished:
        tables["pivot"] = pivot_table(result)
    tables.update(cell_tables(result, repeatable=repeatable))
    return tables


def cell_tables(result: ExperimentResult, *, repeatable: bool = False) -> dict[str, CellTable]:
    """Return each of the config's tables that has a finished cell.

    A `repeatable` table lacks the columns that differ from one run or one machine to the next.
    """
    return {
        name: _cell_table(result, name, repeatable=repeatable)
        for name, spec in result.experiment.tables.items()
        if any(_is_in(spec, cell_result) for cell_result in result.finished)
    }


def _is_in(spec: TableSpec, cell_result: CellResult) -> bool:
    return spec.case is None or spec.case in cell_result.cell.cases


def _cell_table(result: ExperimentResult, name: str, *, repeatable: bool) -> CellTable:
    experiment = result.experiment
    spec = experiment.tables[name]
    planned = [cell_result for cell_result in result.cells if _is_in(spec, cell_result)]
    numbers = [number for number, cell in enumerate(result.finished) if _is_in(spec, cell)]
    groups = Groups(result, numbers)
    finished = list(groups.cells.values())

    keys = _row_keys(experiment, spec, planned)
    columns = _columns(experiment, spec, finished)
    if repeatable:
        columns = {key: column for key, column in columns.items() if column.repeats}
    frame = _frame(groups, keys, columns)

    names = DisplayNames(result)
    shown = {key: column for key, column in columns.items() if frame[key].notna().any()}
    notes = list(legend(experiment, shown, finished, keys, names))
    if experiment.prove:
        notes = [
            *optimum(finished, keys, names),
            *notes,
            *proof_notes(finished, experiment.prove_gap),
        ]
    notes += failure_notes(len(finished), len(planned))

    formats = {key: column.format for key, column in columns.items()}
    headings = {key: column.title for key, column in columns.items()}
    headings |= {"ari_selected": best_run_title(finished), TIME_CACHED: _("cached")}
    value_names = {key: _translations(column.words) for key, column in columns.items()}
    value_names[TIME_CACHED] = _translations(TRUTH_VALUES)
    for key in keys:
        if key in (PATH, "dataset") or key in experiment.display_names:
            value_names[key] = _display_names(frame[key], finished, key, names)
    return CellTable(name, frame, notes, formats, headings, value_names, groups=groups)


def _row_keys(experiment: Experiment, spec: TableSpec, cells: Sequence[CellResult]) -> list[str]:
    """Return the settings that name the rows."""
    settings = [cell_result.cell.settings for cell_result in cells]
    keys = [*experiment.swept_settings(settings), *spec.by] or ["algorithm"]
    finished = [cell_result for cell_result in cells if not cell_result.error]
    if any(cell_result.cell.settings.get("n_landmarks") for cell_result in finished):
        keys.append("n_landmarks")
    return list(dict.fromkeys(keys))


def _columns(
    experiment: Experiment, spec: TableSpec, cells: Sequence[CellResult]
) -> dict[str, TableColumn]:
    """Return the columns that a table names, and those that its settings or its data call for."""
    settings = [cell_result.cell.settings for cell_result in cells]
    implied = []
    if any(cell.get("best_of") for cell in settings):
        implied += ["blocks", "block_success_rate"]
    if not all(cell_result.n_classes for cell_result in cells):
        implied.append("objective_found")
    if experiment.prove:
        implied += PROOF
        if experiment.prove_gap:
            implied.append("solved")
        solvers = {cell["solver"] for cell in settings if "solver" in cell}
        if not solvers.issubset(built_in("solver")):
            implied.append("gap_found")
    if any(cell_result.proof and cell_result.proof.bound != "full" for cell_result in cells):
        implied.append("bound")

    known = columns_of(experiment)
    columns = dict(parse_column(text, known) for text in spec.columns or DEFAULT)
    for name in implied:
        columns.setdefault(name, known[name])
    return columns


def _frame(groups: Groups, keys: Sequence[str], columns: Mapping[str, TableColumn]) -> pd.DataFrame:
    cells = groups.cells.values()
    values = {
        key: typed_column([cell_result.cell.settings.get(key) for cell_result in cells])
        for key in keys
    }
    for key in BANDWIDTH:
        widths = [cell_result.runs[0].chosen.get(key) for cell_result in cells]
        if any(widths):
            values[f"{key}_chosen"] = typed_column(widths)
    for name, column in columns.items():
        values[name] = column.compute(groups).reset_index(drop=True)
    from_cache = [cell_result.from_cache for cell_result in cells]
    scores = {column.score.name for column in columns.values() if column.score}
    if any(from_cache) and "time" in scores:
        values[TIME_CACHED] = typed_column(from_cache)
    return pd.DataFrame(values)


def _translations(words: Sequence[str]) -> dict[str, str]:
    return {word: _(word) for word in words}


def _display_names(
    column: pd.Series, cells: Sequence[CellResult], key: str, names: DisplayNames
) -> dict[str, str]:
    """Return what each text in a setting's column is called."""
    values = [cell_result.cell.settings.get(key) for cell_result in cells]
    return {
        in_full(in_frame): names.of_value(key, value)
        for in_frame, value in zip(column, values, strict=True)
        if value is not None
    }
