"""Lines to rows, telling the quotes around a cell from those that are part of its text."""

import csv
import re
from collections import Counter
from functools import cached_property

from kkexp.data.read.numbers import is_missing, is_number, is_numeric
from kkexp.data.read.sheet import Rows
from kkexp.errors import InputError


class Quotes:
    """Reads lines as CSV does, except where a quote would swallow what looks like the table."""

    def __init__(self, lines: list[str], sep: str) -> None:
        self.lines, self.sep = lines, sep
        self.stray: list[int] = []  # lines with a quote that is taken as text
        self.continued: list[int] = []  # lines that belong to a quoted cell above
        mark = re.escape(sep)
        self._cell = re.compile(rf' *(?:"((?:[^"]|"")*+)" *|([^{mark}]*)){mark}')

    def rows(self) -> Rows:
        """Return each row by its first line."""
        rows, end = {}, 0
        for start, line in enumerate(self.lines):
            if start < end:
                self.continued.append(start + 1)
            elif '"' in line:
                rows[start + 1], end = self._quoted(start)
            else:
                rows[start + 1] = self._split(line)
        return rows

    def _split(self, line: str) -> list[str]:
        """Cut a line at every separator."""
        text = line.rstrip("\n")
        if " " not in text and text.isprintable():  # so there is nothing to strip
            return text.split(self.sep)
        cells = list(map(str.strip, line.split(self.sep)))
        return list(filter(None, cells)) if self.sep == " " else cells

    def _alone(self, line: str) -> list[str]:
        """Cut a line on its own: a quote that does not close at the end of a cell is text."""
        cells = self._cell.findall(line.rstrip("\n") + self.sep)
        return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in cells]

    @cached_property
    def _shape(self) -> tuple[int, list[int]]:
        """The usual number of cells in a line, and the places of its numbers."""
        some = self.lines[:: 1 + len(self.lines) // 200]
        rows = [self._alone(line) for line in some if not line.isspace()] or [[]]
        rows = [row for row in rows if any(map(is_number, row))] or rows
        width = Counter(map(len, rows)).most_common(1)[0][0]
        columns = zip(*(row for row in rows if len(row) == width), strict=True)
        return width, [place for place, cells in enumerate(columns) if is_numeric(cells)]

    def _is_row(self, cells: list[str]) -> bool:
        width, places = self._shape
        if len(cells) != width:
            return False
        return all(is_number(cells[place]) or is_missing(cells[place]) for place in places)

    def _quoted(self, start: int) -> tuple[list[str], int]:
        """Return the row that starts at this index of the lines, and the index after its end."""
        line, rest = self.lines[start], map(self.lines.__getitem__, range(start, len(self.lines)))
        reader = csv.reader(rest, delimiter=self.sep, skipinitialspace=True)
        row, end = list(map(str.strip, next(reader))), start + reader.line_num
        width, places = self._shape
        if end == start + 1:  # a quote may still have run over the cells to its right
            if len(row) >= width or not (places and self._is_row(self._split(line))):
                return row, end
            self.stray.append(start + 1)
            return self._split(line), end
        try:
            list(csv.reader(self.lines[start:end], reader.dialect, strict=True))
            closed = True
        except csv.Error:
            closed = False
        first = self._alone(line)
        inside = [text for text in self.lines[start + 1 : end][:50] if not text.isspace()]
        n_rows = sum(self._is_row(self._alone(text)) for text in inside)
        swallows = 2 * n_rows > len(inside) and (n_rows > 1 or len(first) == width)
        if swallows or (not closed and len(first) == width):
            self.stray.append(start + 1)
            return first, start + 1
        if not closed:
            raise InputError(f"line {start + 1} has a quote that is not closed. Correct it.")
        return row, end
