"""Text files: decode them, find their separator, and cut their lines into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from kkexp.core.arrays import Floats
from kkexp.data.read.numbers import is_number, is_number_or_amount
from kkexp.data.read.quotes import RowSplitter
from kkexp.data.read.reading import VERSION, Fact, Reading
from kkexp.data.read.sheet import SEPARATORS, Sheet, commonest, n_filled
from kkexp.data.read.table import RawTable, Rows
from kkexp.errors import InputError

ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("ascii", "cp1252", "cp1251", "gb18030", "big5", "cp932"),
]
"""The encodings that chardet may choose. A table has few letters, so more add wrong guesses."""

BETWEEN_WORDS = rb"-+.,;0-9 \t-\r"
WORD = re.compile(rb"[%b]*+((?:[^%b]|(?<=[\x80-\xff])\d)*)" % (BETWEEN_WORDS, BETWEEN_WORDS))
"""A word among numbers. A digit after a high byte stays, as part of a character of gb18030."""

QUOTED_CELL = re.compile(r'(?<![^\t;,| \n])"((?:[^"]|"")*+)"(?![^\t;,| \n])')

PADDED_CELL = re.compile(r"0(?<![^,\t ]0)\d\d")
"""A cell that starts as 01000 does. It may be a code, which only its text shows."""

SAMPLE_LINES = 60
"""The separator is judged on at most this many lines, since each is cut in five ways."""

EVEN_SHARE = 0.9
"""A mark cuts evenly if this share of the lines get one width. A few may be notes or faulty."""

HEAD_LINES = 40
"""`numeric_table` reads this many lines in the usual way, to find the header and separator."""


def lines_of(path: Path, encoding: str | None) -> tuple[list[str], Fact]:
    """Return a file's lines, and the facts about the encoding that read them."""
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
    return lines, {"encoding": used, "guessed": guessed}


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


def text_sheet(lines: list[str], form: Fact, sep: str | None, version: int = VERSION) -> Sheet:
    """Cut lines into cells at the separator, which is found if it is not given."""
    sep = SEPARATORS.get(sep, sep) if sep else _likeliest_separator(lines)
    sep_names = {mark: name for name, mark in SEPARATORS.items()}
    form = {"kind": "text", "sep": sep_names.get(sep, f"'{sep}'"), **form}
    if sep == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    splitter = RowSplitter(lines, sep, version)
    with long_cells_allowed():
        sheet = Sheet(splitter.rows(), form, sep)
    sheet.left_out["continued"] = splitter.continued_lines
    if splitter.stray_quote_lines:
        sheet.doubts.append({"code": "stray_quote", "lines": splitter.stray_quote_lines})
    if sep == "\t" and (realigned := _realigned_rows(sheet.rows)):
        sheet.rows |= realigned
        sheet.form["ragged"] = True
    return sheet


def _likeliest_separator(lines: list[str]) -> str:
    """Return the mark that cuts the lines evenly and gives numbers, or else the nearest to that."""
    filled_lines = [line for line in lines if not line.isspace() and not line.startswith("#")]
    sample = _middle_lines(filled_lines)
    *marks, space = SEPARATORS.values()

    even_marks = [mark for mark in marks if _evenness(sample, mark) >= EVEN_SHARE]
    pipes_give_more = _length_of_numbers(sample, "|") > _length_of_numbers(sample, ",")
    if "," in even_marks and "|" in even_marks and pipes_give_more:
        even_marks.remove(",")  # the commas are decimal
    for mark in even_marks:
        if any(map(is_number_or_amount, _cells(sample, mark))):
            return mark

    # The lines are uneven, or cut by spaces: take what makes numbers of most of their text.
    if not even_marks or _evenness(sample, space) >= EVEN_SHARE:
        present = [space, *(mark for mark in marks if mark in "".join(sample))]
        lengths = {mark: _length_of_numbers(sample, mark) for mark in present}
        if any(lengths.values()):
            return max(
                present, key=lambda mark: (lengths[mark], _is_in_line(mark, filled_lines[0]))
            )

    # No mark gives numbers, so this is a table of words.
    top = _without_quoted_cells(filled_lines[:SAMPLE_LINES])
    return max([space, *marks], key=lambda mark: (_evenness(top, mark), _is_in_line(mark, top[0])))


def _is_in_line(mark: str, first_line: str) -> bool:
    """Say whether the first line has the mark, to break a tie. Any text has spaces."""
    return mark != " " and mark in first_line


def _middle_lines(lines: list[str]) -> list[str]:
    """Return some lines with digits from the middle, away from titles and notes."""
    with_digits = list(filter(re.compile(r"\d").search, lines))
    if len(with_digits) < 3 and len(lines) > 10:  # a table of words, with a date in its title
        with_digits = lines
    middle = with_digits[len(with_digits) // 3 :][:SAMPLE_LINES]
    return _without_quoted_cells(middle[: max(2, len(middle) * 2 // 3)])


def _without_quoted_cells(lines: list[str]) -> list[str]:
    """Put a plain number or word in the place of each quoted cell."""

    def stand_in(quoted: re.Match[str]) -> str:
        return "1" if is_number_or_amount(quoted[1].strip()) else "x"

    return QUOTED_CELL.sub(stand_in, "".join(lines)).removesuffix("\n").split("\n")


def _split(line: str, mark: str) -> list[str]:
    return line.split(None if mark == " " else mark)


def _cells(lines: list[str], mark: str) -> list[str]:
    return [cell.strip() for line in lines for cell in _split(line, mark)]


def _length_of_numbers(lines: list[str], mark: str) -> int:
    """Count the characters that are in numbers when the lines are cut at the mark."""
    return sum(len(cell) for cell in _cells(lines, mark) if is_number_or_amount(cell))


def _evenness(lines: list[str], mark: str) -> float:
    """Return the share of lines that the mark cuts into the usual number of cells, if it cuts."""
    width, n_lines = Counter(len(_split(line, mark)) for line in lines).most_common(1)[0]
    return n_lines / len(lines) if width > 1 else 0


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


def numeric_table(
    lines: list[str], read: Callable[[list[str]], RawTable], reading: Reading
) -> RawTable | None:
    """Read a long file of nothing but plain numbers quickly, with NumPy.

    Returns the table that `read(lines)` would give, or None if the file may be of any other kind.
    """
    if len(lines) < 10 * HEAD_LINES:  # the usual way is quick enough
        return None
    try:
        head = read(lines[:HEAD_LINES])
    except InputError:
        return None
    if not _has_plain_start(head, lines) or "size" in reading.rows_left_out:
        return None

    first_line, last_line = head.lines[0], len(lines)
    while lines[last_line - 1].isspace():
        last_line -= 1
    above, body = lines[: first_line - 1], lines[first_line - 1 : last_line]
    if any(line in body for line in above):  # the header again
        return None
    sep = None if head.sep == " " else head.sep
    numbers = _loaded_numbers(body, sep)
    if numbers is None or numbers.shape != (len(body), len(head.cells)):
        return None

    def written(position: int) -> list[str]:
        return [line.split(sep, position + 1)[position].strip() for line in body]

    def all_written() -> list[str]:
        return " ".join(body).replace(",", " ").split()  # no number is empty, or has a space

    reading.leave_out("blank", range(last_line + 1, len(lines) + 1))
    cells = dict(zip(head.cells, np.ascontiguousarray(numbers.T), strict=True))
    line_numbers = list(range(first_line, last_line + 1))
    return replace(head, cells=cells, lines=line_numbers, written=written, all_written=all_written)


def _has_plain_start(head: RawTable, lines: list[str]) -> bool:
    """Say whether the data starts early, skips no line, and surely has decimal points.

    A first row without a point may also be the table's size, which only the whole file shows.
    """
    if not head.lines or head.lines[0] > HEAD_LINES / 4:
        return False
    if head.lines != list(range(head.lines[0], HEAD_LINES + 1)):
        return False
    first_row = lines[head.lines[0] - 1]
    return head.sep in (",", "\t", " ") and head.decimal != "," and "." in first_row


def _loaded_numbers(lines: list[str], sep: str | None) -> Floats | None:
    allowed = b"0123456789+-eE. \t\n" + (sep or "").encode()
    if any(line.encode().translate(None, allowed) or PADDED_CELL.search(line) for line in lines):
        return None
    try:
        return np.loadtxt(lines, delimiter=sep, comments=None, ndmin=2)
    except ValueError:
        return None
