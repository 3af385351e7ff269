"""One worksheet of an xlsx file, through openpyxl, at a cost that follows its filled cells.

This is the only file that uses openpyxl's private parser. Its public sheets pad every row to the
declared range, show formulas or values but not both, and when read-only know nothing of merged
cells, hidden rows or tables. tests/data/test_workbook.py fails if that parser changes.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

FilledCells = dict[int, dict[int, str | None]]
"""Cells by line, then by column from 1. None is a formula that was never calculated."""

LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}
"""ECMA-376's date and time formats for Chinese, Japanese, Korean and Thai. openpyxl lacks them."""

ESCAPED_CHARACTER = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
"""How a workbook stores a character that XML cannot: _x000D_ is a carriage return."""


@dataclass
class Worksheet:
    """A worksheet's filled cells, and what it declares about them. Lines and columns are from 1."""

    cells: FilledCells = field(default_factory=dict)
    merged: list[tuple[int, range]] = field(default_factory=list)  # first column, and the lines
    total_lines: list[int] = field(default_factory=list)  # the total rows of its tables
    hidden_lines: list[int] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)


def parse_worksheet(
    book: Any, page: Any, write: Callable[[Any], str], cells_only: bool
) -> Worksheet:
    """Read a page of a read-only workbook. `write` makes text of a value."""
    from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

    formulas: list[dict[str, Any]] = []

    class CellParser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            cell["text"] = _text(cell, write, cells_only)
            if element.find(FORMULA_TAG) is not None:
                formulas.append(cell)
                gave_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
                if cell["value"] is None and not gave_text:
                    cell["text"] = None
            return cell

    worksheet = Worksheet()
    with page._get_source() as source:
        parser = CellParser(
            source,
            page._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats if cells_only else _date_styles(book),
            timedelta_formats=book._timedelta_formats,
        )
        for line, row in parser.parse():
            filled = {cell["column"]: cell["text"] for cell in row if cell["text"] != ""}
            if filled:
                worksheet.cells[line] = filled
    if formulas and all(cell["value"] == 0 for cell in formulas) and _awaits_calculation(book):
        for cell in formulas:
            worksheet.cells[cell["row"]][cell["column"]] = None
    if not cells_only:
        _note_merged_and_hidden(worksheet, parser)
        worksheet.total_lines = _total_lines(book, page)
    return worksheet


def _text(cell: dict[str, Any], write: Callable[[Any], str], cells_only: bool) -> str:
    value = cell["value"]
    if cell["data_type"] == "e":
        return "#N/A"
    if value is None:
        return ""
    if isinstance(value, str) and not cells_only:
        value = ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), value)
        value = value.replace("\r\n", "\n").replace("\r", "\n")  # as in a text file
    return write(value)


def _date_styles(book: Any) -> set[int]:
    styles = enumerate(book._cell_styles)
    local = {number for number, style in styles if style.numFmtId in LOCAL_DATE_FORMATS}
    return local.union(book._date_formats)


def _awaits_calculation(book: Any) -> bool:
    """XlsxWriter, and pandas through it, store 0 for each formula and set this flag."""
    parts = [name for name in book._archive.namelist() if name.endswith("workbook.xml")]
    return any(b'fullCalcOnLoad="1"' in book._archive.read(part) for part in parts)


def _note_merged_and_hidden(worksheet: Worksheet, parser: Any) -> None:
    if parser.merged_cells:
        for area in parser.merged_cells.mergeCell:
            worksheet.merged.append((area.min_col, range(area.min_row, area.max_row + 1)))
    for line, attributes in parser.row_dimensions.items():
        if _is_hidden(attributes):
            worksheet.hidden_lines.append(int(line))
    for attributes in parser.column_dimensions.values():
        if _is_hidden(attributes):
            first, last = int(attributes["min"]), int(attributes["max"])
            worksheet.hidden_columns.append(range(first, last + 1))


def _is_hidden(attributes: dict[str, str]) -> bool:
    return attributes.get("hidden") in ("1", "true")


def _total_lines(book: Any, page: Any) -> list[int]:
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.utils import range_boundaries
    from openpyxl.xml.functions import fromstring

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
