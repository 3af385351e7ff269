"""From an xlsx workbook to a sheet: choose a worksheet, and lay its cells out in rows."""

import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from kkexp.data.read.numbers import is_number
from kkexp.data.read.sheet import Sheet
from kkexp.data.read.table import check_cells
from kkexp.data.read.worksheet import FilledCells, Worksheet, parse_worksheet
from kkexp.errors import InputError, unknown

UNPACKED_LIMIT_MB = 500
"""A workbook is zipped XML. A cell takes 15 bytes or more, so this is under `MOST_CELLS`."""

LONGEST_EMPTY_STRETCH = 50
"""More empty rows or columns in a run are not written out, so one far cell costs nothing."""

MOST_STRAY_CELLS = 2
"""A column with at most this many cells, set apart from the table, is a remark beside it."""

FEWEST_TABLE_CELLS = 5
"""The cells that a column needs to be part of a table. A smaller sheet has no stray columns."""


def workbook_sheet(
    path: Path, name: str | None, write: Callable[[Any], str], *, as_version_1: bool = False
) -> Sheet:
    """Read the named sheet, or the only visible one that holds a table.

    `write` makes text of a value. For `as_version_1`, see `reading.VERSION`.
    """
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(), path.open("rb") as source:
            _check_unpacked_size(source)
            warnings.simplefilter("ignore")  # about styles
            with closing(load_workbook(source, read_only=True, keep_links=False)) as book:
                pages = {page.title: page for page in book.worksheets}
                hidden = [title for title, page in pages.items() if page.sheet_state != "visible"]
                worksheets = {
                    title: parse_worksheet(book, page, write, as_version_1)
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
    sheet = _laid_out(worksheets[name], name)
    if hidden and name not in hidden and not as_version_1:
        sheet.form["hidden_sheets"] = True
    return sheet


def _check_unpacked_size(source: BinaryIO) -> None:
    """Refuse too large a workbook before it is parsed. Its declared range says nothing of that."""
    with ZipFile(source) as archive:
        size = sum(part.file_size for part in archive.infolist())
    if size > UNPACKED_LIMIT_MB * 1e6:
        raise InputError(
            f"it unpacks to {size / 1e6:,.0f} MB, and the limit for this format is "
            f"{UNPACKED_LIMIT_MB} MB. Use fewer rows, or save the table as CSV."
        )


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


def _laid_out(worksheet: Worksheet, name: str) -> Sheet:
    """Write a worksheet's cells out as rows, without its total rows and stray columns."""
    sheet = Sheet({}, {"kind": "workbook", "sheet": name})
    cells = worksheet.cells
    for line in worksheet.total_lines:
        if cells.pop(line, None):
            sheet.leave_out(line, "total")
    if _fill_merged_rows(worksheet):
        sheet.form["merged"] = True

    stray = _stray_columns(cells)
    sheet.left_out["beside"] = [line for line, row in cells.items() if not stray.isdisjoint(row)]
    cells = {line: row for line, row in cells.items() if not stray.issuperset(row)}
    used_columns = {column for row in cells.values() for column in row} - stray
    columns = _numbers_to_lay_out(used_columns)
    check_cells(len(cells), len(columns))

    for line in _numbers_to_lay_out(set(cells)):
        if line in cells:
            row = ["" if column in stray else cells[line].get(column, "") for column in columns]
            sheet.rows[line] = [cell or "" for cell in row]
            if None in row:
                sheet.uncalculated[line] = [
                    position for position, cell in enumerate(row) if cell is None
                ]
        elif line not in worksheet.total_lines:
            sheet.rows[line] = []
    if sheet.uncalculated:
        sheet.doubts.append({"code": "formulas", "lines": list(sheet.uncalculated)})
    _doubt_hidden(sheet, worksheet, used_columns)
    return sheet


def _fill_merged_rows(worksheet: Worksheet) -> bool:
    """Give a merged cell's value to each of its rows, and say whether there was any.

    Above the rows of numbers, it only completes a row of names under headings of their groups.
    """
    if not worksheet.merged:
        return False
    cells = worksheet.cells
    filled_lines = sorted(cells)
    first_data_line = _first_data_line(cells)
    merged = [(column, lines) for column, lines in worksheet.merged if lines.start in cells]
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


def _doubt_hidden(sheet: Sheet, worksheet: Worksheet, used_columns: set[int]) -> None:
    """Note the rows and columns that are read, though the user may never have seen them."""
    from openpyxl.utils import get_column_letter

    lines = [line for line in worksheet.hidden_lines if sheet.rows.get(line)]
    if lines:
        sheet.doubts.append({"code": "hidden_rows", "lines": lines})
    columns = [column for column in chain(*worksheet.hidden_columns) if column in used_columns]
    if columns:
        letters = list(map(get_column_letter, columns))
        sheet.doubts.append({"code": "hidden_columns", "columns": letters})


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
