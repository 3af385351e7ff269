"""The plan of an experiment: its sweeps as cells, and the checks that come before any cell runs.

A setting multiplies only the cells that use it: `algorithm=kmeans,kernel_kmeans h=1,2` is three
cells. So the settings that decide which others matter, the `BRANCHES`, are chosen first.
"""

import logging
import math
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from kkexp.config import registry
from kkexp.config.configs import Config, to_yaml
from kkexp.config.settings import (
    BRANCHES,
    DATA,
    MAX_CELLS,
    MAX_RUNS,
    PARAMETERS,
    RUNS,
    SETTINGS,
    Settings,
    misspelt,
    referenced_setting,
    spellings,
    values_of,
    with_bandwidth,
    without,
)
from kkexp.core.kinds import ANY, show
from kkexp.core.repeats import has_distinct
from kkexp.core.scores import SCORES, Score
from kkexp.data.dataset import Dataset
from kkexp.errors import InputError, unknown
from kkexp.files import user_path
from kkexp.runner.algorithms import ALGORITHMS, Algorithm
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.datasets import GENERATORS, Datasets, dataset_uses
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


@dataclass
class _Branch:
    """The cells of one case that share their dataset, algorithm, kernel and affinity."""

    case: str
    algorithm: Algorithm
    uses: set[str]  # the settings that can matter here, whether or not they were given
    axes: dict[str, list[Any]]  # the values to try, of each of those that was given
    ignores_k: bool  # whether k was given to an algorithm that takes none

    def combinations(self) -> Iterator[tuple[Settings, set[str]]]:
        """Yield the settings of each cell, and the names of all that can matter to it."""
        for values in product(*self.axes.values()):
            settings = dict(zip(self.axes, values, strict=True))
            _resolve_references(settings)
            ignored = self.algorithm.ignores(settings)
            unset = [key for key, value in settings.items() if _is_unset(key, value)]
            settings = without(settings, [*ignored, *unset])
            if not isinstance(self.algorithm, Clusterer):  # whose gamma may mean anything
                settings = with_bandwidth(settings)
            yield settings, self.uses.difference(ignored)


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
        self.requested_scores = scores
        experiment.registered_scores = tuple(name for name in scores if name not in SCORES)
        _require_registered(experiment)
        self._algorithms = {
            name: _algorithm(definition["function"])
            for name, definition in experiment.definitions["algorithm"].items()
        }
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
            scores.append(Score(name, name, registry.find("score", name)))
        return scores

    def _make_cells(self) -> list[Cell]:
        cells: dict[str, Cell] = {}
        for branch in self._branches():
            if branch.ignores_k:
                self.without_k.update(branch.axes["algorithm"])
            for settings, uses in branch.combinations():
                self.used |= uses
                identity = repr(sorted(settings.items()))
                cells.setdefault(identity, Cell(settings)).cases.add(branch.case)
        return list(cells.values())

    def _branches(self) -> list[_Branch]:
        """Return the branches in order, or refuse too many cells before any is made."""
        experiment = self.experiment
        branches, count = [], 0
        for case_name, case in experiment.cases.items():
            given = experiment.settings | case
            datasets = values_of("dataset", given["dataset"])
            for dataset, name in product(datasets, values_of("algorithm", given["algorithm"])):
                algorithm = self._algorithms[name]
                for branch in _branches_of(experiment, case_name, dataset, name, algorithm):
                    branches.append(branch)
                    count += math.prod(len(values) for values in branch.axes.values())
                    if count > MAX_CELLS:
                        raise InputError(
                            f"this sweep has {count:,} cells or more, and the limit is "
                            f"{MAX_CELLS:,}. Sweep fewer values, or split it into several runs."
                        )
        return branches

    def source(self, cell: Cell) -> str:
        """Return the name of a cell's dataset function."""
        return str(self.experiment.definitions["dataset"][cell.settings["dataset"]]["function"])

    def algorithm(self, cell: Cell) -> Algorithm:
        """Return a cell's algorithm, with any registered kernel and solver that the cell names."""
        return self._algorithms[cell.settings["algorithm"]].for_cell(cell.settings)

    def data(self, cell: Cell) -> Dataset:
        """Return a cell's prepared data."""
        return self.datasets.get(self.source(cell), cell.settings)

    def inputs(self) -> set[Path]:
        """Return the files that the cells read."""
        of_files = [cell.settings for cell in self.cells if self.source(cell) == "file"]
        return {user_path(cell["dataset.path"]) for cell in of_files if "dataset.path" in cell}

    def load_and_check(self) -> None:
        """Load the data, fill in each k that is not given, and refuse any cell that cannot run."""
        memory = self.experiment.memory
        for cell in self.cells:
            settings, algorithm = cell.settings, self.algorithm(cell)
            _check_counts(settings)
            if self.source(cell) in GENERATORS and "dataset.n_samples" in settings:
                n_planned: int = settings["dataset.n_samples"]
                if "sample" in settings:
                    n_planned = min(n_planned, settings["sample"])
                algorithm.check_size(n_planned, settings, memory)  # before they are generated
            data = self.data(cell)
            if "k" in settings:
                _settle_k(settings, data, algorithm)
            algorithm.check_size(data.n_points, settings, memory)
            algorithm.check_data(data.X, settings)

    def as_yaml(self) -> str:
        """Return the resolved config, with the settings that tell its cells apart."""
        all_settings = [cell.settings for cell in self.cells]
        keys = self.experiment.swept_settings(all_settings) or ["algorithm"]
        cells = [{key: cell[key] for key in keys if key in cell} for cell in all_settings]
        return to_yaml(self.experiment.as_config() | {"cells": cells})


def _algorithm(function: str) -> Algorithm:
    """Return a built-in algorithm, or a registered clusterer as one."""
    if function in ALGORITHMS:
        return ALGORITHMS[function]
    return Clusterer(registry.find("algorithm", function))


def _branches_of(
    experiment: Experiment, case_name: str, dataset: str, algorithm_name: str, algorithm: Algorithm
) -> Iterator[_Branch]:
    """Yield a branch for each kernel and affinity of one dataset and one algorithm."""
    case = experiment.cases[case_name]
    defaults = experiment.default_layers(dataset, algorithm_name)
    layers = [*defaults, experiment.settings, case]
    merged = _merged(layers, first_keys=[*experiment.settings, *case])
    dataset_function = experiment.definitions["dataset"][dataset]["function"]
    always_used = {"dataset", "algorithm", *dataset_uses(dataset_function), *DATA, *RUNS}

    kernels = values_of("kernel", merged.get("kernel"))
    for kernel, affinity in product(kernels, values_of("affinity", merged.get("affinity"))):
        chosen = dict(zip(BRANCHES, (dataset, algorithm_name, kernel, affinity), strict=True))
        uses = always_used | set(algorithm.uses(merged | chosen))
        _refuse_unknown_parameters(defaults, uses)
        if "h" in uses and not isinstance(algorithm, Clusterer):
            uses = (uses - {"h"}) | {_strongest_spelling("h", layers)}
        settings = {key: chosen.get(key, value) for key, value in merged.items()}
        axes = _axes(settings, uses, dataset_function)
        ignores_k = "k" not in uses and bool(merged.get("k"))
        yield _Branch(case_name, algorithm, uses, axes, ignores_k)


def _axes(settings: Settings, uses: set[str], dataset_function: str) -> dict[str, list[Any]]:
    """Return the values to try, of each setting that is used. A k that is not given is None."""
    axes = {}
    for key in settings:
        if key in uses:
            values = values_of(key, settings[key])
            axes[key] = [_checked_parameter(dataset_function, key, value) for value in values]
    if "k" in uses:
        axes.setdefault("k", [None])
    return axes


def _merged(layers: list[Settings], first_keys: list[str]) -> Settings:
    """Merge layers. The order of the keys is that of the sweep's loops, the outermost first."""
    values: Settings = {}
    for layer in layers:
        values |= layer
    return {key: values[key] for key in (*BRANCHES, *first_keys, *values) if key in values}


def _strongest_spelling(key: str, layers: list[Settings]) -> str:
    """Return the spelling of a setting in the last layer that gives it."""
    given = [spelling for layer in layers for spelling in spellings(key) if spelling in layer]
    return given[-1] if given else key


def _refuse_unknown_parameters(defaults: list[Settings], uses: set[str]) -> None:
    """Refuse a key of a dataset's or an algorithm's definition that its function does not take."""
    for layer in defaults:
        for key in layer:
            if key.startswith(("dataset.", "algorithm.")) and key not in uses:
                raise misspelt(key, uses)


def _checked_parameter(dataset_function: str, key: str, value: Any) -> Any:
    """Check a built-in dataset's parameter. A registered function checks its own."""
    is_built_in = dataset_function in registry.built_in("dataset")
    if is_built_in and key in PARAMETERS and not referenced_setting(key, value):
        return PARAMETERS[key].check(key, value)
    return value


def _resolve_references(settings: Settings) -> None:
    """Give each setting that is written ${other} that other's value in this cell."""
    for key, value in settings.items():
        chain = [key]
        while referenced := referenced_setting(chain[-1], settings[chain[-1]]):
            if referenced in chain or settings.get(referenced) is None:
                raise InputError(
                    f"{key}={value} has no value for dataset={settings['dataset']} algorithm="
                    f"{settings['algorithm']}: it needs one of {referenced}. Give that, or give "
                    f"{key} its own."
                )
            chain.append(referenced)
        if len(chain) > 1:
            settings[key] = SETTINGS.get(key, ANY).check(key, settings[chain[-1]])


def _is_unset(key: str, value: Any) -> bool:
    """null means "as if not given", except for k (the number of classes) and for a parameter."""
    return value is None and key != "k" and "." not in key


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
        raise InputError(
            f"k={settings['k']} is more than the number of distinct points among the "
            f"{data.n_points} of dataset '{settings['dataset']}'. Use a smaller k."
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
        if file := registry.source_file(group, name):
            files.append(os.path.relpath(file))
    experiment.imports = list(dict.fromkeys(files))


def refuse_or_drop_unused(
    plans: Sequence[Plan], configs: Sequence[Config], overrides: Settings
) -> None:
    """Refuse an override that no cell uses, and drop or refuse such parameters of a config."""
    used = {key for plan in plans for key in plan.used}
    for plan, config in zip(plans, configs, strict=True):
        _drop_unused_parameters(plan.experiment, config, used, overrides)
    for key, value in overrides.items():
        if key not in used:
            methods = {cell.label([*BRANCHES, "solver"]) for plan in plans for cell in plan.cells}
            meant = [name for name in (f"kernel.{key}", f"solver.{key}") if name in used]
            remedy = f"Give {meant[0]}=." if meant else "Leave it out."
            raise InputError(
                f"{key}={show(tuple(values_of(key, value)))} has no effect on "
                f"{' or '.join(sorted(methods)[:3])}. {remedy}"
            )
    _refuse_settings_of_unrecorded_scores(plans, overrides)


def _drop_unused_parameters(
    experiment: Experiment, config: Config, used: set[str], overrides: Settings
) -> None:
    """Leave out the parameters of functions that an override replaced, and refuse any other.

    In a stored config it is no typing mistake, so it gets only a warning.
    """
    for layer in (experiment.settings, *experiment.cases.values()):
        for key in [key for key in layer if key not in used and key not in SETTINGS]:
            if not _is_overridden(key, overrides):
                if not config.is_stored or key in overrides:
                    raise misspelt(key, {*used, *PARAMETERS})
                log.warning("%s in %s has no effect", key, config.file)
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
    return group in overrides or (group in ("kernel", "solver") and "algorithm" in overrides)
