"""Parse one worksheet of an xlsx workbook: its cells as text, and what it declares about them.

This uses openpyxl's private parser. Its public sheets pad every row to the declared range, show
formulas or values but not both, and when read-only know nothing of merged cells, hidden rows or
tables. tests/data/test_workbook.py fails if that parser changes.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Any

FilledCells = dict[int, dict[int, str | None]]
"""Cells by line, then by column from 1. None is a formula that was never calculated."""

LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}
"""ECMA-376's date and time formats for Chinese, Japanese, Korean and Thai. openpyxl lacks them."""

LOCAL_DATE_CODE = re.compile(r"(?<![A-Za-z])(?:aaaa?|g{1,3}ee?)(?![A-Za-z])")
"""The codes for an East Asian weekday or year of an era, in a format that the user defined."""

LITERAL_IN_FORMAT = re.compile(r'"[^"]*"|\[[^]]*]|\\.')
"""The parts of a number format that are no code: quoted text, a locale or colour, an escape."""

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
    book: Any, page: Any, write: Callable[[Any], str], as_version_1: bool
) -> Worksheet:
    """Read a page of a read-only workbook. `write` makes text of a value."""
    from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

    formulas: list[dict[str, Any]] = []
    padded_widths = _padded_widths(book)

    class CellParser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            cell = super().parse_cell(element)
            if not as_version_1:
                cell["value"] = _as_shown(cell["value"], padded_widths.get(cell["style_id"]))
            cell["text"] = _text(cell, write)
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
            date_formats=book._date_formats if as_version_1 else _date_styles(book),
            timedelta_formats=book._timedelta_formats,
        )
        for line, row in parser.parse():
            filled = {cell["column"]: cell["text"] for cell in row if cell["text"] != ""}
            if filled:
                worksheet.cells[line] = filled
    if formulas and all(cell["value"] == 0 for cell in formulas) and _awaits_calculation(book):
        for cell in formulas:
            worksheet.cells[cell["row"]][cell["column"]] = None
    if not as_version_1:
        _note_merged_and_hidden(worksheet, parser)
        worksheet.total_lines = _total_lines(book, page)
    return worksheet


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
    from openpyxl.styles.numbers import BUILTIN_FORMATS_MAX_SIZE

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
    """Return the lines that the worksheet's tables declare to be their total rows."""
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
