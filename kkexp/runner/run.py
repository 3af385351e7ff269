"""Running an experiment: from its config to cells, runs, tables and files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from kkexp.config.configs import PUBLISHED, Configs
from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings
from kkexp.data.read.account import log_readings
from kkexp.errors import InputError
from kkexp.render.formats import grid_of, table_files
from kkexp.render.language import language
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.execute import execute, execute_together
from kkexp.runner.experiment import Experiment, load
from kkexp.runner.folder import RUNS, write_result
from kkexp.runner.folder import read_result as read
from kkexp.runner.paper import published
from kkexp.runner.proofs import prove_cells
from kkexp.runner.readings import recorded_files, with_readings
from kkexp.runner.recompute import audit, compare
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scenes import SCENES
from kkexp.runner.tables import pivot
from kkexp.runner.tables.build import Table, wanted_scores
from kkexp.runner.tables.results import figure_kinds, tables_of, warn_of_blank_columns, with_options
from kkexp.runner.user_functions import UserResultError
from kkexp.store.folder import Folder
from kkexp.store.provenance import provenance
from kkexp.store.stored import CONFIG

if TYPE_CHECKING:
    from kkexp.render.style import Drawing
    from kkexp.runner.figures.view import View

__all__ = [
    "audit",
    "check_input",
    "compare",
    "compute",
    "drawings",
    "file_names",
    "plan",
    "present",
    "read",
    "runs_of",
    "tables_of",
]

log = logging.getLogger("kkexp")


def plan(experiment: Experiment, overrides: Overrides) -> Plan:
    """Return an experiment's cells, with the scores that its tables and published= need."""
    experiment = with_options(experiment, overrides.options)
    scores = wanted_scores(experiment)
    if published_file := overrides.path("published"):
        scores += published.scores_needed(published.read_published(published_file), experiment)
    new_plan = Plan(experiment, tuple(dict.fromkeys(scores)))
    cells = [cell.settings for cell in new_plan.cells]
    new_plan.experiment = pivot.without_idle_keys(experiment, cells, overrides.options)
    new_plan.datasets.recorded = recorded_files(experiment.file, new_plan.inputs(), overrides)
    return new_plan


def check_input(plan: Plan) -> None:
    """Load the data, and refuse a cell or a pivot that cannot be made of it."""
    plan.load_and_check(plan.cells)
    is_labelled = any(plan.data(cell).y is not None for cell in plan.cells)
    pivot.refuse(plan.experiment, [cell.settings for cell in plan.cells], labelled=is_labelled)
    for name in sorted(plan.without_k):
        log.warning("'%s' takes no number of clusters, so k has no effect on it", name)
    readings = plan.datasets.readings().values()
    log_readings([facts for by_options in readings for facts in by_options.values()])


def file_names(plan: Plan) -> list[str]:
    """Name the files that are sure to be written."""
    tables = list(plan.experiment.tables)
    if plan.experiment.pivot:
        tables.append("pivot")
    return [CONFIG, RUNS] + [f"{name}.{end}" for name in tables for end in ("csv", "md", "tex")]


def compute(plan: Plan, options: Settings, command: str = "") -> ExperimentResult:
    """Run a plan's cells, prove them if it says so, and record what made the result."""
    made_by = _provenance(plan, command)
    result = execute(plan, plan.cells, options)
    if plan.experiment.prove:
        prove_cells(plan, result, options)
    return replace(result, provenance=made_by)


def compute_together(
    plans: Sequence[Plan], options: Settings, command: str
) -> Iterator[tuple[Plan, ExperimentResult]]:
    """Compute several plans in one queue of tasks, and yield each as soon as it is done."""
    made_by = {plan: _provenance(plan, command) for plan in plans}
    for plan, result in execute_together(plans, options):
        yield plan, replace(result, provenance=made_by[plan])


def _provenance(plan: Plan, command: str) -> Settings:
    made_by = provenance(command, plan.inputs(), registered=bool(plan.experiment.registered))
    return with_readings(made_by, plan.datasets.readings())


def runs_of(result: ExperimentResult) -> pd.DataFrame:
    """Return a row for each run."""
    return result.runs


def present(
    result: ExperimentResult,
    get_plan: Callable[[], Plan],
    options: Settings,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> None:
    """Write a result's folder, if it has one, and `echo` its tables."""
    tables = tables_of(result)
    warn_of_blank_columns(
        tables, options, result.experiment.pivot_scores if "pivot" in tables else ()
    )
    files = {}
    path = None
    if folder:
        with language(options.get("lang", "en")):
            files = _page_and_figures(result, get_plan, options, folder)
        path = _write(result, folder, tables, files)
    if echo:
        echo(_text(result.experiment.name, tables))
    if "report.html" in files:
        log.info("wrote report.html in %s", path)
    elif folder and not folder.committed:  # `kkexp tables` gives its own progress
        log.info("wrote %s", path)


def write_tables(result: ExperimentResult, folder: Folder) -> None:
    """Write a result's folder, without figures, and print nothing."""
    _write(result, folder, tables_of(result), {})


def _write(
    result: ExperimentResult, folder: Folder, tables: dict[str, Table], files: dict[str, bytes]
) -> Path:
    for table in tables.values():
        files = files | table_files(table.repeatable() if folder.committed else table)
    return write_result(result, folder, files)


def _text(experiment_name: str, tables: dict[str, Table]) -> str:
    """Return the tables for a terminal, marking the rows that the chapter publishes."""
    numbers = published.read_published(PUBLISHED)
    numbers = [number for number in numbers if number.table == experiment_name]
    published_cells = _shipped_cells(experiment_name) if numbers else []
    paragraphs = []
    for name, table in tables.items():
        marks = published.marks(table, numbers, published_cells)
        text = grid_of(table, published=marks).text()
        paragraphs.append(f"{name}\n{text}" if len(tables) > 1 else text)
    return "\n\n".join(paragraphs)


def _shipped_cells(experiment_name: str) -> list[Cell]:
    """Return the cells of one of the chapter's experiments, with no override."""
    chapter = Plan(load(Configs(), experiment_name, {}))
    chapter.load_and_check(chapter.cells)
    return chapter.cells


def _page_and_figures(
    result: ExperimentResult, get_plan: Callable[[], Plan], options: Settings, folder: Folder
) -> dict[str, bytes]:
    """Return the figures' files and the page, as far as they were asked for."""
    wants_figures = bool(options.get("figures"))
    # lang= alone has nothing else to translate, so it asks for the page.
    wants_page = options.get("report", "lang" in options and not wants_figures)
    if not wants_figures and not wants_page:
        return {}

    from kkexp.runner.paper.pages import sweep_page

    pictures = list(drawings(result, get_plan, figure_kinds(options)))
    files: dict[str, bytes] = {}
    if wants_figures:
        for picture in pictures:
            files |= picture.files()
    if wants_page:
        files["report.html"] = sweep_page(result, pictures, folder.place)
    return files


def drawings(
    result: ExperimentResult, get_plan: Callable[[], Plan], kinds: Sequence[str] = ()
) -> Iterator["Drawing"]:
    """Yield the figures of some kinds, or else the experiment's own."""
    from kkexp.runner import figures

    for view in figures.views(result, kinds):
        try:
            if view.kind in SCENES:
                _add_scenes(view, get_plan())
        except (InputError, UserResultError) as error:
            log.warning("%s cannot be drawn: %s", view.name, error)
        else:
            yield figures.draw(view)


def _add_scenes(view: "View", plan: Plan) -> None:
    """Give a figure of the data the points that it draws."""
    for number, cell_result in view.cells.items():
        if plan.data(cell_result.cell).digest != cell_result.data_digest:
            raise InputError("the data has changed since the runs. Run them again.")
        view.scenes[number] = SCENES[view.kind](plan, cell_result)
