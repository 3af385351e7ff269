"""The shape of the table in a sheet."""

from collections import Counter
from collections.abc import Mapping

from kkexp.data.read.numbers import is_missing, is_number, is_numeric
from kkexp.data.read.sheet import Sheet, filled
from kkexp.data.read.table import folded
from kkexp.errors import InputError


def _sample(rows: list[list[str]]) -> list[list[str]]:
    """Return at most 2,000 evenly spread rows, and fewer where they are long."""
    for_length = min(sum(map(len, rows)) // 50_000, len(rows) // 50)
    return rows[:: 1 + max(len(rows) // 2000, for_length)]


class Body:
    """The rows that are still taken for data: their usual width, and which columns hold numbers.

    `known` has the kinds of the columns that a model expects, by name. It is empty otherwise.
    """

    def __init__(self, sheet: Sheet, known: Mapping[str, str]) -> None:
        self.sheet, self.rows = sheet, {line: row for line, row in sheet.rows.items() if any(row)}
        self.left_out, self.header = sheet.left_out, 0
        self.known = {folded(name): kind for name, kind in known.items()}
        for line in sheet.rows.keys() - self.rows.keys():
            reason = "formulas" if line in sheet.uncalculated else "blank"
            self.left_out.setdefault(reason, []).append(line)
        sample = _sample(list(self.rows.values()))
        body = [row for row in sample if any(map(is_number, row))]
        if body:
            self._measure(body)
        self.all_text = not body or self._numbers_are_rare(sample[sample.index(body[0]) :])
        if not self.all_text:
            return
        if sample:
            self._measure(sample)
        even = sum(len(row) == self.width for row in sample)
        if even < (1 if known else max(3, 0.8 * len(sample))):
            raise InputError(
                f"it has no rows of numbers or categories, read as {sheet}. It needs a row for "
                "each point, all with the same columns."
            )

    def _measure(self, body: list[list[str]]) -> None:
        self.width = Counter(map(len, reversed(body))).most_common(1)[0][0]
        self.usual = Counter(map(filled, reversed(body))).most_common(1)[0][0]
        columns = zip(*(row for row in body if len(row) == self.width), strict=True)
        self.numeric = [place for place, cells in enumerate(columns) if is_numeric(cells)]

    def _numbers_are_rare(self, rows: list[list[str]]) -> bool:
        """Say whether the few numbers are in a title or among text, in many full rows of words."""
        full = [row for row in rows if filled(row) >= self.usual and not any(map(is_number, row))]
        wordy = [row for row in full if self._count(row)[1]]
        return self.usual > 1 and len(wordy) > max(10, len(rows) / 2)

    def _is_known(self, row: list[str]) -> bool:
        """Say whether a row has most of the expected names."""
        return 2 * len(self.known.keys() & set(map(folded, row))) > len(self.known) > 0

    def _count(self, row: list[str]) -> tuple[int, int]:
        """Return how many of the numeric columns hold a number in this row, and how many a word."""
        cells = [row[place] for place in self.numeric if place < len(row)]
        numbering = len(row) > 1 and row == [f"({place + 1})" for place in range(len(row))]
        numbers = 0 if numbering else sum(map(is_number, cells))
        return numbers, len(cells) - numbers - sum(map(is_missing, cells))

    def _row(self, line: int) -> list[str]:
        """Return a line of the sheet. One past its ends, or within a cell, is not blank."""
        return self.sheet.rows.get(line, ["x"])

    def _leave_out(self, line: int, reason: str) -> None:
        del self.rows[line]
        self.left_out.setdefault(reason, []).append(line)
