"""What was read from a file, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd


def listed(lines: Sequence[int]) -> str:
    """Name some lines."""
    more = f" and {len(lines) - 12:,} more" if len(lines) > 12 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines)[:12]))}{more}"


@dataclass
class Reading:
    """The account of one file. `rows` has a row for each data row, dropped ones too."""

    path: Path
    form: str
    rows_left_out: dict[str, list[int]] = field(default_factory=dict)
    columns_left_out: dict[str, str] = field(default_factory=dict)
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # by line: its IDs and its label
    values: pd.DataFrame = field(default_factory=pd.DataFrame)  # by line: the features, if kept
    label: str | None = None
    doubts: list[str] = field(default_factory=list)

    def account(self) -> list[str]:
        """Return it as lines of text."""
        return [
            f"Read {len(self.values):,} rows from {self.path.name} ({self.form}).",
            f"Features: {', '.join(self.values.columns)}.",
            *([f"True labels, for scoring only: {self.label}."] if self.label else []),
            *(f"Left out column '{name}': {why}." for name, why in self.columns_left_out.items()),
            *(f"Left out {listed(at)}: {why}." for why, at in self.rows_left_out.items() if at),
        ]
