"""The one orchestrator, behind both doors: overrides, config, cells, runs, tables, files."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kkexp.clustering import flow as clustering
from kkexp.config.configs import PUBLISHED, Configs
from kkexp.config.loading import load
from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings
from kkexp.errors import InputError, unknown
from kkexp.files import user_path
from kkexp.flows.present import FILES, tell_of, with_options
from kkexp.reporting import pivot, published
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.tables import wanted_scores
from kkexp.runner.cells import Plan, refuse_unused
from kkexp.runner.execute import execute
from kkexp.runner.globs import expanded
from kkexp.runner.proofs import prove_cells
from kkexp.runner.results import ExperimentResult
from kkexp.store.folder import Folder
from kkexp.store.format1 import chosen_settings
from kkexp.store.provenance import provenance

log = logging.getLogger("kkexp")
MACHINE = ("jobs", "scheduler", "memory", "cache")
"""The options that say how cells are run."""


def plan(configs: Configs, names: Sequence[str], overrides: Overrides) -> list[Plan]:
    """Plan experiments, and refuse bad input before any cell runs or any file is written."""
    if overrides.globs:
        overrides = expanded(configs, names[0], overrides)
    plans = [_plan(configs, name, overrides) for name in names]
    refuse_unused(plans, overrides.settings)
    if "prove_steps" in overrides.options and not any(one.experiment.prove for one in plans):
        raise InputError("prove_steps= has no effect without prove=true. Give both.")
    for one in (one for one in plans if not one.experiment.cluster):  # `cluster` reads its own
        one.check_data(one.cells)
        labelled = any(one.data(cell).y is not None for cell in one.cells)
        pivot.refuse(one.experiment, [cell.settings for cell in one.cells], labelled=labelled)
        for name in sorted(one.without_k):
            log.warning("'%s' takes no number of clusters, so k has no effect on it", name)
        tell_of([reading.facts() for reading in one.datasets.readings.values()])
    return plans


def _plan(configs: Configs, name: str, overrides: Overrides) -> Plan:
    experiment = load(configs, name, overrides.settings)
    if pinned := chosen_settings(user_path(name), experiment):
        log.info("%s is of format 1, so the cell that it chose is run, and no other", name)
        if {"h", "gamma"} & overrides.settings.keys():
            pinned = {key: value for key, value in pinned.items() if key not in ("h", "gamma")}
        experiment = load(configs, name, pinned | overrides.settings)
    experiment = with_options(experiment, overrides.options)
    if experiment.cluster and (experiment.prove or experiment.pivot):
        raise InputError(
            "prove= and pivot= are for a sweep, such as: kkexp dataset=file dataset.path=FILE k=3"
        )
    made = Plan(experiment)
    made.scores = wanted_scores(experiment)
    for file in made.inputs() if "dataset.path" not in overrides.settings else ():
        if not file.exists():
            raise InputError(
                f"{name} reads {file}, and there is no such file. Say where it is now, with "
                "dataset.path=FILE."
            )
    return made


def folders(plans: Sequence[Plan], out: Path | None, *, committed: bool = False) -> list[Folder]:
    """Return each plan's folder, and refuse before any work one that cannot take its files."""
    found = []
    for plan in plans:
        name, tables = plan.experiment.name, plan.experiment.tables
        found.append(
            Folder(out / name if out and (committed or plans[1:]) else out, name, committed)
        )
        files = [f"{table}.{end}" for table in tables for end in ("csv", "md", "tex")]
        files += ["pivot.csv", "pivot.md", "pivot.tex"] if plan.experiment.pivot else []
        files += ["labels.csv", "clusters.csv", "report.html"] if plan.experiment.cluster else []
        found[-1].check(["config.yaml", "runs.csv", *files], plan.inputs())
    return found


def compute(
    plan: Plan, options: Settings, command: str = "", table: pd.DataFrame | None = None
) -> ExperimentResult:
    """Run a plan, and note what made its result. `cluster` can take a `table` for its file."""
    reading = clustering.read(plan, table) if plan.experiment.cluster else None
    inputs = plan.inputs() if table is None else ()
    made_by = provenance(command, inputs, registered=bool(plan.experiment.registered))
    result = (
        clustering.search(plan, reading, options) if reading else execute(plan, plan.cells, options)
    )
    if plan.experiment.prove:
        prove_cells(plan, result, options)
    return replace(result, provenance=made_by)


def check(configs: Configs, overrides: Overrides) -> tuple[list[published.Comparison], list[str]]:
    """Recompute, without the cache, what a published file names. Also returns failed cells."""
    overrides.forbid("check", "out", *FILES)
    options = overrides.options
    numbers = published.read_published(overrides.path("published") or PUBLISHED)
    if only := options.get("experiment"):
        tables = {number.table for number in numbers}
        for name in set(only.split(",")) - tables:
            raise unknown("published table", name, tables)
        numbers = [number for number in numbers if number.table in only.split(",")]
        log.info("checking only the numbers of %s", only)
    known = configs.files("experiment")
    names = [name for name in dict.fromkeys(number.table for number in numbers) if name in known]
    for name in {number.table for number in numbers} - set(names):
        log.warning("%s Add its folder with --config-dir.", unknown("experiment", name, known))
    plans = plan(configs, names, overrides) if names else []
    results = [compute(one, options | {"cache": False}) for one in plans]
    comparisons = published.compare(numbers, {r.experiment.name: tables_of(r) for r in results})
    return comparisons, [failure for result in results for failure in result.failures]
