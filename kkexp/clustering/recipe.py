"""From `kkexp cluster FILE OVERRIDE ...` to the experiment that its folder stores, and back."""

import logging
import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from kkexp.config.configs import ROOT, Configs
from kkexp.config.keywords import override_word
from kkexp.config.overrides import Overrides
from kkexp.config.settings import BANDWIDTH, METHOD, Settings, values_of
from kkexp.core.kernels import KERNELS
from kkexp.errors import InputError
from kkexp.runner.algorithms import KMeans
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.datasets import data_settings
from kkexp.runner.experiment import Experiment, load

log = logging.getLogger("kkexp")

DEFAULT_RULE_CONFIG = str(ROOT / "conf" / "cluster.yaml")
NAMED_METHOD_CONFIG = str(ROOT / "conf" / "cluster_kernel.yaml")
"""The two configs behind `cluster`. The second searches kernel k-means alone."""

KEPT_TABLE = "table.csv"
"""The file in which a folder keeps a table that was clustered from memory."""

NO_FILE = "<table>"
"""Stands for the file of a table in memory that no folder keeps."""


def file_of_frame(out: Path | None) -> str:
    """Return the file that a config names in place of a table in memory."""
    return str(out / KEPT_TABLE) if out else NO_FILE


def recipe(file: str, overrides: Overrides) -> tuple[str, Overrides]:
    """Return the config behind `kkexp cluster FILE`, and the overrides to apply to it."""
    overrides.forbid("cluster", "experiment", "published", "score", "pivot", "pool", "best")
    if overrides.globs:
        keys = " and ".join(f"{key}=" for key in overrides.globs)
        raise InputError(f"`cluster` takes no glob. Leave out {keys}.")
    for key in ("dataset", "dataset.path"):
        if key in overrides.settings:
            raise InputError(f"`cluster` reads {file}. Leave out {key}=.")
    settings = overrides.settings | {"dataset.path": file}
    if _gives_bandwidth(settings):  # the local kernel's h is not in the data's unit
        settings = {"kernel": "gaussian"} | settings
    if means_data_as_given(settings):
        settings = {"scale": "none"} | settings
    if _names_method(settings):
        return NAMED_METHOD_CONFIG, replace(overrides, settings=settings)
    if "seeds" in settings:
        log.info("seeds= counts the runs of kernel k-means, and the default rule has its own")
    return DEFAULT_RULE_CONFIG, replace(overrides, settings=settings)


def _gives_bandwidth(settings: Settings) -> bool:
    return any(values_of(key, settings[key]) != ["auto"] for key in BANDWIDTH if key in settings)


def means_data_as_given(settings: Settings) -> bool:
    """Say whether the settings leave no bandwidth to choose, so that scaling would distort them."""
    kernels = values_of("kernel", settings.get("kernel", "gaussian"))
    has_bandwidth = all(name in KERNELS and KERNELS[name].has_bandwidth for name in kernels)
    is_kmeans = "kmeans" in values_of("algorithm", settings.get("algorithm"))
    return _gives_bandwidth(settings) or not has_bandwidth or is_kmeans


def _names_method(settings: Settings) -> bool:
    """Say whether the settings ask for more than the default rule takes, which is k and h=auto."""
    method_keys = METHOD.keys() - {"k", "h"}
    return means_data_as_given(settings) or not method_keys.isdisjoint(settings)


def uses_default_rule(plan: Plan) -> bool:
    """Say whether the plan leaves the method open. Otherwise only kernel k-means is searched."""
    layers = [plan.experiment.settings, *plan.experiment.cases.values()]
    is_named = means_data_as_given(plan.cells[0].settings) or any(map(_names_method, layers))
    return not is_named


def check_plan(plan: Plan) -> None:
    """Refuse a plan whose cells are not partitions of one table by k-means."""
    if plan.experiment.prove or plan.experiment.pivot:
        raise InputError(
            "prove= and pivot= are for a sweep, such as: kkexp dataset=file dataset.path=FILE k=3"
        )
    first_data = data_settings(plan.cells[0].settings)
    if plan.source(plan.cells[0]) != "file" or "dataset.path" not in first_data:
        raise InputError("`cluster: true` needs dataset=file, and dataset.path=FILE.")
    for cell in plan.cells:
        _check_cell(plan, cell, first_data)
    ks = {cell.settings["k"] for cell in plan.cells}
    if ks == {1}:
        raise InputError("k=1 leaves nothing to choose. Give k=2 or more, or leave k out.")
    if len(ks) > 1 and ks & {"auto", None}:
        raise InputError("`cluster` takes k=auto alone, or numbers, such as k=2,3,4.")


def _check_cell(plan: Plan, cell: Cell, first_data: Settings) -> None:
    data = data_settings(cell.settings)
    swept = [key for key in first_data | data if data.get(key) != first_data.get(key)]
    if swept:
        raise InputError(f"`cluster` compares partitions of the same data. Give one {swept[0]}=.")
    method = [key for key in ("algorithm", "kernel") if key in cell.settings]
    words = " ".join(override_word(key, cell.settings[key]) for key in method)
    remedy = f"Run it as an experiment: kkexp dataset=file dataset.path=FILE {words} k=3"
    if not isinstance(plan.algorithm(cell), KMeans):
        raise InputError(f"`cluster` cannot use algorithm={cell.settings['algorithm']}. {remedy}")
    if cell.settings.get("kernel", "gaussian") not in KERNELS:
        raise InputError(
            f"`cluster` cannot label new rows with kernel={cell.settings['kernel']}. {remedy}"
        )


def command(file: str, words: Iterable[str]) -> str:
    """Return the command that clusters a file, or the Python call if there is no file."""
    if file == NO_FILE:
        return f"kkexp.cluster({', '.join(['table', *map(repr, words)])})"
    if file.startswith("-"):  # or it would be taken for a flag
        file = f"./{file}"
    return shlex.join(["kkexp", "cluster", file, *words])


def repeat_command(experiment: Experiment, chosen_cell: Settings | None) -> str:
    """Return the command that gives the same labels. A named method has its `chosen_cell`."""
    given = experiment.settings
    file = (chosen_cell or given).get("dataset.path") or _path_in_definition(experiment)
    if chosen_cell is None:
        settings = _changed_settings(given, DEFAULT_RULE_CONFIG, file)
    else:
        bandwidth = next((key for key in BANDWIDTH if key in given), "h")
        keys = ["k", "kernel", "cut", bandwidth, "solver"]
        keys += _changed_settings(given, NAMED_METHOD_CONFIG, file)
        settings = {key: chosen_cell[key] for key in keys if key in chosen_cell and key != "scale"}
        if settings["k"] == 1:  # which is an answer, and cannot be asked for
            settings = _changed_settings(given, NAMED_METHOD_CONFIG, file)
        elif chosen_cell["scale"] != "none":  # a numeric bandwidth would turn scaling off
            settings["scale"] = chosen_cell["scale"]
    return command(file, [override_word(key, value) for key, value in settings.items()])


def _changed_settings(given: Settings, config: str, file: str) -> Settings:
    """Return the settings that are not the config's own."""
    defaults = load(Configs(), config, {"dataset.path": file}).settings
    return {key: value for key, value in given.items() if value != defaults.get(key)}


def _path_in_definition(experiment: Experiment) -> str:
    """Return the file of a dataset that a user's own config defines."""
    return str(next(iter(experiment.definitions["dataset"].values()))["path"])
