"""A sweep's scores as samples, which the pivot table and the score figure both show.

A sample is a cell's runs. Under pool= it is the means of several cells.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kkexp.config.settings import BRANCHES, Settings, values_of
from kkexp.core.arrays import Floats
from kkexp.core.kinds import show
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.tables.joins import fitting_positions, identity, only, rows_of
from kkexp.runner.tables.legend import SAME_OBJECTIVE
from kkexp.runner.tables.significance import Summary

METHOD_KEYS = (*BRANCHES, "solver")
"""The settings whose values decide which other settings a cell uses."""

_Entry = tuple[Settings, CellResult]
"""A cell, and the swept settings under which it is shown."""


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
    experiment: Experiment,
    cells: Iterable[CellResult],
    keys: Sequence[str],
    score: str,
    best: Sequence[str] = (),
) -> list[Sample]:
    """Return a sample for each combination of `keys` whose runs have the score, pooled as asked.

    `best` names the settings among whose values the caller will choose.
    """
    pool = experiment.pool or ()
    nullable = _keys_given_null(experiment)
    entries = []
    for cell_result in cells:
        if np.isnan(_values(cell_result, score)).any():
            continue
        given = cell_result.cell.settings
        settings = {key: given.get(key) for key in keys if key in given or key in nullable}
        entries.append((settings, cell_result))

    kept_keys = [key for key in keys if key not in pool]
    groups: dict[tuple[Any, ...], tuple[Settings, list[CellResult]]] = {}
    for settings, cell_result in _in_shared_rows(entries, keys, (*pool, *best)):
        kept = only(settings, kept_keys)
        groups.setdefault(identity(kept), (kept, []))[1].append(cell_result)
    return [_sample(settings, members, score, pool) for settings, members in groups.values()]


def _in_shared_rows(
    entries: list[_Entry], keys: Sequence[str], summed_up: Sequence[str]
) -> list[_Entry]:
    """Repeat a method in each row of the methods that it is pooled with, or competes with.

    Under pool=kernel the linear kernel has no h, and belongs in the mean of each h.
    """
    method_keys = [key for key in summed_up if key in METHOD_KEYS]
    if not method_keys:
        return entries
    methods: dict[tuple[Any, ...], list[_Entry]] = defaultdict(list)
    for settings, cell_result in entries:
        methods[identity(only(settings, method_keys))].append((settings, cell_result))
    row_keys = [key for key in keys if key not in summed_up]
    columns = [[settings for settings, _done in members] for members in methods.values()]
    rows = rows_of(columns, row_keys)

    repeated = []
    for members, column in zip(methods.values(), columns, strict=True):
        for row, positions in zip(rows, fitting_positions(rows, column, row_keys), strict=True):
            for position in positions:
                settings, cell_result = members[position]
                repeated.append((row | settings, cell_result))
    return repeated


def repeats_a_method(result: ExperimentResult) -> bool:
    """Say whether pool= or best= puts a cell in the row of a setting that it does not use."""
    experiment = result.experiment
    keys = experiment.keys([cell_result.cell.settings for cell_result in result.cells])
    entries = [
        (only(cell_result.cell.settings, keys), cell_result) for cell_result in result.finished
    ]
    repeated = _in_shared_rows(entries, keys, (*(experiment.pool or ()), *(experiment.best or ())))
    return any(
        settings != only(cell_result.cell.settings, keys) for settings, cell_result in repeated
    )


def _keys_given_null(experiment: Experiment) -> set[str]:
    """Return the settings for which null is one of the values, and so is no sign of disuse."""
    layers = [experiment.settings, *experiment.cases.values()]
    return {key for layer in layers for key in layer if None in values_of(key, layer[key])}


def _values(cell_result: CellResult, score: str) -> Floats:
    return np.array([run[score] for run in cell_result.runs], float)


def _sample(settings: Settings, cells: list[CellResult], score: str, pool: Sequence[str]) -> Sample:
    parts = []
    for cell_result in cells:
        values = _values(cell_result, score)
        parts.append(values.mean(keepdims=True) if pool else values)
    values = np.concatenate(parts)
    if len(cells) > 1 and not can_average(score, pool):
        values = np.full(len(values), np.nan)
    return Sample(
        settings, values, Summary.of(values), any(cell_result.from_cache for cell_result in cells)
    )


def distinct_values(all_settings: Iterable[Settings], key: str) -> list[Any]:
    """Return the values that a setting takes, in the order of their first use."""
    values = [settings[key] for settings in all_settings if key in settings]
    return list({show(value): value for value in values}.values())
