"""The table of a paper: one setting across, the others down, and a score's mean ± deviation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kkexp.config.experiment import Experiment
from kkexp.config.settings import RUNS, Settings, show
from kkexp.errors import InputError
from kkexp.reporting.formats import fixed
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import _, listed
from kkexp.reporting.legend import INCOMPARABLE
from kkexp.reporting.samples import LOWER_IS_BETTER, Sample, label, samples
from kkexp.reporting.significance import among_best
from kkexp.reporting.tables import Table
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scores import SCORES

SAME_OBJECTIVE = {*RUNS, "init", "solver", "max_iter", "batch_size"}
"""Across other settings the objective is another function, and its values cannot be compared."""


def refuse(experiment: Experiment, cells: Sequence[Settings], *, labelled: bool) -> None:
    """Refuse a pivot that these cells cannot give."""
    across, pool, best = experiment.pivot, experiment.pool or (), experiment.best or ()
    swept, score = experiment.keys(cells), experiment.score or "ari"
    asked = [
        *([("pivot", across)] if across else []),
        *(("pool", k) for k in pool),
        *(("best", k) for k in best),
    ]
    for option, key in asked:
        if key not in swept:
            others = f" Choose from: {', '.join(swept)}." if swept else " Sweep it with a list."
            raise InputError(f"{option}={key} names no setting that is swept.{others}")
        if [other for _option, other in asked].count(key) > 1:
            raise InputError(f"{key} can be in only one of pivot=, pool= and best=.")
    if best and not across:
        raise InputError("best= has no effect without pivot=. Give both.")
    if across and "pivot" in experiment.tables:
        raise InputError("pivot= would replace the table called 'pivot'. Rename that table.")
    if across and score in ("ari", "nmi") and not labelled:
        raise InputError(
            f"pivot= shows {score}, which needs true labels. Give label=, or score=silhouette."
        )
    if score == "objective" and not SAME_OBJECTIVE.issuperset(best):
        raise InputError(f"the objective cannot choose best={show(best)}. Give another score=.")


def _rows(columns: Sequence[Sequence[Settings]]) -> list[Settings]:
    """Join the columns' settings into rows. One that lacks a setting goes with any value of it."""
    rows: list[Settings] = [{}]
    for column in columns:
        pairs = [
            (a, b) for a in rows for b in column if all(b.get(k, v) == v for k, v in a.items())
        ]
        paired = {id(side) for pair in pairs for side in pair}
        alone = [one for one in (*rows, *column) if id(one) not in paired]
        rows = list(
            {label(dict(sorted(r.items()))): r for r in [a | b for a, b in pairs] + alone}.values()
        )
    return rows


@dataclass
class _Pivot:
    """The columns' names, the rows' settings, and the sample in each place."""

    names: list[str]
    rows: list[Settings]
    places: list[list[Sample | None]]


def _values(found: list[Sample], key: str) -> list[Any]:
    """Return the distinct values of a setting, in their order."""
    return list(
        {show(s.settings[key]): s.settings[key] for s in found if key in s.settings}.values()
    )


def _arranged(experiment: Experiment, found: list[Sample], keys: list[str], sign: int) -> _Pivot:
    across, best = str(experiment.pivot), experiment.best or ()
    values = _values(found, across)
    columns = [
        [one for one in found if one.settings.get(across, value) == value] for value in values
    ]

    def own(sample: Sample) -> Settings:
        return {key: value for key, value in sample.settings.items() if key in keys}

    def place(row: Settings, column: list[Sample]) -> Sample | None:
        fitting = [
            one for one in column if all(k in row and row[k] == v for k, v in own(one).items())
        ]
        return max(
            fitting,
            key=lambda one: (len(own(one)), sign * one.values.mean() if best else 0),
            default=None,
        )

    rows = _rows([[own(one) for one in column] for column in columns])
    return _Pivot(list(map(show, values)), rows, [[place(r, c) for c in columns] for r in rows])


def _statistics(pivot: _Pivot, sign: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the means, with two last rows for their means and mean ranks, and the deviations."""
    means = [[one.values.mean() if one else np.nan for one in row] for row in pivot.places]
    spreads = [[one.deviation if one else np.nan for one in row] for row in pivot.places]
    table, deviations = (pd.DataFrame(rows, columns=pivot.names) for rows in (means, spreads))
    whole = table.dropna()
    table.loc[len(table)] = whole.mean()
    table.loc[len(table)] = (-sign * whole).round(12).rank(axis=1).mean()
    return table, deviations


def pivot_table(result: ExperimentResult) -> Table:
    """Return the experiment's pivot table. Its last rows are each column's mean and mean rank."""
    experiment, score = result.experiment, result.experiment.score or "ari"
    swept = experiment.keys([one.cell.settings for one in result.cells])
    found, sign = samples(experiment, result.finished, swept), -1 if score in LOWER_IS_BETTER else 1
    taken = (experiment.pivot, *(experiment.pool or ()), *(experiment.best or ()))
    down = {key: _values(found, key) for key in swept if key not in taken}
    keys = [key for key, values in down.items() if len(values) > 1]
    pivot = _arranged(experiment, found, keys, sign)
    means, deviations = _statistics(pivot, sign)
    if not (comparable := score != "objective" or experiment.pivot in SAME_OBJECTIVE):
        means.iloc[-1] = np.nan

    heads, only = keys or ["dataset"], [result.finished[0].cell.settings["dataset"]]
    given = [[show(row[k]) if k in row else "" for k in keys] or only for row in pivot.rows]
    blanks = [""] * (len(heads) - 1)
    frame = pd.DataFrame([*given, ["mean", *blanks], ["mean rank", *blanks]], columns=heads)
    for name in pivot.names:
        frame[f"{name}_mean"], frame[f"{name}_std"] = means[name], deviations[name]

    decimals = SCORES[score].decimals
    shown = [[_shown(one, decimals) for one in row] for row in pivot.places]
    rows = [left + right for left, right in zip(given, shown, strict=True)]
    rows.append([_("mean"), *blanks, *(fixed(mean, decimals) for mean in means.iloc[-2])])
    rows.append([_("mean rank"), *blanks, *(fixed(rank, 2) for rank in means.iloc[-1])])
    bold = [(r, len(heads) + c) for r, c in _bold(pivot, sign)] if comparable else []
    constant = {key: values[0] for key, values in down.items() if len(values) == 1}
    notes = [*_notes(result, pivot, constant, comparable=comparable)]
    prefix = "" if experiment.pivot in ("algorithm", "dataset") else f"{experiment.pivot}="
    headings = [*heads, *(prefix + name for name in pivot.names)]
    return Table("pivot", frame, notes, layout=Grid(headings, rows, notes, bold, summary=2))


def _shown(sample: Sample | None, decimals: int) -> str:
    if sample is None:
        return ""
    parts = (fixed(value, decimals) for value in (sample.values.mean(), sample.deviation))
    return " ± ".join(filter(None, parts))


def _bold(pivot: _Pivot, sign: int) -> Iterator[tuple[int, int]]:
    for row, places in enumerate(pivot.places):
        if filled := {column: sign * one.values for column, one in enumerate(places) if one}:
            marks = zip(filled, among_best(list(filled.values())), strict=True)
            yield from ((row, column) for column, is_marked in marks if is_marked)


def _notes(
    result: ExperimentResult, pivot: _Pivot, constant: Settings, *, comparable: bool
) -> Iterator[str]:
    experiment, shown = result.experiment, [one for row in pivot.places for one in row if one]
    score, counts = experiment.score or "ari", sorted({len(one.values) for one in shown}) or [0]
    n = (
        str(counts[0])
        if len(counts) == 1
        else _("{least} to {most}", least=counts[0], most=counts[-1])
    )
    words = {"score": _(SCORES[score].title), "n": n}
    if experiment.pool:
        runs = listed(sorted({len(one.runs) for one in result.finished}))
        yield _(
            "{score}: mean ± standard deviation over {n} values of {pool}, each the mean of {runs} "
            "runs. Those values are the test's units.",
            pool=listed(experiment.pool),
            runs=runs,
            **words,
        )
    elif counts == [1]:
        yield _("{score} of one run.", **words)
    else:
        yield _("{score}: mean ± standard deviation of {n} runs.", **words)
    if constant:
        yield _("Wherever it is used, {settings}.", settings=label(constant))
    if score in LOWER_IS_BETTER:
        yield _("Lower is better.")
    if not comparable:
        yield _(INCOMPARABLE)
    elif counts[-1] > 1:
        yield _(
            "Bold: the best of a row, and any that is not significantly worse (Welch's two-sided "
            "t-test at 5%, with Holm's correction within the row)."
        )
        if any(sum(bool(one and one.deviation < 1e-12) for one in row) > 1 for row in pivot.places):
            yield _("Two results without any spread are compared directly.")
    if comparable and counts[0] == 1:
        yield _("A single value allows no test, so it is bold only if it is the best.")
    if best := experiment.best:
        kept = [
            " ".join(
                filter(None, [label(row), name, label(one.settings, one.settings.keys() - best)])
            )
            for row, places in zip(pivot.rows, pivot.places, strict=True)
            for name, one in zip(pivot.names, places, strict=True)
            if one and one.settings.keys() & best
        ]
        yield _(
            "{best} is chosen in hindsight, by this score itself, which flatters it: {kept}.",
            best=listed(best),
            kept=listed(kept, 30),
        )
    if not all(map(all, pivot.places)):
        yield _("A blank has no result, and the last two rows leave out the rows with one.")
    if failed := len(result.cells) - len(result.finished):
        yield _("{n} of {all} cells failed and are left out.", n=failed, all=len(result.cells))
