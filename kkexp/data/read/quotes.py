"""From lines to rows, telling the quotes around a cell from those that are part of its text.

CSV lets a quoted cell run over several lines. But many programs write `"big` or `12"` as they
are, and such a stray quote would swallow every row up to the next one. So a quoted cell stands
unless the lines in it are rows of the table.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from kkexp.data.read.numbers import is_missing, is_number, is_numeric
from kkexp.data.read.sheet import has_number
from kkexp.data.read.table import Rows
from kkexp.errors import InputError

SAMPLE_ROWS = 200
"""The rows that are sampled for the table's usual shape. More would seldom change it."""

MOST_LINES_JUDGED = 50
"""The lines of a quoted cell that are compared with rows. A stray quote may span a whole file."""

FRACTION_ROWS_SHARE = 0.9
"""If this share of the rows have a fraction, a line without one is not taken for a row."""


@dataclass
class RowShape:
    """The usual rows of a table: their width, and which of their cells are numbers."""

    rows: list[list[str]]
    width: int
    numeric_positions: list[int]

    @classmethod
    def of(cls, sample: list[list[str]]) -> "RowShape":
        """Measure a sample of rows."""
        rows = [row for row in sample if has_number(row)] or sample or [[]]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        rows = [row for row in rows if len(row) == width]
        columns = enumerate(zip(*rows, strict=True))
        return cls(rows, width, [position for position, cells in columns if is_numeric(cells)])

    def fits(self, cells: list[str]) -> bool:
        """Say whether cells are as many as a row's, with numbers where it has numbers."""
        if len(cells) != self.width:
            return False
        in_numeric_columns = [cells[position] for position in self.numeric_positions]
        return all(is_number(cell) or is_missing(cell) for cell in in_numeric_columns)

    def fits_closely(self, cells: list[str]) -> bool:
        """Say whether cells fit, and also have text and fractions where the rows have them."""
        if not self.fits(cells):
            return False
        texts = [cells[position] for position in self._text_positions]
        if self._has_fraction(cells):
            return not any(map(is_number, texts))
        # Whole numbers alone may be a list that ends a quoted cell, as in 10,12,14".
        has_number_for_text = any(is_number(text.rstrip('"')) for text in texts)
        return not has_number_for_text and not self._rows_have_fractions

    @cached_property
    def _text_positions(self) -> list[int]:
        columns = enumerate(zip(*self.rows, strict=True))
        return [position for position, cells in columns if not any(map(is_number, cells))]

    @cached_property
    def _rows_have_fractions(self) -> bool:
        return sum(map(self._has_fraction, self.rows)) >= FRACTION_ROWS_SHARE * len(self.rows)

    def _has_fraction(self, cells: list[str]) -> bool:
        return any(
            "." in cells[position] or "," in cells[position] for position in self.numeric_positions
        )


class RowSplitter:
    """Cuts lines into rows of cells as CSV does, except at a stray quote."""

    def __init__(self, lines: list[str], sep: str, version: int) -> None:
        self.lines = lines
        self.sep = sep
        self.version = version  # see reading.VERSION
        self.stray_quote_lines: list[int] = []  # those with a quote that is taken as text
        self.continued_lines: list[int] = []  # those that belong to a quoted cell above
        mark = re.escape(sep)
        self._quoted_or_bare_cell = re.compile(rf' *(?:"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}')

    def rows(self) -> Rows:
        """Return each row by its first line."""
        rows = {}
        end = 0  # the index of the line after the last row with quotes
        for start, line in enumerate(self.lines):
            if start < end:
                self.continued_lines.append(start + 1)
            elif '"' in line:
                rows[start + 1], end = self._row_with_quotes(start)
            else:
                rows[start + 1] = self._split_everywhere(line)
        return rows

    def _split_everywhere(self, line: str) -> list[str]:
        """Cut a line at every separator."""
        text = line.rstrip("\n")
        if " " not in text and text.isprintable():  # so there is nothing to strip
            return text.split(self.sep)
        cells = list(map(str.strip, line.split(self.sep)))
        return list(filter(None, cells)) if self.sep == " " else cells

    def _split_alone(self, line: str) -> list[str]:
        """Cut a line on its own: a quote that does not close at the end of a cell is text."""
        cells = self._quoted_or_bare_cell.findall(line.rstrip("\n") + self.sep)
        return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in cells]

    def _csv_row(self, start: int, *, strict: bool = False) -> tuple[list[str], int]:
        """Read one row by the rules of CSV. Returns it, and the index of the line after it."""
        rest = (self.lines[index] for index in range(start, len(self.lines)))
        reader = csv.reader(rest, delimiter=self.sep, skipinitialspace=True, strict=strict)
        row = list(map(str.strip, next(reader)))
        return row, start + reader.line_num

    def _is_valid_csv(self, start: int) -> bool:
        try:
            self._csv_row(start, strict=True)
        except csv.Error:
            return False
        return True

    @cached_property
    def _shape(self) -> RowShape:
        """The shape of the rows, if each line is one."""
        lines = self.lines[:: 1 + len(self.lines) // SAMPLE_ROWS]
        return RowShape.of([self._split_alone(line) for line in lines if not line.isspace()])

    @cached_property
    def _csv_shape(self) -> RowShape:
        """The shape of the rows by the rules of CSV, so that lines within a cell do not count."""
        reader = csv.reader(self.lines, delimiter=self.sep, skipinitialspace=True)
        rows = [list(map(str.strip, row)) for row in islice(reader, SAMPLE_ROWS) if row]
        shape = RowShape.of(rows)
        return shape if len(shape.rows) > 2 else self._shape  # a stray quote took nearly all

    @cached_property
    def _rows_are_padded(self) -> bool:
        """Whether a space follows the separators, outside of quotes."""
        head = "".join(self.lines[:SAMPLE_ROWS])
        return self._is_padded(re.sub(r'"[^"]*"', "", head))

    def _is_padded(self, text: str) -> bool:
        return 2 * text.count(self.sep + " ") > text.count(self.sep)

    def _row_with_quotes(self, start: int) -> tuple[list[str], int]:
        """Return the row that starts at this index of the lines, and the index after its end."""
        line = self.lines[start]
        row, end = self._csv_row(start)
        if end == start + 1:
            if not self._swallows_cells(line, row):
                return row, end
            self.stray_quote_lines.append(start + 1)
            return self._split_everywhere(line), end

        first = self._split_alone(line)
        is_valid = self._is_valid_csv(start)
        is_row_alone = len(first) == self._shape.width
        if self._swallows_rows(start, end, is_valid) or (is_row_alone and not is_valid):
            self.stray_quote_lines.append(start + 1)
            return first, start + 1
        if not is_valid:
            raise InputError(f"line {start + 1} has a quote that is not closed. Correct it.")
        return row, end

    def _swallows_cells(self, line: str, row: list[str]) -> bool:
        """Say whether a quote has run over the cells to its right, within one line."""
        shape = self._shape
        if len(row) >= shape.width or not shape.numeric_positions:
            return False
        return shape.fits(self._split_everywhere(line))

    def _swallows_rows(self, start: int, end: int, is_valid: bool) -> bool:
        """Say whether most lines of a quoted cell are rows. The test is stricter for valid CSV."""
        inside = self.lines[start + 1 : end][:MOST_LINES_JUDGED]
        inside = [line for line in inside if not line.isspace()]
        if is_valid and self.version > 1:
            shape = self._csv_shape
            n_rows = sum(map(self._is_written_like_a_row, inside))
        else:
            shape = self._shape
            n_rows = sum(shape.fits(self._split_alone(line)) for line in inside)
        if 2 * n_rows <= len(inside):
            return False
        return n_rows > 1 or len(self._split_alone(self.lines[start])) == shape.width

    def _is_written_like_a_row(self, line: str) -> bool:
        if self.sep != " " and self._is_padded(line) and not self._rows_are_padded:
            return False  # prose, such as "10, 12, 14"
        return self._csv_shape.fits_closely(self._split_alone(line))
