"""Find the row that names a table's columns, and remove it and all else above the data."""

from itertools import islice, pairwise

from kkexp.data.read.numbers import split_amount
from kkexp.data.read.sheet import Body, has_number, n_filled
from kkexp.data.read.table import Rows
from kkexp.errors import InputError

MOST_LINES_ABOVE = 100
"""The header is looked for in this many lines. A preamble is seldom longer."""

ROWS_COMPARED = 1000
"""A possible header is compared with this many rows below it, which is enough to see their kind."""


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
    if body.version < 3 or not is_one_short or has_number(names) or body.is_blank(line + 1):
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
