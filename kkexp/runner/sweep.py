"""Expand an experiment's sweeps into the settings of each cell.

A setting multiplies only the cells that use it: `algorithm=kmeans,kernel_kmeans h=1,2` is three
cells. So the settings that decide which others matter, the `BRANCHES`, are chosen first.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from kkexp.config.settings import (
    BRANCHES,
    DATA,
    MAX_CELLS,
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
from kkexp.core.kinds import ANY
from kkexp.errors import InputError
from kkexp.runner.algorithms import Algorithm
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.datasets import DATASETS, dataset_uses
from kkexp.runner.experiment import Experiment


@dataclass
class Branch:
    """The cells of one case that share their dataset, algorithm, kernel and affinity."""

    case: str
    algorithm: Algorithm
    uses: set[str]  # the settings that can matter here, whether or not they were given
    axes: dict[str, list[Any]]  # the values to try, of each of those that was given
    ignores_k: bool  # whether k was given to an algorithm that takes none

    @property
    def size(self) -> int:
        """The number of combinations."""
        return math.prod(len(values) for values in self.axes.values())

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


def _is_unset(key: str, value: Any) -> bool:
    """null means "as if not given", except for k (the number of classes) and for a parameter."""
    return value is None and key != "k" and "." not in key


def branches(experiment: Experiment, algorithm_named: Callable[[str], Algorithm]) -> list[Branch]:
    """Return an experiment's branches in order, or refuse too many cells before any is made."""
    all_branches, count = [], 0
    for case_name, case in experiment.cases.items():
        given = experiment.settings | case
        datasets = values_of("dataset", given["dataset"])
        for dataset, name in product(datasets, values_of("algorithm", given["algorithm"])):
            algorithm = algorithm_named(experiment.definitions["algorithm"][name]["function"])
            for branch in _branches_of(experiment, case_name, dataset, name, algorithm):
                all_branches.append(branch)
                count += branch.size
                if count > MAX_CELLS:
                    raise InputError(
                        f"this sweep has {count:,} cells or more, and the limit is {MAX_CELLS:,}. "
                        "Sweep fewer values, or split it into several runs."
                    )
    return all_branches


def _branches_of(
    experiment: Experiment, case_name: str, dataset: str, algorithm_name: str, algorithm: Algorithm
) -> Iterator[Branch]:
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
        yield Branch(case_name, algorithm, uses, axes, ignores_k)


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
    if dataset_function in DATASETS and key in PARAMETERS and not referenced_setting(key, value):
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
