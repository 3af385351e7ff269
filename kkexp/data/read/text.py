"""A text file to lines, and separated text to a sheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kkexp.data.read.numbers import is_number
from kkexp.data.read.quotes import Quotes
from kkexp.data.read.reading import Fact
from kkexp.data.read.sheet import SEPARATORS, Rows, Sheet, filled
from kkexp.errors import InputError

ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("ascii", "cp1252", "cp1251", "gb18030", "big5", "cp932"),
]
"""A table has few letters to guess from, so a longer list only adds wrong guesses."""

BETWEEN = rb"-+.,;0-9 \t-\r"
WORD = re.compile(rb"[%b]*+((?:[^%b]|(?<=[\x80-\xff])\d)*)" % (BETWEEN, BETWEEN))
"""Numbers are skipped in runs. A digit after a high byte may be part of a character of gb18030."""

QUOTED = re.compile(r'(?<![^\t;,| \n])"((?:[^"]|"")*+)"(?![^\t;,| \n])')


def lines_of(path: Path, encoding: str | None) -> tuple[list[str], Fact]:
    """Return a file's lines, and the encoding that read them."""
    content = path.read_bytes()
    used = encoding or _encoding(content)
    try:
        text = content.decode(used)
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"encoding={encoding} does not read it ({error}). Name another, or leave it out."
            if encoding
            else "it does not look like text. Save it as CSV, xlsx or .npy."
        ) from error
    lines = io.StringIO(text.removeprefix("\ufeff").rstrip("\x1a"), newline=None).readlines()
    guessed = not encoding and not used.startswith(("ascii", "utf"))
    return lines, {"encoding": used, "guessed": guessed}


def _encoding(content: bytes) -> str:
    """Ask chardet. It sees each word once, since the numbers would drown them."""
    import chardet

    if b"\0" not in content:  # UTF-16 and UTF-32 cannot be cut at bytes
        content = b" ".join(dict.fromkeys(filter(None, WORD.findall(content)))) + b"\n"
    found = chardet.detect(
        content, max_bytes=len(content), include_encodings=ENCODINGS, compat_names=False
    )
    return found["encoding"] or "utf-8"


@contextmanager
def long_cells_allowed() -> Iterator[None]:
    """Lift the csv module's limit on a cell's length, which holds for the whole process."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def text_sheet(lines: list[str], form: Fact, sep: str | None) -> Sheet:
    """Cut lines into cells at the separator, which is found if it is not given."""
    sep = SEPARATORS.get(sep, sep) if sep else _separator(lines)
    name = next((name for name, mark in SEPARATORS.items() if mark == sep), f"'{sep}'")
    if sep == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    sheet, quotes = Sheet({}, {"kind": "text", "sep": name, **form}, sep), Quotes(lines, sep)
    with long_cells_allowed():
        sheet.rows = quotes.rows()
    sheet.left_out["continued"] = quotes.continued
    if quotes.stray:
        sheet.doubts.append({"code": "stray_quote", "lines": quotes.stray})
    if sep == "\t" and (tidied := _tidied(sheet.rows)):
        sheet.rows |= tidied
        sheet.form["ragged"] = True
    return sheet


def _separator(lines: list[str]) -> str:
    """Judge by lines from the middle, away from titles and notes."""
    written = [line for line in lines if not line.isspace() and not line.startswith("#")]
    with_digits = list(filter(re.compile(r"\d").search, written))
    if len(with_digits) < 3 and len(written) > 10:  # a table of words, with a date in its title
        with_digits = written
    middle = with_digits[len(with_digits) // 3 :][:60]
    sample = _unquoted(middle[: max(2, len(middle) * 2 // 3)])
    *marks, space = SEPARATORS.values()
    even = [mark for mark in marks if _evenness(sample, mark) >= 0.9]
    if "," in even and "|" in even and _in_numbers(sample, "|") > _in_numbers(sample, ","):
        even.remove(",")  # the commas are decimal
    for mark in even:
        if any(map(is_number, _cells(sample, mark))):
            return mark
    # The lines are uneven, or cut by spaces: take what makes numbers of most of their text.
    others = [] if even and _evenness(sample, space) < 0.9 else [space, *marks]
    found = {m: _in_numbers(sample, m) for m in others if m == space or m in "".join(sample)}
    if any(found.values()):
        return max(found, key=lambda mark: (found[mark], mark != space and mark in written[0]))
    top = _unquoted(written[:60])
    return max((space, *marks), key=lambda m: (_evenness(top, m), m != space and m in top[0]))


def _unquoted(lines: list[str]) -> list[str]:
    """Put a plain number or word in the place of each quoted cell."""
    text = QUOTED.sub(lambda cell: "1" if is_number(cell[1].strip()) else "x", "".join(lines))
    return text.removesuffix("\n").split("\n")


def _split(line: str, mark: str) -> list[str]:
    return line.split(None if mark == " " else mark)


def _cells(lines: list[str], mark: str) -> list[str]:
    return [cell.strip() for line in lines for cell in _split(line, mark)]


def _in_numbers(lines: list[str], mark: str) -> int:
    """Count the characters that are in numbers when the lines are cut at the mark."""
    return sum(map(len, filter(is_number, _cells(lines, mark))))


def _evenness(lines: list[str], mark: str) -> float:
    """Return the share of lines that the mark cuts into the usual number of cells, if it cuts."""
    usual, n_lines = Counter(len(_split(line, mark)) for line in lines).most_common(1)[0]
    return n_lines / len(lines) if usual > 1 else 0


def _tidied(rows: Rows) -> Rows:
    """Return the rows that a doubled tab, or a space for a tab, has put out of line, put back.

    An empty cell is a missing value, unless closing it gives the row the table's full width.
    """
    written = {line: row for line, row in rows.items() if any(row)}
    if len(set(map(len, written.values()))) < 2:
        return {}
    width = Counter(map(filled, reversed(written.values()))).most_common(1)[0][0]
    if any(filled(row) > width for row in written.values()):
        return {}
    full = {line: row for line, row in written.items() if filled(row) == width}
    shapes = {tuple(place for place, cell in enumerate(row) if cell) for row in full.values()}
    uneven = len(shapes) > 1 and len(set(map(len, full.values()))) > 1
    tidied = {line: list(filter(None, row)) for line, row in full.items()} if uneven else {}
    for line, row in written.items():
        parts = " ".join(row).split() if len(row) < width else []
        if len(parts) == width and 2 * sum(map(is_number, parts)) > width:
            tidied[line] = parts
    return tidied
