"""What a cell and an experiment gave: the facts that a folder stores, and tables are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd

from kkexp.config.settings import Settings, values_of
from kkexp.core.arrays import Ints
from kkexp.core.kinds import show
from kkexp.core.ties import earliest_least
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import Experiment


@dataclass
class CellResult:
    """A cell's runs, each a flat record, and its best run's labels; or else an error."""

    cell: Cell
    n_points: int  # 0 if a folder of format 1 does not tell
    n_classes: int
    data_digest: str
    runs: list[Settings] = field(default_factory=list)
    labels: Ints = field(default_factory=lambda: np.zeros(0, int))
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0  # that its tasks took, which decides whether it is worth caching
    from_cache: bool = False  # if so, its times are those of an earlier command
    error: str | None = None
    bad_input: bool = False  # whether the error is in the settings or the data
    proof: Settings = field(default_factory=dict)  # what prove=true found, by column
    certificate: bytes = b""  # as an .npz file
    kernel_sketch: list[float] = field(default_factory=list)  # of a registered kernel's matrix

    @property
    def best(self) -> int:
        """The place of the run with the least objective."""
        return earliest_least([run["objective"] for run in self.runs])

    @property
    def settings_as_run(self) -> Settings:
        """The cell's settings, with the bandwidth that h=auto chose."""
        return self.cell.settings | {"h_chosen": self.runs[0].get("h_chosen")}


@dataclass
class ExperimentResult:
    """An experiment's cells in its order, the failed ones too, and what made them."""

    experiment: Experiment
    cells: list[CellResult]
    provenance: Settings = field(default_factory=dict)

    @cached_property
    def finished(self) -> list[CellResult]:
        """The cells that have runs."""
        return [result for result in self.cells if not result.error]

    def fail(self, result: CellResult, reason: str) -> None:
        """Take back a finished cell's runs."""
        result.error, result.runs, result.from_cache = reason, [], False
        for cached in ("finished", "runs"):
            vars(self).pop(cached, None)

    @cached_property
    def label_keys(self) -> list[str]:
        """The settings that name a cell in a message."""
        all_settings = [result.cell.settings for result in self.cells]
        return self.experiment.keys(all_settings) or ["algorithm"]

    def name_of(self, cell: Cell) -> str:
        """Name a cell in a message. Its settings leave out one that was swept to null."""
        layers = [self.experiment.settings, *self.experiment.cases.values()]
        nulls = {
            key: None for layer in layers for key in layer if None in values_of(key, layer[key])
        }
        named_cell = Cell(nulls | cell.settings)
        return named_cell.label(self.label_keys) or cell.label(["algorithm"])

    @property
    def failures(self) -> list[str]:
        """A message for each cell that failed."""
        failed = [result for result in self.cells if result.error]
        return [f"{self.name_of(result.cell)} failed: {result.error}" for result in failed]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its cell's settings. `cell` is a place in `finished`."""
        finished = self.finished
        if not finished:
            return pd.DataFrame({"cell": []})
        cells = frame_of([result.cell.settings for result in finished], "k", "best_of")
        cells["classes"] = typed_column([result.n_classes or None for result in finished])
        measured = frame_of([run for result in finished for run in result.runs])

        counts = [len(result.runs) for result in finished]
        cell_of_run = np.repeat(np.arange(len(finished)), counts)
        # store/results.py finds a run's own numbers between the columns `classes` and `success`.
        runs = pd.concat([cells.iloc[cell_of_run].reset_index(drop=True), measured], axis=1)
        runs.insert(0, "cell", cell_of_run)
        runs["success"] = runs["ari"] > runs["success_ari"]
        if runs["ari"].hasnans:
            runs["success"] = runs["success"].astype("boolean").mask(runs["ari"].isna())
        first_rows = np.cumsum(counts) - counts
        runs["selected"] = runs.index.isin(first_rows + [result.best for result in finished])
        return runs


def typed_column(values: Sequence[Any]) -> pd.Series:
    """Make a column in which whole numbers and flags stay so beside blanks."""
    values = [show(value) if isinstance(value, tuple | list | dict) else value for value in values]
    types = set(map(type, values))
    if types == {int, NoneType}:
        return pd.Series(values, dtype="Int64")
    if types == {bool, NoneType}:
        return pd.Series(values, dtype="boolean")
    return pd.Series(values)


def frame_of(records: Sequence[Settings], *more_keys: str) -> pd.DataFrame:
    """Return a row for each record, and a column for each of their keys and of `more_keys`."""
    keys = dict.fromkeys([*(key for record in records for key in record), *more_keys])
    columns = {key: typed_column([record.get(key) for record in records]) for key in keys}
    return pd.DataFrame(columns)
