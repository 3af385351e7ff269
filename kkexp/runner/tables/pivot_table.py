"""The table of a paper: one setting across, the others down, and scores' means and deviations.

Its CSV file has the numbers. A reader sees display names, the best in bold, and short notes.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from kkexp.config.settings import Settings
from kkexp.core.kinds import show
from kkexp.core.scores import Score
from kkexp.render.language import N_, _, listed
from kkexp.render.latex import PaperGrid
from kkexp.render.table import Table, fixed
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.columns import UNSCALED_SCORES, PivotScore
from kkexp.runner.tables.names import PATH, DisplayNames
from kkexp.runner.tables.notes import INCOMPARABLE, approximation_notes, failure_notes, score_notes
from kkexp.runner.tables.pivot import Pivot, PivotLine, PivotRow, pivot_of
from kkexp.runner.tables.samples import Sample, can_average, identity, only
from kkexp.runner.tables.significance import FLOAT_NOISE, ROW_LEVEL, Standing, standings

NOT_WORSE = "†"
CACHED = "‡"

STATISTIC_NOTES = {
    "mean": N_("{score}: mean ± s.d. of {n} runs."),
    "selected": N_("{score}: of the run with the least objective, among {n}."),
    "median": N_("{score}: the median of {n} runs."),
    "min": N_("{score}: the lowest of {n} runs, picked by the score itself."),
    "max": N_("{score}: the highest of {n} runs, picked by the score itself."),
}

MOST_OBJECTIVE_DECIMALS = 6
"""Close objectives get more decimals, up to as many as a proof's gap is printed with."""


@dataclass(frozen=True, kw_only=True)
class PivotTable(Table):
    """A table that a person sees otherwise than as its frame."""

    layout: PaperGrid

    def grid(self) -> PaperGrid:
        """Return the layout."""
        return self.layout


def pivot_table(result: ExperimentResult) -> PivotTable:
    """Return the experiment's pivot table. Its last rows are each column's mean and mean rank."""
    pivot = pivot_of(result)
    layout = _Layout(pivot, result).grid()
    dataset = result.finished[0].cell.settings["dataset"]
    return PivotTable("pivot", _frame(pivot, dataset), layout.notes, layout=layout)


def _frame(pivot: Pivot, dataset: str) -> pd.DataFrame:
    """Return what pivot.csv holds. If no setting goes down, the `dataset` names the one row."""
    keys = pivot.row_keys or ["dataset"]
    records = []
    for row in pivot.rows:
        labels = [show(row.settings[key]) if key in row.settings else "" for key in pivot.row_keys]
        for line in row.lines:
            numbers = _interleaved(line.means, line.deviations)
            records.append([*(labels or [dataset]), line.score.full_name, *numbers])
    no_deviations = [math.nan] * len(pivot.columns)
    for title, summary in (("mean", pivot.means), ("mean rank", pivot.mean_ranks)):
        labels = [title, *("" for _key in keys[1:])]
        for score in pivot.scores:
            records.append([*labels, score.full_name, *_interleaved(summary(score), no_deviations)])

    headings = ["_".join(map(show, column.values())) for column in pivot.columns]
    methods = _distinct_names(pivot.columns, headings)
    names = [f"{method}_{end}" for method in methods for end in ("mean", "std")]
    frame = pd.DataFrame(records, columns=[*keys, "score", *names])
    return frame if len(pivot.scores) > 1 else frame.drop(columns="score")


def _interleaved(means: Sequence[float], deviations: Sequence[float]) -> list[float]:
    return [number for pair in zip(means, deviations, strict=True) for number in pair]


def _distinct_names(columns: Sequence[Settings], names: Sequence[str]) -> list[str]:
    """Write out the settings of columns that would share a name, as kernel=linear."""
    counts = Counter(names)
    written_out = [" ".join(map("=".join, identity(column))) for column in columns]
    pairs = zip(names, written_out, strict=True)
    return [name if counts[name] == 1 else settings for name, settings in pairs]


class _Layout:
    """Builds the grid, a line at a time."""

    def __init__(self, pivot: Pivot, result: ExperimentResult) -> None:
        self.pivot = pivot
        self.result = result
        self.names = DisplayNames(result)
        self.best_keys = result.experiment.best or ()
        self.label_headings = self._label_headings()
        self.lines: list[list[str]] = []
        self.bold: set[tuple[int, int]] = set()
        self.marks: dict[tuple[int, int], str] = {}

    def grid(self) -> PaperGrid:
        """Add each row, and then the summary if there are several rows."""
        pivot, row_starts = self.pivot, []
        for row in pivot.rows:
            row_starts.append(len(self.lines))
            self._add_row(row)
        summary_start = len(self.lines)
        if len(pivot.rows) > 1:
            self._add_summary(_("mean"), pivot.means, None)
        if len(pivot.rows) > 1 and len(pivot.columns) > 1:
            self._add_summary(_("mean rank"), pivot.mean_ranks, 2)

        methods = _distinct_names(pivot.columns, [self._heading(c) for c in pivot.columns])
        notes = _notes(pivot, self.result, self.names, "".join(self.marks.values()))
        return PaperGrid(
            [*self.label_headings, *methods],
            self.lines,
            list(notes),
            self.bold,
            self.marks,
            label_columns=len(self.label_headings),
            row_starts=row_starts,
            summary_start=summary_start,
        )

    def _heading(self, column: Settings) -> str:
        return ", ".join(self.names.of_setting(key, value) for key, value in column.items())

    def _label_headings(self) -> list[str]:
        """Head the settings that go down, or else the one dataset, and then the score."""
        keys = self.pivot.row_keys or ["dataset"]
        path_heading = _("file") if "dataset" in keys else "dataset"
        headings = [path_heading if key == PATH else key for key in keys]
        if not self.pivot.row_keys and not self.names.the_one_dataset:
            headings = []
        if self._has_score_column:
            headings.append(_("score"))
        return headings

    @property
    def _has_score_column(self) -> bool:
        return len(self.pivot.scores) > 1

    def _row_labels(self, row: PivotRow) -> list[str]:
        if not self.pivot.row_keys:
            dataset = self.names.the_one_dataset
            return [dataset] if dataset else []
        return [
            self.names.of_value(key, row.settings[key]) if key in row.settings else ""
            for key in self.pivot.row_keys
        ]

    def _add_line(self, labels: list[str], score: Score | None, cells: Iterable[str]) -> None:
        padded = labels + [""] * (len(self.label_headings) - len(labels))
        if score and self._has_score_column:
            padded[-1] = score.title
        self.lines.append([*padded, *cells])

    def _add_row(self, row: PivotRow) -> None:
        labels = self._row_labels(row)
        for line in row.lines:
            self._mark(line)
            score = replace(line.score, decimals=_decimals(line))
            self._add_line(labels, score, (_text(sample, score) for sample in line.samples))
            labels = []  # they are printed once
            choices = [self._choice(sample) for sample in line.samples]
            if any(choices):
                self._add_line([], None, choices)

    def _choice(self, sample: Sample | None) -> str:
        """Name the values that best= chose."""
        if sample is None or sample.is_blank:
            return ""
        chosen = self.names.of_settings(only(sample.settings, self.best_keys))
        return f"({chosen})" if chosen else ""

    def _mark(self, line: PivotLine) -> None:
        """Mark the cells of the line that is about to be added."""
        samples = {
            (len(self.lines), column): sample
            for column, sample in enumerate(line.samples, len(self.label_headings))
            if sample and not sample.is_blank
        }
        if len(samples) > 1 and line.is_comparable:
            summaries = [sample.summary for sample in samples.values()]
            ranked = standings(summaries, higher_is_better=line.score.higher_is_better)
            for place, standing in zip(samples, ranked, strict=True):
                if standing is Standing.BEST:
                    self.bold.add(place)
                elif standing is Standing.NOT_WORSE:
                    self.marks[place] = NOT_WORSE
        for place, sample in samples.items():
            if line.score.name == "time" and sample.from_cache:
                self.marks[place] = self.marks.get(place, "") + CACHED

    def _add_summary(
        self, title: str, summary: Callable[[PivotScore], list[float]], decimals: int | None
    ) -> None:
        """Add each score's line unless it is blank, at `decimals` or else at the score's own."""
        labels = [title]
        for score in self.pivot.scores:
            cells = [fixed(v, decimals) if decimals else _number(v, score) for v in summary(score)]
            if any(cells):
                self._add_line(labels, score, cells)
                labels = []


def _decimals(line: PivotLine) -> int:
    """Return the score's decimals, or for objectives, enough to tell the least from the others."""
    decimals = line.score.decimals
    means = [mean for mean in line.means if not math.isnan(mean)]
    if line.score.name != "objective" or not means:
        return decimals
    least = min(means)
    others = [mean for mean in means if not math.isclose(mean, least, rel_tol=FLOAT_NOISE)]
    for enough in range(decimals, MOST_OBJECTIVE_DECIMALS + 1):
        if all(round(mean, enough) != round(least, enough) for mean in others):
            return enough
    return decimals


def _number(value: float, score: Score) -> str:
    return fixed(value, score.decimals, keep_small=score.name in UNSCALED_SCORES)


def _text(sample: Sample | None, score: Score) -> str:
    """Write mean ± deviation. Runs that are all the same count as one value."""
    if sample is None:
        return ""
    mean = _number(sample.summary.mean, score)
    if not sample.summary.varies:
        return mean
    return f"{mean} ± {_number(sample.summary.deviation, score)}"


def _notes(
    pivot: Pivot, result: ExperimentResult, names: DisplayNames, marks: str
) -> Iterator[str]:
    """Explain what the table shows, and nothing that it does not."""
    experiment = result.experiment
    places = [sample for row in pivot.rows for line in row.lines for sample in line.samples]
    shown = [sample for sample in places if sample and not sample.is_blank]
    if shown:
        yield from _entry_notes(pivot, result, shown)
        yield from _mark_notes(pivot, shown, marks)
    if experiment.best:
        yield _("{best} is chosen in hindsight, by each score.", best=listed(experiment.best))
    constants = {key: value for key, value in pivot.constants.items() if key != "dataset"}
    if constants:
        yield _("With {settings}.", settings=names.of_settings(constants))
    yield from score_notes([score.name for score in pivot.scores], result.finished)
    yield from _objective_notes(pivot, experiment)
    yield from approximation_notes(result.finished)
    if not all(places):
        yield _("Blank: no result, and the row is left out of the means.")
    yield from failure_notes(len(result.finished), len(result.cells))


def _entry_notes(pivot: Pivot, result: ExperimentResult, shown: list[Sample]) -> Iterator[str]:
    """Say what an entry holds, for each statistic that is shown."""
    pool = result.experiment.pool
    runs = _span({len(cell_result.runs) for cell_result in result.finished})
    n_pooled = _span({sample.summary.count for sample in shown})
    for statistic in dict.fromkeys(score.statistic for score in pivot.scores):
        titles = [score.title for score in pivot.scores if score.statistic == statistic]
        score = _("Scores") if len(titles) == len(pivot.scores) > 1 else listed(titles)
        if pool and statistic == "mean":
            yield _(
                "{score}: mean ± s.d. over {n} values of {pool}, each the mean of {runs} runs.",
                score=score,
                n=n_pooled,
                pool=listed(pool),
                runs=runs,
            )
        elif runs == "1":
            yield _("{score} of one run.", score=score)
        else:
            yield _(STATISTIC_NOTES[statistic], score=score, n=runs)
    if pool and any(score.statistic != "mean" for score in pivot.scores):
        yield _("Mean ± s.d. over {n} values of {pool}.", n=n_pooled, pool=listed(pool))
    if any(score.statistic == "selected" for score in pivot.scores) and any(
        math.isnan(cell_result.runs[0].objective) for cell_result in result.finished
    ):
        yield _("A method without an objective shows its first run.")


def _span(counts: set[int]) -> str:
    if len(counts) == 1:
        return str(min(counts))
    return _("{least} to {most}", least=min(counts), most=max(counts))


def _mark_notes(pivot: Pivot, shown: list[Sample], marks: str) -> Iterator[str]:
    summaries = [sample.summary for sample in shown]
    if any(summary.count > 1 and not summary.varies for summary in summaries):
        yield _("No ±: all equal.")
    compared = [line for row in pivot.rows for line in row.lines if line.is_comparable]
    if compared and len(pivot.columns) > 1:
        if any(map(_has_test, compared)):
            yield _(
                "Bold: best. {mark}: not significantly worse (t-tests, Holm, {level:.0%}).",
                mark=NOT_WORSE,
                level=ROW_LEVEL,
            )
        else:
            yield _("Bold: best.")
        if any(summary.count == 1 for summary in summaries):
            yield _("A single value allows no test.")
    lower = [score.title for score in pivot.scores if not score.higher_is_better]
    if lower:
        yield _("Lower is better for {scores}.", scores=listed(lower))
    if CACHED in marks:
        yield _("{mark}: from the cache.", mark=CACHED)


def _has_test(line: PivotLine) -> bool:
    """Say whether a line has two samples that the test can compare."""
    return sum(sample.summary.count > 1 for sample in line.samples if sample) > 1


def _objective_notes(pivot: Pivot, experiment: Experiment) -> Iterator[str]:
    averaged_over = [*pivot.row_keys, *(experiment.pool or ())]
    if not all(pivot.can_compare(score) for score in pivot.scores):
        yield _(INCOMPARABLE)
    elif not all(can_average(score.name, averaged_over) for score in pivot.scores):
        yield _("Objectives of different data or kernels are not averaged.")
