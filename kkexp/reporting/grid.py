"""Rows of strings as text, Markdown and LaTeX. Text from users stays text in each."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from tabulate import tabulate

from kkexp.errors import one_line
from kkexp.store.records import NUMBER

_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}
_SCORE = re.compile(rf"{NUMBER.pattern}( ± \S+)?")
_SIZES = {"normalsize": 5.0, "small": 4.65, "footnotesize": 4.25, "scriptsize": 4.0, "tiny": 3.4}
"""LaTeX's font sizes, and the width of a digit in each, in points."""

PAGE_WIDTH = 345
"""Of the text in LaTeX's article class, in points."""


@dataclass
class Grid:
    """Headings and rows of strings, as a person sees them."""

    headings: list[str]
    rows: list[list[str]]
    notes: Sequence[str] = ()
    bold: Collection[tuple[int, int]] = ()  # the row and the column of each cell that stands out
    summary: int = 0  # how many last rows sum up the others, in a table that is set for a paper

    def without_blanks(self) -> "Grid":
        """Leave out the columns that are blank."""
        kept = [i for i in range(len(self.headings)) if any(row[i] for row in self.rows)]
        headings, *rows = ([row[i] for i in kept] for row in (self.headings, *self.rows))
        return Grid(headings, rows, self.notes)

    @property
    def sides(self) -> list[str]:
        """Numbers go to the right of their columns."""
        columns = zip(*self.rows, strict=True)
        numeric = [all(not cell or _SCORE.fullmatch(cell) for cell in one) for one in columns]
        return ["right" if yes else "left" for yes in numeric]

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """Return the headings and the rows as markup. `bold` has a %s for the text."""
        head, *rows = ([escape(one_line(c)) for c in row] for row in (self.headings, *self.rows))
        for row, column in self.bold:
            rows[row][column] = bold % rows[row][column]
        return [head, *rows]

    def _tabulate(self, style: str, escape: Callable[[str], str], bold: str) -> str:
        head, *rows = self._cells(escape, bold)
        return tabulate(rows, head, style, disable_numparse=True, colalign=self.sides)

    def text(self) -> str:
        """For a terminal."""
        notes = [*["* stands for bold."] * bool(self.bold), *map(one_line, self.notes)]
        return "\n".join([self._tabulate("simple", str, "* %s"), *[""][: len(notes)], *notes])

    def markdown(self) -> str:
        """A pipe table."""
        notes = [f"- {_markdown(one_line(note))}" for note in self.notes]
        return "\n".join(
            [self._tabulate("pipe", _markdown, "**%s**"), *[""][: len(notes)], *notes, ""]
        )

    def latex(self) -> str:
        """A tabular for the booktabs package. Its notes are comments, unless it is for a paper."""
        escape = _latex_score if self.summary else _latex
        head, *rows = (" & ".join(row) + r" \\" for row in self._cells(escape, r"\textbf{%s}"))
        if self.summary:
            rows.insert(-self.summary, r"\midrule")
        lines = [r"\begin{tabular}{" + "".join(side[0] for side in self.sides) + "}"]
        lines += [r"\toprule", head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        if not self.summary:
            return "\n".join([*(f"% {one_line(note)}" for note in self.notes), *lines, ""])
        before = rf"\noindent\begin{{minipage}}{{\linewidth}}\centering\{self._size()}"
        notes = [
            r"\par\smallskip\raggedright\scriptsize",
            *map(_latex, self.notes),
            r"\end{minipage}",
        ]
        return "\n".join([before, r"\setlength{\tabcolsep}{3pt}", *lines, *notes, ""])

    def _size(self) -> str:
        """Return the largest font size in which the table should fit a page's width."""
        columns = list(zip(self.headings, *self.rows, strict=True))
        digits = sum(max(len(c) - 2 * ("±" in c) for c in column) for column in columns)
        fitting = (
            n for n, digit in _SIZES.items() if digits * digit + 6 * len(columns) <= PAGE_WIDTH
        )
        return next(fitting, "tiny")


def _markdown(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


def _latex_score(text: str) -> str:
    """Set a number with a true minus sign, and its deviation close behind it in small type."""
    if not _SCORE.fullmatch(text):
        return _latex(text)
    mean, _, deviation = re.sub("^-", "$-$", text).partition(" ± ")
    return mean + (rf"{{\normalfont\tiny$\,\pm$\,{deviation}}}" if deviation else "")
