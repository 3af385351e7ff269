"""The one orchestrator, behind both doors: overrides, config, cells, runs, tables, files."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kkexp.errors import unknown
from kkexp.reporting import published
from kkexp.reporting.account import account, doubts
from kkexp.reporting.columns import DEFAULT
from kkexp.reporting.formats import Grid, table_files, to_csv
from kkexp.reporting.tables import Table, build_tables, wanted_scores
from kkexp.runner.cells import Plan, refuse_unused
from kkexp.runner.configs import PUBLISHED, Configs, to_yaml
from kkexp.runner.execute import execute
from kkexp.runner.experiment import load
from kkexp.runner.overrides import Overrides
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scenes import SCENES
from kkexp.runner.settings import Settings
from kkexp.store.folder import Folder

if TYPE_CHECKING:
    from kkexp.reporting.figures.style import Drawing

log = logging.getLogger("kkexp")


def plan(configs: Configs, names: Sequence[str], overrides: Overrides) -> list[Plan]:
    """Plan experiments, and refuse bad input before any cell runs or any file is written."""
    options, plans = overrides.options, []
    for name in names:
        experiment = load(configs, name, overrides.settings)
        experiment.memory = options.get("memory", experiment.memory)
        for spec in experiment.tables.values():
            columns = [*(spec.columns or DEFAULT), *options.get("columns", ())]
            spec.columns = list(dict.fromkeys(columns))
        plans.append(Plan(experiment))
        plans[-1].scores = wanted_scores(experiment)
    refuse_unused(plans, overrides.settings)
    for one in plans:
        one.check_data()
        for level, words in ((logging.INFO, account), (logging.WARNING, doubts)):
            for lines in dict.fromkeys(tuple(words(r)) for r in one.datasets.readings.values()):
                for line in lines:
                    log.log(level, "%s", line)
    return plans


def folders(plans: Sequence[Plan], out: Path | None, *, committed: bool = False) -> list[Folder]:
    """Return each plan's folder, and refuse before any work one that cannot take its files."""
    found = []
    for plan in plans:
        name, tables = plan.experiment.name, plan.experiment.tables
        found.append(
            Folder(out / name if out and (committed or plans[1:]) else out, name, committed)
        )
        files = [f"{table}.{end}" for table in tables for end in ("csv", "md", "tex")]
        files += ["labels.csv", "report.html"] if plan.experiment.cluster else []
        found[-1].check(["config.yaml", "runs.csv", *files], plan.inputs())
    return found


def drawings(plan: Plan, result: ExperimentResult) -> Iterator["Drawing"]:
    """Draw the experiment's figures, handing each the scenes that it needs."""
    from kkexp.reporting import figures

    for view in figures.views(result):
        if scene := SCENES.get(view.kind):
            view.scenes = {cell: scene(plan, one) for cell, one in view.cells.items()}
        if drawing := figures.draw(view):
            yield drawing


def _text(name: str, tables: dict[str, Table]) -> str:
    """Return the tables for a terminal, marking the rows that the chapter publishes."""
    numbers = [n for n in published.read_published(PUBLISHED) if n.table == name]
    cells = plan(Configs(), [name], Overrides({}, {}, {}))[0].cells if numbers else []
    grids = {n: Grid.of(t, published=published.marks(t, numbers, cells)) for n, t in tables.items()}
    return "\n\n".join(f"{n}\n" * (len(grids) > 1) + grid.text() for n, grid in grids.items())


def run(
    plan: Plan, options: Settings, folder: Folder | None = None, command: str = ""
) -> tuple[ExperimentResult, dict[str, Table], str]:
    """Run a plan and write its folder, if any. Returns its result, its tables and their text."""
    experiment = plan.experiment
    if experiment.cluster:
        from kkexp.cluster import cluster

        result, tables, files, text = cluster(plan, options)
    else:
        result = execute(plan, plan.cells, options)
        tables, files = build_tables(result, experiment.tables), {}
        text = _text(experiment.name, tables) if folder else ""
        for drawing in drawings(plan, result) if options.get("figures") else ():
            files |= drawing.files()
    if folder:
        files["config.yaml"] = to_yaml(experiment.as_config()).encode()
        files["runs.csv"] = to_csv(result.runs).encode()
        for table in tables.values():
            files |= table_files(table.without_times() if folder.committed else table)
        names = {one.data_digest: one.cell.settings["dataset"] for one in result.finished}
        hashes = [{"dataset": name, "sha256": digest} for digest, name in names.items()]
        path = folder.write(files, command=command, data_hashes=hashes, failures=result.failures)
        log.info("wrote %s%s", "labels.csv and report.html in " * experiment.cluster, path)
    return result, tables, text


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
    done = {one.experiment.name: run(one, options | {"cache": False}) for one in plans}
    comparisons = published.compare(numbers, {n: found[1] for n, found in done.items()})
    return comparisons, [failure for result, _, _ in done.values() for failure in result.failures]
