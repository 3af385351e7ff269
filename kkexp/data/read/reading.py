"""What was read from a table, and what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from kkexp.core.arrays import Ints

Fact = dict[str, Any]
"""A code and the values that go with it, fit for JSON. reporting/account.py has the words."""


def listed(lines: Sequence[int]) -> str:
    """Name some lines."""
    more = f" and {len(lines) - 12:,} more" if len(lines) > 12 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, sorted(lines)[:12]))}{more}"


@dataclass
class Reading:
    """One table, as it was read. Its frames are indexed by line, and a gap in them is NaN."""

    path: Path | None  # None for a DataFrame
    form: Fact = field(default_factory=dict)
    rows_left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by code
    columns_left_out: dict[str, Fact] = field(default_factory=dict)
    doubts: list[Fact] = field(default_factory=list)
    values: pd.DataFrame = field(default_factory=pd.DataFrame)  # the features: floats or text
    categories: pd.DataFrame = field(default_factory=pd.DataFrame)  # other text with few values
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # IDs, names, label; dropped rows too
    label: str | None = None
    y: Ints | None = None  # for each row of values: its class, or -1
    classes: tuple[str, ...] = ()

    @property
    def columns(self) -> dict[str, str]:
        """Each feature's kind, "number" or "text"."""
        kinds = self.values.dtypes.items()
        return {name: "number" if dtype.kind == "f" else "text" for name, dtype in kinds}

    def facts(self) -> Fact:
        """Return the account without the values, fit for JSON."""
        return {
            "file": self.path.name if self.path else None,
            "form": dict(self.form),
            "n_rows": len(self.values),
            "features": self.columns,
            "gaps": {name: int(n) for name, n in self.values.isna().sum().items() if n},
            "categories": list(self.categories.columns),
            "label": self.label,
            "columns_left_out": dict(self.columns_left_out),
            "rows_left_out": {code: sorted(at) for code, at in self.rows_left_out.items() if at},
            "doubts": list(self.doubts),
        }
