"""The numbers of a pivot. Each row has a line for each score, with a sample for each column."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pandas as pd

from kkexp.config.settings import Settings
from kkexp.core.scores import Score
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.columns import PivotScore, pivot_scores
from kkexp.runner.tables.samples import (
    METHOD_KEYS,
    Sample,
    can_average,
    distinct_values,
    fitting_positions,
    identity,
    rows_of,
    samples,
)

RANK_DECIMALS = 12
"""Means that are equal to so many decimals share a rank, so that rounding breaks no tie."""


@dataclass(frozen=True)
class PivotLine:
    """One score in one row."""

    score: PivotScore
    samples: list[Sample | None]  # None where the column has no result

    @property
    def is_comparable(self) -> bool:
        """Whether its score means the same in all the columns, as objectives need not."""
        if self.score.name != "objective":
            return True
        return len({identity(sample.objective) for sample in self.samples if sample}) < 2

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

    scores: list[PivotScore]
    columns: list[Settings]  # each a value of the setting that goes across, or a method without it
    row_keys: list[str]
    rows: list[PivotRow]
    constants: Settings  # the swept settings that have only one value, and so name no row

    def can_compare(self, score: PivotScore) -> bool:
        """Say whether a score means the same across the columns, in every row."""
        position = self.scores.index(score)
        return all(row.lines[position].is_comparable for row in self.rows)

    def means(self, score: PivotScore) -> list[float]:
        """Return each column's mean over the rows that have no blank."""
        if not can_average(score.name, self.row_keys):
            return self._blanks()
        return list(self._complete_rows(score).mean())

    def mean_ranks(self, score: PivotScore) -> list[float]:
        """Return each column's mean rank over those rows. The best has rank 1."""
        if not self.can_compare(score):
            return self._blanks()
        means = self._complete_rows(score).round(RANK_DECIMALS)
        return list(means.rank(axis=1, ascending=not score.higher_is_better).mean())

    def _complete_rows(self, score: PivotScore) -> pd.DataFrame:
        position = self.scores.index(score)
        return pd.DataFrame([row.lines[position].means for row in self.rows], dtype=float).dropna()

    def _blanks(self) -> list[float]:
        return [math.nan] * len(self.columns)


def pivot_of(result: ExperimentResult) -> Pivot:
    """Arrange a result as its experiment's pivot=, score=, pool= and best= say."""
    experiment, column_key = result.experiment, str(result.experiment.pivot)
    scores = pivot_scores(experiment)
    swept = list(result.swept_settings)
    if column_key not in swept:  # one method, which pool= or best= sums up
        swept.append(column_key)
    best = experiment.best or ()
    by_score = [samples(experiment, result.finished, swept, score, best) for score in scores]
    summed_up = (*(experiment.pool or ()), *best)
    all_samples = list(chain(*by_score))
    headings = _Headings(all_samples, column_key, summed_up)
    all_columns = headings.split(all_samples)
    all_settings = _settings_of(chain(*all_columns))

    taken = {column_key, *summed_up}
    values = {key: distinct_values(all_settings, key) for key in swept if key not in taken}
    row_keys = [key for key in values if len(values[key]) > 1]
    shared_keys = [key for key in values if not any(key in column for column in headings.columns)]
    constants = {key: values[key][0] for key in shared_keys if len(values[key]) == 1}
    row_settings = rows_of(map(_settings_of, all_columns), row_keys)

    rows = [PivotRow(settings, []) for settings in row_settings]
    for score, score_samples in zip(scores, by_score, strict=True):
        columns = headings.split(score_samples)
        chosen = [_best_in_each_row(column, row_settings, row_keys, score) for column in columns]
        for position, row in enumerate(rows):
            row.lines.append(PivotLine(score, [column[position] for column in chosen]))
    return Pivot(scores, headings.columns, row_keys, rows, constants)


class _Headings:
    """The columns: one for each value of the pivot's setting, and then the methods that lack it."""

    def __init__(self, samples: Sequence[Sample], key: str, summed_up: Collection[str]) -> None:
        self._key = key
        with_key = [sample.settings for sample in samples if sample.settings.get(key) is not None]
        self._methods_with_key = {
            method_key: distinct_values(with_key, method_key)
            for method_key in METHOD_KEYS
            if method_key not in summed_up
        }
        headings = [self._heading(sample.settings) for sample in samples]
        distinct = {identity(heading): heading for heading in headings}.values()
        self.columns = sorted(distinct, key=lambda heading: key not in heading)

    def _heading(self, settings: Settings) -> Settings:
        """Return a sample's value, or else what sets its method apart from all that have one."""
        if settings.get(self._key) is not None:
            return {self._key: settings[self._key]}
        method = {
            key: settings[key]
            for key, values in self._methods_with_key.items()
            if key in settings and settings[key] not in values
        }
        return method or {self._key: None}

    def split(self, samples: Iterable[Sample]) -> list[list[Sample]]:
        """Return each column's samples. A setting that heads its column names no row of one."""
        columns: dict[object, list[Sample]] = {identity(heading): [] for heading in self.columns}
        for sample in samples:
            heading = self._heading(sample.settings)
            other_settings = {k: v for k, v in sample.settings.items() if k not in heading}
            columns[identity(heading)].append(replace(sample, settings=other_settings))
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
