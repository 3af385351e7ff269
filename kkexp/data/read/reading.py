"""What was read from a table, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from kkexp.core.arrays import Ints

Fact = dict[str, Any]
"""A code and the values that go with it, fit for JSON. reporting/account.py has the words."""

VERSION = 3
"""The version of the rules that find a file's cells. A stored folder is read by its own version.

Facts without one are of version 1. That took a first line such as `75 2`, a subtotal or a list of
numbers in a quoted cell for a point, and a declared category `NA` for a missing value. It accepted
half a table of distances, and ignored a workbook's merged cells, total rows and East Asian dates.

Version 2 filled in a row that has no feature, and took `Yes` and `yes` for two categories. It
took any last row called "average" for a total, R's header for a title, and a Parquet decimal for
text.
"""

MOST_LINES_LISTED = 12
"""An error names this many lines and counts the rest, to stay one short paragraph."""


def version_of(recorded: Fact) -> int:
    """Return the version of the rules by which a table was read."""
    return int(recorded.get("version", 1))


def named_lines(lines: Sequence[int]) -> str:
    """Name some lines for an error, as in "lines 2, 6"."""
    if len(lines) == 1:
        return f"line {lines[0]}"
    text = "lines " + ", ".join(map(str, sorted(lines)[:MOST_LINES_LISTED]))
    if len(lines) > MOST_LINES_LISTED:
        text += f" and {len(lines) - MOST_LINES_LISTED:,} more"
    return text


def _kinds(frame: pd.DataFrame) -> dict[str, str]:
    return {name: "number" if dtype.kind == "f" else "text" for name, dtype in frame.dtypes.items()}


@dataclass
class Reading:
    """One table, as it was read. Its frames are indexed by line, and a missing value is NaN."""

    path: Path | None  # None for a table in memory
    form: Fact = field(default_factory=dict)  # the format, the separator and the like
    version: int = VERSION

    # For each row that is clustered:
    values: pd.DataFrame = field(default_factory=pd.DataFrame)  # the features: floats or text
    described: pd.DataFrame = field(default_factory=pd.DataFrame)  # describing columns, likewise
    y: Ints | None = None  # the class, or -1 where the label is missing

    # For each row of data, also one that missing=drop left out:
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # its IDs and names, and its label
    original: pd.DataFrame | None = None  # all its cells as text, if they were asked for

    label: str | None = None
    classes: tuple[str, ...] = ()
    conversions: dict[str, Fact] = field(default_factory=dict)  # of text to numbers, by column
    categories_are_features: bool = False  # because they far outnumber the numeric columns
    rows_left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by code
    columns_left_out: dict[str, Fact] = field(default_factory=dict)
    doubts: list[Fact] = field(default_factory=list)

    @property
    def columns(self) -> dict[str, str]:
        """Each feature's kind, "number" or "text"."""
        return _kinds(self.values)

    def leave_out(self, reason: str, lines: Sequence[int]) -> None:
        """Note lines that are not clustered."""
        self.rows_left_out.setdefault(reason, []).extend(lines)

    def facts(self) -> Fact:
        """Return how the table was read, without its values, fit for JSON.

        Given back as `recorded=`, it makes the reader take the same columns in the same way.
        """
        n_missing = self.values.isna().sum()
        described = _kinds(self.described)
        return {
            "version": self.version,
            "file": self.path.name if self.path else None,
            "form": dict(self.form),
            "n_rows": len(self.values),
            "features": self.columns,
            "gaps": {name: int(count) for name, count in n_missing.items() if count},
            "described": described,
            "categories": [name for name, kind in described.items() if kind == "text"],
            "categories_are_features": self.categories_are_features,
            "conversions": dict(self.conversions),
            "label": self.label,
            "row_names": [name for name in self.rows if name != self.label],
            "columns_left_out": dict(self.columns_left_out),
            "rows_left_out": {
                reason: sorted(lines) for reason, lines in self.rows_left_out.items() if lines
            },
            "doubts": list(self.doubts),
        }
