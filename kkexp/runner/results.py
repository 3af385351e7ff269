"""What a cell and an experiment gave: the facts that a folder stores, and tables are made of."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import NoneType
from typing import Any, Self

import numpy as np
import pandas as pd

from kkexp.config.settings import BANDWIDTH, Settings, values_of
from kkexp.config.user_functions import require_same_matrix
from kkexp.core.arrays import Ints
from kkexp.core.kinds import show
from kkexp.core.method import arguments_for
from kkexp.core.ties import earliest_least
from kkexp.errors import UserResultError
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import Experiment
from kkexp.store.manifest import Manifest, new_manifest


@dataclass(frozen=True)
class RunRecord:
    """What one seed of a cell gave. A number that does not apply is NaN."""

    seed: int
    objective: float
    objective_true: float  # of the true labels
    scores: dict[str, float]  # of its partition: the ARI, and those that a table asks for
    iterations: int | None
    converged: bool | None
    clusters: int
    time: float | None = None  # if a table asks for it
    time_setup: float | None = None  # the part of `time` that a cell's runs share
    chosen: dict[str, float] = field(default_factory=dict)  # the h or gamma that a rule gave

    def as_row(self) -> dict[str, Any]:
        """Return its own columns of runs.csv, in their order."""
        row: dict[str, Any] = {f"{key}_chosen": width for key, width in self.chosen.items()}
        row |= {
            "seed": self.seed,
            "objective": self.objective,
            "objective_true": self.objective_true,
            **self.scores,
            "iterations": self.iterations,
            "converged": self.converged,
            "clusters": self.clusters,
        }
        if self.time is not None:
            row["time"] = self.time
        if self.time_setup is not None:
            row["time_setup"] = self.time_setup
        return row

    @classmethod
    def of_row(cls, row: Mapping[str, str], score_names: Collection[str]) -> Self:
        """Read a row of runs.csv, as text. `score_names` are the scores that it may have."""
        numbers = {name: float(text or "nan") for name, text in row.items() if name in score_names}
        numbers.pop("iterations")
        widths = {key: row.get(f"{key}_chosen") for key in BANDWIDTH}
        return cls(
            seed=int(row["seed"]),
            objective=numbers.pop("objective"),
            objective_true=float(row["objective_true"] or "nan"),
            time=numbers.pop("time", None),
            time_setup=float(row["time_setup"]) if row.get("time_setup") else None,
            scores=numbers,
            iterations=int(row["iterations"]) if row["iterations"] else None,
            converged={"True": True, "False": False}.get(row["converged"]),
            clusters=int(row["clusters"]),
            chosen={key: float(text) for key, text in widths.items() if text},
        )


@dataclass(frozen=True)
class ProofSummary:
    """What prove=true found for a cell. Without a bound, it holds only the reason."""

    bound: str  # "full", "blocks", or why there is none
    objective_best: float | None = None
    ari_best: float | None = None
    objective_bound: float | None = None
    gap: float | None = None
    proved: bool | None = None
    steps: int | None = None
    solved: bool | None = None  # whether the gap is within prove_gap=, if that is given
    leaves: int | None = None  # of the certificate's tree
    centred: bool = False  # whether plain k-means is centred, so that `check` repeats a block bound


@dataclass
class CellResult:
    """A cell's runs and its best run's labels; or else an error."""

    cell: Cell
    n_points: int  # 0 if it is not known
    n_classes: int
    data_digest: str
    runs: list[RunRecord] = field(default_factory=list)
    labels: Ints = field(default_factory=lambda: np.zeros(0, int))
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0  # that its tasks took, which decides whether it is worth caching
    from_cache: bool = False  # if so, its times are those of an earlier command
    error: str | None = None
    bad_input: bool = False  # whether the error is in the settings or the data
    proof: ProofSummary | None = None
    certificate: bytes = b""  # as an .npz file
    kernel_sketch: list[float] = field(default_factory=list)  # of a registered kernel's matrix

    @property
    def best(self) -> int:
        """The place of the run with the least objective."""
        return earliest_least([run.objective for run in self.runs])

    @property
    def settings_as_run(self) -> Settings:
        """The cell's settings, with a number in place of a rule such as h=auto."""
        return self.cell.settings | self.runs[0].chosen


def joined(parts: list[CellResult]) -> CellResult:
    """Join the results of some of a cell's seeds each, given in the order of those seeds."""
    for part in parts:
        if part.error:
            return part
    result = replace(parts[0], runs=[run for part in parts for run in part.runs])
    part_of_run = [part for part in parts for _ in part.runs]
    result.labels = part_of_run[result.best].labels
    result.warnings = list(dict.fromkeys(text for part in parts for text in part.warnings))
    result.seconds = sum(part.seconds for part in parts)
    return result


@dataclass
class ExperimentResult:
    """An experiment's cells in its order, the failed ones too, and what made them."""

    experiment: Experiment
    cells: list[CellResult]
    manifest: Manifest = field(default_factory=lambda: new_manifest(""))

    @cached_property
    def finished(self) -> list[CellResult]:
        """The cells that have runs."""
        return [result for result in self.cells if not result.error]

    def fail(self, result: CellResult, reason: str) -> None:
        """Take back a finished cell's runs."""
        result.error, result.runs, result.from_cache = reason, [], False
        for cached in ("finished", "runs"):
            vars(self).pop(cached, None)

    def fail_unrepeatable_kernels(self) -> None:
        """Fail the cells that should share a registered kernel's matrix, if theirs differ."""
        groups = defaultdict(list)
        for result in self.finished:
            if result.kernel_sketch:
                settings = result.cell.settings
                arguments = repr(sorted(arguments_for("kernel", settings).items()))
                groups[settings["kernel"], arguments, result.data_digest].append(result)
        for (kernel, _, _), group in groups.items():
            try:
                for result in group[1:]:
                    require_same_matrix(kernel, group[0].kernel_sketch, result.kernel_sketch)
            except UserResultError as error:
                for result in group:
                    self.fail(result, str(error))

    @cached_property
    def swept_settings(self) -> list[str]:
        """The settings that tell its cells apart, counting those that failed."""
        return self.experiment.swept_settings([result.cell.settings for result in self.cells])

    def name_of(self, cell: Cell) -> str:
        """Name a cell in a message. Its settings leave out one that was swept to null."""
        layers = [self.experiment.settings, *self.experiment.cases.values()]
        nulls = {
            key: None for layer in layers for key in layer if None in values_of(key, layer[key])
        }
        named_cell = Cell(nulls | cell.settings)
        return named_cell.label(self.swept_settings) or cell.label(["algorithm"])

    @property
    def failures(self) -> list[str]:
        """A message for each cell that failed."""
        failed = [result for result in self.cells if result.error]
        return [f"{self.name_of(result.cell)} failed: {result.error}" for result in failed]

    @property
    def warnings(self) -> list[str]:
        """What its cells warned of, and how many runs did not converge or did not find k.

        Tables with the column `converged` show that count already, so it needs no warning.
        """
        messages = []
        n_runs = n_unconverged = n_fewer = n_more = 0
        for result in self.finished:
            messages += result.warnings
            settings = result.cell.settings
            for run in result.runs:
                k = settings.get("k", run.clusters)
                n_runs += 1
                n_unconverged += run.converged is False and settings.get("max_iter", 0) > 0
                n_fewer += run.clusters < k
                n_more += run.clusters > k
        if all("converged" in table.columns for table in self.experiment.tables.values()):
            n_unconverged = 0
        counts = {
            "reached max_iter and have not converged": n_unconverged,
            "found fewer than k clusters": n_fewer,
            "found more than k clusters: k was ignored": n_more,
        }
        messages += [f"{count} of {n_runs} runs {what}" for what, count in counts.items() if count]
        return list(dict.fromkeys(messages))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its cell's settings. `cell` is a place in `finished`."""
        finished = self.finished
        if not finished:
            return pd.DataFrame({"cell": []})
        cells = frame_of([result.cell.settings for result in finished], "k", "best_of")
        cells["classes"] = typed_column([result.n_classes or None for result in finished])
        measured = frame_of([run.as_row() for result in finished for run in result.runs])

        counts = [len(result.runs) for result in finished]
        cell_of_run = np.repeat(np.arange(len(finished)), counts)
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
