"""Records as CSV that is safe to open in a spreadsheet, and back."""

import codecs
import io
import re
from typing import Any

import numpy as np
import pandas as pd

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")

AMOUNT = re.compile(r"[-+][$€£¥]?\d[\d.,]* ?[%$€£¥]?")
"""Such as -$64 or -1,5%. It starts as a formula does, but can call nothing."""

MAY_BE_FORMULA = re.compile(r"\0\s*(?:[=+@]|-(?![\d.]+\0))")
"""Finds such a cell among cells that NULs part. One search is quicker than one for each cell."""

BYTE_ORDER_MARK = codecs.BOM_UTF8.decode()
"""Without it, Excel reads a CSV file in the machine's own code page, and garbles 数据 and é."""


def to_csv(frame: pd.DataFrame) -> str:
    """Write a DataFrame as CSV, to be saved as UTF-8."""
    text_columns = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    cells = frame[text_columns].to_numpy(object)
    if MAY_BE_FORMULA.search("\0" + "\0".join(map(str, cells.ravel("K").tolist())) + "\0"):
        cells = np.frompyfunc(_guarded, 1, 1)(cells)
    texts = pd.DataFrame(cells, frame.index, text_columns, object)
    guarded = pd.concat([frame.drop(columns=text_columns), texts], axis=1)[frame.columns]
    return _marked(guarded.rename(columns=_guarded).to_csv(index=False, lineterminator="\n"))


def texts_to_csv(frame: pd.DataFrame) -> str:
    """Write two or more columns of nothing but text as `to_csv` does, but several times faster."""
    rows = [frame.columns.tolist(), *frame.to_numpy(object).tolist()]
    csv = "\n".join(map(",".join, rows)) + "\n"
    cells = "\0" + csv.replace(",", "\0").replace("\n", "\0")
    has_separator_in_cell = cells.count("\0") != 1 + len(rows) * frame.shape[1]
    if has_separator_in_cell or '"' in csv or "\r" in csv or MAY_BE_FORMULA.search(cells):
        return to_csv(frame)
    return _marked(csv)


def _marked(csv: str) -> str:
    return csv if csv.isascii() else BYTE_ORDER_MARK + csv


def from_csv(content: bytes) -> pd.DataFrame:
    """Read what `to_csv` wrote, as text."""
    frame = pd.read_csv(
        io.BytesIO(content), dtype=str, keep_default_na=False, skip_blank_lines=False
    )
    return frame.fillna("").map(_unguarded).rename(columns=_unguarded)


def as_typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Return records, be they text or not, with the types that pandas reads from their CSV."""
    csv = io.StringIO(frame.to_csv(index=False))
    return pd.read_csv(csv, keep_default_na=False, na_values=[""])


def _guarded(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _starts_as_formula(value) and not AMOUNT.fullmatch(value):
        return f"'{value}"
    return value


def _unguarded(text: str) -> str:
    """Take that apostrophe off."""
    if text.startswith("'") and _starts_as_formula(text[1:]):
        return text[1:]
    return text


def _starts_as_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text)
