"""`dataset=glob(*)` and `algorithm=glob(*)`: the names that match, and that can run as they are."""

import logging
from dataclasses import replace

from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.runner import registry
from kkexp.runner.cells import Plan
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.experiment import load

log = logging.getLogger("kkexp")


def expanded(configs: Configs, experiment: str, overrides: Overrides) -> Overrides:
    """Return the overrides with each glob as a sweep, and say what was skipped."""
    sweeps: Settings = {}
    for group, glob in overrides.globs.items():
        sweeps[group] = []
        for name in glob.filter(sorted({*configs.files(group), *registry.names(group)})):
            try:
                _check_can_run(Plan(load(configs, experiment, overrides.settings | {group: name})))
            except InputError as error:
                log.info("skipped %s=%s: %s", group, name, error)
            else:
                sweeps[group].append(name)
        if not sweeps[group]:
            raise InputError(
                f"{group}={overrides.typed[group]} matches nothing that can run. See `kkexp list`."
            )
    return replace(overrides, settings=sweeps | overrides.settings, globs={})


def _check_can_run(plan: Plan) -> None:
    cell = plan.cells[0]
    algorithm = plan.algorithm(cell)
    if isinstance(algorithm, Clusterer):
        for name in algorithm.required:
            if name not in cell.settings and f"algorithm.{name}" not in cell.settings:
                raise InputError(f"it needs algorithm.{name}=.")
    plan.load_and_check(plan.cells)
