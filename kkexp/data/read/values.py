"""A table's columns as numbers."""

from functools import cache

import numpy as np

from kkexp.core.arrays import Floats
from kkexp.data.read.numbers import decimal_mark, is_numeric, plain_numbers, signed, to_numbers
from kkexp.data.read.reading import Reading
from kkexp.data.read.table import Table


class Values:
    """Converts a table's columns, and notes in the reading what it took them to mean."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.plain = cache(self._plain)

    def _plain(self, name: str) -> tuple[Floats, str] | None:
        cells = self.table.cells[name]
        return plain_numbers(cells) if isinstance(cells, list) else (cells.astype(float), "")

    def is_numeric(self, name: str) -> bool:
        """Say whether a column holds numbers, in at least half of the cells that hold anything."""
        if name in self.table.text:
            return False
        if plain := self.plain(name):
            return not np.isnan(plain[0]).all()
        return is_numeric(list(self.table.cells[name]))

    def numbers(self, remedies: dict[str, str]) -> dict[str, Floats]:
        """Convert these columns. Each comes with the advice for a cell that is not a number.

        Where a column could have either decimal mark, the file's other columns settle it.
        """
        table = self.table
        texts = {name: self._marked(name) for name in remedies}
        marks = {name: table.mark or decimal_mark(cells) for name, cells in texts.items()}
        shown = set(marks.values()) - {None}
        if not shown and table.sep != ";" and not any("," in "".join(c) for c in texts.values()):
            shown = {"."}
        usual = shown.pop() if len(shown) == 1 else None
        if "," in (usual, *marks.values()):
            self.reading.form["decimal_comma"] = True
        found = {}
        for name, remedy in remedies.items():
            plain, mark = self.plain(name), marks[name] or usual
            if plain and plain[1] in ("", mark):
                found[name] = plain[0]
            else:
                found[name] = to_numbers(name, texts[name], table.lines, mark, remedy)
        return found

    def _marked(self, name: str) -> list[str]:
        """Return the cells that may hold a mark, with an accountant's negatives written plainly.

        Brackets may also mark a footnote or a standard error, so that reading is announced.
        """
        given = self.table.cells[name]
        if plain := self.plain(name):
            return given if isinstance(given, list) and plain[1] else []
        cells = list(map(signed, given))
        for line, cell, number in zip(self.table.lines, given, cells, strict=True):
            if cell != number:
                where = {"line": line, "column": name, "cell": cell, "number": number}
                self.reading.doubts.append({"code": "negative", **where})
                break
        return cells
