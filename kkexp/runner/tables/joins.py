"""Line up methods that use different settings: which rows they make, and what fits each row.

A method need not use every swept setting: k-means has no h. It then fits any value of that
setting. Settings are looked up by their values, so the cost is linear in the size of the table.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from kkexp.config.settings import Settings
from kkexp.core.kinds import show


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
