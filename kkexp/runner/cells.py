"""An experiment to its cells: one for each combination of the settings that matter."""

import math
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from kkexp.config.experiment import Experiment
from kkexp.config.settings import (
    ANY,
    BRANCHES,
    DATA,
    MAX_CELLS,
    MAX_RUNS,
    PARAMETERS,
    RUNS,
    SETTINGS,
    Settings,
    leader,
    misspelt,
    show,
    values_of,
)
from kkexp.core.repeats import has_distinct
from kkexp.data.dataset import Dataset
from kkexp.errors import InputError, unknown
from kkexp.files import user_path
from kkexp.runner import registry
from kkexp.runner.algorithms import Algorithm, with_bandwidth
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.datasets import Datasets, check_parameter, parameters
from kkexp.runner.scores import SCORES, Score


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
        given = [key for key in keys if self.settings.get(key) is not None]
        return separator.join(f"{key}={show(self.settings[key])}" for key in given)


class Plan:
    """The cells of an experiment. Making one loads no data; `check_data` does."""

    def __init__(
        self, experiment: Experiment, scores: tuple[str, ...] = (), datasets: Datasets | None = None
    ) -> None:
        self.experiment = experiment
        self.datasets = datasets or Datasets()
        self.used: set[str] = set()
        self.without_k: set[str] = set()  # the algorithms that are given a k, and take none
        self.scores = scores  # the costly ones, which the runs record on request
        self._found = cache(registry.find)
        for name in experiment.scores:
            registry.score_named(name, experiment)
        experiment.registered_scores = tuple(name for name in scores if name not in SCORES)
        _require_registered(experiment)
        self.recorded_scores = [s for s in SCORES.values() if s.name in scores or not s.on_request]
        for name in experiment.registered_scores:
            self.recorded_scores.append(Score(name, name, registry.find("score", name)))
        branches, count = [], 0
        for name, case in experiment.cases.items():
            for algorithm, axes in self._branches(case):
                branches.append((name, algorithm, axes))
                count += math.prod(map(len, axes.values()))
                if count > MAX_CELLS:
                    raise InputError(
                        f"this sweep has {count:,} cells or more, and the limit is {MAX_CELLS:,}. "
                        "Sweep fewer values, or split it into several runs."
                    )
        cells: dict[str, Cell] = {}
        for name, algorithm, axes in branches:
            followers = [key for key, values in axes.items() if leader(key, values[0])]
            for values in product(*axes.values()):
                settings = _followed(dict(zip(axes, values, strict=True)), followers)
                settings = {
                    k: v for k, v in settings.items() if v is not None or k == "k" or "." in k
                }
                if not isinstance(algorithm, Clusterer):
                    settings = with_bandwidth(settings)
                identity = repr(sorted(settings.items()))
                cells.setdefault(identity, Cell(settings)).cases.add(name)
        self.cells = list(cells.values())
        if (runs := sum(len(cell.seeds) for cell in self.cells)) > MAX_RUNS:
            raise InputError(f"{runs:,} runs are over the limit of {MAX_RUNS:,}. Use fewer seeds.")

    def _branches(self, case: Settings) -> Iterator[tuple[Algorithm, dict[str, list[Any]]]]:
        """Yield an algorithm, and the values of the settings that it and its dataset use."""
        own, definitions = self.experiment.settings, self.experiment.definitions
        for dataset, name in product(*(values_of(key, (own | case)[key]) for key in BRANCHES[:2])):
            data, method = definitions["dataset"][dataset], definitions["algorithm"][name]
            source, algorithm = data["function"], self._found("algorithm", method["function"])
            takes = parameters(registry.find("dataset", source))
            layers = self.experiment.layers(dataset, name, case)
            merged = {key: value for layer in layers for key, value in layer.items()}
            merged = dict.fromkeys([*(k for k in BRANCHES if k in merged), *own, *case]) | merged
            for kernel, affinity in product(*(values_of(k, merged.get(k)) for k in BRANCHES[2:])):
                chosen = dict(zip(BRANCHES, (dataset, name, kernel, affinity), strict=True))
                uses = {"dataset", "algorithm", *takes, *DATA, *RUNS, *algorithm.uses(chosen)}
                for key in (key for layer in layers[:-2] for key in layer if "." in key):
                    if key not in uses:
                        raise misspelt(key, uses)
                if "h" in uses and not isinstance(algorithm, Clusterer):
                    given = [key for layer in layers for key in ("h", "gamma") if key in layer]
                    uses = uses - {"h"} | {given[-1]}
                self.used |= uses
                axes = {k: values_of(k, chosen.get(k, v)) for k, v in merged.items() if k in uses}
                axes = {k: [check_parameter(source, k, v) for v in axes[k]] for k in axes}
                if "k" in uses:
                    axes.setdefault("k", [None])
                elif merged.get("k"):
                    self.without_k.add(name)
                yield algorithm, axes

    def source(self, cell: Cell) -> str:
        """Return the name of a cell's dataset function."""
        return str(self.experiment.definitions["dataset"][cell.settings["dataset"]]["function"])

    def algorithm(self, cell: Cell) -> Any:
        """Return a cell's `Algorithm`."""
        name = self.experiment.definitions["algorithm"][cell.settings["algorithm"]]["function"]
        return self._found("algorithm", name)

    def inputs(self) -> set[Path]:
        """Return the files that the cells read."""
        files = [cell.settings for cell in self.cells if self.source(cell) == "file"]
        paths = {settings["dataset.path"] for settings in files if "dataset.path" in settings}
        return {user_path(path) for path in paths}

    def data(self, cell: Cell) -> Dataset:
        """Return a cell's prepared data."""
        return self.datasets.get(self.source(cell), cell.settings)

    def check_data(self, cells: Sequence[Cell]) -> None:
        """Load the data, settle each k, and refuse any cell that cannot run."""
        memory = self.experiment.memory
        for cell in cells:
            settings = cell.settings
            if settings.get("k") == "auto":
                raise InputError("k=auto is for `kkexp cluster FILE`. Here, give numbers: k=2,3,4.")
            if (
                self.source(cell) in registry.BUILT_IN["dataset"]
                and "dataset.n_samples" in settings
            ):
                self.algorithm(cell).refuse(settings["dataset.n_samples"], settings, memory)
            data = self.data(cell)
            if settings.get("k", 0) is None and data.y is None and not self.algorithm(cell).needs_k:
                del settings["k"]
            if "k" in settings:
                if settings["k"] is None and data.y is None:
                    raise InputError(
                        "how many clusters? Give one number, as k=3, or several: k=2,3,4."
                    )
                k = settings["k"] = settings["k"] or len(data.classes)
                if not has_distinct(data.X, k):
                    or_else = ", or a larger sample=" * (len(data.X) == settings.get("sample"))
                    raise InputError(
                        f"k={k} is more than the number of distinct points among the {len(data.X)} "
                        f"of dataset '{settings['dataset']}'. Use a smaller k{or_else}."
                    )
            if settings.get("best_of", 0) > settings["seeds"]:
                raise InputError(
                    f"best_of={settings['best_of']} needs at least that many seeds, and seeds="
                    f"{settings['seeds']}. Raise seeds, or lower best_of."
                )
            self.algorithm(cell).refuse(len(data.X), settings, memory)


def _followed(settings: Settings, followers: list[str]) -> Settings:
    """Give each setting that follows another that one's value in this cell."""
    for key in followers:
        chain = [key]
        while followed := leader(chain[-1], settings[chain[-1]]):
            if followed in chain or settings.get(followed) is None:
                raise InputError(
                    f"{key}={settings[key]} has no value for {Cell(settings).label(BRANCHES[:2])}: "
                    f"it needs one of {followed}. Give that, or give {key} its own."
                )
            chain.append(followed)
        settings[key] = SETTINGS.get(key, ANY).check(key, settings[chain[-1]])
    return settings


def _require_registered(experiment: Experiment) -> None:
    """Refuse a function that is unknown here, and note the files that registered the others."""
    for group, name in experiment.registered:
        if name not in registry.names(group):
            flags = shlex.join(experiment.import_flags) or "--import FILE.py"
            raise InputError(
                f"{unknown(f'{group} function', name, registry.names(group))} A config never "
                f"imports code: pass the file that registers it, as {flags}"
            )
    files = [registry.sources[key] for key in experiment.registered if key in registry.sources]
    experiment.imports = list(dict.fromkeys(map(os.path.relpath, files)))


def refuse_unused(plans: Sequence[Plan], overrides: Settings) -> None:
    """Refuse an override that no cell uses, and a key in a file that no cell could."""
    used = {key for plan in plans for key in plan.used}
    layers = [
        layer for p in plans for layer in (p.experiment.settings, *p.experiment.cases.values())
    ]
    for key in (key for layer in layers for key in layer if key not in used):
        replaced = key not in overrides and key.partition(".")[0] in overrides
        if key not in SETTINGS and not replaced:
            raise misspelt(key, {*used, *PARAMETERS})
    for key, value in overrides.items():
        if key not in used:
            chosen = {cell.label(BRANCHES) for plan in plans for cell in plan.cells}
            raise InputError(
                f"{key}={show(tuple(values_of(key, value)))} has no effect on "
                f"{' or '.join(sorted(chosen)[:3])}. Leave it out."
            )
