"""Published numbers against computed ones. No table is made from the published ones.

A number matches if it is equal at its printed precision. A mean of random runs cannot be, so if it
has `sd` and `runs` it matches unless a test tells it from our runs, or could not have done so.
A record, such as <=38.3137, also matches if ours is better.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import get_close_matches
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from kkexp.config.configs import Configs
from kkexp.core.arrays import Floats
from kkexp.core.kinds import show
from kkexp.render.grid import Grid
from kkexp.render.language import N_, _, listed
from kkexp.render.table import Table, fixed
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.experiment import load
from kkexp.runner.paper.published import Published, as_decimal, chapter_numbers
from kkexp.runner.tables.build import CellTable
from kkexp.runner.tables.columns import columns_of
from kkexp.runner.tables.samples import distinct_values, score_values
from kkexp.runner.tables.significance import Summary, TwoSampleTest, holm
from kkexp.store.differences import TOLERANCE

FILE_LEVEL = 0.01
"""The chance that a file of true means fails. It is low, since a check is run again and again."""

LEAST_DECIMALS = 3
"""Our number beside a tested mean or a record gets this many decimals, or the paper's if more."""

EXACT_MEAN = (
    "A mean without sd and runs must be equal as it is printed. For a mean of random runs, add "
    "columns with those two names."
)

STANDINGS = MISSED, BEATEN, EQUALLED = N_("missed"), N_("beaten"), N_("equalled")
"""What became of a record. They are listed in this order."""

Tables = Mapping[str, Mapping[str, CellTable]]
"""By experiment, and then by name."""


class Verdict(Enum):
    """What a comparison found. They are listed in this order."""

    DIFFERS = auto()
    UNDECIDED = auto()  # it could not have seen a difference as large as the score's whole range
    MATCHES = auto()


@dataclass(frozen=True)
class MeanTest:
    """How far our mean is from a published one."""

    ours: Summary
    two_samples: TwoSampleTest
    rounding: float  # how far the printed mean may be from the one that its authors had
    difference: float  # ours less theirs, beyond that rounding
    score_range: float  # the greatest difference that there can be
    smallest_seen: float = math.nan  # the least difference that fails, if no other mean does

    @property
    def standard_errors(self) -> float:
        """The difference in standard errors."""
        return self.difference / self.two_samples.standard_error


@dataclass(frozen=True)
class Comparison:
    """A published value beside what was computed, or why nothing was."""

    published: Published
    got: str
    verdict: Verdict
    test: MeanTest | None = None  # if the comparison is statistical
    advice: str = ""  # what to correct in the published file, if the fault may lie there
    beats_record: bool = False
    percent: float = math.nan  # ours less the published number, as a percentage of its size

    @property
    def matches(self) -> bool:
        """Whether the number is confirmed. One that is undecided is not."""
        return self.verdict is Verdict.MATCHES

    @property
    def standing(self) -> str:
        """One of `STANDINGS`, or "" if the number is no record."""
        if not self.published.better_side:
            return ""
        if self.beats_record:
            return BEATEN
        return EQUALLED if self.matches else MISSED


def compare_published(numbers: Iterable[Published], tables: Tables) -> list[Comparison]:
    """Compare each number with its experiment's results. The means are one family of tests."""
    comparisons = [_compare(number, tables.get(number.table, {}).values()) for number in numbers]
    tests = {place: item.test for place, item in enumerate(comparisons) if item.test}
    p_values = [test.two_samples.p_value(test.difference) for test in tests.values()]
    rejections = holm(p_values, FILE_LEVEL, len(tests))
    for (place, test), is_rejected in zip(tests.items(), rejections, strict=True):
        smallest_seen = test.rounding + test.two_samples.least_significant(FILE_LEVEL / len(tests))
        if is_rejected:
            verdict = Verdict.DIFFERS
        elif smallest_seen >= test.score_range:
            verdict = Verdict.UNDECIDED
        else:
            verdict = Verdict.MATCHES
        test = replace(test, smallest_seen=smallest_seen)
        comparisons[place] = replace(comparisons[place], verdict=verdict, test=test)
    return comparisons


def _compare(number: Published, tables: Collection[CellTable]) -> Comparison:
    """Find a number's one cell, and compare with it. The caller decides a test's verdict."""
    found = {}  # by the cell's number, since two tables may have the same cell
    for table in tables:
        values = _column(table, number.column)
        for (place, cell_result), value in zip(table.groups.cells.items(), values, strict=False):
            if number.is_about(cell_result.cell):
                found[place] = cell_result, value
    if not found:
        advice = _why_absent(number, tables)
        return Comparison(number, _("no computed cell"), Verdict.DIFFERS, advice=advice)
    if len(found) > 1:
        reason = _("{n} rows fit; name more settings", n=len(found))
        return Comparison(number, reason, Verdict.DIFFERS)

    ((cell_result, value),) = found.values()
    exact = _compare_exactly(number, value)
    if number.better_side:
        return exact
    if not number.sd:
        may_be_random = number.column.endswith("_mean") and not exact.matches
        return replace(exact, advice=EXACT_MEAN) if may_be_random else exact
    scores = score_values(cell_result, number.column.removesuffix("_mean"))
    if np.isnan(scores).any():
        return exact
    return replace(exact, test=_mean_test(number, scores))


def _column(table: CellTable, name: str) -> list[Any]:
    """Return a column, from the runs if the table does not show it; or [] if they lack it too."""
    if name in table.frame:
        return list(table.frame[name])
    column = columns_of(table.groups.result.experiment).get(name)
    if column is None or (column.score and column.score.name not in table.groups.runs):
        return []
    return list(column.compute(table.groups))


def _why_absent(number: Published, tables: Collection[CellTable]) -> str:
    """Name the column or the setting of a number that the tables lack, if one is at fault alone."""
    cells = [cell for table in tables for cell in table.cells]
    if not cells:
        return ""
    columns: set[str] = set()
    for table in tables:
        columns.update(table.frame, columns_of(table.groups.result.experiment))
    if number.column not in columns:
        closest = get_close_matches(number.column, sorted(columns), n=1)
        hint = f" Did you mean '{closest[0]}'?" if closest else ""
        return f"There is no column '{number.column}'.{hint}"
    for setting in number.settings:
        if any(replace(number, row=setting).is_about(cell) for cell in cells):
            continue
        key = setting.partition("=")[0].strip()
        values = [show(value) for value in distinct_values((c.settings for c in cells), key)]
        if values:
            return f"No finished cell of {number.table} has {setting}. They have {listed(values)}."
        return f"No cell of {number.table} has a setting '{key}'. A row is like dataset=iris;h=0.5."
    return ""


def _compare_exactly(number: Published, value: Any) -> Comparison:
    printed = as_decimal(number.printed)
    if printed is None or isinstance(value, str) or pd.isna(value):
        got = fixed(value, None)
        matches = got == number.value if printed is None else as_decimal(got) == printed
        verdict = Verdict.MATCHES if matches else Verdict.DIFFERS
        return Comparison(number, got or _("blank"), verdict)

    ours, theirs, rounding = float(value), float(printed), _rounding(number.printed)
    beats_record = number.better_side * (ours - theirs) > rounding
    matches = beats_record or abs(ours - theirs) <= rounding
    decimals = _decimals(number.printed)
    if number.better_side:  # beside a percentage, 0.887 must not show as 0.9
        decimals = max(decimals, LEAST_DECIMALS)
    return Comparison(
        number,
        _rounded(ours, decimals),
        Verdict.MATCHES if matches else Verdict.DIFFERS,
        beats_record=beats_record,
        percent=100 * (ours - theirs) / abs(theirs) if theirs else math.nan,
    )


def _mean_test(number: Published, values: Floats) -> MeanTest | None:
    """Return the test of a mean, or None if neither side varies, so that chance plays no part."""
    ours = Summary.of(values)
    theirs = Summary(_float(number.value), _float(number.sd), int(_float(number.runs)))
    if not (ours.varies or theirs.varies):
        return None
    rounding = _rounding(number.value)
    distance = max(abs(ours.mean - theirs.mean) - rounding, 0.0)
    difference = math.copysign(distance, ours.mean - theirs.mean)
    known_values = number.score_bounds or (0.0, theirs.mean, *values)
    score_range = max(known_values) - min(known_values)
    return MeanTest(ours, TwoSampleTest.of(ours, theirs), rounding, difference, score_range)


def _float(text: str) -> float:
    return float(text.replace("−", "-"))


def _decimals(text: str) -> int:
    return -int(Decimal(text.replace("−", "-")).as_tuple().exponent)


def _rounding(text: str) -> float:
    """Return how far a number may be from this print of it, here or on another machine."""
    half_of_last_digit = float(f"5e{-_decimals(text) - 1}")
    return half_of_last_digit + TOLERANCE * abs(_float(text))


def _rounded(value: float, decimals: int) -> str:
    return fixed(round(value, decimals), max(decimals, 0))


def comparison_text(comparisons: Sequence[Comparison]) -> str:
    """List each number that differs, count the matches, and show each tested mean and record."""
    rows = []
    for item in comparisons:
        if not (item.matches or item.test or item.standing):
            number = item.published
            rows.append([number.table, number.row, number.column, number.value, item.got])
    paragraphs = []
    if rows:
        advice = _advice(item for item in comparisons if not item.standing)
        paragraphs.append(Grid(["table", "row", "column", "published", "got"], rows, advice).text())

    count = match_count(comparisons)
    means, records = means_grid(comparisons), records_grid(comparisons)
    if means:
        count += f" For {len(means.rows)} of the {len(comparisons)} the comparison is statistical."
    if records:
        count += f" {records_count(comparisons)}"
    return "\n\n".join([*paragraphs, count, *(grid.text() for grid in (means, records) if grid)])


def match_count(comparisons: Sequence[Comparison]) -> str:
    """Say how many of the published numbers match."""
    matches = sum(item.matches for item in comparisons)
    return f"{matches} of {len(comparisons)} published numbers match."


def _advice(comparisons: Iterable[Comparison]) -> list[str]:
    return list(dict.fromkeys(item.advice for item in comparisons if item.advice))


def records_count(comparisons: Sequence[Comparison]) -> str:
    """Say how many records we beat, equal and miss."""
    standings = [item.standing for item in comparisons]
    counts = {standing: standings.count(standing) for standing in STANDINGS}
    return _("Records: {beaten} beaten, {equalled} equalled, {missed} missed.", **counts)


def records_grid(comparisons: Sequence[Comparison]) -> Grid | None:
    """Lay out the records, those that we miss first; or return None if there are none."""
    records = [item for item in comparisons if item.standing]
    if not records:
        return None
    rows = []
    for item in sorted(records, key=lambda item: STANDINGS.index(item.standing)):
        number = item.published
        percent = fixed(item.percent, 4, keep_small=item.standing != EQUALLED)
        place = [number.table, number.row, number.column]
        rows.append([*place, number.value, item.got, percent and f"{percent}%", _(item.standing)])
    headings = [_("table"), _("row"), _("column"), _("published"), _("got"), _("difference"), ""]
    note = _("difference: ours less the record, as a percentage of it. A record of 0 has none.")
    return Grid(headings, rows, [note, *_advice(records)])


def means_grid(comparisons: Sequence[Comparison]) -> Grid | None:
    """Lay out the tested means, those that differ first; or return None if there are none."""
    ordered = sorted(comparisons, key=lambda item: item.verdict.value)
    rows = [_means_row(item, item.test) for item in ordered if item.test]
    if not rows:
        return None
    headings = [_("table"), _("row"), _("column"), _("published"), _("got")]
    headings += [_("standard errors"), _("could see"), ""]
    notes = [
        _(
            "A mean differs if Welch's t-test and the pooled one both tell it from our runs, at "
            "{level:.0%} with Holm's correction over all {n}.",
            level=FILE_LEVEL,
            n=len(rows),
        ),
        _("standard errors: our mean less the published one, beyond its rounding."),
        _(
            "could see: the smallest difference that would fail. A match does not rule out a "
            "smaller one."
        ),
    ]
    if any(item.verdict is Verdict.UNDECIDED for item in comparisons):
        notes.append(
            _(
                "UNDECIDED: the test could not have seen a difference as large as the score's "
                "whole range. Give more seeds=, and check the published sd and runs."
            )
        )
    return Grid(headings, rows, notes).without_blanks()


def _means_row(item: Comparison, test: MeanTest) -> list[str]:
    number = item.published
    decimals = max(_decimals(number.value), _decimals(number.sd), LEAST_DECIMALS)
    words = {Verdict.DIFFERS: _("DIFFERS"), Verdict.UNDECIDED: _("UNDECIDED")}
    got = fixed(test.ours.mean, decimals)
    if test.ours.count > 1:
        got += f" ± {fixed(test.ours.deviation, decimals)}"
    return [
        number.table,
        number.row,
        number.column,
        f"{number.value} ± {number.sd}",
        got,
        f"{test.standard_errors:+z.2f}",
        fixed(test.smallest_seen, decimals, keep_small=True),
        words.get(item.verdict, ""),
    ]


def terminal_text(experiment_name: str, tables: Mapping[str, Table]) -> str:
    """Return an experiment's tables for a terminal, marking the rows that the chapter publishes."""
    numbers = [number for number in chapter_numbers() if number.table == experiment_name]
    chapter_cells = _shipped_cells(experiment_name) if numbers else []
    paragraphs = []
    for name, table in tables.items():
        if isinstance(table, CellTable):
            marks = _marks(table, numbers, chapter_cells)
            table = replace(table, frame=table.frame.assign(published=marks))
        text = table.grid().text()
        paragraphs.append(f"{name}\n{text}" if len(tables) > 1 else text)
    return "\n\n".join(paragraphs)


def _shipped_cells(experiment_name: str) -> list[Cell]:
    """Return the cells of one of the chapter's experiments, with no override."""
    configs = Configs()
    plan = Plan(load(configs, configs.experiment(experiment_name), {}))
    plan.load_and_check()
    return plan.cells


def _marks(table: CellTable, numbers: Sequence[Published], chapter_cells: list[Cell]) -> list[str]:
    """Say of each row whether it matches, if it has all the settings of a published one."""
    words = [""] * len(table.frame)
    for row, cell in enumerate(table.cells):
        if cell not in chapter_cells:
            continue
        matches = [
            _compare_exactly(number, table.frame[number.column].iloc[row]).matches
            for number in numbers
            if number.column in table.frame and number.is_about(cell)
        ]
        if matches:
            words[row] = "matches" if all(matches) else "DIFFERS"
    return words
