"""From a text file to a sheet. chardet decodes it, CleverCSV tells its dialect, and csv cuts it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

from kkexp.data.read.numbers import is_number
from kkexp.data.read.sheet import Sheet, commonest, n_filled
from kkexp.data.read.table import Rows
from kkexp.data.reading import Form, ReadWarning
from kkexp.errors import InputError

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}

MAY_BE_UNQUOTED = ("\t", "|")
"""Text has the other separators too often: the lines of a quoted cell would pass for rows."""

ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("ascii", "cp1252", "cp1251", "gb18030", "big5", "cp932"),
]
"""The encodings that chardet may choose. A table has few letters, so more add wrong guesses."""

BETWEEN_WORDS = rb"-+.,;0-9 \t-\r"
WORD = re.compile(rb"[%b]*+((?:[^%b]|(?<=[\x80-\xff])\d)*)" % (BETWEEN_WORDS, BETWEEN_WORDS))
"""A word among numbers. A digit after a high byte stays, as part of a character of gb18030."""

SAMPLE_LINES = 100
SAMPLE_CHARACTERS = 50_000
"""CleverCSV sees this many lines, or fewer if they are long. It takes microseconds a character."""

ROWS_COMPARED = 1000
"""The lines of a quoted cell are compared with this many rows."""


def lines_of(path: Path, encoding: str | None) -> tuple[list[str], Form]:
    """Return a file's lines, and a form with the encoding that read them."""
    content = path.read_bytes()
    used = encoding or _detected_encoding(content)
    try:
        text = content.decode(used)
    except (LookupError, UnicodeError) as error:
        if not encoding:
            raise InputError("it does not look like text. Save it as CSV, xlsx or .npy.") from error
        raise InputError(
            f"encoding={encoding} does not read it ({error}). Name another, or leave it out."
        ) from error
    text = text.removeprefix("\ufeff").rstrip("\x1a")  # a byte order mark, and DOS's end of file
    lines = io.StringIO(text, newline=None).readlines()
    guessed = not encoding and not used.startswith(("ascii", "utf"))
    return lines, Form("text", encoding=used, guessed=guessed)


def _detected_encoding(content: bytes) -> str:
    """Return chardet's verdict on the file's distinct words, which numbers would outweigh."""
    import chardet

    if b"\0" not in content:  # UTF-16 and UTF-32 cannot be cut at bytes
        words = dict.fromkeys(filter(None, WORD.findall(content)))
        content = b" ".join(words) + b"\n"
    detected = chardet.detect(
        content, max_bytes=len(content), include_encodings=ENCODINGS, compat_names=False
    )
    return detected["encoding"] or "utf-8"


@contextmanager
def long_cells_allowed() -> Iterator[None]:
    """Lift the csv module's limit on a cell's length, which holds for the whole process."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def text_sheet(lines: list[str], form: Form, sep: str = "") -> Sheet:
    """Cut lines into cells. `sep` is the user's sep=, if any."""
    sep, is_quoted = _dialect(lines, SEPARATORS.get(sep, sep))
    sep_names = {mark: name for name, mark in SEPARATORS.items()}
    form = replace(form, sep=sep_names.get(sep, sep))
    if sep == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]

    quote = '"' if is_quoted else None
    reader = csv.reader(lines, delimiter=sep, quotechar=quote, skipinitialspace=True)
    rows: Rows = {}
    first_line = 1
    with long_cells_allowed():
        for row in reader:
            rows[first_line] = list(map(str.strip, row))
            first_line = reader.line_num + 1
    continued_lines = [line for line in range(1, len(lines) + 1) if line not in rows]

    warnings = []
    if is_quoted:
        _refuse_swallowed_rows(lines, rows, sep)
    elif stray_lines := _lines_with_stray_quote(rows):
        warnings.append(ReadWarning("stray_quote", lines=stray_lines))
    if sep == "\t" and (realigned := _realigned_rows(rows)):
        rows |= realigned
        form = replace(form, ragged=True)
    return Sheet(rows, form, {"continued": continued_lines}, warnings)


def _dialect(lines: list[str], sep: str) -> tuple[str, bool]:
    """Return the separator, and whether quotes enclose cells, as they do unless shown otherwise."""
    from clevercsv import Detector

    sample = ""
    table_lines = (line for line in lines if line.strip() and not line.startswith("# "))
    for line in islice(table_lines, SAMPLE_LINES):
        if len(sample) < SAMPLE_CHARACTERS:
            sample += line.replace("\0", "")  # which CleverCSV refuses
    dialect = Detector().detect(sample, [sep] if sep else SEPARATORS.values())
    if dialect is None:
        if sep:
            return sep, True
        raise InputError("its lines can be cut in several ways. Name the separator with sep=.")
    sep = sep or dialect.delimiter or " "  # a single column has no delimiter
    quotes_are_text = '"' in sample and dialect.quotechar != '"' and sep in MAY_BE_UNQUOTED
    return sep, not quotes_are_text


def _refuse_swallowed_rows(lines: list[str], rows: Rows, sep: str) -> None:
    """Refuse a quote that is never closed, or that runs over lines which are written like rows.

    A full row may have one such line, and a row that lacks cells none.
    """
    if not any('"' in line for line in lines):
        return
    bounds = pairwise([*rows, len(lines) + 1])
    lines_by_row = {first: lines[first - 1 : following - 1] for first, following in bounds}
    width = commonest(len(row) for row in rows.values() if row)
    usual_patterns = set()
    for first, own_lines in islice(lines_by_row.items(), ROWS_COMPARED):
        if len(own_lines) == 1 and len(rows[first]) == width:
            usual_patterns.add(_pattern(own_lines[0], sep))

    for first, own_lines in lines_by_row.items():
        is_full = len(rows[first]) >= width
        if len(own_lines) == 1 and is_full:
            continue
        if len(own_lines) > 1 and not _is_valid_csv(own_lines, sep):
            raise InputError(f"line {first} has a quote that is not closed. Correct it.")
        n_like_rows = sum(_pattern(line, sep) in usual_patterns for line in own_lines)
        if n_like_rows > int(is_full):
            raise InputError(
                f"line {first} has a quote that runs over what look like other cells or rows. "
                "Remove the quote or, if they are one cell, the separators in it."
            )


def _is_valid_csv(lines: list[str], sep: str) -> bool:
    try:
        with long_cells_allowed():
            list(csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _pattern(line: str, sep: str) -> tuple[tuple[bool, bool], ...]:
    """Say of each piece of a line whether it is a number, and whether a space starts it."""
    pieces = line.split(None if sep == " " else sep)
    return tuple((is_number(piece.strip()), piece.startswith(" ")) for piece in pieces)


def _lines_with_stray_quote(rows: Rows) -> list[int]:
    """Return the lines where a quote opens a cell and does not close it."""
    return [
        line
        for line, row in rows.items()
        if any(cell.startswith('"') and cell.count('"') % 2 for cell in row)
    ]


def _realigned_rows(rows: Rows) -> Rows:
    """Mend the rows that have a doubled tab, or a space for a tab, and return only those.

    An empty cell is a missing value, unless closing it gives the row the table's full width.
    """
    filled_rows = {line: row for line, row in rows.items() if any(row)}
    if len(set(map(len, filled_rows.values()))) < 2:
        return {}
    width = commonest(map(n_filled, filled_rows.values()))
    if any(n_filled(row) > width for row in filled_rows.values()):
        return {}

    realigned = {}
    full = {line: row for line, row in filled_rows.items() if n_filled(row) == width}
    filled_positions = {
        tuple(position for position, cell in enumerate(row) if cell) for row in full.values()
    }
    lengths = set(map(len, full.values()))
    if len(filled_positions) > 1 and len(lengths) > 1:  # tabs are doubled
        realigned = {line: list(filter(None, row)) for line, row in full.items()}
    for line, row in filled_rows.items():
        if len(row) < width:  # spaces may stand for tabs
            words = " ".join(row).split()
            if len(words) == width and 2 * sum(map(is_number, words)) > width:
                realigned[line] = words
    return realigned
