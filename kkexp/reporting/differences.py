"""How two results differ: in their numbers, their settings and what made them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from kkexp.config.settings import Settings, show
from kkexp.core.ari import adjusted_rand_index
from kkexp.reporting.columns import COLUMNS
from kkexp.reporting.formats import as_strings, table_files
from kkexp.reporting.grid import Grid
from kkexp.reporting.tables import Table
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.store.records import NUMBER, from_csv

TOLERANCE = 1e-9
"""Full-precision numbers agree if they are this close, relative to their size."""

MOST_LISTED = 40


@dataclass(frozen=True)
class Difference:
    """One value that differs: its table or file, its row, its column, and both sides."""

    table: str
    row: str
    column: str
    first: Any
    second: Any


def _plain(value: Any) -> float | str:
    text = "" if pd.isna(value) else str(value)
    return float(text) if NUMBER.fullmatch(text) else text


def agree(first: Any, second: Any, column: str = "") -> bool:
    """Say whether two values are the same, be they numbers, blanks or text."""
    a, b = _plain(first), _plain(second)
    least = TOLERANCE if column == "gap" else 0  # a gap is itself relative
    numbers = isinstance(a, float) and isinstance(b, float)
    return math.isclose(float(a), float(b), rel_tol=TOLERANCE, abs_tol=least) if numbers else a == b


def _is_time(column: str) -> bool:
    return column == "time" or (column in COLUMNS and COLUMNS[column].score == "time")


def _of_records(table: str, row: str, first: Settings, second: Settings) -> Iterator[Difference]:
    for column in (key for key in first if key in second and not _is_time(key)):
        if not agree(first[column], second[column], column):
            yield Difference(table, row, column, first[column], second[column])


def of_frames(table: str, first: pd.DataFrame, second: pd.DataFrame) -> Iterator[Difference]:
    """Compare two tables line by line, as their CSV files have them."""
    if len(first) != len(second):
        yield Difference(table, "", "rows", len(first), len(second))
    for column in sorted(set(first) ^ set(second)):
        if column not in COLUMNS or COLUMNS[column].repeats:  # `tables` leaves the others out
            yield Difference(table, "", column, column in first, column in second)
    rows = zip(first.to_dict("records"), second.to_dict("records"), strict=False)
    for line, (one, other) in enumerate(rows, 2):
        yield from _of_records(table, f"line {line}", one, other)


def of_files(folder: Path, table: Table, edited: Sequence[str]) -> Iterator[Difference]:
    """Compare a stored table's files with the table that the stored runs give."""
    for name, content in table_files(table).items():
        if not (folder / name).exists():
            yield Difference(name, "", "is there", False, True)
        elif name.endswith(".csv"):
            yield from of_frames(name, from_csv(folder / name), as_strings(table))
        elif name in edited:
            sides = map(_printed, ((folder / name).read_bytes(), content))
            for one, other in zip_longest(*sides, fillvalue=("", "")):
                if not agree(one[1], other[1]):
                    yield Difference(name, one[0], "", one[1], other[1])
                    break


def _printed(content: bytes) -> list[tuple[str, str]]:
    """Return each value in the body of a Markdown or LaTeX table, with its line."""
    lines = enumerate(content.decode(errors="replace").splitlines(), 1)
    rows = [(n, line) for n, line in lines if line.startswith("|") or line.endswith("\\\\")]
    return [
        (f"line {n}", word) for n, line in rows[1:] for word in re.findall(r"-?\w[\w.+-]*", line)
    ]


def matched(
    first: ExperimentResult, second: ExperimentResult
) -> tuple[list[str], dict[str, CellResult], dict[str, CellResult]]:
    """Return the settings that tell cells apart in either result, and each one's cells by those."""
    sides = [[one.cell.settings for one in result.finished] for result in (first, second)]
    keys = [*first.experiment.keys(sides[0]), *second.experiment.keys(sides[1])]
    for side in sides:
        for key in dict.fromkeys(key for cell in side for key in cell):
            if len({_label(c, [*keys, key]) for c in side}) > len({_label(c, keys) for c in side}):
                keys.append(key)
    keys = list(dict.fromkeys(keys))
    ones, others = ({_label(c.cell.settings, keys): c for c in r.finished} for r in (first, second))
    return keys, ones, others


def _label(settings: Settings, keys: Sequence[str]) -> str:
    return " ".join(f"{k}={show(settings[k])}" for k in keys if settings.get(k) is not None)


def of_cells(label: str, first: CellResult, second: CellResult) -> Iterator[Difference]:
    """Compare two cells' runs, seed by seed, and the labels of their best runs."""
    ones, others = ({run["seed"]: run for run in one.runs} for one in (first, second))
    if ones.keys() != others.keys():
        yield Difference("runs", label, "seeds", *(f"{min(s)} to {max(s)}" for s in (ones, others)))
    for seed in (seed for seed in ones if seed in others):
        yield from _of_records("runs", f"{label} seed={seed}".strip(), ones[seed], others[seed])
    if len(first.labels) and len(second.labels):
        if len(first.labels) != len(second.labels):
            yield Difference("labels", label, "points", len(first.labels), len(second.labels))
        elif (ari := adjusted_rand_index(first.labels, second.labels)) < 1:
            yield Difference("labels", label, "ARI with the first", 1.0, ari)


def of_tables(keys: Sequence[str], *sides: dict[str, Table]) -> Iterator[Difference]:
    """Compare the statistics that both results' tables have for the same cell."""
    found: list[dict[str, Settings]] = [{}, {}]
    for rows, tables in zip(found, sides, strict=True):
        for table in tables.values():
            values = table.frame[list(table.decimals)].to_dict("records")
            for cell, row in zip(table.cells, values, strict=False):
                rows.setdefault(_label(cell.settings, keys), {}).update(row)
    for label in (label for label in found[0] if label in found[1]):
        yield from _of_records("tables", label, found[0][label], found[1][label])


def of_settings(keys: Sequence[str], *sides: ExperimentResult) -> Iterator[Difference]:
    """Compare the settings that do not tell the cells apart."""
    cells = [[one.cell.settings for one in result.finished] for result in sides]
    for key in dict.fromkeys(key for side in cells for cell in side for key in cell):
        ones, others = (sorted({show(c[key]) for c in side if key in c}) for side in cells)
        derived = key in ("h", "gamma") and {"h", "gamma"} & set(keys)
        if ones != others and key not in keys and not derived:
            yield Difference("settings", "", key, " or ".join(ones), " or ".join(others))


def of_provenance(first: Settings, second: Settings) -> Iterator[Difference]:
    """Compare the versions, the data and the user's code, as far as both record them."""
    for name, version in first["versions"].items():
        if second["versions"].get(name, version) != version:
            yield Difference(
                "library" if name != "kkexp" else name, "", name, version, second["versions"][name]
            )
    for key in ("code_hash", "commit"):
        if first.get(key) and second.get(key):
            if first[key] != second[key]:
                yield Difference("kkexp", "", key, first[key][:12], second[key][:12])
            break
    if first["blas"] != second["blas"]:
        yield Difference("library", "", "BLAS", first["blas"], second["blas"])
    known = [file["sha256"] for file in first.get("inputs", ())]
    for file in second.get("inputs", ()) if known else ():
        if file["sha256"] not in known:
            was = " or ".join(digest[:12] for digest in known)
            yield Difference("data", "", file["path"], was, file["sha256"][:12])
    now = {file["module"]: file["sha256"] for file in second.get("code", ())}
    for file in first.get("code", ()):
        if (other := now.get(file["module"], file["sha256"])) != file["sha256"]:
            yield Difference("code", "", file["path"], file["sha256"][:12], other[:12])


def listing(differences: Sequence[Difference], first: str, second: str) -> str:
    """Lay out differences, and count those for which there is no room."""

    def text(value: Any) -> str:
        return (
            "blank"
            if _plain(value) == ""
            else f"{value:.12g}"
            if isinstance(value, float)
            else str(value)
        )

    rows = [
        [d.table, d.row, d.column, text(d.first), text(d.second)] for d in differences[:MOST_LISTED]
    ]
    more = len(differences) - len(rows)
    grid = Grid(["in", "row", "what", first, second], rows, [f"And {more:,} more."] * bool(more))
    return grid.without_blanks().text()
