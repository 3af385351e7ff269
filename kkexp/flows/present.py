"""What is made of a result, be it new or stored: its text, its files, its figures and its page."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kkexp.clustering.answer import Answer
from kkexp.config.configs import PUBLISHED, Configs
from kkexp.config.experiment import STORED_OPTIONS, Experiment
from kkexp.config.loading import load
from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.reporting import published
from kkexp.reporting.account import account, doubts
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.columns import DEFAULT, parse_column
from kkexp.reporting.formats import grid_of, table_files
from kkexp.reporting.language import language
from kkexp.reporting.tables import Table
from kkexp.runner.cells import Plan
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scenes import SCENES
from kkexp.runner.scores import ON_REQUEST
from kkexp.store import stored
from kkexp.store.folder import Folder

if TYPE_CHECKING:
    from kkexp.reporting.figures.style import Drawing

log = logging.getLogger("kkexp")
PIVOT, FILES = ("score", "pivot", "pool", "best"), ("figures", "report", "lang")
OPTIONS = ("columns", *PIVOT, *FILES)
"""The options that say what is made of the runs."""

Planner = Plan | Callable[[], Plan]
"""A plan, or how to make it if a figure turns out to need the data."""


def with_options(experiment: Experiment, options: Settings) -> Experiment:
    """Return the experiment with the options that its config keeps, and its tables' columns."""
    given: Settings = dict.fromkeys(
        ["pool", "best"] if "pivot" in options else []
    )  # a new pivot starts afresh
    experiment = replace(
        experiment, **given | {k: options[k] for k in STORED_OPTIONS if k in options}
    )
    recorded = [f"{experiment.score}_mean"] * (experiment.score in ON_REQUEST)
    for spec in experiment.tables.values():
        columns = [*(spec.columns or DEFAULT), *options.get("columns", ())]
        named = [parse_column(text)[0] for text in columns]
        spec.columns = list(dict.fromkeys([*columns, *(c for c in recorded if c not in named)]))
    kinds = [one.kind for one in experiment.figures]
    kinds += options["figures"] if isinstance(options.get("figures"), tuple) else ()
    for key in (
        options.keys() & {"score", "pool"} if not experiment.pivot and "score" not in kinds else ()
    ):
        raise InputError(f"{key}= has no effect without pivot= or figures=score. Give one of them.")
    return experiment


def tell_of(readings: Sequence[Settings]) -> None:
    """Log what was read from each table, and the doubts."""
    for level, words in ((logging.INFO, account), (logging.WARNING, doubts)):
        for lines in dict.fromkeys(tuple(words(reading)) for reading in readings):
            for line in lines:
                log.log(level, "%s", line)


def drawings(
    plan: Planner, result: ExperimentResult, kinds: Sequence[str] = ()
) -> Iterator["Drawing"]:
    """Yield the figures of some kinds, or the experiment's own, each with the scenes it needs."""
    from kkexp.reporting import figures

    for view in figures.views(result, kinds):
        try:
            if scene := SCENES.get(view.kind):
                plan = plan if isinstance(plan, Plan) else plan()
                if any(
                    plan.data(one.cell).digest != one.data_digest for one in view.cells.values()
                ):
                    raise InputError("the data has changed since the runs. Run them again.")
                view.scenes = {cell: scene(plan, one) for cell, one in view.cells.items()}
        except InputError as error:
            log.warning("%s cannot be drawn: %s", view.name, error)
        else:
            yield figures.draw(view)


def _pictures_and_page(
    result: ExperimentResult, options: Settings, plan: Planner, folder: Folder
) -> dict[str, bytes]:
    """Return the figures' files and the page, as far as they were asked for."""
    asked = options.get("figures", False)
    kinds = asked if isinstance(asked, tuple) else ()
    has_page = options.get("report", bool(result.findings) or ("lang" in options and not asked))
    if not (asked or has_page):
        return {}
    from kkexp.clustering import figures as chosen
    from kkexp.reporting import pages

    if result.records and (kinds or not result.findings):
        log.warning("`cluster` has figures of its own, and only a folder of format 2 can draw them")
    pictures = (
        chosen.drawings(result)
        if result.findings
        else []
        if result.records
        else list(drawings(plan, result, kinds))
    )
    files = {name: file for one in pictures if asked for name, file in one.files().items()}
    if has_page:
        page = (
            pages.cluster_page(result)
            if result.findings
            else pages.sweep_page(result, pictures, folder.place)
        )
        files["report.html"] = page
    return files


def _text(name: str, tables: dict[str, Table]) -> str:
    """Return the tables for a terminal, marking the rows that the chapter publishes."""
    numbers, cells = [n for n in published.read_published(PUBLISHED) if n.table == name], []
    if numbers:
        chapter = Plan(load(Configs(), name, {}))
        chapter.check_data(cells := chapter.cells)
    grids = {n: grid_of(t, published=published.marks(t, numbers, cells)) for n, t in tables.items()}
    return "\n\n".join(f"{n}\n" * (len(grids) > 1) + grid.text() for n, grid in grids.items())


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
        with language(options.get("lang", "en")):
            files = _pictures_and_page(result, options, plan, folder)
        for table in tables.values():
            files |= table_files(table.repeatable() if folder.committed else table)
        path = stored.write(result, folder, files)
    if result.findings:
        asked = [f"choice\n{grid_of(tables['choice']).text()}"] * ("columns" in options)
        say("\n\n".join([Answer(result.findings, tables).text(), *asked]))
        tell_of([result.findings["reading"]])
    else:
        say(_text(result.experiment.name, tables))
    if path:
        main = [*["labels.csv"] * bool(result.records), *["report.html"] * ("report.html" in files)]
        log.info("wrote %s%s", f"{' and '.join(main)} in " * bool(main), path)
