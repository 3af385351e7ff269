"""`dataset=glob(*)` and `algorithm=glob(*)`: the names that match, and that can run as they are."""

import logging
from dataclasses import replace

from kkexp.config.configs import Configs
from kkexp.config.loading import load
from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.runner import registry
from kkexp.runner.cells import Plan


def _try(configs: Configs, experiment: str, settings: Settings) -> None:
    plan = Plan(load(configs, experiment, settings))
    for name in getattr(plan.algorithm(plan.cells[0]), "required", ()):
        if not plan.cells[0].settings.keys() & {name, f"algorithm.{name}"}:
            raise InputError(f"it needs algorithm.{name}=.")
    plan.check_data(plan.cells)


def expanded(configs: Configs, experiment: str, overrides: Overrides) -> Overrides:
    """Return the overrides with each glob as a sweep, and say what was skipped."""
    found: Settings = {}
    for group, glob in overrides.globs.items():
        names, found[group] = (
            glob.filter(sorted({*configs.files(group), *registry.names(group)})),
            [],
        )
        for name in names:
            try:
                _try(configs, experiment, overrides.settings | {group: name})
                found[group].append(name)
            except InputError as error:
                logging.getLogger("kkexp").info("skipped %s=%s: %s", group, name, error)
        if not found[group]:
            raise InputError(
                f"{group}={overrides.typed[group]} matches nothing that can run. See `kkexp list`."
            )
    return replace(overrides, settings=found | overrides.settings, globs={})
