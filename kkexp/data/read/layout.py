"""Which rows of a sheet are data, and which one names the columns."""

import re
from collections.abc import Mapping
from itertools import chain, islice, pairwise, zip_longest

from kkexp.data.read.body import Body
from kkexp.data.read.numbers import is_missing, is_number
from kkexp.data.read.sheet import Sheet, filled
from kkexp.data.read.table import RawTable, folded
from kkexp.errors import InputError

SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average|合计|总计|平均值?)\W*", re.I)
COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.I)


def table_of(
    sheet: Sheet, header: bool | int | None, model_kinds: Mapping[str, str], version: int
) -> RawTable:
    """Return a sheet's rows of data, under the header's names."""
    return Layout(sheet, model_kinds).table(header)


class Layout(Body):
    """Takes away the rows that do not have the body's shape."""

    def table(self, header: bool | int | None) -> RawTable:
        """Return the rows of data, under the header's names."""
        names = self._take_text_header(header) if self.all_text else self._take_header(header)
        self._take_notes(names)
        for line, row in list(self.rows.items()):
            if row == names:
                self._leave_out(line, "header")
            elif row[0].startswith("#") and self._is_comment(row):
                self._leave_out(line, "comment")
        if header is None and self.sheet.sep == "," and not self.all_text:
            self._doubt_commas(bool(names))
        names = self._aligned(names)
        for line, row in self.rows.items():
            short = len(row) < len(names) and self.sheet.sep == " "
            if short or (len(row) > len(names) and any(row[len(names) :])):
                raise InputError(
                    f"line {line} has {len(row)} fields and the table has {len(names)}, read as "
                    f"{self.sheet}. Correct the line."
                )
        self.sheet.form["no_header"] = not any(names)
        table = RawTable.of_rows(names, self.rows)
        places = {
            p for line, at in self.sheet.uncalculated.items() if line in self.rows for p in at
        }
        table.uncalculated = {name for place, name in enumerate(table.cells) if place in places}
        table.sep = self.sheet.sep
        return table

    def _take_header(self, header: bool | int | None) -> list[str]:
        """Remove all that is above the data, and return the header among it."""
        if header is True:
            header = next(n for n, row in self.rows.items() if 2 * filled(row) > self.usual)
        self._check(header)
        top: dict[int, list[str]] = {}
        for line, row in self.rows.items():
            numbers, words = self._count(row)
            solid = numbers and not words and filled(row) >= self.usual and row[0][:1] != "#"
            if header is None and self._is_known(row):
                header = line
            if line > (header or 0) and (solid or len(top) >= 100):
                break
            top[line] = row
        if header is None:
            wordy = [n for n, row in top.items() if 2 * self._count(row)[1] > len(self.numeric)]
            header = max(reversed(wordy), key=lambda n: self._as_names(top[n]), default=None)
        for line, row in top.items():
            numbers, words = self._count(row)
            set_off = not any(self._row(line + 1)) and words >= numbers
            if line == header:
                self.header = line
                del self.rows[line]
            elif header and line > header:
                if not numbers and (2 * words >= len(self.numeric) or set(row) <= {"", "-"}):
                    self._leave_out(line, "units")
            elif header or not numbers or set_off or (words and 2 * filled(row) <= self.usual):
                self._leave_out(line, "above")
        return top[header] if header else [] if header is False else self._header_of_numbers()

    def _take_text_header(self, header: bool | int | None) -> list[str]:
        """Do the same without numbers: the first full row is the header, unless its words recur."""
        top = dict(islice(self.rows.items(), 1000))
        known = [line for line, row in top.items() if self._is_known(row)]
        full = [n for n, row in top.items() if 2 * filled(row) > max(self.usual, self.width - 1)]
        full = [n for n in full if any(self._row(n + 1)) or not any(map(is_number, top[n]))]
        first = (known or full or list(top))[0]
        if header is None:
            header = bool(known) or not self._recurs(top[first], [top[n] for n in top if n > first])
        first = first if isinstance(header, bool) else header
        self._check(first)
        for line in [line for line in self.rows if line < first]:
            self._leave_out(line, "above")
        self.header = first if header else 0
        return self.rows.pop(first) if header else []

    def _recurs(self, first: list[str], below: list[list[str]]) -> bool:
        """Say whether a word of the first row is also a value of its column."""
        others = [row for row in below if row != first or self.width == 1]
        return any(a and a == b for row in others for a, b in zip(first, row, strict=False))

    def _check(self, header: int | None) -> None:
        if header and header not in self.rows:
            raise InputError(
                f"header={header} is a blank line, or past the end. Lines count from 1."
            )

    def _as_names(self, row: list[str]) -> tuple[bool, int]:
        """Rank a row as a header: a title is short, and units repeat or are in brackets."""
        return len(row) == self.width, len({cell for cell in row if cell and cell[0] not in "(["})

    def _header_of_numbers(self) -> list[str]:
        """Take a first row of 0, 1, 2, as pandas writes it. Ask about years and the like."""
        if not self.rows:
            return []
        (line, first), *below = islice(self.rows.items(), 1001)
        places = [place for place in self.numeric if first[place : place + 1] not in ([], [""])]
        cells = [first[place] for place in places]
        if self._count(first)[1]:
            raise InputError(
                f"line {line} has words where the other lines have numbers. Give header={line} if "
                "it names the columns, or else correct it."
            )
        if len(cells) < 2 or len(below) < 4 or not all(cell.isdecimal() for cell in cells):
            return []
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        columns = [[row[p] for _, row in below if len(row) > p] for p in places]
        whole = [[int(cell) for cell in column if cell.isdecimal()] for column in columns]
        unlike = all(
            len(ints) < len(column) / 2 or not min(ints) / 2 <= int(cell) <= 2 * max(ints)
            for cell, column, ints in zip(cells, columns, whole, strict=True)
        )
        if len(steps) > 1 or min(steps) <= 0:
            return []
        if (cells[0], steps) == ("0", {1}) and (unlike or len(cells) > 3 or first[0] == ""):
            return self.rows.pop(line)
        if (unlike and (len(cells) > 2 or steps == {1})) or len(cells) > 3:
            raise InputError(
                f"line {line} ({', '.join(cells[:4])}) may be data, or names that are numbers. "
                f"Give header={line} if it names the columns, or header=false."
            )
        return []

    def _take_notes(self, names: list[str]) -> None:
        """Remove notes and totals from under the data."""
        for line in reversed(list(self.rows)):
            row, set_off = self.rows[line], not any(self._row(line - 1))
            text = [cell for cell in row if cell]
            prose = len(text) < self.usual and (set_off or len(row) < self.width or " " in text[0])
            wordy = not any(map(is_number, text)) and not all(map(is_missing, text))
            if self._is_total(line, names):
                self._leave_out(line, "total")
            elif (prose and wordy) or (set_off and self._is_sentence(row)):
                self._leave_out(line, "note")
            elif len(text) == 1 < self.usual and set_off and not any(self._row(line - 2)):
                self._leave_out(line, "stray")
            else:
                break

    def _is_comment(self, row: list[str]) -> bool:
        if self._is_sentence(row) and row[0] == "#":
            return True
        return filled(row) < self.usual and not self._count(row)[0]

    def _is_sentence(self, row: list[str]) -> bool:
        """Where spaces separate cells, a remark is cut into any number of them."""
        uneven = self.sheet.sep == " " and len(row) != self.width
        return uneven and 2 * sum(map(is_number, row)) < len(row)

    def _is_total(self, line: int, names: list[str]) -> bool:
        """A word such as Total in this row alone. Among new rows, "average" may be a category."""
        if self.known and len(self.rows) < 6:
            return False
        cells = zip_longest(names, self.rows[line], fillvalue="")
        words = [
            c for n, c in cells if SUMMARY.fullmatch(c) and self.known.get(folded(n)) != "text"
        ]
        return any(sum(word in row for row in self.rows.values()) == 1 for word in words)

    def _doubt_commas(self, named: bool) -> None:
        """Whole numbers in more fields than the line above has may be halves of decimals."""
        if any("." in cell for cell in chain(*self.rows.values())):
            return
        line = next(iter(self.rows), 0)
        above = self.sheet.rows.get(line - 1, [])
        parts = [part for part in ",".join(self.rows.get(line, [])).split() if "," in part]
        spaced = len(parts) > 1 and all(map(COMMA_NUMBER.fullmatch, parts))
        if spaced and len(self.numeric) < self.width and not (named and len(above) == self.width):
            raise InputError(
                f"line {line} holds '{parts[0]} {parts[1]}': the commas may be decimal. If so, "
                "give sep=space. If not, give header=false."
            )
        if any(above) and len(above) < self.width:
            remedy = "give sep=semicolon" if self.width == 2 else "save it with semicolons"
            raise InputError(
                f"line {line} has more fields than line {line - 1}: its commas may be decimal. If "
                f"so, {remedy}. If not, give header=false."
            )
        if not named and not self.known and self.width == len(self.numeric) == 2:
            self.sheet.doubts.append({"code": "two_columns"})

    def _aligned(self, names: list[str]) -> list[str]:
        """Give each column a name. R leaves out that of its row names, and NumPy adds a #."""
        spaced, rows = self.sheet.sep == " ", self.rows.values()
        if spaced and len(names) > self.width:
            names = names[1:] if names[0] == "#" else names
            names = [" ".join(names)] if self.width == 1 else names
        if not names or (
            not any(any(row[len(names) : self.width]) for row in rows)
            and not (spaced and len(names) > self.width)
        ):
            return names + [""] * (self.width - len(names))
        first = [row[0] for row in rows]
        counts = all(map(str.isdecimal, first)) and all(int(a) < int(b) for a, b in pairwise(first))
        row_names = counts or (0 not in self.numeric and len(set(first)) == len(first))
        if len(names) == self.width - 1 and row_names:
            return ["", *names]
        self.left_out["misfit"] = [self.header]
        self.sheet.form |= {"names": len(names), "width": self.width}
        return [""] * self.width
