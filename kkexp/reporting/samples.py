"""A sweep's scores as samples, which the pivot table and the score figure both show.

A sample is a cell's runs. Under pool= it is the means of several cells.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kkexp.config.experiment import Experiment
from kkexp.config.settings import Settings, show, values_of
from kkexp.core.arrays import Floats
from kkexp.reporting.legend import SAME_OBJECTIVE
from kkexp.reporting.significance import Summary
from kkexp.runner.results import CellResult


@dataclass(frozen=True)
class Sample:
    """Values of one score, and the swept settings that they share."""

    settings: Settings  # without those that its method does not use
    values: Floats
    summary: Summary
    from_cache: bool  # whether any of its runs are

    @property
    def is_blank(self) -> bool:
        """Whether its values cannot be averaged."""
        return math.isnan(self.summary.mean)


def can_average(score: str, keys: Iterable[str]) -> bool:
    """Say whether a score means the same for all values of these settings."""
    return score != "objective" or SAME_OBJECTIVE.issuperset(keys)


def samples(
    experiment: Experiment, cells: Iterable[CellResult], keys: Sequence[str], score: str
) -> list[Sample]:
    """Return a sample for each combination of `keys` that has the score, pooled as asked."""
    pool = experiment.pool or ()
    kept_keys = [key for key in keys if key not in pool]
    nullable = _keys_given_null(experiment)
    groups: dict[tuple[Any, ...], tuple[Settings, list[CellResult]]] = {}
    for done in cells:
        if all(math.isnan(value) for value in _values(done, score)):
            continue
        given = done.cell.settings
        settings = {key: given.get(key) for key in kept_keys if key in given or key in nullable}
        groups.setdefault(identity(settings), (settings, []))[1].append(done)
    return [_sample(settings, members, score, pool) for settings, members in groups.values()]


def _keys_given_null(experiment: Experiment) -> set[str]:
    """Return the settings for which null is one of the values, and so is no sign of disuse."""
    layers = [experiment.settings, *experiment.cases.values()]
    return {key for layer in layers for key in layer if None in values_of(key, layer[key])}


def _values(done: CellResult, score: str) -> Floats:
    return np.array([run[score] for run in done.runs], float)


def _sample(settings: Settings, cells: list[CellResult], score: str, pool: Sequence[str]) -> Sample:
    parts = []
    for done in cells:
        values = _values(done, score)
        values = values[~np.isnan(values)]
        parts.append(values.mean(keepdims=True) if pool else values)
    values = np.concatenate(parts)
    if len(cells) > 1 and not can_average(score, pool):
        values = np.full(len(values), np.nan)
    return Sample(settings, values, Summary.of(values), any(done.from_cache for done in cells))


def identity(settings: Settings) -> tuple[tuple[str, str], ...]:
    """Return settings in a form that can be a dictionary's key, whatever their order and types."""
    return tuple(sorted((key, show(value)) for key, value in settings.items()))


def only(settings: Settings, keys: Iterable[str]) -> Settings:
    """Return those of the `keys` that some settings have."""
    return {key: settings[key] for key in keys if key in settings}


def distinct_values(all_settings: Iterable[Settings], key: str) -> list[Any]:
    """Return the values that a setting takes, in the order of their first use."""
    values = [settings[key] for settings in all_settings if key in settings]
    return list({show(value): value for value in values}.values())
