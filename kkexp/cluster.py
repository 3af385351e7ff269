"""`kkexp cluster`: sweep the bandwidths, choose one cell without labels, and label every row."""

import logging
import shlex
from copy import copy
from dataclasses import replace

import pandas as pd

from kkexp import job
from kkexp.errors import InputError
from kkexp.reporting.columns import DEFAULT
from kkexp.reporting.finding import Finding
from kkexp.reporting.formats import to_csv
from kkexp.reporting.pages import cluster_page
from kkexp.reporting.tables import build_tables
from kkexp.runner.algorithms import KMeans, method_of, with_bandwidth
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.configs import ROOT, Configs
from kkexp.runner.datasets import data_settings
from kkexp.runner.experiment import TableSpec, load
from kkexp.runner.overrides import Overrides
from kkexp.runner.settings import Settings, show
from kkexp.selection.choice import bandwidths
from kkexp.selection.decision import decide
from kkexp.selection.evidence import Evidence
from kkexp.selection.extension import extend
from kkexp.store.folder import Folder

log = logging.getLogger("kkexp")
RECIPE = str(ROOT / "conf" / "cluster.yaml")
CHAPTER = {
    "bandwidth": TableSpec(list(DEFAULT), ["h"], "like"),
    "objective": TableSpec(
        ["objective_found", "objective_true", "ari_selected", "verdict"], ["h"], "like"
    ),
    "init": TableSpec(["ari_min", "ari_median", "ari_max"], ["init"]),
}


def plan_for(configs: Configs, path: str, overrides: Overrides) -> Plan:
    """Plan the search of a file."""
    overrides.forbid("cluster", "experiment", "published")
    for key in overrides.settings.keys() & {"dataset", "dataset.path"}:
        raise InputError(f"`cluster` reads {path}. Leave out {key}=.")
    settings = overrides.settings | {"dataset.path": path}
    if "gamma" in settings or settings.get("h", "auto") != "auto":
        settings = {"kernel": "gaussian"} | settings  # the local kernel's h is not in data units
    return job.plan(configs, [RECIPE], replace(overrides, settings=settings))[0]


def _check(plan: Plan) -> None:
    first = data_settings(plan.cells[0].settings)
    for cell in plan.cells:
        for key, value in data_settings(cell.settings).items():
            if value != first.get(key):
                raise InputError(
                    f"`cluster` compares partitions of the same data. Give one {key}=."
                )
        if not isinstance(cell.algorithm, KMeans):
            raise InputError(
                f"`cluster` cannot use algorithm={cell.settings['algorithm']}. Compare algorithms "
                "with `kkexp dataset=file dataset.path=FILE`."
            )
        if cell.settings["k"] < 2:
            raise InputError("k=1 leaves nothing to choose. Give k=2 or more.")


def _spread(cell: Cell, evidence: Evidence) -> list[Cell]:
    """Turn h=auto into a cell for each bandwidth that is worth trying."""
    if cell.settings.get("h") != "auto":
        return [cell]
    return [
        replace(cell, settings=with_bandwidth(cell.settings | {"h": h}))
        for h in bandwidths(evidence, method_of(cell.settings))
    ]


def search(plan: Plan, options: Settings) -> tuple[job.Done, Finding]:
    """Run the sweep, choose a cell, and give each row its cluster."""
    first = plan.cells[0]
    data = plan.datasets.get(first.source, first.settings | {"sample": None})
    if data.reading is None:
        raise InputError("`cluster: true` needs dataset=file.")
    _check(plan)
    evidence = Evidence(plan.data(first).X)
    plan.cells = [one for cell in plan.cells for one in _spread(cell, evidence)]
    done = job.complete(plan, options)
    if not (cells := done.results.finished):
        raise InputError(done.results.failures[0])
    decision = decide(evidence, [c.outcome.labels for c in cells], [c.method.k for c in cells])
    chosen = cells[decision.chosen]
    labels, refitted = chosen.outcome.labels, True
    if len(labels) < len(data.X):
        labels, refitted = extend(data.X, labels, chosen.method, plan.experiment.memory)
    return done, Finding(cells, decision, data, data.reading, labels, refitted)


def _variant(plan: Plan, cells: list[Cell], *tables: str) -> Plan:
    variant = copy(plan)
    variant.experiment = replace(plan.experiment, tables={name: CHAPTER[name] for name in tables})
    variant.cells = cells
    return variant


def _add_chapter_tables(done: job.Done, chosen: Cell, options: Settings) -> None:
    """Add the chapter's tables, for the chosen kernel and cut. Comparing starts takes more runs."""
    plan, results = done.results.plan, done.results
    alike = {key: value for key, value in chosen.settings.items() if key not in ("h", "gamma")}
    for cell in plan.cells:
        cell.cases = {"like"} if cell.matches(alike) else set()
    view = replace(results, plan=_variant(plan, plan.cells, "bandwidth", "objective"))
    inits = dict.fromkeys(["random_labels", "k-means++", chosen.settings["init"]])
    starts = [replace(chosen, settings=chosen.settings | {"init": init}) for init in inits]
    more = job.complete(_variant(plan, starts, "init"), options | {"cache": False})
    done.tables |= build_tables(view, done.runs) | more.tables
    more.runs["cell"] += len(results.finished)
    done.runs = pd.concat([done.runs, more.runs], ignore_index=True)


def _repeat(plan: Plan, finding: Finding) -> str:
    """Return the command that fits the chosen cell alone."""
    settings, given = finding.chosen.cell.settings, plan.experiment.settings
    usual = load(Configs(), RECIPE, {}).settings | {"dataset.path": settings["dataset.path"]}
    keys = ["k", "kernel", "cut", "gamma" if "gamma" in given else "h", "solver"]
    keys += [key for key in given if given[key] != usual.get(key)]
    words = [f"{key}={show(settings[key])}" for key in dict.fromkeys(keys) if key in settings]
    return shlex.join(["kkexp", "cluster", settings["dataset.path"], *words])


def cluster(plan: Plan, options: Settings, folder: Folder, command: str) -> tuple[str, bool]:
    """Search, and write the folder. Returns the text to print, and whether every cell ran."""
    folder.check([*job.file_names(plan), "labels.csv", "report.html"])
    done, finding = search(plan, options)
    sweep = next(iter(done.tables.values()))
    done.tables = {"choice": replace(finding.choice_table(sweep), name="choice")}
    done.tables |= {"k": finding.k_table()} if len(finding.decision.winners) > 1 else {}
    done.tables["clusters"], verdict = finding.clusters_table(), []
    if finding.chosen.n_classes:
        _add_chapter_tables(done, finding.chosen.cell, options)
        verdict = finding.verdict(sweep, done.tables["objective"])
    repeat = _repeat(plan, finding)
    files = {"labels.csv": to_csv(finding.labels_frame()).encode()}
    files |= cluster_page(finding, done.tables, verdict, repeat, options.get("figures", False))
    log.info("wrote labels.csv and report.html in %s", done.write(folder, command, files))
    return finding.text(done.tables, verdict, repeat), not done.results.failures
