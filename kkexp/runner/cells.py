"""The plan of an experiment: its cells, and the checks that come before any of them runs."""

import logging
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from kkexp.config import registered
from kkexp.config.settings import (
    BRANCHES,
    MAX_RUNS,
    PARAMETERS,
    SETTINGS,
    Settings,
    misspelt,
    values_of,
)
from kkexp.core.kinds import show
from kkexp.core.repeats import has_distinct
from kkexp.core.scores import SCORES, Score
from kkexp.data.dataset import Dataset
from kkexp.errors import InputError, unknown
from kkexp.files import user_path
from kkexp.runner import registry, sweep
from kkexp.runner.algorithms import Algorithm
from kkexp.runner.datasets import DATASETS, Datasets
from kkexp.runner.experiment import Experiment

log = logging.getLogger("kkexp")


@dataclass
class Cell:
    """One dataset with one algorithm setting. `settings` holds only what the cell uses."""

    settings: Settings
    cases: set[str] = field(default_factory=set, compare=False)

    @property
    def seeds(self) -> range:
        """The seeds of its runs."""
        first = self.settings["first_seed"]
        return range(first, first + self.settings["seeds"])

    def matches(self, where: Settings) -> bool:
        """Say whether each setting in `where` has that value, or one of that list."""
        return all(self.settings.get(key) in values_of(key, value) for key, value in where.items())

    def label(self, keys: Iterable[str], separator: str = " ") -> str:
        """Name the cell by some of its settings."""
        given = [key for key in keys if key in self.settings]
        return separator.join(f"{key}={show(self.settings[key])}" for key in given)


class Plan:
    """The cells of an experiment. Making one loads no data; `load_and_check` does.

    It notes in the experiment which registered scores and files it needs, for the stored config.

    Attributes
    ----------
    cells : list of Cell
        In the order of the sweep. One that several cases share is there once.
    requested_scores : tuple of str
        Those that the runs record on request.
    used : set of str
        The settings that can matter to some cell.
    without_k : set of str
        The algorithms that were given a k, and take none.
    """

    def __init__(
        self, experiment: Experiment, scores: tuple[str, ...] = (), datasets: Datasets | None = None
    ) -> None:
        self.experiment = experiment
        self.datasets = datasets or Datasets()
        self.used: set[str] = set()
        self.without_k: set[str] = set()
        self._algorithm_named = cache(registry.algorithm_named)
        for name in experiment.pivot_scores:
            registry.score_named(name, experiment)  # which refuses an unknown one
        self.requested_scores = scores
        experiment.registered_scores = tuple(name for name in scores if name not in SCORES)
        _require_registered(experiment)
        self.cells = self._make_cells()
        n_runs = sum(len(cell.seeds) for cell in self.cells)
        if n_runs > MAX_RUNS:
            raise InputError(
                f"{n_runs:,} runs are over the limit of {MAX_RUNS:,}. Use fewer seeds."
            )

    @property
    def recorded_scores(self) -> list[Score]:
        """All that the runs record, in the order of their columns."""
        scores = [
            score
            for score in SCORES.values()
            if score.name in self.requested_scores or not score.on_request
        ]
        for name in self.experiment.registered_scores:
            scores.append(Score(name, name, registered.find("score", name)))
        return scores

    def _make_cells(self) -> list[Cell]:
        cells: dict[str, Cell] = {}
        for branch in sweep.branches(self.experiment, self._algorithm_named):
            if branch.ignores_k:
                self.without_k.update(branch.axes["algorithm"])
            for settings, uses in branch.combinations():
                self.used |= uses
                identity = repr(sorted(settings.items()))
                cells.setdefault(identity, Cell(settings)).cases.add(branch.case)
        return list(cells.values())

    def _function(self, group: str, cell: Cell) -> str:
        return str(self.experiment.definitions[group][cell.settings[group]]["function"])

    def source(self, cell: Cell) -> str:
        """Return the name of a cell's dataset function."""
        return self._function("dataset", cell)

    def algorithm(self, cell: Cell) -> Algorithm:
        """Return a cell's algorithm, with any registered kernel and solver that the cell names."""
        return self._algorithm_named(self._function("algorithm", cell)).for_cell(cell.settings)

    def data(self, cell: Cell) -> Dataset:
        """Return a cell's prepared data."""
        return self.datasets.get(self.source(cell), cell.settings)

    def inputs(self) -> set[Path]:
        """Return the files that the cells read."""
        of_files = [cell.settings for cell in self.cells if self.source(cell) == "file"]
        return {user_path(cell["dataset.path"]) for cell in of_files if "dataset.path" in cell}

    def load_and_check(self, cells: Sequence[Cell]) -> None:
        """Load the data, fill in each k that is not given, and refuse any cell that cannot run."""
        memory = self.experiment.memory
        for cell in cells:
            settings, algorithm = cell.settings, self.algorithm(cell)
            _check_counts(settings)
            if self.source(cell) in DATASETS and "dataset.n_samples" in settings:
                n_planned: int = settings["dataset.n_samples"]
                if "sample" in settings:
                    n_planned = min(n_planned, settings["sample"])
                algorithm.check_size(n_planned, settings, memory)  # before they are generated
            data = self.data(cell)
            if "k" in settings:
                _settle_k(settings, data, algorithm)
            algorithm.check_size(data.n_points, settings, memory)
            algorithm.check_data(data.X, settings)


def _check_counts(settings: Settings) -> None:
    if settings.get("k") == "auto":
        raise InputError("k=auto is for `kkexp cluster FILE`. Here, give numbers: k=2,3,4.")
    if settings.get("best_of", 0) > settings["seeds"]:
        raise InputError(
            f"best_of={settings['best_of']} needs at least that many seeds, and seeds="
            f"{settings['seeds']}. Raise seeds, or lower best_of."
        )


def _settle_k(settings: Settings, data: Dataset, algorithm: Algorithm) -> None:
    """Where no k is given, take the number of classes, or else leave k to the algorithm."""
    if settings["k"] is None:
        if data.y is not None:
            settings["k"] = len(data.classes)
        elif algorithm.needs_k:
            raise InputError("how many clusters? Give one number, as k=3, or several: k=2,3,4.")
        else:
            del settings["k"]
            return
    if not has_distinct(data.X, settings["k"]):
        remedy = "Use a smaller k"
        if data.n_points == settings.get("sample"):
            remedy += ", or a larger sample="
        raise InputError(
            f"k={settings['k']} is more than the number of distinct points among the "
            f"{data.n_points} of dataset '{settings['dataset']}'. {remedy}."
        )


def _require_registered(experiment: Experiment) -> None:
    """Refuse a function that is unknown here, and note the files that registered the others."""
    files = []
    for group, name in experiment.registered:
        if name not in registry.names(group):
            what = f"{group} function" if group in experiment.definitions else group
            flags = shlex.join(experiment.import_flags) or "--import FILE.py"
            raise InputError(
                f"{unknown(what, name, registry.names(group))} A config never imports code: for "
                f"your own, pass the file that registers it, as {flags}"
            )
        if file := registered.source_file(group, name):
            files.append(os.path.relpath(file))
    experiment.imports = list(dict.fromkeys(files))


def refuse_or_drop_unused(plans: Sequence[Plan], overrides: Settings) -> None:
    """Refuse an override that no cell uses, and drop or refuse such parameters of a config."""
    used = {key for plan in plans for key in plan.used}
    for plan in plans:
        _drop_unused_parameters(plan.experiment, used, overrides)
    for key, value in overrides.items():
        if key not in used:
            keys = [*BRANCHES, "solver"] if "solver" in overrides else BRANCHES
            methods = {cell.label(keys) for plan in plans for cell in plan.cells}
            remedy = f"Give kernel.{key}=." if f"kernel.{key}" in used else "Leave it out."
            raise InputError(
                f"{key}={show(tuple(values_of(key, value)))} has no effect on "
                f"{' or '.join(sorted(methods)[:3])}. {remedy}"
            )
    _refuse_settings_of_unrecorded_scores(plans, overrides)


def _drop_unused_parameters(experiment: Experiment, used: set[str], overrides: Settings) -> None:
    """Leave out the parameters of functions that an override replaced, and refuse any other.

    So the stored config has none. One of an earlier release may, and gets only a warning.
    """
    for layer in (experiment.settings, *experiment.cases.values()):
        for key in [key for key in layer if key not in used and key not in SETTINGS]:
            if not _is_overridden(key, overrides):
                if not experiment.format or key in overrides:
                    raise misspelt(key, {*used, *PARAMETERS})
                log.warning("%s in %s has no effect", key, experiment.file)
            del layer[key]


def _refuse_settings_of_unrecorded_scores(plans: Sequence[Plan], overrides: Settings) -> None:
    """Refuse an override such as nmi_norm= if no run records the score that it is for."""
    recorded = {score.name for plan in plans for score in plan.recorded_scores}
    for score in SCORES.values():
        given = [key for key in score.settings if key in overrides]
        if given and score.name not in recorded:
            raise InputError(
                f"{given[0]}= has no effect, since no table shows {score.title}. "
                f"Add columns={score.name}_mean, or leave it out."
            )


def _is_overridden(parameter: str, overrides: Settings) -> bool:
    """Say whether a file's parameter is for a function that an override has replaced."""
    if parameter in overrides:
        return False
    group = parameter.partition(".")[0]
    return group in overrides or (group == "kernel" and "algorithm" in overrides)
