"""From an xlsx workbook to a sheet: parse its worksheets, choose one, and lay its cells out.

This uses openpyxl's private parser. Its public sheets pad every row to the declared range, show
formulas or values but not both, and when read-only know nothing of merged cells, hidden rows or
tables. tests/data/test_workbook.py fails if that parser changes.
"""

import re
import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.styles.numbers import BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.functions import fromstring

from kkexp.data.read.numbers import is_number
from kkexp.data.read.sheet import Sheet
from kkexp.data.read.table import Rows, check_cells
from kkexp.data.reading import Form, ReadWarning
from kkexp.errors import InputError, unknown

FilledCells = dict[int, dict[int, str | None]]
"""Cells by line, then by column from 1. None is a formula that was never calculated."""

UNPACKED_LIMIT_MB = 500
"""A workbook is zipped XML. A cell takes 15 bytes or more, so this is under `MOST_CELLS`."""

LONGEST_EMPTY_STRETCH = 50
"""More empty rows or columns in a run are not written out, so one far cell costs nothing."""

MOST_STRAY_CELLS = 2
"""A column with at most this many cells, set apart from the table, is a remark beside it."""

FEWEST_TABLE_CELLS = 5
"""The cells that a column needs to be part of a table. A smaller sheet has no stray columns."""

LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}
"""ECMA-376's date and time formats for Chinese, Japanese, Korean and Thai. openpyxl lacks them."""

LOCAL_DATE_CODE = re.compile(r"(?<![A-Za-z])(?:aaaa?|g{1,3}ee?)(?![A-Za-z])")
"""The codes for an East Asian weekday or year of an era, in a format that the user defined."""

LITERAL_IN_FORMAT = re.compile(r'"[^"]*"|\[[^]]*]|\\.')
"""The parts of a number format that are no code: quoted text, a locale or colour, an escape."""

ESCAPED_CHARACTER = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
"""How a workbook stores a character that XML cannot: _x000D_ is a carriage return."""


@dataclass(frozen=True)
class Worksheet:
    """A worksheet's filled cells, and what it declares about them. Lines and columns are from 1."""

    cells: FilledCells
    merged: list[tuple[int, range]]  # each area's first column, and its lines
    total_lines: list[int]  # the total rows of its tables
    hidden_lines: list[int]
    hidden_columns: list[int]


def workbook_sheet(path: Path, name: str | None, write: Callable[[Any], str]) -> Sheet:
    """Read the named sheet, or the only visible one with a table. `write` makes text of a value."""
    try:
        with warnings.catch_warnings(), path.open("rb") as source:
            _check_unpacked_size(source)
            warnings.simplefilter("ignore")  # about styles
            with closing(load_workbook(source, read_only=True, keep_links=False)) as book:
                pages = {page.title: page for page in book.worksheets}
                hidden = [title for title, page in pages.items() if page.sheet_state != "visible"]
                worksheets = {
                    title: _parse_worksheet(book, page, write)
                    for title, page in pages.items()
                    if title == name or (name is None and title not in hidden)
                }
    except (PermissionError, InputError):
        raise
    except Exception as error:  # zip, XML and openpyxl share no base class
        raise InputError(f"it is no xlsx workbook ({error}). Save it again as xlsx.") from error
    if not pages:
        raise InputError("it has no worksheet. It needs one with a row for each point.")
    if name is None:
        name = _only_table(worksheets, hidden)
    if name not in worksheets:
        raise unknown("sheet", name, pages)
    form = Form("workbook", sheet=name, hidden_sheets=bool(hidden) and name not in hidden)
    return _laid_out(worksheets[name], form)


def _check_unpacked_size(source: BinaryIO) -> None:
    """Refuse too large a workbook before it is parsed. Its declared range says nothing of that."""
    with ZipFile(source) as archive:
        size = sum(part.file_size for part in archive.infolist())
    if size > UNPACKED_LIMIT_MB * 1e6:
        raise InputError(
            f"it unpacks to {size / 1e6:,.0f} MB, and the limit for this format is "
            f"{UNPACKED_LIMIT_MB} MB. Use fewer rows, or save the table as CSV."
        )


def _parse_worksheet(book: Any, page: Any, write: Callable[[Any], str]) -> Worksheet:
    """Read a page of a read-only workbook."""
    formulas: list[dict[str, Any]] = []
    padded_widths = _padded_widths(book)

    class CellParser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            cell["value"] = _as_shown(cell["value"], padded_widths.get(cell["style_id"]))
            cell["text"] = _text(cell, write)
            if element.find(FORMULA_TAG) is not None:
                formulas.append(cell)
                gave_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
                if cell["value"] is None and not gave_text:
                    cell["text"] = None
            return cell

    cells: FilledCells = {}
    with page._get_source() as source:
        parser = CellParser(
            source,
            page._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=_date_styles(book),
            timedelta_formats=book._timedelta_formats,
        )
        for line, row in parser.parse():
            filled = {cell["column"]: cell["text"] for cell in row if cell["text"] != ""}
            if filled:
                cells[line] = filled
    if formulas and all(cell["value"] == 0 for cell in formulas) and _awaits_calculation(book):
        for cell in formulas:
            cells[cell["row"]][cell["column"]] = None

    areas = parser.merged_cells.mergeCell if parser.merged_cells else []
    merged = [(area.min_col, range(area.min_row, area.max_row + 1)) for area in areas]
    hidden_lines = [int(line) for line, row in parser.row_dimensions.items() if _is_hidden(row)]
    hidden_columns: list[int] = []
    for span in filter(_is_hidden, parser.column_dimensions.values()):
        hidden_columns += range(int(span["min"]), int(span["max"]) + 1)
    return Worksheet(cells, merged, _total_lines(book, page), hidden_lines, hidden_columns)


def _text(cell: dict[str, Any], write: Callable[[Any], str]) -> str:
    if cell["data_type"] == "e":
        return "#N/A"
    if cell["value"] is None:
        return ""
    return write(cell["value"])


def _as_shown(value: Any, padded_width: int | None) -> Any:
    """Return a stored value as its user knows it: 01000 for a postcode, a day without 00:00:00."""
    if isinstance(value, str):
        value = ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), value)
        return value.replace("\r\n", "\n").replace("\r", "\n")  # as in a text file
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if padded_width and type(value) is int and value > 0:
        return str(value).zfill(padded_width)
    return value


def _custom_formats(book: Any) -> dict[int, str]:
    """Return the number format of each style that has one of the user's own."""
    formats = dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    styles = enumerate(book._cell_styles)
    return {
        number: formats[style.numFmtId] for number, style in styles if style.numFmtId in formats
    }


def _padded_widths(book: Any) -> dict[int, int]:
    """Return the number of digits of each style whose format is only zeros, such as 00000."""
    formats = _custom_formats(book)
    return {number: len(code) for number, code in formats.items() if set(code) == {"0"}}


def _date_styles(book: Any) -> set[int]:
    """Return the styles that show a number as a date or a time."""
    date_styles = set(book._date_formats)
    for number, style in enumerate(book._cell_styles):
        if style.numFmtId in LOCAL_DATE_FORMATS:
            date_styles.add(number)
    for number, code in _custom_formats(book).items():
        if LOCAL_DATE_CODE.search(LITERAL_IN_FORMAT.sub(" ", code)):
            date_styles.add(number)
    return date_styles


def _awaits_calculation(book: Any) -> bool:
    """Say whether the formulas' zeros are placeholders, as XlsxWriter and so pandas store them."""
    parts = [name for name in book._archive.namelist() if name.endswith("workbook.xml")]
    return any(b'fullCalcOnLoad="1"' in book._archive.read(part) for part in parts)


def _is_hidden(attributes: dict[str, str]) -> bool:
    return attributes.get("hidden") in ("1", "true")


def _total_lines(book: Any, page: Any) -> list[int]:
    """Return the lines that the worksheet's tables declare to be their total rows."""
    archive, relations_path = book._archive, get_rels_path(page._worksheet_path)
    if relations_path not in archive.namelist():
        return []
    lines: list[int] = []
    for relation in get_dependents(archive, relations_path):
        if relation.Type.endswith("/table") and relation.target in archive.namelist():
            table = fromstring(archive.read(relation.target))
            *_, last_line = range_boundaries(table.get("ref"))
            if int(table.get("totalsRowCount", 0)):
                lines.append(last_line)
    return lines


def _only_table(worksheets: dict[str, Worksheet], hidden: list[str]) -> str:
    """Name the sheet that has rows of numbers or, if none has, the first that has anything."""
    tables = [title for title, sheet in worksheets.items() if len(_number_lines(sheet.cells)) > 2]
    if len(tables) > 1:
        raise InputError(f"it has tables on {', '.join(tables)}. Choose one with sheet=NAME.")
    if tables:
        return tables[0]
    if hidden and all(len(sheet.cells) < 2 for sheet in worksheets.values()):
        raise InputError(
            f"its visible sheets have no table, and it hides {', '.join(hidden)}. To read a hidden "
            "one, give sheet=NAME."
        )
    filled = [title for title, sheet in worksheets.items() if sheet.cells]
    return (filled or list(worksheets))[0]


def _number_lines(cells: FilledCells) -> list[int]:
    return [line for line, row in cells.items() if any(map(is_number, filter(None, row.values())))]


def _laid_out(worksheet: Worksheet, form: Form) -> Sheet:
    """Write a worksheet's cells out as rows, without its total rows and stray columns."""
    total_lines = [line for line in worksheet.total_lines if line in worksheet.cells]
    cells = {line: dict(row) for line, row in worksheet.cells.items() if line not in total_lines}
    if worksheet.merged and _fill_merged_rows(cells, worksheet.merged):
        form = replace(form, merged=True)

    stray = _stray_columns(cells)
    lines_beside = [line for line, row in cells.items() if not stray.isdisjoint(row)]
    cells = {line: row for line, row in cells.items() if not stray.issuperset(row)}
    used_columns = {column for row in cells.values() for column in row} - stray
    columns = _numbers_to_lay_out(used_columns)
    check_cells(len(cells), len(columns))

    rows: Rows = {}
    uncalculated = {}
    for line in _numbers_to_lay_out(set(cells)):
        if line in cells:
            row = ["" if column in stray else cells[line].get(column, "") for column in columns]
            rows[line] = [cell or "" for cell in row]
            if None in row:
                uncalculated[line] = [position for position, cell in enumerate(row) if cell is None]
        elif line not in worksheet.total_lines:
            rows[line] = []

    hidden_lines = [line for line in worksheet.hidden_lines if line in cells]
    hidden_columns = [column for column in worksheet.hidden_columns if column in used_columns]
    possible_warnings = [
        ReadWarning("formulas", lines=list(uncalculated)),
        ReadWarning("hidden_rows", lines=hidden_lines),
        ReadWarning("hidden_columns", columns=list(map(get_column_letter, hidden_columns))),
    ]
    due_warnings = [warning for warning in possible_warnings if warning.lines or warning.columns]
    rows_left_out = {"total": total_lines, "beside": lines_beside}
    return Sheet(rows, form, rows_left_out, due_warnings, uncalculated)


def _fill_merged_rows(cells: FilledCells, merged: list[tuple[int, range]]) -> bool:
    """Give a merged cell's value to each of its rows, and say whether there was any.

    Above the rows of numbers, it only completes a row of names under headings of their groups.
    """
    filled_lines = sorted(cells)
    first_data_line = _first_data_line(cells)
    merged = [(column, lines) for column, lines in merged if lines.start in cells]
    merged = [(column, lines) for column, lines in merged if column in cells[lines.start]]
    _complete_names(cells, [area for area in merged if area[1].stop <= first_data_line])
    any_filled = False
    for column, lines in merged:
        if lines.start < first_data_line:
            continue
        start, stop = (bisect_left(filled_lines, line) for line in (lines.start + 1, lines.stop))
        for line in filled_lines[start:stop]:
            cells[line][column] = cells[lines.start][column]
            any_filled = True
    return any_filled


def _complete_names(cells: FilledCells, merged: list[tuple[int, range]]) -> None:
    """Carry names down to the last row of a header, if that row then has more than the first.

    So it has where one heading spans several columns. A row of units does not.
    """
    for first, last in {(lines[0], lines[-1]) for _, lines in merged if lines[-1] in cells}:
        columns = [column for column, lines in merged if lines == range(first, last + 1)]
        completed = cells[last] | {column: cells[first][column] for column in columns}
        if len(completed) > len(cells[first]):
            cells[last] = completed


def _first_data_line(cells: FilledCells) -> int:
    """Return the first of two successive rows that have numbers, or 0. A title may have one too."""
    number_lines = set(_number_lines(cells))
    for line, next_line in pairwise(sorted(cells)):
        if line in number_lines and next_line in number_lines:
            return line
    return 0


def _stray_columns(cells: FilledCells) -> set[int]:
    """Return the columns with a cell or two, which empty columns part from the table."""
    counts = Counter(column for row in cells.values() for column in row)
    if max(counts.values(), default=0) < FEWEST_TABLE_CELLS:
        return set()
    blocks: list[list[int]] = []  # of neighbouring columns
    for column in sorted(counts):
        if column - 1 in counts:
            blocks[-1].append(column)
        else:
            blocks.append([column])
    stray = set()
    for block in blocks:
        if all(counts[column] <= MOST_STRAY_CELLS for column in block):
            stray.update(block)
    return stray


def _numbers_to_lay_out(used: set[int]) -> list[int]:
    """Return the numbers from 1 to the last used one, less the middle of long empty runs."""
    numbers: list[int] = []
    for previous, number in pairwise([0, *sorted(used)]):
        between = range(previous + 1, number)
        if len(between) <= LONGEST_EMPTY_STRETCH:
            numbers += between
        else:
            numbers += [*between[:2], *between[-2:]]
        numbers.append(number)
    return numbers
