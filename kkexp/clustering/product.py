"""Clustering a table, as the flows see it: the steps that `flows.products.Product` names."""

import logging
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from kkexp.clustering import folder, format1, rule, search
from kkexp.clustering import present as presenting
from kkexp.clustering.audit import audit, of_model
from kkexp.clustering.compare import compare
from kkexp.clustering.folder import read
from kkexp.clustering.recipe import check_plan
from kkexp.clustering.records import prepared
from kkexp.clustering.result import Clustering
from kkexp.clustering.tables import tables_of
from kkexp.clustering.tables import typed_runs as runs_of
from kkexp.config.configs import Configs
from kkexp.config.experiment import Experiment
from kkexp.config.loading import load
from kkexp.config.overrides import Overrides
from kkexp.config.settings import READING, Settings
from kkexp.data.read.reading import Reading
from kkexp.reporting.results import with_options
from kkexp.reporting.tables import wanted_scores
from kkexp.runner.cells import Plan
from kkexp.store.folder import Folder
from kkexp.store.manifest import MANIFEST, input_entry, is_same_input
from kkexp.store.provenance import provenance
from kkexp.store.results import cell_facts
from kkexp.store.stored import CONFIG, StoredFolder

__all__ = [
    "audit",
    "check_input",
    "compare",
    "compute",
    "file_names",
    "plan",
    "present",
    "read",
    "runs_of",
    "tables_of",
]

log = logging.getLogger("kkexp")


def plan(experiment: Experiment, overrides: Overrides) -> Plan:
    """Return the plan of a config that says `cluster: true`."""
    if pinned := format1.chosen_settings(experiment):
        log.info("%s is of format 1, so only the cell that it chose is run", experiment.file)
        if "h" in overrides.settings or "gamma" in overrides.settings:
            pinned = {key: value for key, value in pinned.items() if key not in ("h", "gamma")}
        experiment = load(Configs(), str(experiment.file), pinned | overrides.settings)
    experiment = with_options(experiment, overrides.options)
    return Plan(experiment, wanted_scores(experiment))


def check_input(plan: Plan) -> None:
    """Refuse a plan that is no clustering of one table. The table is read when it is computed."""
    check_plan(plan)


def file_names(plan: Plan) -> list[str]:
    """Name the files that are sure to be written."""
    names = [CONFIG, "runs.csv", "labels.csv", "clusters.csv", "report.html"]
    return names + [f"choice.{ending}" for ending in ("csv", "md", "tex")]


def compute(plan: Plan, options: Settings, command: str) -> Clustering:
    """Cluster the plan's file. The config of a stored folder is repeated as it was recorded."""
    stored = _folder_to_repeat(plan)
    if stored is None:
        return _searched(plan, search.read(plan), options, command)
    recorded = folder.read_model(stored)[0]
    reading = search.read(plan, recorded=recorded["reading"])
    if recorded.get("rule", 1) != rule.VERSION:
        then = read(stored)
        if _can_stand_for(then, plan, reading):
            log.info(
                "%s was clustered by an earlier rule, so its own model gives these labels. To "
                "choose anew, run `kkexp cluster` on the file",
                stored.path,
            )
            return _repeated(then, plan, command)
        log.info("%s was clustered by an earlier rule, and today's chooses anew", stored.path)
    return _searched(plan, reading, options, command)


def compute_frame(plan: Plan, frame: pd.DataFrame, options: Settings, command: str) -> Clustering:
    """Cluster a DataFrame in place of the plan's file."""
    return _searched(plan, search.read(plan, frame), options, command)


def present(
    result: Clustering,
    plan: Callable[[], Plan],
    options: Settings,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> None:
    """Write a clustering's folder, and `echo` its answer. Its figures need no data."""
    presenting.present(result, options, folder, echo)


def _searched(plan: Plan, reading: Reading, options: Settings, command: str) -> Clustering:
    made_by = provenance(command, plan.inputs() if reading.path else (), registered=False)
    result = search.search(plan, reading, options)
    assert result.labeller is not None
    digest = prepared(reading, result.labeller.preparation).digest
    data_hashes = [{"dataset": plan.cells[0].settings["dataset"], "sha256": digest}]
    facts = cell_facts(result.sweep) | {"data_hashes": data_hashes, "rule": rule.VERSION}
    return replace(result, provenance=made_by | facts)


def _folder_to_repeat(plan: Plan) -> StoredFolder | None:
    """Return the folder whose own config this is, if the same table is to be read the same way."""
    config = plan.experiment.file
    if config.name != CONFIG or not (config.parent / MANIFEST).is_file():
        return None
    stored = StoredFolder(config.parent)
    if folder.MODEL not in stored or CONFIG in stored.changes():
        return None
    then, now = stored.experiment.settings, plan.experiment.settings
    if any(then.get(key) != now.get(key) for key in (*READING, "features")):
        return None
    if then.get("dataset.path") == now.get("dataset.path"):
        return stored
    moved_file = input_entry(min(plan.inputs()))
    is_same_file = any(is_same_input(file, moved_file) for file in stored.provenance["inputs"])
    return stored if is_same_file else None


def _can_stand_for(then: Clustering, plan: Plan, reading: Reading) -> bool:
    """Say whether a stored clustering answers the plan: the same settings, scores and labels."""
    elsewhere = {"dataset.path": None}
    if then.experiment.settings | elsewhere != plan.experiment.settings | elsewhere:
        return False
    if then.labeller is None or any(score not in then.runs for score in plan.scores):
        return False
    return not any(of_model(then, then.labeller, reading))


def _repeated(then: Clustering, plan: Plan, command: str) -> Clustering:
    """Return a stored clustering under a plan's config. It keeps the record of what made it."""
    inputs = [input_entry(file) for file in plan.inputs()]
    made_by = then.provenance | {"inputs": inputs, "repeated_by": command}
    return replace(then, experiment=plan.experiment, provenance=made_by)
