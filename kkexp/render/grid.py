"""Rows of strings as text, Markdown and LaTeX. Text from users stays text in each."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from tabulate import tabulate

from kkexp.errors import one_line
from kkexp.render.records import NUMBER

NUMERIC_CELL = re.compile(rf"{NUMBER.pattern}( ± \S+)?|-?[$€£¥]?\d[\d,.]*%?")
"""A number, a mean with its deviation, or an amount such as -$1,250.50 or 27.8%."""

_LATEX_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ or a rule, these three would be read as its arguments
    "]": "{]}",
    "*": "{*}",
}
_LATEX_MATH = {
    "αβγδεϵζηθ": r"\alpha \beta \gamma \delta \varepsilon \epsilon \zeta \eta \theta",
    "ικλμνξοπρ": r"\iota \kappa \lambda \mu \nu \xi o \pi \rho",
    "ςστυφϕχψω": r"\varsigma \sigma \tau \upsilon \varphi \phi \chi \psi \omega",
    "ΓΔΘΛΞΠΣΥΦΨΩ": r"\Gamma \Delta \Theta \Lambda \Xi \Pi \Sigma \Upsilon \Phi \Psi \Omega",
    "±†‡ℓ−≤≥≠≈∞√‖′": r"\pm \dagger \ddagger \ell - \leq \geq \neq \approx \infty \surd \| '",
    "₀₁₂₃₄₅₆₇₈₉": "_0 _1 _2 _3 _4 _5 _6 _7 _8 _9",
    "⁰⁴⁵⁶⁷⁸⁹⁺⁻": "^0 ^4 ^5 ^6 ^7 ^8 ^9 ^+ ^-",
}
"""Characters of methods' names and of the notes, most of which stop pdfLaTeX, and their math."""

_LATEX_ESCAPES |= {
    character: f"${command}$"
    for characters, commands in _LATEX_MATH.items()
    for character, command in zip(characters, commands.split(), strict=True)
}
_LATEX_TRANSLATION = str.maketrans(_LATEX_ESCAPES)
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])")
"""The characters that Markdown would act on. An underscore within a word is not one."""


@dataclass
class Grid:
    """Headings and rows of strings, as a person sees them. A place is a row and a column."""

    headings: list[str]
    rows: list[list[str]]
    notes: Sequence[str] = ()
    bold: Collection[tuple[int, int]] = ()
    marks: Mapping[tuple[int, int], str] = field(default_factory=dict)  # which the notes explain

    def without_blanks(self) -> "Grid":
        """Leave out the columns that are blank, in a grid with nothing bold or marked."""
        kept = [i for i in range(len(self.headings)) if any(row[i] for row in self.rows)]
        rows = [[row[i] for i in kept] for row in self.rows]
        return Grid([self.headings[i] for i in kept], rows, self.notes)

    @property
    def sides(self) -> list[str]:
        """How each column is aligned: numbers go to the right."""
        return [
            "right" if all(NUMERIC_CELL.fullmatch(cell) for cell in set(column) if cell) else "left"
            for column in zip(*self.rows, strict=True)
        ]

    def text(self) -> str:
        """Return the table for a terminal."""
        notes = [one_line(note) for note in self.notes]
        if self.bold:
            notes.insert(0, "* stands for bold.")
        rows = self._marked_up(one_line, bold="* {text}", marked="{mark} {text}")
        return _above_notes(self._tabulate(rows, one_line, "simple"), notes)

    def markdown(self) -> str:
        """Return a pipe table."""
        rows = self._marked_up(escape_markdown, bold="**{text}**", marked="{text} {mark}")
        notes = [f"- {escape_markdown(note)}" for note in self.notes]
        return _above_notes(self._tabulate(rows, escape_markdown, "pipe"), notes) + "\n"

    def latex(self) -> str:
        """Return a tabular for the booktabs package, with the notes as comments."""
        rows = self._marked_up(escape_latex, bold=r"\textbf{{{text}}}", marked="{text} {mark}")
        headings = [escape_latex(heading) for heading in self.headings]
        comments = [f"% {one_line(note)}" for note in self.notes]
        alignment = "".join(side[0] for side in self.sides)
        lines = booktabs(alignment, headings, [latex_row(row) for row in rows])
        return "\n".join([*comments, *lines, ""])

    def _marked_up(self, escape: Callable[[str], str], bold: str, marked: str) -> list[list[str]]:
        """Return the rows as markup. `bold` and `marked` are format strings."""
        escape = cache(escape)  # a long table repeats most of its cells
        rows = [[escape(cell) for cell in row] for row in self.rows]
        for row, column in self.bold:
            rows[row][column] = bold.format(text=rows[row][column])
        for (row, column), mark in self.marks.items():
            rows[row][column] = marked.format(text=rows[row][column], mark=escape(mark))
        return rows

    def _tabulate(self, rows: list[list[str]], escape: Callable[[str], str], style: str) -> str:
        headings = [escape(heading) for heading in self.headings]
        return tabulate(rows, headings, style, disable_numparse=True, colalign=self.sides)


def _above_notes(table: str, notes: Sequence[str]) -> str:
    return "\n".join([table, "", *notes]) if notes else table


def escape_markdown(text: str) -> str:
    """Return text that Markdown shows as it is, on one line."""
    text = _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_latex(text: str) -> str:
    """Return text that LaTeX prints as it is, on one line."""
    return one_line(text).translate(_LATEX_TRANSLATION)


def latex_row(cells: Sequence[str]) -> str:
    """Join cells that are already LaTeX."""
    return " & ".join(cells) + r" \\"


def booktabs(alignment: str, headings: Sequence[str], body: Sequence[str]) -> list[str]:
    """Return the lines of a tabular, given its headings and the lines of its body as LaTeX."""
    top = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", latex_row(headings), r"\midrule"]
    return [*top, *body, r"\bottomrule", r"\end{tabular}"]
