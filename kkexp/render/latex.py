"""A table in LaTeX that fits one column of a two-column article.

The type never shrinks. A table that is too wide has its deviations set under their means and its
text wrapped. If it is still too wide, its columns continue in a second block below. A table that is
too tall is cut between its rows, so that it can continue in the page's next column.

Widths are counted in digits, each about 4.5 points wide.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kkexp.errors import one_line
from kkexp.render.grid import NUMERIC_CELL, Grid, booktabs, escape_latex, latex_row

OPENING = (
    r"\par\smallskip\begingroup\centering\fontsize{8}{9.5}\selectfont",
    r"\setlength{\tabcolsep}{3pt}",
)
"""A footnote's type. Its size is absolute, so that the widths hold in any document."""

MOST_WIDTH = 49
"""220 points. A column of LaTeX's two-column article has 229.5, and some journals a little less."""

COLUMN_SPACE = 4 / 3
"""Twice the tabcolsep."""

WRAP_WIDTH = 11
"""Of a line of text in a narrow table."""

MOST_LINES = 44
"""Of text in the body of one tabular. With its headings, this fills most of a page's height."""

_WIDE_CHARACTER = re.compile(r"[^a-z0-9 .,:/_()-]|[mw]")
"""Capitals, symbols and other scripts, which are at most as wide as two digits."""

_WORD = re.compile(r"[^ _/=-]{1,16}[ _/=-]*|[ _/=-]+")
"""A piece of text after which a line may end. A very long word is cut."""


@dataclass(frozen=True)
class _Box:
    """One cell: its lines as LaTeX, and its width."""

    lines: list[str]
    width: int

    def latex(self, position: str) -> str:
        """Return the cell, aligned with its neighbours at its top line, "t", or its bottom, "b"."""
        if len(self.lines) <= 1:
            return "".join(self.lines)
        lines = r"\\".join(self.lines)
        return rf"\begin{{tabular}}[{position}]{{@{{}}l@{{}}}}{lines}\end{{tabular}}"


_Column = list[_Box]
"""A heading, and then the cells under it."""


@dataclass
class PaperGrid(Grid):
    """A grid whose first columns are labels, and whose others hold means and deviations."""

    label_columns: int = 0
    row_starts: Sequence[int] = ()  # the first of each run of lines that share their labels
    summary_start: int = 0  # the first of the lines that sum up the others

    @property
    def sides(self) -> list[str]:
        """How each column is aligned."""
        value_columns = len(self.headings) - self.label_columns
        return ["left"] * self.label_columns + ["right"] * value_columns

    def latex(self) -> str:
        """Return the table and its notes, for the booktabs package."""
        columns = self._columns(narrow=False)
        if not _fit(columns):
            columns = self._columns(narrow=True)
        lines = list(OPENING)
        for block in _blocks(columns[: self.label_columns], columns[self.label_columns :]):
            for rows in self._parts(block):
                lines += [*self._tabular(block, rows), r"\par\smallskip"]
        lines += [r"\raggedright", *map(escape_latex, self.notes), r"\par\endgroup", ""]
        return "\n".join(lines)

    def _columns(self, *, narrow: bool) -> list[_Column]:
        columns = []
        for column, heading in enumerate(self.headings):
            boxes = [_text_box(heading, wrap=narrow)]
            for row, cells in enumerate(self.rows):
                if column < self.label_columns or not NUMERIC_CELL.fullmatch(cells[column]):
                    boxes.append(_text_box(cells[column], wrap=narrow))
                else:
                    is_bold, mark = (row, column) in self.bold, self.marks.get((row, column), "")
                    boxes.append(_number_box(cells[column], mark, bold=is_bold, stacked=narrow))
            columns.append(boxes)
        return columns

    def _parts(self, columns: Sequence[_Column]) -> list[range]:
        """Split the rows into parts that fit a page's height. Rows that share labels stay whole."""
        _headings, *rows = zip(*columns, strict=True)
        heights = [max(len(box.lines) for box in row) for row in rows]
        ends = [*self.row_starts[1:], self.summary_start, len(rows)]
        parts = [range(ends[0])]
        for start, end in pairwise(ends):
            part_start = parts[-1].start
            if end > start and sum(heights[part_start:end]) > MOST_LINES:
                parts.append(range(start, end))
            else:
                parts[-1] = range(part_start, end)
        return parts

    def _tabular(self, columns: Sequence[_Column], rows: range) -> list[str]:
        """Set some rows, under the columns' headings."""
        some_share_labels = len(self.row_starts) < self.summary_start
        body: list[str] = []
        for row in rows:
            if body and row == self.summary_start:
                body.append(r"\midrule")
            elif body and some_share_labels and row in self.row_starts:
                body.append(r"\addlinespace")
            cells = [column[row + 1].latex("t") for column in columns]
            if any(cells):  # a line of best='s choices may have none in this block
                body.append(latex_row(cells))
        alignment = "@{}" + "l" * len(columns) + "@{}"
        return booktabs(alignment, [column[0].latex("b") for column in columns], body)


def _width(text: str) -> int:
    return len(text) + len(_WIDE_CHARACTER.findall(text))


def _text_box(text: str, *, wrap: bool) -> _Box:
    lines = _wrapped(one_line(text)) if wrap else [one_line(text)]
    return _Box([escape_latex(line) for line in lines], max(map(_width, lines)))


def _wrapped(text: str) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1] and _width((lines[-1] + word).rstrip()) > WRAP_WIDTH:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _number_box(text: str, mark: str, *, bold: bool, stacked: bool) -> _Box:
    """Set "mean ± deviation" with a true minus sign, on one line or on two."""
    mean, _separator, deviation = text.partition(" ± ")
    mean_width = len(mean + mark)
    mean = re.sub("^-", "$-$", mean)
    if bold:
        mean = rf"\textbf{{{mean}}}"
    raised_mark = rf"\textsuperscript{{{escape_latex(mark)}}}" if mark else ""
    if not deviation:
        return _Box([mean + raised_mark], mean_width)
    deviation_width = len("±" + deviation)
    deviation = rf"$\pm${deviation}"
    if stacked:
        return _Box([mean + raised_mark, deviation], max(mean_width, deviation_width))
    return _Box([mean + deviation + raised_mark], mean_width + deviation_width)


def _fit(columns: Sequence[_Column]) -> bool:
    """Say whether these columns fit side by side."""
    widths = [max(box.width for box in column) for column in columns]
    return sum(widths) + COLUMN_SPACE * (len(columns) - 1) <= MOST_WIDTH


def _blocks(labels: list[_Column], values: list[_Column]) -> list[list[_Column]]:
    """Split the columns of values into blocks that fit, each with the labels at its left."""
    blocks = [[*labels, *values[:1]]]
    for column in values[1:]:
        if not _fit([*blocks[-1], column]):
            blocks.append(list(labels))
        blocks[-1].append(column)
    return blocks
