"""A table in LaTeX that fits one column of a two-column article.

The type never shrinks. A table that is too wide has its deviations set under their means and its
headings wrapped. If it is still too wide, its columns continue in a second block below. A table
that is too tall is cut between its rows, so that it can continue in the page's next column.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from kkexp.errors import one_line
from kkexp.render.grid import NUMERIC_CELL, Grid, booktabs, escape_latex, latex_row

COLUMN_WIDTH = 219
"""In points. LaTeX's two-column article has 229.5, and some journals a little less."""

FONT = r"\fontsize{8}{9.5}\selectfont"
"""The size of a footnote. It is absolute, so that the widths below hold in any document."""

COLUMN_SPACE = 6
"""Between two columns, in points."""

CHARACTER_WIDTHS = {
    **dict.fromkeys("fijl.,:;'!|[] ", 2.9),
    **dict.fromkeys("rst()-", 3.5),
    **dict.fromkeys("0123456789acegovxyzk_/†‡", 4.5),
    **dict.fromkeys("bdhnpqu", 4.8),
    **dict.fromkeys("MW@%—", 8.8),
}
OTHER_WIDTH = 7.1
"""The widths of characters in that font, in points, rounded up. Times is narrower."""

BOLD_FACTOR = 1.1
"""How much wider a bold number is than these widths."""

MOST_LINES = 44
"""Of text in the body of one tabular. With its headings, this fills most of a page's height."""

HEADING_WIDTH = 42
LABEL_WIDTH = 56
"""In a narrow table, headings and row labels are wrapped to so many points."""

_WORD = re.compile(r"[^ _/=-]{1,16}[ _/=-]*|[ _/=-]+")
"""A piece of text after which a line may end. A very long word is cut."""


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
        if _width(columns) > COLUMN_WIDTH:
            columns = self._columns(narrow=True)
        labels, values = columns[: self.label_columns], columns[self.label_columns :]
        lines = [
            r"\par\smallskip\begingroup\centering" + FONT,
            rf"\setlength{{\tabcolsep}}{{{COLUMN_SPACE / 2:g}pt}}",
        ]
        for block in _blocks(labels, values):
            for rows in self._parts(block):
                lines += [*self._tabular(block, rows), r"\par\smallskip"]
        lines += [r"\raggedright", *map(escape_latex, self.notes), r"\par\endgroup", ""]
        return "\n".join(lines)

    def _columns(self, *, narrow: bool) -> list[list["_Box"]]:
        """Set each column: its heading, and then its cells."""
        columns = []
        for column, heading in enumerate(self.headings):
            is_label = column < self.label_columns
            wrap_at = None
            if narrow:
                wrap_at = LABEL_WIDTH if is_label else HEADING_WIDTH
            boxes = [_text_box(heading, wrap_at)]
            for row, cells in enumerate(self.rows):
                if is_label or not NUMERIC_CELL.fullmatch(cells[column]):
                    boxes.append(_text_box(cells[column], wrap_at))
                else:
                    is_bold, mark = (row, column) in self.bold, self.marks.get((row, column), "")
                    boxes.append(_number_box(cells[column], mark, bold=is_bold, stacked=narrow))
            columns.append(boxes)
        return columns

    def _parts(self, columns: Sequence[list["_Box"]]) -> list[range]:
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

    def _tabular(self, columns: Sequence[list["_Box"]], rows: range) -> list[str]:
        """Set some rows, under the columns' headings."""
        body: list[str] = []
        for row in rows:
            if body and row == self.summary_start:
                body.append(r"\midrule")
            elif body and row in self._spaced_rows:
                body.append(r"\addlinespace")
            cells = [column[row + 1].latex("t") for column in columns]
            if any(cells):  # a line of best='s choices may have none in this block
                body.append(latex_row(cells))
        alignment = "@{}" + "l" * len(columns) + "@{}"
        return booktabs(alignment, [column[0].latex("b") for column in columns], body)

    @cached_property
    def _spaced_rows(self) -> set[int]:
        """The rows with a space above them. There are none if each row has labels of its own."""
        some_share_labels = len(self.row_starts) < self.summary_start
        return set(self.row_starts) if some_share_labels else set()


@dataclass(frozen=True)
class _Box:
    """One cell: its lines as LaTeX, and an estimate of its width in points."""

    lines: list[str]
    width: float

    def latex(self, position: str) -> str:
        """Return the cell, aligned with its neighbours at its top line, "t", or its bottom, "b"."""
        if len(self.lines) <= 1:
            return "".join(self.lines)
        lines = r"\\".join(self.lines)
        return rf"\begin{{tabular}}[{position}]{{@{{}}l@{{}}}}{lines}\end{{tabular}}"


def _text_box(text: str, wrap_at: float | None) -> _Box:
    lines = [one_line(text)] if wrap_at is None else _wrapped(one_line(text), wrap_at)
    return _Box([escape_latex(line) for line in lines], max(map(_text_width, lines)))


def _wrapped(text: str, width: float) -> list[str]:
    lines = [""]
    for word in _WORD.findall(text):
        if lines[-1] and _text_width((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.strip() for line in lines]


def _number_box(text: str, mark: str, *, bold: bool, stacked: bool) -> _Box:
    """Set "mean ± deviation" with a true minus sign, on one line or on two."""
    mean, _separator, deviation = text.partition(" ± ")
    mean_width = _text_width(mean.replace("-", "−") + mark)
    mean = re.sub("^-", "$-$", mean)
    if bold:
        mean, mean_width = rf"\textbf{{{mean}}}", mean_width * BOLD_FACTOR
    raised_mark = rf"\textsuperscript{{{escape_latex(mark)}}}" if mark else ""
    if not deviation:
        return _Box([mean + raised_mark], mean_width)
    deviation_width = _text_width("±" + deviation)
    deviation = rf"$\pm${deviation}"
    if stacked:
        return _Box([mean + raised_mark, deviation], max(mean_width, deviation_width))
    return _Box([mean + deviation + raised_mark], mean_width + deviation_width)


@lru_cache(maxsize=4096)  # a long table repeats most of its cells
def _text_width(text: str) -> float:
    width = 0.0
    for character in text:
        is_wide = unicodedata.east_asian_width(character) == "W"
        width += CHARACTER_WIDTHS.get("M" if is_wide else character, OTHER_WIDTH)
    return width


def _width(columns: Sequence[list[_Box]]) -> float:
    widths = [max(box.width for box in column) for column in columns]
    return sum(widths) + COLUMN_SPACE * (len(columns) - 1)


def _blocks(labels: list[list[_Box]], values: list[list[_Box]]) -> list[list[list[_Box]]]:
    """Split the columns of values into blocks that fit, each with the labels at its left."""
    blocks = [[*labels, *values[:1]]]
    for column in values[1:]:
        if _width([*blocks[-1], column]) > COLUMN_WIDTH:
            blocks.append(list(labels))
        blocks[-1].append(column)
    return blocks
