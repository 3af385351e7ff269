"""An xlsx workbook to a sheet, at a cost that follows its filled cells."""

import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from kkexp.data.read.numbers import is_number
from kkexp.data.read.sheet import Sheet, check_cells
from kkexp.errors import InputError, unknown

Cells = dict[int, dict[int, str | None]]
"""Filled cells by line, then by column from 1. None is a formula that was never calculated."""

FAR = 50
"""A longer stretch of empty rows or columns is not written out."""


def workbook_sheet(
    path: Path, name: str | None, write: Callable[[Any], str], *, cells_only: bool = False
) -> Sheet:
    """Read the named sheet, or the only one that holds a table. `write` makes text of a value."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(), path.open("rb") as source:
            warnings.simplefilter("ignore")  # about styles
            with closing(load_workbook(source, read_only=True, keep_links=False)) as book:
                pages = {page.title: page for page in book.worksheets}
                sheets = {t: _cells(book, pages[t], write) for t in pages if name in (None, t)}
    except PermissionError:
        raise
    except Exception as error:  # zip, XML and openpyxl share no base class
        raise InputError(f"it is no xlsx workbook ({error}). Save it again as xlsx.") from error
    if not pages:
        raise InputError("it has no worksheet. It needs one with a row for each point.")
    if name is None:
        tables = [title for title, cells in sheets.items() if _is_table(cells)]
        if len(tables) > 1:
            raise InputError(f"it has tables on {', '.join(tables)}. Choose one with sheet=NAME.")
        name = (tables or [title for title in sheets if sheets[title]] or list(sheets))[0]
    if name not in sheets:
        raise unknown("sheet", name, pages)
    return _sheet(sheets[name], name)


def _is_table(cells: Cells) -> bool:
    return sum(any(map(is_number, filter(None, row.values()))) for row in cells.values()) > 2


def _cells(book: Any, page: Any, write: Callable[[Any], str]) -> Cells:
    """Use openpyxl's parser, since its sheets pad rows and show formulas or values, not both."""
    from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            cell["text"] = "" if cell["value"] is None else write(cell["value"])
            if cell["data_type"] == "e":
                cell["text"] = "#N/A"
            if element.find(FORMULA_TAG) is not None:
                formulas.append(cell)
                gave_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
                if cell["value"] is None and not gave_text:
                    cell["text"] = None
            return cell

    formulas: list[dict[str, Any]] = []
    cells: Cells = {}
    with page._get_source() as source:
        dates = book.epoch, book._date_formats, book._timedelta_formats
        for line, row in Parser(source, page._shared_strings, True, *dates).parse():
            if found := {cell["column"]: cell["text"] for cell in row if cell["text"] != ""}:
                cells[line] = found
    if formulas and all(cell["value"] == 0 for cell in formulas) and _awaits_calculation(book):
        for cell in formulas:
            cells[cell["row"]][cell["column"]] = None
    return cells


def _awaits_calculation(book: Any) -> bool:
    """XlsxWriter, and pandas through it, store 0 for each formula and set this flag."""
    parts = [name for name in book._archive.namelist() if name.endswith("workbook.xml")]
    return any(b'fullCalcOnLoad="1"' in book._archive.read(part) for part in parts)


def _stray_columns(cells: Cells) -> set[int]:
    """Return the columns with a cell or two, which empty columns part from the table."""
    counts = Counter(column for row in cells.values() for column in row)
    if max(counts.values(), default=0) < 5:
        return set()
    runs = groupby(enumerate(sorted(counts)), lambda pair: pair[1] - pair[0])
    blocks = [[column for _, column in run] for _, run in runs]
    return {column for block in blocks if all(counts[c] <= 2 for c in block) for column in block}


def _spanned(used: set[int]) -> list[int]:
    """Count from 1 to the last of these. Of a far stretch between two, keep only its ends."""
    numbers: list[int] = []
    for last, following in pairwise([0, *sorted(used)]):
        between = range(last + 1, following)
        numbers += [*(between if len(between) <= FAR else [*between[:2], *between[-2:]]), following]
    return numbers


def _sheet(cells: Cells, name: str) -> Sheet:
    sheet, stray = Sheet({}, {"kind": "workbook", "sheet": name}), _stray_columns(cells)
    sheet.left_out["beside"] = [line for line, row in cells.items() if not stray.isdisjoint(row)]
    cells = {line: row for line, row in cells.items() if not stray.issuperset(row)}
    columns = _spanned({column for row in cells.values() for column in row} - stray)
    check_cells(len(cells), len(columns))
    for line in _spanned(set(cells)):
        row = [cells[line].get(c, "") if c not in stray else "" for c in columns if line in cells]
        sheet.rows[line] = [cell or "" for cell in row]
        if None in row:
            sheet.uncalculated[line] = [place for place, cell in enumerate(row) if cell is None]
    if sheet.uncalculated:
        sheet.doubts.append({"code": "formulas", "lines": list(sheet.uncalculated)})
    return sheet
