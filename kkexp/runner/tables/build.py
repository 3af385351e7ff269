"""An experiment's tables: a row for each cell, with its swept settings and then its statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from kkexp.config.settings import SETTINGS, kind_of
from kkexp.core.arrays import Floats
from kkexp.render.grid import Grid
from kkexp.render.language import _
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import Experiment, TableSpec
from kkexp.runner.registry import BUILT_IN
from kkexp.runner.results import CellResult, ExperimentResult, typed_column
from kkexp.runner.tables.columns import (
    COLUMNS,
    DEFAULT,
    PROOF,
    TableColumn,
    columns_of,
    parse_column,
    scores_behind,
)
from kkexp.runner.tables.groups import Groups
from kkexp.runner.tables.legend import CACHED_TIME, WALL_TIME, best_run_title, failure_notes, legend
from kkexp.runner.tables.names import DisplayNames
from kkexp.runner.tables.proofs import optimum, proof_notes

TIME_CACHED = "time_cached"
"""The column that marks the times from the cache. A table has it only if there are any."""


@dataclass(frozen=True)
class Table:
    """Values at full precision, and what it takes to print them."""

    name: str
    frame: pd.DataFrame
    notes: list[str]
    cells: list[Cell] = field(default_factory=list)  # one for each row
    decimals: dict[str, int | None] = field(default_factory=dict)  # of the runs' statistics
    headings: dict[str, str] = field(default_factory=dict)
    layout: Grid | None = None  # if a person sees it otherwise than as its frame
    translated: tuple[str, ...] = ()  # further columns whose values are words of kkexp's own
    row_names: dict[str, list[str]] = field(default_factory=dict)  # shown for a setting's values
    groups: Groups | None = None  # the rows' runs, which also give the columns that it lacks
    columns: Mapping[str, TableColumn] = field(default_factory=lambda: COLUMNS)  # all it can have

    def can_give(self, name: str) -> bool:
        """Say whether the table has a column, or its runs have what that column is made from."""
        if name in self.frame:
            return True
        if self.groups is None or name not in self.columns:
            return False
        score = self.columns[name].score
        return score is None or score.name in self.groups.runs

    def value(self, row: int, name: str) -> Any:
        """Return a row's value in a column that the table can give."""
        if name in self.frame or self.groups is None:
            return self.frame[name].iloc[row]
        return self.columns[name].compute(self.groups).iloc[row]

    def run_values(self, row: int, score: str) -> Floats:
        """Return the score of each of a row's runs, or nothing if one of them lacks it."""
        if self.groups is None or score not in self.groups.runs:
            return np.zeros(0)
        runs = self.groups.by_cell.get_group(self.groups.cells[row])
        return np.zeros(0) if runs[score].hasnans else np.asarray(runs[score], float)

    def repeatable(self) -> "Table":
        """Leave out the columns that differ from one run or one machine to the next."""
        varying = [name for name in self.decimals if not self.columns[name].repeats]
        frame = self.frame.drop(columns=[*varying, TIME_CACHED], errors="ignore")
        notes = [note for note in self.notes if note not in (_(WALL_TIME), _(CACHED_TIME))]
        return replace(self, frame=frame, notes=notes)


def wanted_scores(experiment: Experiment) -> tuple[str, ...]:
    """Check the tables' columns, and return the scores that the runs must record on request."""
    columns = COLUMNS if experiment.cluster else columns_of(experiment)
    names = []
    for spec in experiment.tables.values():
        for key in spec.by:
            kind_of(key, SETTINGS)
        names += [parse_column(text, columns)[0] for text in spec.columns]
    return scores_behind(names, columns)


def build_tables(result: ExperimentResult, specs: dict[str, TableSpec]) -> dict[str, Table]:
    """Return each of the tables that has a finished cell."""
    tables = {}
    for name, spec in specs.items():
        numbers = [
            number
            for number, cell_result in enumerate(result.finished)
            if _is_in(spec, cell_result)
        ]
        if numbers:
            tables[name] = _table(name, spec, result, numbers)
    return tables


def _is_in(spec: TableSpec, cell_result: CellResult) -> bool:
    return spec.case is None or spec.case in cell_result.cell.cases


def _table(name: str, spec: TableSpec, result: ExperimentResult, numbers: list[int]) -> Table:
    """Return the table of the finished cells that have these numbers."""
    experiment = result.experiment
    finished = [result.finished[number] for number in numbers]
    planned = [cell_result for cell_result in result.cells if _is_in(spec, cell_result)]
    keys = _row_keys(experiment, spec, planned)
    columns = columns_of(experiment)
    decimals = dict(parse_column(text, columns) for text in spec.columns or DEFAULT)
    for column in _implied_columns(experiment, finished):
        decimals.setdefault(column, columns[column].decimals)

    groups = Groups.of(result, numbers)
    frame = _frame(finished, keys, {column: columns[column] for column in decimals}, groups)
    headings = {column: columns[column].title for column in decimals}
    headings |= {"ari_selected": best_run_title(finished), TIME_CACHED: _("cached")}

    shown = {column: columns[column] for column in decimals if frame[column].notna().any()}
    names = DisplayNames(result)
    notes = list(legend(shown, finished, keys, names))
    if experiment.prove:
        notes = [*optimum(finished, keys, names), *notes, *proof_notes(finished)]
    notes += failure_notes(len(finished), len(planned))

    cells = [cell_result.cell for cell_result in finished]
    return Table(
        name,
        frame,
        notes,
        cells,
        decimals,
        headings,
        row_names=names.of_rows(cells, keys),
        groups=groups,
        columns=columns,
    )


def _row_keys(experiment: Experiment, spec: TableSpec, cells: Sequence[CellResult]) -> list[str]:
    """Return the settings that name the rows."""
    settings = [cell_result.cell.settings for cell_result in cells]
    keys = [*experiment.keys(settings), *spec.by] or ["algorithm"]
    if any(
        cell_result.cell.settings.get("n_landmarks")
        for cell_result in cells
        if not cell_result.error
    ):
        keys.append("n_landmarks")
    return list(dict.fromkeys(keys))


def _implied_columns(experiment: Experiment, cells: Sequence[CellResult]) -> list[str]:
    """Return the columns that the settings or the data call for, though the table names none."""
    names = []
    if any(cell_result.cell.settings.get("best_of") for cell_result in cells):
        names += ["blocks", "block_success_rate"]
    if not all(cell_result.n_classes for cell_result in cells):
        names.append("objective_found")
    if experiment.prove:
        names += PROOF
    if experiment.prove and any(_has_registered_solver(cell_result.cell) for cell_result in cells):
        names.append("gap_found")
    if any(cell_result.proof.get("bound", "full") != "full" for cell_result in cells):
        names.append("bound")
    return names


def _has_registered_solver(cell: Cell) -> bool:
    return "solver" in cell.settings and cell.settings["solver"] not in BUILT_IN["solver"]


def _frame(
    cells: Sequence[CellResult],
    keys: Sequence[str],
    columns: Mapping[str, TableColumn],
    groups: Groups,
) -> pd.DataFrame:
    values = {
        key: typed_column([cell_result.cell.settings.get(key) for cell_result in cells])
        for key in keys
    }
    chosen_bandwidths = [cell_result.runs[0].get("h_chosen") for cell_result in cells]
    if any(chosen_bandwidths):
        values["h_chosen"] = typed_column(chosen_bandwidths)
    for name, column in columns.items():
        values[name] = column.compute(groups).reset_index(drop=True)
    from_cache = [cell_result.from_cache for cell_result in cells]
    if any(from_cache) and any(column.is_of("time") for column in columns.values()):
        values[TIME_CACHED] = typed_column(from_cache)
    return pd.DataFrame(values)
