"""How two results differ: in their numbers, their settings and what made them."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kkexp.config.settings import Settings, spellings, values_of
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Ints
from kkexp.core.kinds import show
from kkexp.render.grid import Grid
from kkexp.render.records import NUMBER
from kkexp.store.manifest import Manifest

TOLERANCE = 1e-9
"""Numbers agree if they are this close, relative to their size. BLAS libraries differ by less."""

MOST_LISTED = 40
"""Further differences are only counted, so that the verdict stays on the screen."""


@dataclass(frozen=True)
class Difference:
    """One value that differs: its table or file, its row, its column, and both sides."""

    table: str
    row: str
    column: str
    first: Any
    second: Any


def agree(first: Any, second: Any, column: str = "") -> bool:
    """Say whether two values are the same, be they numbers, blanks or text."""
    first, second = _number_or_text(first), _number_or_text(second)
    if isinstance(first, str) or isinstance(second, str):
        return bool(first == second)
    absolute = TOLERANCE if column in ("gap", "gap_found") else 0  # a gap is itself relative
    return math.isclose(first, second, rel_tol=TOLERANCE, abs_tol=absolute)


def _number_or_text(value: Any) -> float | str:
    text = "" if pd.isna(value) else str(value)
    return float(text) if NUMBER.fullmatch(text) else text


def diff_records(
    table: str, row: str, first: Mapping[str, Any], second: Mapping[str, Any]
) -> Iterator[Difference]:
    """Compare the values that two records both have, leaving out times."""
    for column, value in first.items():
        is_time = column.partition("_")[0] == "time" and table in ("runs", "runs.csv", "tables")
        if column in second and not is_time and not agree(value, second[column], column):
            yield Difference(table, row, column, value, second[column])


def diff_names(place: str, first: Iterable[str], second: Container[str]) -> Iterator[Difference]:
    """Name each column, file or finding of the first side that the second lacks."""
    for name in first:
        if name not in second:
            yield Difference(place, "", name, "is there", "is not")


def diff_frames(table: str, first: pd.DataFrame, second: pd.DataFrame) -> Iterator[Difference]:
    """Compare each column of the first frame with that of the second, line by line."""
    if len(first) != len(second):
        yield Difference(table, "", "rows", len(first), len(second))
    yield from diff_names(table, first, second)
    if first.equals(second):
        return
    rows = zip(first.to_dict("records"), second.to_dict("records"), strict=False)
    for line, (first_row, second_row) in enumerate(rows, 2):
        yield from diff_records(table, f"line {line}", first_row, second_row)


def diff_table(file: str, stored: pd.DataFrame, today: pd.DataFrame) -> Iterator[Difference]:
    """Compare a table's CSV file with today's text of it. What only today's has is passed over."""
    if len(stored) != len(today):
        yield Difference(file, "", "rows", len(stored), len(today))
        return
    for column in stored:
        values = today[column] if column in today else [""] * len(stored)
        for line, (then, now) in enumerate(zip(stored[column], values, strict=True), 2):
            if then != "" and not agree(then, now, column):
                yield Difference(file, f"line {line}", column, then, now)


def diff_partitions(label: str, first: Ints, second: Ints) -> Iterator[Difference]:
    """Compare two partitions, whatever numbers their clusters have."""
    if len(first) != len(second):
        yield Difference("labels", label, "points", len(first), len(second))
    elif (ari := adjusted_rand_index(first, second)) < 1:
        yield Difference("labels", label, "ARI with the first", 1.0, ari)


def diff_settings(
    keys: Sequence[str], first: Sequence[Settings], second: Sequence[Settings]
) -> Iterator[Difference]:
    """Compare two lists of cells in every setting but `keys`, which tell the cells apart."""
    passed_over = {spelling for key in keys for spelling in spellings(key)}
    for key in dict.fromkeys(key for cell in (*first, *second) for key in cell):
        first_values, second_values = _values_shown(key, first), _values_shown(key, second)
        if key not in passed_over and first_values != second_values:
            sides = [" or ".join(values) for values in (first_values, second_values)]
            yield Difference("settings", "", key, *sides)


def _values_shown(key: str, layers: Sequence[Settings]) -> list[str]:
    """Return the distinct values that some cells, or some configs with sweeps, give a setting."""
    values = [value for layer in layers if key in layer for value in values_of(key, layer[key])]
    return sorted(set(map(show, values)))


def diff_manifests(first: Manifest, second: Manifest) -> Iterator[Difference]:
    """Compare the versions, the data and the user's code, as far as both record them."""
    for name, version in first.versions.items():
        second_version = second.versions.get(name, version)
        if second_version != version:
            subject = "kkexp" if name == "kkexp" else "library"
            yield Difference(subject, "", name, version, second_version)
    if first.code_hash and second.code_hash and first.code_hash != second.code_hash:
        yield Difference("kkexp", "", "code_hash", first.code_hash[:12], second.code_hash[:12])
    if first.blas != second.blas:
        yield Difference("library", "", "BLAS", first.blas, second.blas)

    for file in second.inputs:
        if first.inputs and not any(known.has_same_content(file) for known in first.inputs):
            was = " or ".join(known.sha256[:12] for known in first.inputs)
            yield Difference("data", "", file.path, was, file.sha256[:12])

    second_hashes = {source.module: source.sha256 for source in second.code}
    for source in first.code:
        second_hash = second_hashes.get(source.module, source.sha256)
        if second_hash != source.sha256:
            yield Difference("code", "", source.path, source.sha256[:12], second_hash[:12])


def listing(differences: Sequence[Difference], first: str, second: str) -> str:
    """Lay out differences, under a heading for each side."""
    rows = [
        [item.table, item.row, item.column, _shown(item.first), _shown(item.second)]
        for item in differences[:MOST_LISTED]
    ]
    notes = []
    if len(differences) > MOST_LISTED:
        notes.append(f"And {len(differences) - MOST_LISTED:,} more.")
    return Grid(["in", "row", "what", first, second], rows, notes).without_blanks().text()


def _shown(value: Any) -> str:
    if _number_or_text(value) == "":
        return "blank"
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value)
