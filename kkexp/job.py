"""The one orchestrator, behind both doors: overrides, config, cells, runs, tables, files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from kkexp.errors import InputError, unknown
from kkexp.files import user_path
from kkexp.reporting import published
from kkexp.reporting.account import account, doubts
from kkexp.reporting.answer import Answer
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.columns import DEFAULT, parse_column
from kkexp.reporting.formats import Grid, table_files
from kkexp.reporting.tables import Table, wanted_scores
from kkexp.runner.cells import Plan, refuse_unused
from kkexp.runner.configs import PUBLISHED, Configs
from kkexp.runner.execute import execute
from kkexp.runner.experiment import STORED_OPTIONS, Experiment, load
from kkexp.runner.overrides import Overrides
from kkexp.runner.proofs import prove_cells
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scenes import SCENES
from kkexp.runner.settings import Settings
from kkexp.store import stored as store
from kkexp.store.folder import Folder
from kkexp.store.format1 import chosen_settings
from kkexp.store.provenance import provenance

if TYPE_CHECKING:
    from kkexp.reporting.figures.style import Drawing

Planner = Plan | Callable[[], Plan]
"""A plan, or how to make it if a figure turns out to need the data."""

log = logging.getLogger("kkexp")
MACHINE = ("jobs", "scheduler", "memory", "cache")
FILES = ("figures",)
PRESENTATION = ("columns", *FILES)
"""The options that say how cells are run, those that only make files, and all that show runs."""


def add_columns(experiment: Experiment, options: Settings) -> None:
    """Give each table its default columns if it names none, and those of columns=."""
    for spec in experiment.tables.values():
        columns = [*(spec.columns or DEFAULT), *options.get("columns", ())]
        spec.columns = list(dict.fromkeys(columns))


def plan(configs: Configs, names: Sequence[str], overrides: Overrides) -> list[Plan]:
    """Plan experiments, and refuse bad input before any cell runs or any file is written."""
    options, plans = overrides.options, []
    for name in names:
        experiment = load(configs, name, overrides.settings)
        if pinned := chosen_settings(user_path(name), experiment):
            log.info("%s is of format 1, so the cell that it chose is run, and no other", name)
            if {"h", "gamma"} & overrides.settings.keys():
                pinned = {k: v for k, v in pinned.items() if k not in ("h", "gamma")}
            experiment = load(configs, name, pinned | overrides.settings)
        experiment = replace(experiment, **{k: options[k] for k in STORED_OPTIONS if k in options})
        if experiment.cluster and experiment.prove:
            raise InputError(
                "prove=true is for a sweep: kkexp dataset=file dataset.path=FILE k=3 h=1"
            )
        add_columns(experiment, options)
        plans.append(Plan(experiment))
        plans[-1].scores = wanted_scores(experiment)
        for file in plans[-1].inputs() if "dataset.path" not in overrides.settings else ():
            if not file.exists():
                raise InputError(
                    f"{name} reads {file}, and there is no such file. Say where it is now, with "
                    "dataset.path=FILE."
                )
    refuse_unused(plans, overrides.settings)
    if "prove_steps" in options and not any(one.experiment.prove for one in plans):
        raise InputError("prove_steps= has no effect without prove=true. Give both.")
    for one in (one for one in plans if not one.experiment.cluster):  # `cluster` reads its own
        one.check_data(one.cells)
        for name in sorted(one.without_k):
            log.warning("'%s' takes no number of clusters, so k has no effect on it", name)
        tell_of([reading.facts() for reading in one.datasets.readings.values()])
    return plans


def tell_of(readings: Sequence[Settings]) -> None:
    """Log what was read from each table, and the doubts."""
    for level, words in ((logging.INFO, account), (logging.WARNING, doubts)):
        for lines in dict.fromkeys(tuple(words(reading)) for reading in readings):
            for line in lines:
                log.log(level, "%s", line)


def folders(plans: Sequence[Plan], out: Path | None, *, committed: bool = False) -> list[Folder]:
    """Return each plan's folder, and refuse before any work one that cannot take its files."""
    found = []
    for plan in plans:
        name, tables = plan.experiment.name, plan.experiment.tables
        found.append(
            Folder(out / name if out and (committed or plans[1:]) else out, name, committed)
        )
        files = [f"{table}.{end}" for table in tables for end in ("csv", "md", "tex")]
        files += ["labels.csv", "clusters.csv", "report.html"] if plan.experiment.cluster else []
        found[-1].check(["config.yaml", "runs.csv", *files], plan.inputs())
    return found


def drawings(plan: Planner, result: ExperimentResult) -> Iterator["Drawing"]:
    """Draw the experiment's figures, handing each the scenes that it needs."""
    from kkexp.reporting import figures

    for view in figures.views(result):
        if scene := SCENES.get(view.kind):
            plan = plan if isinstance(plan, Plan) else plan()
            view.scenes = {cell: scene(plan, one) for cell, one in view.cells.items()}
        yield figures.draw(view)


def _text(name: str, tables: dict[str, Table]) -> str:
    """Return the tables for a terminal, marking the rows that the chapter publishes."""
    numbers = [n for n in published.read_published(PUBLISHED) if n.table == name]
    cells = plan(Configs(), [name], Overrides({}, {}, {}))[0].cells if numbers else []
    grids = {n: Grid.of(t, published=published.marks(t, numbers, cells)) for n, t in tables.items()}
    return "\n\n".join(f"{n}\n" * (len(grids) > 1) + grid.text() for n, grid in grids.items())


def compute(
    plan: Plan, options: Settings, command: str = "", table: pd.DataFrame | None = None
) -> ExperimentResult:
    """Run a plan, and note what made its result. `cluster` can take a `table` for its file."""
    inputs = plan.inputs() if table is None else ()
    if plan.experiment.cluster:
        from kkexp import clustering

        result = clustering.search(plan, clustering.read(plan, table), options)
    else:
        result = execute(plan, plan.cells, options)
        if plan.experiment.prove:
            prove_cells(plan, result, options)
    made_by = provenance(command, inputs, registered=bool(plan.experiment.registered))
    return replace(result, provenance=made_by)


def _made_of(result: ExperimentResult, options: Settings, plan: Planner) -> dict[str, bytes]:
    """Return the figures and the page that a result has, or that were asked for."""
    files: dict[str, bytes] = {}
    if result.findings:
        from kkexp.reporting.figures import chosen
        from kkexp.reporting.pages import cluster_page

        files["report.html"] = cluster_page(result)
    for drawing in (
        (chosen.drawings(result) if result.findings else drawings(plan, result))
        if options.get("figures")
        else ()
    ):
        files |= drawing.files()
    return files


def present(
    result: ExperimentResult,
    options: Settings,
    folder: Folder | None,
    plan: Planner,
    say: Callable[[str], object] = len,
) -> None:
    """Write a result's folder, if it has one, and `say` its text."""
    tables, path = tables_of(result), None
    for name in (parse_column(text)[0] for text in options.get("columns", ())):
        if all(table.frame[name].isna().all() for table in tables.values() if name in table.frame):
            log.warning(
                "%s is blank: no cell has what it needs, such as true labels or prove=true", name
            )
    if folder:
        files = _made_of(result, options, plan)
        for table in tables.values():
            files |= table_files(table.repeatable() if folder.committed else table)
        path = store.write(result, folder, files)
    if result.findings:
        asked = [f"choice\n{Grid.of(tables['choice']).text()}"] * ("columns" in options)
        say("\n\n".join([Answer(result.findings, tables).text(), *asked]))
        tell_of([result.findings["reading"]])
    else:
        say(_text(result.experiment.name, tables))
    if path:
        log.info("wrote %s%s", "labels.csv and report.html in " * bool(result.findings), path)


def check(configs: Configs, overrides: Overrides) -> tuple[list[published.Comparison], list[str]]:
    """Recompute, without the cache, what a published file names. Also returns failed cells."""
    overrides.forbid("check", "out", "figures")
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
