"""A file to a sheet of cells, as text, each row with its line number."""

import csv
import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kkexp.data.read.numbers import is_number
from kkexp.data.read.reading import Fact
from kkexp.errors import InputError, unknown

LIMITS_MB = {".npy": 1000, ".xlsx": 30, ".xlsm": 30}
TEXT_LIMIT_MB = 200
ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "gb18030", "big5", "cp932"),
]
"""A table has few letters to guess from, so a longer list only adds wrong guesses."""

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
"""In the order of preference: where commas and semicolons both fit, the commas are decimal."""


@dataclass
class Sheet:
    """Rows of stripped cells, of any lengths, by line number. `form` says how they were read."""

    rows: dict[int, list[str]]
    form: Fact
    sep: str | None = None

    def __str__(self) -> str:
        words = "{sep}-separated, {encoding}" if self.sep else "sheet '{sheet}'"
        guess = ", a guess that encoding= overrules" if self.form.get("guessed") else ""
        return words.format(**self.form) + guess


def check_size(path: Path) -> None:
    """Refuse a file that is missing, empty or too large, before it is read."""
    if not path.is_file():
        raise InputError("there is no such file. Check the path.")
    size, limit = path.stat().st_size, LIMITS_MB.get(path.suffix.lower(), TEXT_LIMIT_MB)
    if not size:
        raise InputError("the file is empty. It needs a row for each point.")
    if size > limit * 1e6:
        raise InputError(
            f"it has {size / 1e6:,.0f} MB, and the limit for this format is {limit} MB. Use fewer "
            f"rows, or a .npy file of up to {LIMITS_MB['.npy']} MB."
        )


def text_sheet(path: Path, encoding: str | None, sep: str | None) -> Sheet:
    """Read separated text."""
    text, form = _decoded(path.read_bytes(), encoding)
    lines = io.StringIO(text.removeprefix("\ufeff").rstrip("\x1a"), newline=None).readlines()
    sep = SEPARATORS.get(sep, sep) if sep else _sniffed(lines)
    if sep == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader, rows, line = csv.reader(lines, delimiter=sep, skipinitialspace=True), {}, 1
    try:
        for row in reader:
            if reader.line_num > line:  # only a quote that is closed may hold a line break
                list(csv.reader(lines[line - 1 : reader.line_num], reader.dialect, strict=True))
            rows[line], line = [cell.strip() for cell in row], reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a quote that is not closed. Correct it.") from error
    name = next((name for name, mark in SEPARATORS.items() if mark == sep), f"'{sep}'")
    return Sheet(rows, {"kind": "text", "sep": name, **form}, sep)


def _decoded(content: bytes, encoding: str | None) -> tuple[str, Fact]:
    from charset_normalizer import from_bytes

    if encoding:
        try:
            return content.decode(encoding), {"encoding": encoding}
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"encoding={encoding} does not read it ({error}). Try utf-8, cp1252 or gb18030."
            ) from error
    if (match := from_bytes(content, threshold=0.5, cp_isolation=ENCODINGS).best()) is None:
        raise InputError(
            "it does not look like text. Save it as CSV, xlsx or .npy, or name its encoding=."
        )
    sure = match.encoding.startswith(("ascii", "utf"))
    return str(match), {"encoding": match.encoding, "guessed": not sure}


def _sniffed(lines: list[str]) -> str:
    """Ask the sniffer about lines from the middle, away from titles and notes."""
    filled = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")]
    middle = filled[len(filled) // 3 :][:60]
    middle = middle[: max(2, len(middle) * 2 // 3)]
    sniffer = csv.Sniffer()
    sniffer.preferred = marks = list(SEPARATORS.values())[:-1]
    try:
        sample = re.sub(r'"[^"]*"|\'', "x", "".join(middle))[:20_000]
        return sniffer.sniff(sample, "".join(marks)).delimiter
    except csv.Error:
        return " "


def excel_sheet(path: Path, name: str | None, decimal: str | None) -> Sheet:
    """Read the named sheet of a workbook, or the only one that holds a table."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles
            book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # zip, XML and openpyxl share no base class
        raise InputError(f"it is no xlsx workbook ({error}). Save it again as xlsx.") from error
    sheets = {
        title: [[_excel_text(cell, decimal) for cell in row] for row in frame.to_numpy()]
        for title, frame in book.items()
    }
    if name is None:
        tables = [t for t, rows in sheets.items() if sum(any(map(is_number, r)) for r in rows) > 2]
        if len(tables) > 1:
            raise InputError(f"it has tables on {', '.join(tables)}. Choose one with sheet=NAME.")
        name = (tables or list(sheets))[0]
    if name not in sheets:
        raise unknown("sheet", name, sheets)
    return Sheet(dict(enumerate(sheets[name], 1)), {"kind": "workbook", "sheet": name})


def _excel_text(cell: Any, decimal: str | None) -> str:
    """A stored number is written so that it cannot be taken for one with a thousands mark."""
    if not isinstance(cell, float):
        return str(cell).strip()
    return (repr(cell) + "0" * (repr(cell)[-4:-3] == ".")).replace(".", decimal or ".")


def array_table(path: Path) -> pd.DataFrame:
    """Read a .npy file. Its rows count from 1, as lines do."""
    try:
        array = np.load(path, allow_pickle=False)
        table = pd.DataFrame(array, index=range(1, len(array) + 1))
    except (ValueError, EOFError, TypeError) as error:
        raise InputError(
            "it is no .npy array of rows and columns. Save one with np.save."
        ) from error
    if not array.dtype.names:
        table.columns = [f"x{i + 1}" for i in range(table.shape[1])]
    return table
