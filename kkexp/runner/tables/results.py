"""Which tables a result has, and the options that say what is made of its runs."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace

from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.runner.experiment import STORED_OPTIONS, Experiment
from kkexp.runner.registry import score_named
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.build import Table, build_tables
from kkexp.runner.tables.columns import DEFAULT
from kkexp.runner.tables.pivot import keys_without, pivot_table

log = logging.getLogger("kkexp")

PIVOT_OPTIONS = ("score", "pivot", "pool", "best")
FILE_OPTIONS = ("figures", "report", "lang")
OUTPUT_OPTIONS = ("columns", *PIVOT_OPTIONS, *FILE_OPTIONS)
"""The options that change what is made of the runs, so that `show` takes them too."""


def tables_of(result: ExperimentResult) -> dict[str, Table]:
    """Return an experiment's tables by name, with its pivot first."""
    tables = {}
    if result.experiment.pivot and result.finished:
        tables["pivot"] = pivot_table(result)
    return tables | build_tables(result, result.experiment.tables)


def with_options(experiment: Experiment, options: Settings) -> Experiment:
    """Return the experiment with the options that its config keeps, and its tables' columns."""
    if "pivot" in options:  # a new pivot starts afresh
        experiment = replace(experiment, pool=None, best=None)
    experiment = replace(  # pool= takes a setting over from the config's best, and the reverse
        experiment,
        pool=keys_without(experiment.pool, options.get("best", ())),
        best=keys_without(experiment.best, options.get("pool", ())),
    )
    stored_options = {key: options[key] for key in STORED_OPTIONS if key in options}
    experiment = replace(experiment, **stored_options)
    _refuse_unused_score(experiment, options)
    tables = {}
    scores = [score_named(name, experiment) for name in experiment.pivot_scores]
    for name, spec in experiment.tables.items():
        columns = [*(spec.columns or DEFAULT), *options.get("columns", ())]
        for score in scores:
            if score.on_request and f"{score.name}_mean" not in column_names(columns):
                columns.append(f"{score.name}_mean")  # so that the runs record it
        tables[name] = replace(spec, columns=list(dict.fromkeys(columns)))
    return replace(experiment, tables=tables)


def _refuse_unused_score(experiment: Experiment, options: Settings) -> None:
    figures = [figure.kind for figure in experiment.figures]
    if experiment.pivot or "score" in (*figures, *figure_kinds(options)):
        return
    for key in ("score", "pool"):
        if key in options:
            raise InputError(
                f"{key}= has no effect without pivot= or figures=score. Give one of them, as in "
                "pivot=algorithm."
            )


def figure_kinds(options: Settings) -> tuple[str, ...]:
    """Return the kinds that figures= names; none if it is true, false or absent."""
    figures = options.get("figures")
    return figures if isinstance(figures, tuple) else ()


def column_names(columns: Iterable[str]) -> list[str]:
    """Return the names of columns that are written `name` or `name:decimals`."""
    return [column.partition(":")[0] for column in columns]


def warn_of_blank_columns(
    tables: Mapping[str, Table], options: Settings, scores: Iterable[str] = ()
) -> None:
    """Say so if a column of columns=, or one of a pivot's `scores`, has no value in any table."""
    names = column_names(options.get("columns", ()))
    for name in (f"{score}_mean" for score in scores):
        if name not in names and any(name in table.frame for table in tables.values()):
            names.append(name)
    for name in names:
        with_column = [table for table in tables.values() if name in table.frame]
        if any(table.frame[name].notna().any() for table in with_column):
            continue
        column = with_column[0].columns.get(name) if with_column else None
        if column and column.score and column.score.needs_points:
            needs = "two clusters or more, and points rather than a kernel matrix"
        else:
            needs = "what it needs, such as true labels or prove=true"
        log.warning("%s is blank: no cell has %s", name, needs)
