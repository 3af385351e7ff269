"""Records as CSV that is safe to open in a spreadsheet, and back."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _guarded(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky and not NUMBER.fullmatch(value) else value


def _unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _guarded(text[1:]) == text else text


def to_csv(frame: pd.DataFrame) -> str:
    """Write a DataFrame as CSV."""
    texts = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    guarded = np.frompyfunc(_guarded, 1, 1)(frame[texts].to_numpy(object))
    others = frame.drop(columns=texts)
    frame = pd.concat([others, pd.DataFrame(guarded, frame.index, texts, object)], axis=1)[
        frame.columns
    ]
    return str(frame.rename(columns=_guarded).to_csv(index=False, lineterminator="\n"))


def from_csv(file: Path) -> pd.DataFrame:
    """Read what `to_csv` wrote, as text."""
    frame = pd.read_csv(file, dtype=str, keep_default_na=False, skip_blank_lines=False)
    return frame.fillna("").map(_unguarded).rename(columns=_unguarded)
