"""What was read from a file, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

Fact = dict[str, Any]
"""A code and the values that go with it, fit for JSON. reporting/account.py has the words."""


def listed(lines: Sequence[int]) -> str:
    """Name some lines."""
    more = f" and {len(lines) - 12:,} more" if len(lines) > 12 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines)[:12]))}{more}"


@dataclass
class Reading:
    """The account of one file. `rows` has a row for each data row, dropped ones too."""

    path: Path
    form: Fact
    rows_left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by code
    columns_left_out: dict[str, Fact] = field(default_factory=dict)
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # by line: its IDs and its label
    values: pd.DataFrame = field(default_factory=pd.DataFrame)  # by line: the features, if kept
    label: str | None = None
    doubts: list[Fact] = field(default_factory=list)
