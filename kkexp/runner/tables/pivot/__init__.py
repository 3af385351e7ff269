"""The table of a paper: one setting across, the others down, and scores' means and deviations.

`lines` computes the numbers, and `layout` sets them for a reader. This file checks the request,
and makes the table.
"""

import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from kkexp.config.settings import Settings, is_sweep
from kkexp.core.kinds import show
from kkexp.errors import InputError
from kkexp.runner.experiment import Experiment
from kkexp.runner.registry import score_named
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.build import Table
from kkexp.runner.tables.pivot.layout import layout
from kkexp.runner.tables.pivot.lines import Pivot, distinct_names, pivot_of
from kkexp.runner.tables.samples import can_average

log = logging.getLogger("kkexp")


def without_idle_keys(
    experiment: Experiment, cells: Sequence[Settings], options: Settings
) -> Experiment:
    """Take from a config's pivot, pool and best each setting that it sweeps and no cell uses.

    That happens when an override leaves out the method that has the setting. What the `options`
    ask for stays, so that `refuse` can say why it cannot be done.
    """
    layers = [experiment.settings, *experiment.cases.values()]
    swept = {key for layer in layers for key in layer if is_sweep(key, layer[key])}
    idle = swept.difference(*cells)
    if "pool" not in options:
        experiment = replace(experiment, pool=keys_without(experiment.pool, idle))
    if "best" not in options:
        experiment = replace(experiment, best=keys_without(experiment.best, idle))
    if "pivot" not in options and experiment.pivot in idle:
        log.info("no cell uses %s, so there is no pivot table", experiment.pivot)
        best = experiment.best if "best" in options else None
        experiment = replace(experiment, pivot=None, best=best)
    return experiment


def keys_without(keys: Sequence[str] | None, unwanted: Collection[str]) -> tuple[str, ...] | None:
    """Return a value of pool= or best= without some of its settings."""
    return tuple(key for key in keys or () if key not in unwanted) or None


def refuse(experiment: Experiment, cells: Sequence[Settings], *, labelled: bool) -> None:
    """Refuse a pivot that these cells cannot give."""
    _refuse_bad_keys(experiment, experiment.keys(cells))
    if not experiment.pivot:
        if experiment.best:
            raise InputError(
                "best= has no effect without pivot=. Give both, as in pivot=algorithm."
            )
        return
    if "pivot" in experiment.tables:
        raise InputError("pivot= would replace the table called 'pivot'. Rename that table.")
    for name in experiment.pivot_scores:
        if score_named(name, experiment).needs_truth and not labelled:
            raise InputError(
                f"pivot= shows {name}, which needs true labels. Give label=, or score=silhouette."
            )
        if not can_average(name, experiment.best or ()):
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


def pivot_table(result: ExperimentResult) -> Table:
    """Return the experiment's pivot table. Its last rows are each column's mean and mean rank."""
    pivot = pivot_of(result)
    grid = layout(pivot, result)
    dataset = result.finished[0].cell.settings["dataset"]
    return Table("pivot", _frame(pivot, dataset), list(grid.notes), layout=grid)


def _frame(pivot: Pivot, dataset: str) -> pd.DataFrame:
    """Return what pivot.csv holds. If no setting goes down, the `dataset` names the one row."""
    keys = pivot.row_keys or ["dataset"]
    records = []
    for row in pivot.rows:
        labels = [show(row.settings[key]) if key in row.settings else "" for key in pivot.row_keys]
        for line in row.lines:
            numbers = _interleaved(line.means, line.deviations)
            records.append([*(labels or [dataset]), line.score.name, *numbers])
    no_deviations = [math.nan] * len(pivot.columns)
    for title, lines in (("mean", pivot.means), ("mean rank", pivot.mean_ranks)):
        labels = [title, *("" for _key in keys[1:])]
        for score, values in zip(pivot.scores, lines, strict=True):
            records.append([*labels, score.name, *_interleaved(values, no_deviations)])

    headings = ["_".join(map(show, column.values())) for column in pivot.columns]
    methods = distinct_names(pivot.columns, headings)
    names = [f"{method}_{end}" for method in methods for end in ("mean", "std")]
    frame = pd.DataFrame(records, columns=[*keys, "score", *names])
    return frame if len(pivot.scores) > 1 else frame.drop(columns="score")


def _interleaved(means: Sequence[float], deviations: Sequence[float]) -> list[float]:
    return [number for pair in zip(means, deviations, strict=True) for number in pair]
