"""A sheet, which is every cell of a text file or a workbook, and its body: the rows of data."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from kkexp.data.read.identifiers import counts_rows
from kkexp.data.read.numbers import is_missing, is_number, is_numeric
from kkexp.data.read.reading import Fact
from kkexp.data.read.table import Rows, folded
from kkexp.errors import InputError

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}
"""In the order of preference: where commas and semicolons both fit, the commas are decimal."""

SAMPLE_ROWS = 2000
SAMPLE_CELLS = 50_000
"""The shape is measured on at most this many rows and cells, since each costs a pattern match."""

FEWEST_SAMPLE_ROWS = 50
"""However wide the table is, about this many rows are sampled, so that they outvote its titles."""

EVEN_SHARE = 0.8
"""Text without numbers is a table if this share of its rows have one width. Prose does not."""

LONGEST_PREAMBLE = 10
"""More full rows of words than this are data. Titles and headers are fewer, or shorter."""

MOST_STRAY_NUMBER_ROWS = 3
"""Under many rows of words, this few rows with numbers are not a table of their own."""


@dataclass
class Sheet:
    """A file's rows, how they were read, and what was noticed on the way."""

    rows: Rows
    form: Fact
    sep: str | None = None  # None for a workbook
    left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by code
    doubts: list[Fact] = field(default_factory=list)
    uncalculated: dict[int, list[int]] = field(default_factory=dict)  # formulas' positions, by line

    def __str__(self) -> str:
        if self.sep:
            return f"{self.form['sep']}-separated, {self.form['encoding']}"
        return f"sheet '{self.form['sheet']}'"

    def leave_out(self, line: int, reason: str) -> None:
        """Note a line that is no row of data."""
        self.left_out.setdefault(reason, []).append(line)


def n_filled(row: list[str]) -> int:
    """Count the cells that are not empty."""
    return len(row) - row.count("")


def commonest(numbers: Iterable[int]) -> int:
    """Return the commonest number. A tie goes to the later one, since titles come first."""
    return Counter(reversed(list(numbers))).most_common(1)[0][0]


def has_number(row: list[str]) -> bool:
    """Say whether any cell of a row is a number."""
    return any(map(is_number, row))


def _sample(rows: list[list[str]]) -> list[list[str]]:
    """Return evenly spread rows, and fewer of them where they are long."""
    n_cells = sum(map(len, rows))
    step_for_rows = len(rows) // SAMPLE_ROWS
    step_for_cells = min(n_cells // SAMPLE_CELLS, len(rows) // FEWEST_SAMPLE_ROWS)
    return rows[:: 1 + max(step_for_rows, step_for_cells)]


class Body:
    """The rows of a sheet that are still taken for data. header.py and layout.py remove others.

    Attributes
    ----------
    width : the usual number of cells in a row.
    usual_filled : the usual number of them that are not empty.
    numeric_positions : the positions of the columns that hold numbers.
    all_text : whether the table is one of words, so that its header looks like any row.
    header_line : the line of the header, or 0.
    model_kinds : for new rows, the kind of each column that the model needs, by folded name.
    version : that of the rules to read it by.
    """

    def __init__(self, sheet: Sheet, model_kinds: Mapping[str, str], version: int) -> None:
        self.sheet = sheet
        self.model_kinds = {folded(name): kind for name, kind in model_kinds.items()}
        self.version = version
        self.header_line = 0
        self.rows = {}
        for line, row in sheet.rows.items():
            if any(row):
                self.rows[line] = row
            else:
                sheet.leave_out(line, "formulas" if line in sheet.uncalculated else "blank")

        sample = _sample(list(self.rows.values()))
        with_numbers = [row for row in sample if has_number(row)]
        self.all_text = True
        if with_numbers:
            self._measure(with_numbers)
            self.all_text = self._numbers_are_rare(sample[sample.index(with_numbers[0]) :])
            if version > 1 and "number" not in model_kinds.values():
                self.all_text = self.all_text or self._is_words_with_few_numbers(sample)
        if self.all_text:
            self._measure_text(sample)

    def _measure(self, rows: list[list[str]]) -> None:
        """Set the body's usual shape from these rows."""
        self.width = commonest(map(len, rows))
        self.usual_filled = commonest(map(n_filled, rows))
        columns = zip(*(row for row in rows if len(row) == self.width), strict=True)
        self.numeric_positions = [
            position for position, cells in enumerate(columns) if is_numeric(cells)
        ]

    def _measure_text(self, sample: list[list[str]]) -> None:
        """Set the shape of a table of words, and refuse prose."""
        if sample:
            self._measure(sample)
        n_even = sum(len(row) == self.width for row in sample)
        n_needed = 1 if self.model_kinds else max(3, EVEN_SHARE * len(sample))
        if n_even < n_needed:
            raise InputError(
                f"it has no rows of numbers or categories, read as {self.sheet}. It needs a row "
                "for each point, all with the same columns."
            )

    def _numbers_are_rare(self, rows: list[list[str]]) -> bool:
        """Say whether most rows are full and have words where the few others have numbers."""
        full = [row for row in rows if n_filled(row) >= self.usual_filled and not has_number(row)]
        n_wordy = sum(1 for row in full if self.numbers_and_words(row)[1])
        return self.usual_filled > 1 and n_wordy > max(LONGEST_PREAMBLE, len(rows) / 2)

    def _is_words_with_few_numbers(self, rows: list[list[str]]) -> bool:
        """Say whether a long table of words has a few numbers, even if only near its end."""
        wordy = [row for row in rows if not has_number(row)]
        n_as_full = sum(n_filled(row) >= max(2, self.usual_filled) for row in wordy)
        return len(rows) - len(wordy) <= MOST_STRAY_NUMBER_ROWS and n_as_full > LONGEST_PREAMBLE

    def has_model_names(self, row: list[str]) -> bool:
        """Say whether a row has most of the names that the model needs."""
        n_present = len(self.model_kinds.keys() & set(map(folded, row)))
        return 2 * n_present > len(self.model_kinds)

    def numbers_and_words(self, row: list[str]) -> tuple[int, int]:
        """Count the numeric columns that hold a number in this row, and those that hold a word."""
        cells = [row[position] for position in self.numeric_positions if position < len(row)]
        n_numbers = sum(map(is_number, cells))
        if len(row) > 1 and row == [f"({position + 1})" for position in range(len(row))]:
            n_numbers = 0  # (1), (2), (3) number the columns, and are not negative values
        n_missing = sum(map(is_missing, cells))
        return n_numbers, len(cells) - n_numbers - n_missing

    def first_cells_below(self, header_line: int) -> list[str]:
        """Return the first column."""
        return [row[0] for line, row in self.rows.items() if line > header_line]

    def starts_with_row_names(self, header_line: int) -> bool:
        """Say whether the first column counts the rows, or has words that all differ."""
        cells = self.first_cells_below(header_line)
        if self.version > 2 and all(map(str.isdecimal, cells)):
            return counts_rows(np.array(cells, float))
        return 0 not in self.numeric_positions and len(set(cells)) == len(cells)

    def is_blank(self, line: int) -> bool:
        """Say whether the sheet has this line, and it is empty."""
        return line in self.sheet.rows and not any(self.sheet.rows[line])

    def leave_out(self, line: int, reason: str) -> None:
        """Remove a row, and note why."""
        del self.rows[line]
        self.sheet.leave_out(line, reason)
