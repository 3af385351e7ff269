"""A pivot as a reader sees it: with display names, the best in bold, and short notes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kkexp.config.settings import Settings
from kkexp.core.scores import Score
from kkexp.render.formats import UNSCALED_SCORES, fixed
from kkexp.render.language import _, listed
from kkexp.render.latex import PaperGrid
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.joins import only
from kkexp.runner.tables.legend import INCOMPARABLE, approximation_notes, failure_notes, score_notes
from kkexp.runner.tables.names import PATH, DisplayNames
from kkexp.runner.tables.pivot.lines import Pivot, PivotLine, PivotRow, distinct_names
from kkexp.runner.tables.samples import Sample, can_average
from kkexp.runner.tables.significance import FLOAT_NOISE, ROW_LEVEL, Standing, standings

NOT_WORSE = "†"
CACHED = "‡"

MOST_OBJECTIVE_DECIMALS = 6
"""Close objectives get more decimals, up to as many as a proof's gap is printed with."""


def layout(pivot: Pivot, result: ExperimentResult) -> PaperGrid:
    """Return the pivot's headings, lines, marks and notes."""
    return _Layout(pivot, result).grid()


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

        methods = distinct_names(pivot.columns, [self._heading(c) for c in pivot.columns])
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
            padded[-1] = _(score.title)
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
        if len(samples) > 1 and self.pivot.can_compare(line.score):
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

    def _add_summary(self, title: str, lines: list[list[float]], decimals: int | None) -> None:
        """Add each score's line unless it is blank, at `decimals` or else at the score's own."""
        labels = [title]
        for score, values in zip(self.pivot.scores, lines, strict=True):
            cells = [fixed(v, decimals) if decimals else _number(v, score) for v in values]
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
        yield _cell_note(pivot, result, shown)
        yield from _mark_notes(pivot, shown, marks)
    if experiment.best:
        yield _("{best} is chosen in hindsight, by each score.", best=listed(experiment.best))
    constants = {key: value for key, value in pivot.constants.items() if key != "dataset"}
    if constants:
        yield _("With {settings}.", settings=names.of_settings(constants))
    yield from score_notes(experiment.pivot_scores, result.finished)
    yield from _objective_notes(pivot, experiment)
    yield from approximation_notes(result.finished)
    if not all(places):
        yield _("Blank: no result, and the row is left out of the means.")
    yield from failure_notes(len(result.finished), len(result.cells))


def _cell_note(pivot: Pivot, result: ExperimentResult, shown: list[Sample]) -> str:
    """Say what a cell holds."""
    score = _(pivot.scores[0].title) if len(pivot.scores) == 1 else _("Scores")
    counts = {sample.summary.count for sample in shown}
    if result.experiment.pool:
        return _(
            "{score}: mean ± s.d. over {n} values of {pool}, each the mean of {runs} runs.",
            score=score,
            n=_span(counts),
            pool=listed(result.experiment.pool),
            runs=_span({len(cell_result.runs) for cell_result in result.finished}),
        )
    if counts == {1}:
        return _("{score} of one run.", score=score)
    return _("{score}: mean ± s.d. of {n} runs.", score=score, n=_span(counts))


def _span(counts: set[int]) -> str:
    if len(counts) == 1:
        return str(min(counts))
    return _("{least} to {most}", least=min(counts), most=max(counts))


def _mark_notes(pivot: Pivot, shown: list[Sample], marks: str) -> Iterator[str]:
    summaries = [sample.summary for sample in shown]
    if any(summary.count > 1 and not summary.varies for summary in summaries):
        yield _("No ±: all equal.")
    if any(pivot.can_compare(score) for score in pivot.scores) and len(pivot.columns) > 1:
        if any(_has_test(line) for row in pivot.rows for line in row.lines):
            yield _(
                "Bold: best. {mark}: not significantly worse (t-tests, Holm, {level:.0%}).",
                mark=NOT_WORSE,
                level=ROW_LEVEL,
            )
        else:
            yield _("Bold: best.")
        if any(summary.count == 1 for summary in summaries):
            yield _("A single value allows no test.")
    lower = [_(score.title) for score in pivot.scores if not score.higher_is_better]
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
