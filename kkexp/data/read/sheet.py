"""A sheet, which is every cell of a text file or a workbook, its rows of data and their header.

`Body` measures the rows of data. `take_header` finds the row that names their columns.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise
from statistics import mode

import numpy as np

from kkexp.data.read.numbers import counts_rows, is_missing, is_number, is_numeric, split_amount
from kkexp.data.read.table import Rows
from kkexp.data.reading import Form, ReadWarning, folded
from kkexp.errors import InputError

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

MOST_LINES_ABOVE = 100
"""The header is looked for in this many lines. A preamble is seldom longer."""

ROWS_COMPARED = 1000
"""A possible header is compared with this many rows below it, which is enough to see their kind."""


@dataclass(frozen=True)
class Sheet:
    """A file's rows, how they were read, and what was noticed on the way."""

    rows: Rows
    form: Form
    rows_left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by reason
    warnings: list[ReadWarning] = field(default_factory=list)
    uncalculated: dict[int, list[int]] = field(default_factory=dict)  # formulas' positions, by line

    def __str__(self) -> str:
        if self.form.sep:
            return f"{self.form.sep}-separated, {self.form.encoding}"
        return f"sheet '{self.form.sheet}'"


def n_filled(row: list[str]) -> int:
    """Count the cells that are not empty."""
    return len(row) - row.count("")


def commonest(numbers: Iterable[int]) -> int:
    """Return the commonest number. A tie goes to the later one, since titles come first."""
    return mode(reversed(list(numbers)))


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
    """The rows of a sheet that are still taken for data. The sheet itself never changes.

    Attributes
    ----------
    rows_left_out : the lines that are no data, by reason.
    width : the usual number of cells in a row.
    usual_filled : the usual number of them that are not empty.
    numeric_positions : the positions of the columns that hold numbers.
    all_text : whether the table is one of words, so that its header looks like any row.
    header_line : the line of the header, or 0.
    model_kinds : for new rows, the kind of each column that the model needs, by folded name.
    """

    def __init__(self, sheet: Sheet, model_kinds: Mapping[str, str]) -> None:
        self.sheet = sheet
        self.model_kinds = {folded(name): kind for name, kind in model_kinds.items()}
        self.rows_left_out: dict[str, list[int]] = defaultdict(list)
        for reason, lines in sheet.rows_left_out.items():
            self.rows_left_out[reason] += lines
        self.header_line = 0
        self.rows = {}
        for line, row in sheet.rows.items():
            if any(row):
                self.rows[line] = row
            elif line in sheet.uncalculated:
                self.rows_left_out["formulas"].append(line)
            else:
                self.rows_left_out["blank"].append(line)

        sample = _sample(list(self.rows.values()))
        with_numbers = [row for row in sample if has_number(row)]
        self.all_text = True
        if with_numbers:
            self._measure(with_numbers)
            self.all_text = self._numbers_are_rare(sample[sample.index(with_numbers[0]) :])
            if "number" not in model_kinds.values():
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
        if all(map(str.isdecimal, cells)):
            return counts_rows(np.array(cells, float))
        return 0 not in self.numeric_positions and len(set(cells)) == len(cells)

    def is_blank(self, line: int) -> bool:
        """Say whether the sheet has this line, and it is empty."""
        return line in self.sheet.rows and not any(self.sheet.rows[line])

    def leave_out(self, line: int, reason: str) -> None:
        """Remove a row, and note why."""
        del self.rows[line]
        self.rows_left_out[reason].append(line)


def take_header(body: Body, header: bool | int | None) -> list[str]:
    """Return the columns' names, or [] if there are none. `header` is the user's header=."""
    if body.all_text:
        return _take_from_text(body, header)
    return _take_from_above_numbers(body, header)


def _check_header_line(body: Body, header: int | None) -> None:
    if header and header not in body.rows:
        raise InputError(f"header={header} is a blank line, or past the end. Lines count from 1.")


def _take_from_above_numbers(body: Body, header: bool | int | None) -> list[str]:
    """Take the row of words above the numbers as the header."""
    if header is True:
        header = next(line for line, row in body.rows.items() if _is_mostly_filled(body, row))
    _check_header_line(body, header)
    top, header = _rows_above_data(body, header)
    if header is None:
        header = _likeliest_header(body, top)

    for line, row in top.items():
        if line == header:
            body.header_line = line
            del body.rows[line]
        elif header and line > header:
            if _is_units(body, row):
                body.leave_out(line, "units")
        elif header or _is_title(body, line, row):
            body.leave_out(line, "above")
    if header:
        return top[header]
    if header is False:
        return []
    return _take_header_of_numbers(body)


def _is_mostly_filled(body: Body, row: list[str]) -> bool:
    return 2 * n_filled(row) > body.usual_filled


def _rows_above_data(body: Body, header: int | None) -> tuple[Rows, int | None]:
    """Return the rows above the first that is plainly data, and the header's line if known."""
    top: Rows = {}
    for line, row in body.rows.items():
        if header is None and body.has_model_names(row):
            header = line
        is_below_header = line > (header or 0)
        if is_below_header and (_is_plainly_data(body, row) or len(top) >= MOST_LINES_ABOVE):
            break
        top[line] = row
    return top, header


def _is_plainly_data(body: Body, row: list[str]) -> bool:
    n_numbers, n_words = body.numbers_and_words(row)
    is_full = n_filled(row) >= body.usual_filled
    return n_numbers > 0 and n_words == 0 and is_full and not row[0].startswith("#")


def _likeliest_header(body: Body, top: Rows) -> int | None:
    """Return the line with the most different names. Titles are short, and units repeat."""

    def rank(line: int) -> tuple[bool, int, int]:
        names = {cell for cell in top[line] if cell and cell[0] not in "(["}  # not (kg) or [m]
        return len(top[line]) == body.width, len(names), line

    candidates = [line for line, row in top.items() if _names_the_numbers(body, line, row)]
    return max(candidates, key=rank, default=None)


def _names_the_numbers(body: Body, line: int, row: list[str]) -> bool:
    """Say whether a row has words above most numeric columns, or above all but the first column.

    Above row names, pandas writes an empty cell and R writes none.
    """
    n_numeric = len(body.numeric_positions)
    if 2 * body.numbers_and_words(row)[1] > n_numeric:
        return True
    names = row[1:] if row[0] == "" else row
    is_one_short = len(names) == n_filled(names) == body.width - 1
    if not is_one_short or has_number(names) or body.is_blank(line + 1):
        return False
    if row[0] == "":
        return True
    return not row[0].startswith("#") and body.starts_with_row_names(line)


def _is_units(body: Body, row: list[str]) -> bool:
    """Say whether a row under the header has units, or is a rule of dashes."""
    n_numbers, n_words = body.numbers_and_words(row)
    is_wordy = 2 * n_words >= len(body.numeric_positions)
    return n_numbers == 0 and (is_wordy or set(row) <= {"", "-"})


def _is_title(body: Body, line: int, row: list[str]) -> bool:
    """Tell a title from a row of data with a fault, where there is no header between them."""
    n_numbers, n_words = body.numbers_and_words(row)
    is_before_blank = body.is_blank(line + 1) and n_words >= n_numbers
    is_short = n_words > 0 and not _is_mostly_filled(body, row)
    return n_numbers == 0 or is_before_blank or is_short


def _take_header_of_numbers(body: Body) -> list[str]:
    """Take a first row of 0, 1, 2 as the header, since pandas writes one.

    Other whole numbers in even steps, such as years, may be names or data, so they are an error.
    """
    if not body.rows:
        return []
    line, *lines_below = islice(body.rows, ROWS_COMPARED + 1)
    first = body.rows[line]
    below = [body.rows[later] for later in lines_below]
    if body.numbers_and_words(first)[1]:
        raise InputError(
            f"line {line} has words where the other lines have numbers. Give header={line} if "
            "it names the columns, or else correct it."
        )
    positions = [
        position for position in body.numeric_positions if position < len(first) and first[position]
    ]
    cells = [first[position] for position in positions]
    if len(cells) < 2 or len(below) < 4 or not all(cell.isdecimal() for cell in cells):
        return []
    step, *other_steps = {int(right) - int(left) for left, right in pairwise(cells)}
    if other_steps or step <= 0:
        return []

    stands_out = all(
        _is_unlike_column(int(first[position]), below, position) for position in positions
    )
    is_long_run = len(cells) > 3  # four values in even steps are seldom chance
    if cells[0] == "0" and step == 1 and (stands_out or is_long_run or first[0] == ""):
        return body.rows.pop(line)
    if is_long_run or (stands_out and (len(cells) == 3 or step == 1)):
        raise InputError(
            f"line {line} ({', '.join(cells[:4])}) may be data, or names that are numbers. "
            f"Give header={line} if it names the columns, or header=false."
        )
    return []


def _is_unlike_column(number: int, rows: list[list[str]], position: int) -> bool:
    """Say whether a whole number stands above fractions, or far outside its column's range."""
    column = [row[position] for row in rows if len(row) > position]
    whole = [int(cell) for cell in column if cell.isdecimal()]
    if not whole or len(whole) < len(column) / 2:
        return True
    return not min(whole) / 2 <= number <= 2 * max(whole)


def _take_from_text(body: Body, header: bool | int | None) -> list[str]:
    """Take the first full row of a table of words as the header, unless it looks like data."""
    top = dict(islice(body.rows.items(), ROWS_COMPARED))
    with_model_names = [line for line, row in top.items() if body.has_model_names(row)]
    full = [line for line, row in top.items() if _is_full_text_row(body, line, row)]
    first = (with_model_names or full or list(top))[0]
    if header is None:
        below = [row for line, row in top.items() if line > first]
        header = bool(with_model_names) or not _is_like_rows_below(body, top[first], below)
    if not isinstance(header, bool):
        first = header
    _check_header_line(body, first)
    for line in [line for line in body.rows if line < first]:
        body.leave_out(line, "above")
    if not header:
        return []
    body.header_line = first
    return body.rows.pop(first)


def _is_full_text_row(body: Body, line: int, row: list[str]) -> bool:
    is_dated_title = body.is_blank(line + 1) and has_number(row)
    return 2 * n_filled(row) > max(body.usual_filled, body.width - 1) and not is_dated_title


def _is_like_rows_below(body: Body, first: list[str], below: list[list[str]]) -> bool:
    """Say whether a cell of the first row recurs in its column, or is an amount like those."""
    signs = [split_amount(cell)[0] for cell in first]
    for row in below:
        if row == first and body.width > 1:  # the header again
            continue
        for name, sign, cell in zip(first, signs, row, strict=False):
            if (name and name == cell) or (sign and sign == split_amount(cell)[0]):
                return True
    return False
