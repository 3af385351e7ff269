"""From `kkexp cluster FILE OVERRIDE ...` to the experiment that its folder stores, and back."""

import logging
import shlex
from dataclasses import replace

from kkexp.config.configs import ROOT, Configs
from kkexp.config.experiment import Experiment
from kkexp.config.loading import load
from kkexp.config.overrides import Overrides
from kkexp.config.settings import METHOD, Settings, show, values_of
from kkexp.core.kernels import KERNELS, Radial
from kkexp.errors import InputError
from kkexp.runner.algorithms import KMeans
from kkexp.runner.cells import Plan
from kkexp.runner.datasets import data_settings

log = logging.getLogger("kkexp")

DEFAULT_RULE_CONFIG = str(ROOT / "conf" / "cluster.yaml")
NAMED_METHOD_CONFIG = str(ROOT / "conf" / "cluster_kernel.yaml")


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
    return "gamma" in settings or values_of("h", settings.get("h", "auto")) != ["auto"]


def means_data_as_given(settings: Settings) -> bool:
    """Say whether the settings leave no bandwidth to choose, so that scaling would distort them."""
    kernels = values_of("kernel", settings.get("kernel", "gaussian"))
    has_bandwidth = all(name in KERNELS and issubclass(KERNELS[name], Radial) for name in kernels)
    is_kmeans = "kmeans" in values_of("algorithm", settings.get("algorithm"))
    return _gives_bandwidth(settings) or not has_bandwidth or is_kmeans


def _names_method(settings: Settings) -> bool:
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
    first = data_settings(plan.cells[0].settings)
    if plan.source(plan.cells[0]) != "file" or "dataset.path" not in first:
        raise InputError("`cluster: true` needs dataset=file, and dataset.path=FILE.")
    for cell in plan.cells:
        other = data_settings(cell.settings)
        swept = [key for key in first | other if other.get(key) != first.get(key)]
        if swept:
            raise InputError(
                f"`cluster` compares partitions of the same data. Give one {swept[0]}=."
            )
        if not isinstance(plan.algorithm(cell), KMeans):
            raise InputError(
                f"`cluster` cannot use algorithm={cell.settings['algorithm']}. Compare algorithms "
                "with `kkexp dataset=file dataset.path=FILE`."
            )
        if cell.settings.get("kernel", "gaussian") not in KERNELS:
            raise InputError(
                f"`cluster` cannot label new rows with kernel={cell.settings['kernel']}. Run it "
                "as an experiment: kkexp dataset=file dataset.path=FILE k=3"
            )
    ks = {cell.settings["k"] for cell in plan.cells}
    if ks == {1}:
        raise InputError("k=1 leaves nothing to choose. Give k=2 or more, or leave k out.")
    if len(ks) > 1 and ks & {"auto", None}:
        raise InputError("`cluster` takes k=auto alone, or numbers, such as k=2,3,4.")


def repeat_command(experiment: Experiment, chosen_cell: Settings | None) -> str:
    """Return the command that gives the same labels. A named method has its `chosen_cell`."""
    given = experiment.settings
    path = (chosen_cell or given).get("dataset.path") or _path_in_definition(experiment)
    config = DEFAULT_RULE_CONFIG if chosen_cell is None else NAMED_METHOD_CONFIG
    defaults = load(Configs(), config, {"dataset.path": path}).settings
    keys = [key for key in given if given[key] != defaults.get(key)]
    values = given
    if chosen_cell is not None:
        bandwidth = "gamma" if "gamma" in given else "h"
        keys = [key for key in ("k", "kernel", "cut", bandwidth, "solver", *keys) if key != "scale"]
        if chosen_cell["scale"] != "none":  # a numeric bandwidth would turn scaling off
            keys.append("scale")
        values = chosen_cell
    words = ["kkexp", "cluster", path]
    for key in dict.fromkeys(keys):
        if key in values:
            words.append(f"{key}={show(tuple(values_of(key, values[key])))}")
    return shlex.join(words)


def _path_in_definition(experiment: Experiment) -> str:
    """Return the file of a dataset that a user's own config defines."""
    return str(next(iter(experiment.definitions["dataset"].values()))["path"])
