"""What a cell and an experiment gave: the facts that a folder stores, and tables are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kkexp.config.experiment import Experiment
from kkexp.config.settings import Settings, show
from kkexp.core.arrays import Ints
from kkexp.core.problem import earliest_least
from kkexp.runner.cells import Cell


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
    seconds: float = 0.0
    from_cache: bool = False  # if so, its times are those of an earlier command
    error: str | None = None
    bad_input: bool = False
    proof: Settings = field(default_factory=dict)  # what prove=true found, by column
    certificate: bytes = b""  # as an .npz file

    @property
    def best(self) -> int:
        """The place of the run with the least objective."""
        return earliest_least([run["objective"] for run in self.runs])


@dataclass
class ExperimentResult:
    """An experiment's cells in its order, the failed ones too, and what made them."""

    experiment: Experiment
    cells: list[CellResult]
    provenance: Settings = field(default_factory=dict)

    @cached_property
    def finished(self) -> list[CellResult]:
        """The cells that have runs."""
        return [one for one in self.cells if not one.error]

    @property
    def failures(self) -> list[str]:
        """A message for each other cell."""
        keys = self.experiment.keys([one.cell.settings for one in self.cells]) or ["algorithm"]
        return [f"{one.cell.label(keys)} failed: {one.error}" for one in self.cells if one.error]

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its cell's settings. `cell` is a place in `finished`."""
        if not (finished := self.finished):
            return pd.DataFrame({"cell": []})
        counts = [len(one.runs) for one in finished]
        owner = np.repeat(np.arange(len(finished)), counts)
        cells = frame_of([one.cell.settings for one in finished], "k", "best_of")
        cells["classes"] = typed_column([one.n_classes or None for one in finished])
        measured = frame_of([run for one in finished for run in one.runs])
        runs = pd.concat([cells.iloc[owner].reset_index(drop=True), measured], axis=1)
        runs.insert(0, "cell", owner)
        runs["success"] = runs["ari"] > runs["success_ari"]
        if runs["ari"].hasnans:
            runs["success"] = runs["success"].astype("boolean").mask(runs["ari"].isna())
        firsts = np.cumsum(counts) - counts
        runs["selected"] = runs.index.isin(firsts + [one.best for one in finished])
        return runs


def typed_column(values: Sequence[Any]) -> pd.Series:
    """Make a column in which whole numbers and flags stay so beside blanks."""
    values = [show(value) if isinstance(value, tuple | list | dict) else value for value in values]
    kinds = set(map(type, values))
    if type(None) in kinds and kinds - {type(None)} in ({int}, {bool}):
        return pd.Series(values, dtype="Int64" if int in kinds else "boolean")
    return pd.Series(values)


def frame_of(records: Sequence[Settings], *more: str) -> pd.DataFrame:
    """Return a row for each record, and a column for each of their keys and of `more`."""
    keys = dict.fromkeys([*(key for record in records for key in record), *more])
    return pd.DataFrame({key: typed_column([one.get(key) for one in records]) for key in keys})
