"""From a sheet to a raw table: remove every row that is not data, and name the columns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, pairwise, zip_longest

import numpy as np

from kkexp.data.read.numbers import is_missing, is_number, is_number_or_amount, value_and_precision
from kkexp.data.read.rows import FEWEST_ROWS_FOR_PATTERN, TOTAL_WORD
from kkexp.data.read.sheet import Body, Sheet, commonest, has_number, n_filled, take_header
from kkexp.data.read.table import RawTable, check_cells
from kkexp.data.reading import ReadWarning, folded
from kkexp.errors import InputError

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average|合计|总计|平均值?)\W*", re.I)
COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.I)

SUM_TOLERANCE = 0.01
"""Relative. A report adds its numbers up before it rounds them."""


def table_of(sheet: Sheet, header: bool | int | None, model_kinds: Mapping[str, str]) -> RawTable:
    """Return a sheet's rows of data, under the header's names.

    `header` is the user's header=. `model_kinds` is empty unless the rows are new ones for a model.
    """
    if header is None:
        sheet = _without_size_line(sheet)
    body = Body(sheet, model_kinds)
    names = take_header(body, header)
    _take_notes_and_totals(body, names)
    _take_comments_and_repeated_headers(body, names)

    warnings = list(sheet.warnings)
    if header is None and sheet.form.sep == "comma" and not body.all_text:
        warnings += _check_commas_are_separators(body, has_names=bool(names))

    form = sheet.form
    column_names = _name_for_each_column(body, names)
    if column_names is None:
        body.rows_left_out["misfit"].append(body.header_line)
        form = replace(form, names=len(names), width=body.width)
        column_names = [""] * body.width
    _check_widths(body, len(column_names))
    if len(column_names) > body.width:  # each row is padded to the header's width
        check_cells(len(body.rows), len(column_names))

    form = replace(form, no_header=not any(column_names))
    table = RawTable.of_rows(column_names, body.rows, form)
    uncalculated = set()
    for line in sheet.uncalculated.keys() & body.rows.keys():
        uncalculated.update(sheet.uncalculated[line])
    return replace(
        table,
        rows_left_out={reason: lines for reason, lines in body.rows_left_out.items() if lines},
        warnings=warnings,
        uncalculated={name for name in table.cells if table.positions[name] in uncalculated},
    )


def _without_size_line(sheet: Sheet) -> Sheet:
    """Remove a first row of numbers such as `75 2`, above 75 rows of two."""
    lines = (line for line, row in sheet.rows.items() if any(row) and not row[0].startswith("#"))
    above = []
    for line in lines:
        if has_number(sheet.rows[line]):
            break
        above.append(sheet.rows[line])
    else:
        return sheet
    cells = " ".join(sheet.rows[line]).split()
    if len(cells) > 3 or not all(cell.isdecimal() for cell in cells):
        return sheet
    below = [sheet.rows[later] for later in lines if has_number(sheet.rows[later])]
    if len(below) < FEWEST_ROWS_FOR_PATTERN:
        return sheet
    width = commonest(map(n_filled, below))
    is_under_header = any(n_filled(row) == width for row in above)
    full_rows = [row for row in below if len(row) >= width]
    if is_under_header or not _is_size(list(map(int, cells)), full_rows, width):
        return sheet
    rows = {other: row for other, row in sheet.rows.items() if other != line}
    return replace(sheet, rows=rows, rows_left_out=sheet.rows_left_out | {"size": [line]})


def _is_size(sizes: list[int], rows: list[list[str]], width: int) -> bool:
    """Say whether one to three whole numbers give the size of the rows below them.

    The optimisation literature's files begin with n, with n and d, or with n, d and k. The d may
    leave out a column of labels and a column of row numbers.
    """
    n_rows = len(rows)
    if len(sizes) == 1:
        could_be_a_point = width == 1 and all(row[0].isdecimal() for row in rows)
        return sizes[0] == n_rows and not could_be_a_point
    n, d = sizes[:2]
    if (d, n) == (n_rows, width):
        return True
    n_extra_columns = 2 if len(sizes) < width else 1  # a full row may be a point, so ask more
    return n == n_rows and max(1, width - n_extra_columns) <= d <= width


def _take_notes_and_totals(body: Body, names: list[str]) -> None:
    """Remove what stands under the data, from the last row up."""
    for line in reversed(list(body.rows)):
        if _is_total(body, line, names):
            body.leave_out(line, "total")
        elif _is_note(body, line):
            body.leave_out(line, "note")
        elif _is_lone_cell(body, line):
            body.leave_out(line, "stray")
        else:
            break


def _take_comments_and_repeated_headers(body: Body, names: list[str]) -> None:
    for line, row in list(body.rows.items()):
        if row == names:
            body.leave_out(line, "header")
        elif row[0].startswith("#") and _is_comment(body, row):
            body.leave_out(line, "comment")


def _is_total(body: Body, line: int, names: list[str]) -> bool:
    """Say whether a row has a word such as Total, which no other row has, and is no data."""
    if body.model_kinds and len(body.rows) <= FEWEST_ROWS_FOR_PATTERN:
        return False
    for position, (name, cell) in enumerate(zip_longest(names, body.rows[line], fillvalue="")):
        is_text_feature = body.model_kinds.get(folded(name)) == "text"
        if is_text_feature or not TOTAL.fullmatch(cell):
            continue
        if sum(cell in row for row in body.rows.values()) == 1:
            is_among_numbers = position in body.numeric_positions
            return is_among_numbers or _sums_up_other_rows(body, line)
    return False


def _sums_up_other_rows(body: Body, line: int) -> bool:
    """Say whether a row has the sum of a column, or the means of most, as far as it shows them.

    One sum is enough, since it is seldom chance, and a total row may have rates beside it.
    """
    others = [row for row in body.rows.values() if not any(map(_is_summary_heading, row))]
    numbers = {
        position: cell for position, cell in enumerate(body.rows[line]) if is_number_or_amount(cell)
    }
    if not numbers:
        return not body.all_text
    n_means = 0
    for position, cell in numbers.items():
        column = [row[position] for row in others if position < len(row)]
        statistics = {_statistic_of(cell, column, mark) for mark in ".,"}
        if "sum" in statistics:
            return True
        n_means += "mean" in statistics
    return 2 * n_means > len(numbers)


def _is_summary_heading(cell: str) -> bool:
    return bool(TOTAL.fullmatch(cell) or TOTAL_WORD.search(cell.lower()))


def _statistic_of(cell: str, column: list[str], decimal_mark: str) -> str | None:
    """Return "sum" or "mean" if a cell is that of a column, read with this decimal mark.

    A sum of positive numbers may be larger, since a report may list only its largest rows. A
    column of mostly zeros has no telling sum, since any row may reach it.
    """
    value, precision = value_and_precision(cell, decimal_mark)
    values = np.array([value_and_precision(other, decimal_mark)[0] for other in column], float)
    is_number_here = np.isfinite(values)
    if not is_number_here.any() or is_number_here.sum() < sum(map(is_number_or_amount, column)):
        return None
    values = values[is_number_here]
    if np.count_nonzero(values) > max(1, len(values) / 2):
        is_sum = np.isclose(value, values.sum(), rtol=SUM_TOLERANCE, atol=0)
        if is_sum or (values.min() >= 0 and value > values.sum()):
            return "sum"
    return "mean" if np.isclose(value, values.mean(), rtol=1e-9, atol=precision / 2) else None


def _is_note(body: Body, line: int) -> bool:
    """Say whether a last row is a remark: a few words, and no numbers."""
    row = body.rows[line]
    texts = [cell for cell in row if cell]
    is_after_blank = body.is_blank(line - 1)
    if is_after_blank and _is_sentence(body, row):
        return True
    if len(texts) >= body.usual_filled or has_number(texts) or all(map(is_missing, texts)):
        return False
    return is_after_blank or len(row) < body.width or " " in texts[0]


def _is_lone_cell(body: Body, line: int) -> bool:
    """Say whether a last row is one cell, two blank lines or more below the table."""
    is_far_below = body.is_blank(line - 1) and body.is_blank(line - 2)
    return is_far_below and n_filled(body.rows[line]) == 1 and body.usual_filled > 1


def _is_sentence(body: Body, row: list[str]) -> bool:
    """Say whether a row of a space-separated file is a sentence: uneven, and mostly words."""
    is_uneven = body.sheet.form.sep == "space" and len(row) != body.width
    return is_uneven and 2 * sum(map(is_number, row)) < len(row)


def _is_comment(body: Body, row: list[str]) -> bool:
    """Tell a comment from a row of data whose first cell starts with #."""
    if row[0] == "#" and _is_sentence(body, row):
        return True
    n_numbers, _ = body.numbers_and_words(row)
    return n_numbers == 0 and n_filled(row) < body.usual_filled


def _check_commas_are_separators(body: Body, *, has_names: bool) -> list[ReadWarning]:
    """Refuse a table of whole numbers if its commas seem to have cut decimal numbers in half.

    Two columns without a header give no evidence either way, and so get a warning.
    """
    if any("." in cell for cell in chain.from_iterable(body.rows.values())):
        return []
    line = next(iter(body.rows), 0)
    above = body.sheet.rows.get(line - 1, [])
    n_numeric = len(body.numeric_positions)

    words = ",".join(body.rows.get(line, [])).split()
    with_comma = [word for word in words if "," in word]
    is_spaced = len(with_comma) > 1 and all(map(COMMA_NUMBER.fullmatch, with_comma))
    header_fits = has_names and len(above) == body.width
    if is_spaced and n_numeric < body.width and not header_fits:
        raise InputError(
            f"line {line} holds '{with_comma[0]} {with_comma[1]}': the commas may be decimal. If "
            "so, give sep=space. If not, give header=false."
        )
    if any(above) and len(above) < body.width:
        remedy = "give sep=semicolon" if body.width == 2 else "save it with semicolons"
        raise InputError(
            f"line {line} has more fields than line {line - 1}: its commas may be decimal. If "
            f"so, {remedy}. If not, give header={line - 1}, or header=false if it is a title."
        )
    if not has_names and not body.model_kinds and body.width == n_numeric == 2:
        return [ReadWarning("two_columns")]
    return []


def _name_for_each_column(body: Body, names: list[str]) -> list[str] | None:
    """Fit the header to the columns, with "" for no name. Return None if it does not fit."""
    is_spaced = body.sheet.form.sep == "space"
    if is_spaced and len(names) > body.width:
        if names[0] == "#":  # as NumPy writes a header
            names = names[1:]
        if body.width == 1:
            names = [" ".join(names)]
    too_many = is_spaced and len(names) > body.width
    too_few = 0 < len(names) < body.width and any(
        any(row[len(names) : body.width]) for row in body.rows.values()
    )
    if not (too_many or too_few):
        return names + [""] * (body.width - len(names))
    if len(names) == body.width - 1 and _lacks_first_name(body):
        return ["", *names]
    return None


def _lacks_first_name(body: Body) -> bool:
    """Say whether a header that is one name short is R's, above row names or rising row numbers."""
    cells = body.first_cells_below(body.header_line)
    if all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells)):
        return True
    return body.starts_with_row_names(body.header_line)


def _check_widths(body: Body, width: int) -> None:
    """Refuse a row with too many cells.

    One with too few ends in missing values. But where spaces separate the cells, nothing shows
    which are missing, so that is refused too.
    """
    is_spaced = body.sheet.form.sep == "space"
    for line, row in body.rows.items():
        if (len(row) < width and is_spaced) or (len(row) > width and any(row[width:])):
            raise InputError(
                f"line {line} has {len(row)} fields and the table has {width}, read as "
                f"{body.sheet}. Correct the line."
            )
