"""The options that say what is made of the runs: columns=, score=, pivot=, pool= and best=."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from kkexp.config.overrides import Options
from kkexp.config.settings import SETTINGS, Settings, is_sweep, kind_of
from kkexp.core.kinds import show
from kkexp.errors import InputError
from kkexp.render.table import Table
from kkexp.runner.experiment import STORED_OPTIONS, Experiment
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.columns import (
    DEFAULT,
    columns_of,
    parse_column,
    pivot_scores,
    scores_behind,
)
from kkexp.runner.tables.samples import can_average

log = logging.getLogger("kkexp")


def with_options(experiment: Experiment, options: Options) -> Experiment:
    """Return the experiment with the options that its config keeps, and its tables' columns."""
    if options.pivot:  # a new pivot starts afresh
        experiment = replace(experiment, pool=None, best=None)
    experiment = replace(  # pool= takes a setting over from the config's best, and the reverse
        experiment,
        pool=_without(experiment.pool, options.best or ()),
        best=_without(experiment.best, options.pool or ()),
    )
    for key in STORED_OPTIONS:
        if getattr(options, key) is not None:
            experiment = replace(experiment, **{key: getattr(options, key)})
    _refuse_unused_score(experiment, options)

    tables = {}
    needed = [score.column for score in pivot_scores(experiment) if score.on_request]
    if "time" in _figure_kinds(experiment, options):
        needed.append("time_mean")
    for name, spec in experiment.tables.items():
        columns = [*(spec.columns or DEFAULT), *options.columns]
        for column in needed:
            if column not in column_names(columns):
                columns.append(column)  # so that the runs record its score
        tables[name] = replace(spec, columns=list(dict.fromkeys(columns)))
    return replace(experiment, tables=tables)


def _without(keys: Sequence[str] | None, unwanted: Collection[str]) -> tuple[str, ...] | None:
    """Return a value of pool= or best= without some of its settings."""
    return tuple(key for key in keys or () if key not in unwanted) or None


def _figure_kinds(experiment: Experiment, options: Options) -> list[str]:
    return [*(figure.kind for figure in experiment.figures), *options.figure_kinds]


def _refuse_unused_score(experiment: Experiment, options: Options) -> None:
    if experiment.pivot or "score" in _figure_kinds(experiment, options):
        return
    for key in ("score", "pool"):
        if getattr(options, key):
            raise InputError(
                f"{key}= has no effect without pivot= or figures=score. Give one of them, as in "
                "pivot=algorithm."
            )


def column_names(columns: Iterable[str]) -> list[str]:
    """Return the names of columns that are written `name` or `name:decimals`."""
    return [column.partition(":")[0] for column in columns]


def wanted_scores(experiment: Experiment) -> tuple[str, ...]:
    """Check the tables' columns, and return the scores that the runs must record on request."""
    columns = columns_of(experiment)
    names = []
    for spec in experiment.tables.values():
        for key in spec.by:
            kind_of(key, SETTINGS)
        names += [parse_column(text, columns)[0] for text in spec.columns]
    return scores_behind(names, columns)


def without_idle_keys(
    experiment: Experiment, cells: Sequence[Settings], options: Options
) -> Experiment:
    """Take from a config's pivot, pool and best each setting that it sweeps and no cell uses.

    That happens when an override leaves out the method that has the setting. What the `options`
    ask for stays, so that `check_pivot` can say why it cannot be done.
    """
    layers = [experiment.settings, *experiment.cases.values()]
    swept = {key for layer in layers for key in layer if is_sweep(key, layer[key])}
    idle = swept.difference(*cells)
    pool = options.pool or _without(experiment.pool, idle)
    if not options.pivot and experiment.pivot in idle:
        log.info("no cell uses %s, so there is no pivot table", experiment.pivot)
        return replace(experiment, pivot=None, pool=pool, best=options.best)
    return replace(experiment, pool=pool, best=options.best or _without(experiment.best, idle))


def check_pivot(experiment: Experiment, cells: Sequence[Settings], *, labelled: bool) -> None:
    """Refuse a pivot that these cells cannot give."""
    _refuse_bad_keys(experiment, experiment.swept_settings(cells))
    if not experiment.pivot:
        if experiment.best:
            raise InputError(
                "best= has no effect without pivot=. Give both, as in pivot=algorithm."
            )
        return
    if "pivot" in experiment.tables:
        raise InputError("pivot= would replace the table called 'pivot'. Rename that table.")
    for score in pivot_scores(experiment):
        if score.needs_truth and not labelled:
            raise InputError(
                f"pivot= shows {score.name}, which needs true labels. Give label=, or "
                "score=silhouette."
            )
        if not can_average(score.name, experiment.best or ()):
            raise InputError(
                f"the objective cannot choose best={show(experiment.best)}. Give another score=."
            )


def _refuse_bad_keys(experiment: Experiment, swept: list[str]) -> None:
    asked = []
    sums_up_one_method = experiment.pivot == "algorithm" and (experiment.pool or experiment.best)
    if experiment.pivot and ("algorithm" in swept or not sums_up_one_method):
        asked.append(("pivot", experiment.pivot))
    asked += [("pool", key) for key in experiment.pool or ()]
    asked += [("best", key) for key in experiment.best or ()]
    seen = set()
    for option, key in asked:
        if key not in swept:
            remedy = f"Choose from: {', '.join(swept)}." if swept else "Sweep it with a list."
            if option == "pivot" and (experiment.pool or experiment.best):
                remedy += " For one column, give pivot=algorithm."
            raise InputError(f"{option}={key} names no setting that is swept. {remedy}")
        if key in seen:
            raise InputError(f"{key} can be in only one of pivot=, pool= and best=.")
        seen.add(key)


def warn_of_blank_columns(
    result: ExperimentResult, tables: Mapping[str, Table], options: Options
) -> None:
    """Say so if a column of columns=, or one of a pivot's scores, has no value in any table."""
    frames = [table.frame for table in tables.values()]
    names = column_names(options.columns)
    if "pivot" in tables:
        columns = [score.column for score in pivot_scores(result.experiment)]
        names += [name for name in columns if any(name in frame for frame in frames)]
    for name in dict.fromkeys(names):
        if not any(frame[name].notna().any() for frame in frames if name in frame):
            log.warning(
                "%s is blank: no cell has what it needs, such as true labels, prove=true, two "
                "clusters, or points rather than a kernel matrix",
                name,
            )
