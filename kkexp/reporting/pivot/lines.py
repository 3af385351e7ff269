"""The numbers of a pivot. Each row has a line for each score, with a sample for each column."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from kkexp.config.kinds import show
from kkexp.config.settings import Settings
from kkexp.reporting.columns import titled_scores
from kkexp.reporting.joins import fitting_positions, rows_of
from kkexp.reporting.samples import Sample, can_average, distinct_values, samples
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scores import Score

RANK_DECIMALS = 12
"""Means that are equal to so many decimals share a rank, so that rounding breaks no tie."""


@dataclass(frozen=True)
class PivotLine:
    """One score in one row."""

    score: Score
    samples: list[Sample | None]  # None where the column has no result

    @property
    def means(self) -> list[float]:
        """Each column's mean, or NaN."""
        return [sample.summary.mean if sample else math.nan for sample in self.samples]

    @property
    def deviations(self) -> list[float]:
        """Each column's standard deviation, or NaN."""
        return [sample.summary.deviation if sample else math.nan for sample in self.samples]


@dataclass(frozen=True)
class PivotRow:
    """One combination of the settings that go down."""

    settings: Settings
    lines: list[PivotLine]


@dataclass(frozen=True)
class Pivot:
    """All that a pivot table shows."""

    scores: list[Score]
    column_key: str
    column_values: list[Any]
    row_keys: list[str]
    rows: list[PivotRow]
    constants: Settings  # the swept settings that have only one value, and so name no row

    @cached_property
    def means(self) -> list[list[float]]:
        """For each score, each column's mean over the rows that have no blank."""
        return [self._means(score) for score in self.scores]

    @cached_property
    def mean_ranks(self) -> list[list[float]]:
        """For each score, each column's mean rank over those rows. The best has rank 1."""
        return [self._mean_ranks(score) for score in self.scores]

    def can_compare(self, score: Score) -> bool:
        """Say whether a score means the same in all the columns."""
        return can_average(score.name, [self.column_key])

    def _means(self, score: Score) -> list[float]:
        if not can_average(score.name, self.row_keys):
            return self._blanks()
        return list(self._complete_rows(score).mean())

    def _mean_ranks(self, score: Score) -> list[float]:
        if not self.can_compare(score):
            return self._blanks()
        means = self._complete_rows(score).round(RANK_DECIMALS)
        return list(means.rank(axis=1, ascending=not score.higher_is_better).mean())

    def _complete_rows(self, score: Score) -> pd.DataFrame:
        position = self.scores.index(score)
        return pd.DataFrame([row.lines[position].means for row in self.rows], dtype=float).dropna()

    def _blanks(self) -> list[float]:
        return [math.nan] * len(self.column_values)


def pivot_of(result: ExperimentResult) -> Pivot:
    """Arrange a result as its experiment's pivot=, score=, pool= and best= say."""
    experiment, column_key = result.experiment, str(result.experiment.pivot)
    known_scores = titled_scores(experiment)
    scores = [known_scores[name] for name in dict.fromkeys(experiment.pivot_scores)]
    swept = experiment.keys([cell_result.cell.settings for cell_result in result.cells])
    if column_key not in swept:  # one method, which pool= or best= sums up
        swept.append(column_key)
    best = experiment.best or ()
    by_score = [samples(experiment, result.finished, swept, score.name, best) for score in scores]
    all_samples = [sample for score_samples in by_score for sample in score_samples]
    all_settings = [sample.settings for sample in all_samples]

    taken = {column_key, *(experiment.pool or ()), *best}
    values = {key: distinct_values(all_settings, key) for key in swept if key not in taken}
    row_keys = [key for key in values if len(values[key]) > 1]
    constants = {key: values[key][0] for key in values if len(values[key]) == 1}
    column_values = distinct_values(all_settings, column_key)
    all_columns = _split_into_columns(all_samples, column_key, column_values)
    row_settings = rows_of(map(_settings_of, all_columns), row_keys)

    rows = [PivotRow(settings, []) for settings in row_settings]
    for score, score_samples in zip(scores, by_score, strict=True):
        columns = _split_into_columns(score_samples, column_key, column_values)
        chosen = [_best_in_each_row(column, row_settings, row_keys, score) for column in columns]
        for position, row in enumerate(rows):
            row.lines.append(PivotLine(score, [column[position] for column in chosen]))
    return Pivot(scores, column_key, column_values, row_keys, rows, constants)


def _split_into_columns(
    samples: Iterable[Sample], key: str, values: Sequence[Any]
) -> list[list[Sample]]:
    """Return the samples for each value of a setting. One that lacks the setting is in all."""
    columns: dict[str, list[Sample]] = {show(value): [] for value in values}
    for sample in samples:
        if key in sample.settings:
            columns[show(sample.settings[key])].append(sample)
        else:
            for column in columns.values():
                column.append(sample)
    return list(columns.values())


def _settings_of(column: Iterable[Sample]) -> list[Settings]:
    return [sample.settings for sample in column]


def _best_in_each_row(
    column: Sequence[Sample], rows: Sequence[Settings], keys: Sequence[str], score: Score
) -> list[Sample | None]:
    """Return each row's sample. Under best= several fit, and the earliest best mean wins."""
    choose = max if score.higher_is_better else min
    chosen = []
    for positions in fitting_positions(rows, _settings_of(column), keys):
        candidates = [column[position] for position in positions]
        chosen.append(choose(candidates, key=lambda sample: sample.summary.mean, default=None))
    return chosen
