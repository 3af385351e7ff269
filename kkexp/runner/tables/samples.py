"""A sweep's scores as samples, which the pivot table and the score figure both show.

A sample is a cell's runs, or one statistic of them such as acc_selected. Under pool= it is the
means of several cells' samples.

A method need not use every swept setting: k-means has no h. It then fits any value of that
setting. Settings are looked up by their values, so the cost is linear in the size of the table.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kkexp.config.settings import BRANCHES, RUNS, Settings, values_of, without
from kkexp.core.arrays import Floats
from kkexp.core.kinds import show
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import CellResult
from kkexp.runner.tables.columns import PivotScore
from kkexp.runner.tables.significance import Summary

SAME_OBJECTIVE = {*RUNS, "init", "solver", "max_iter", "batch_size"}
"""With a solver's parameters, these settings change only the search, and not the objective."""

KERNEL_KMEANS_FAMILY = ("kernel_kmeans", "kmeans", "minibatch")
"""These algorithms share an objective, if they share a kernel. Without one, it is the linear."""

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
    objective: Settings  # as `objective_of` gives it; under pool=, for the first cell

    @property
    def is_blank(self) -> bool:
        """Whether its values cannot be averaged."""
        return math.isnan(self.summary.mean)


def can_average(score: str, keys: Iterable[str]) -> bool:
    """Say whether a score means the same for all values of these settings."""
    return score != "objective" or all(map(changes_only_search, keys))


def changes_only_search(key: str) -> bool:
    """Say whether a setting leaves the objective the same function."""
    return key in SAME_OBJECTIVE or key.startswith("solver.")


def objective_of(experiment: Experiment, cell_result: CellResult) -> Settings:
    """Return the settings that define a cell's objective. Only equal ones can be compared."""
    settings = cell_result.settings_as_run
    objective = without(settings, filter(changes_only_search, settings))
    if (
        experiment.definitions["algorithm"][settings["algorithm"]]["function"]
        in KERNEL_KMEANS_FAMILY
    ):
        objective = {"kernel": "linear"} | without(objective, ["algorithm"])
    return {key: value for key, value in objective.items() if value is not None}


def samples(
    experiment: Experiment,
    cells: Iterable[CellResult],
    keys: Sequence[str],
    score: PivotScore,
    best: Sequence[str] = (),
) -> list[Sample]:
    """Return a sample for each combination of `keys` whose runs have the score, pooled as asked.

    `best` names the settings among whose values the caller will choose.
    """
    pool = experiment.pool or ()
    nullable = _keys_given_null(experiment)
    entries = []
    for cell_result in cells:
        if np.isnan(sample_values(cell_result, score)).any():
            continue
        given = cell_result.cell.settings
        settings = {key: given.get(key) for key in keys if key in given or key in nullable}
        entries.append((settings, cell_result))

    kept_keys = [key for key in keys if key not in pool]
    groups: dict[tuple[Any, ...], tuple[Settings, list[CellResult]]] = {}
    for settings, cell_result in _in_shared_rows(entries, keys, (*pool, *best)):
        kept = only(settings, kept_keys)
        groups.setdefault(identity(kept), (kept, []))[1].append(cell_result)
    return [_sample(experiment, settings, members, score) for settings, members in groups.values()]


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
    columns = [[settings for settings, _cell_result in members] for members in methods.values()]
    rows = rows_of(columns, row_keys)

    repeated = []
    for members, column in zip(methods.values(), columns, strict=True):
        for row, positions in zip(rows, fitting_positions(rows, column, row_keys), strict=True):
            for position in positions:
                settings, cell_result = members[position]
                repeated.append((row | settings, cell_result))
    return repeated


def _keys_given_null(experiment: Experiment) -> set[str]:
    """Return the settings for which null is one of the values, and so is no sign of disuse."""
    layers = [experiment.settings, *experiment.cases.values()]
    return {key for layer in layers for key in layer if None in values_of(key, layer[key])}


def score_values(cell_result: CellResult, score: str) -> Floats:
    """Return the score of each of a cell's runs, or NaN where a run lacks it."""
    return np.array([run.as_row().get(score) for run in cell_result.runs], float)


def sample_values(cell_result: CellResult, score: PivotScore) -> Floats:
    """Return the score of each of a cell's runs, or the one statistic of them that is asked for."""
    values = score_values(cell_result, score.name)
    if score.statistic == "mean":
        return values
    if score.statistic == "selected":
        return values[[cell_result.best]]
    return np.array([getattr(np, score.statistic)(values)])  # min, median or max


def _sample(
    experiment: Experiment, settings: Settings, cells: list[CellResult], score: PivotScore
) -> Sample:
    pool, parts = experiment.pool or (), []
    for cell_result in cells:
        values = sample_values(cell_result, score)
        parts.append(values.mean(keepdims=True) if pool else values)
    values = np.concatenate(parts)
    if len(cells) > 1 and not can_average(score.name, pool):
        values = np.full(len(values), np.nan)
    from_cache = any(cell_result.from_cache for cell_result in cells)
    objective = objective_of(experiment, cells[0])
    return Sample(settings, values, Summary.of(values), from_cache, objective)


def distinct_values(all_settings: Iterable[Settings], key: str) -> list[Any]:
    """Return the values that a setting takes, in the order of their first use."""
    values = [settings[key] for settings in all_settings if key in settings]
    return list({show(value): value for value in values}.values())


def identity(settings: Settings) -> tuple[tuple[str, str], ...]:
    """Return settings in a form that can be a dictionary's key, whatever their order and types."""
    return tuple(sorted((key, show(value)) for key, value in settings.items()))


def only(settings: Settings, keys: Iterable[str]) -> Settings:
    """Return those of the `keys` that some settings have."""
    return {key: settings[key] for key in keys if key in settings}


def rows_of(columns: Iterable[Iterable[Settings]], keys: Sequence[str]) -> list[Settings]:
    """Return the `keys` of each row, such that each column's entries all have a row."""
    rows: list[Settings] = [{}]
    for column in columns:
        rows = _outer_join(rows, _distinct(only(settings, keys) for settings in column))
    return rows


def _outer_join(rows: list[Settings], column: list[Settings]) -> list[Settings]:
    """Merge each row with each of the column's settings that agrees with it, and keep the rest."""
    index = _SettingsIndex(column)
    merged, lone_rows, paired = [], [], set()
    for row in rows:
        positions = index.agreeing_with(row)
        merged += [row | column[position] for position in positions]
        paired.update(positions)
        if not positions:
            lone_rows.append(row)
    unpaired = [settings for position, settings in enumerate(column) if position not in paired]
    return _distinct([*merged, *lone_rows, *unpaired])


def _distinct(all_settings: Iterable[Settings]) -> list[Settings]:
    return list({identity(settings): settings for settings in all_settings}.values())


def fitting_positions(
    rows: Iterable[Settings], column: Iterable[Settings], keys: Sequence[str]
) -> list[list[int]]:
    """Return for each row the column's entries that use the most of its settings, and no others."""
    used = [only(settings, keys) for settings in column]
    index = _SettingsIndex(used)
    fitting = []
    for row in rows:
        positions = [p for p in index.agreeing_with(row) if used[p].keys() <= row.keys()]
        most = max((len(used[position]) for position in positions), default=0)
        fitting.append([p for p in positions if len(used[p]) == most])
    return fitting


class _SettingsIndex:
    """Finds in a list of settings those that agree with a row on every key that both have."""

    def __init__(self, entries: Sequence[Settings]) -> None:
        self._entries = entries
        self._positions_by_keys: dict[frozenset[str], list[int]] = defaultdict(list)
        for position, settings in enumerate(entries):
            self._positions_by_keys[frozenset(settings)].append(position)
        self._lookups: dict[tuple[frozenset[str], frozenset[str]], dict[Any, list[int]]] = {}

    def agreeing_with(self, row: Settings) -> list[int]:
        """Return their positions, in order."""
        positions = []
        for keys in self._positions_by_keys:  # a few: one for each kind of method
            shared = keys.intersection(row)
            positions += self._lookup(keys, shared).get(identity(only(row, shared)), [])
        return sorted(positions)

    def _lookup(self, keys: frozenset[str], shared: frozenset[str]) -> dict[Any, list[int]]:
        """Return the positions of the entries that have these `keys`, by their `shared` values."""
        if (keys, shared) not in self._lookups:
            lookup = self._lookups[keys, shared] = defaultdict(list)
            for position in self._positions_by_keys[keys]:
                lookup[identity(only(self._entries[position], shared))].append(position)
        return self._lookups[keys, shared]
