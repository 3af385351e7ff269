"""A stored folder's plan. Its data files may have moved since its cells named them."""

from collections.abc import Iterable
from dataclasses import replace

from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.flows import job
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.results import ExperimentResult
from kkexp.store.stored import CONFIG, Stored


def plan_of(stored: Stored, overrides: Overrides) -> Plan:
    """Plan a folder's config."""
    return job.plan(Configs(), [str(stored.path / CONFIG)], overrides)[0]


def _paths(cells: Iterable[Cell]) -> list[str]:
    return list(
        dict.fromkeys(c.settings["dataset.path"] for c in cells if "dataset.path" in c.settings)
    )


def as_stored(fresh: ExperimentResult, stored: ExperimentResult) -> ExperimentResult:
    """Return a recomputed result with its data files named as the stored one names them."""
    now, then = (_paths(one.cell for one in result.cells) for result in (fresh, stored))
    names = dict(zip(now, then, strict=False))
    for settings in (one.cell.settings for one in fresh.cells):
        if settings.get("dataset.path") in names:
            settings["dataset.path"] = names[settings["dataset.path"]]
    return replace(fresh)


def plan_of_cells(stored: Stored, overrides: Overrides) -> Plan:
    """Return a plan that loads a stored cell's data, wherever its file is now."""
    plan = plan_of(stored, overrides)
    then = _paths(one.cell for one in stored.result.cells)
    plan.datasets.moved = dict(zip(then, _paths(plan.cells), strict=False))
    return plan
