"""Published numbers, and their comparison with computed tables. No table is made from them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from kkexp.config.settings import show
from kkexp.data.read.source import rows_of
from kkexp.errors import InputError
from kkexp.reporting.formats import fixed
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import _
from kkexp.reporting.tables import Table
from kkexp.runner.cells import Cell

FIELDS = ["table", "row", "column", "value"]
Tables = Mapping[str, Mapping[str, Table]]
"""By experiment, and then by name."""


def _decimal(text: str) -> Decimal | None:
    try:
        number = Decimal(text.replace("−", "-"))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


@dataclass(frozen=True)
class Published:
    """One printed value. `table` names an experiment, and `row` is like dataset=moons;h=0.5."""

    table: str
    row: str
    column: str
    value: str

    def is_about(self, cell: Cell) -> bool:
        """Say whether the cell has each of the row's settings."""
        for key, _equals, text in (
            part.partition("=") for part in self.row.split(";") if part.strip()
        ):
            value: Any = cell.settings.get(key.strip())
            wanted = _decimal(text)
            if type(value) in (int, float) and wanted is not None:
                if abs(value - float(wanted)) > 1e-11 * abs(value):
                    return False
            elif show(value) != text.strip():
                return False
        return True

    def as_printed(self, got: Any) -> str:
        """Write a computed value to as many decimals as this one has."""
        wanted = _decimal(self.value)
        if wanted is None or isinstance(got, str) or pd.isna(got):
            return fixed(got, None)
        decimals = -int(wanted.as_tuple().exponent)
        return fixed(round(float(got), decimals), max(decimals, 0))


@dataclass(frozen=True)
class Comparison:
    """A published value beside what was computed, or why nothing was."""

    published: Published
    got: str
    matches: bool


def read_published(path: Path) -> list[Published]:
    """Read a table, as `cluster` would, with the columns table, row, column and value."""
    rows = list(rows_of(path).items())
    while rows and not set(FIELDS) <= set(header := [cell.lower() for cell in rows[0][1]]):
        del rows[0]  # a title, or a spreadsheet's sep= line
    if len(rows) < 2:
        raise InputError(f"{path} needs the header {','.join(FIELDS)} and at least one number.")
    numbers = []
    for line, row in rows[1:]:
        fields = dict(zip_longest(header, row, fillvalue=""))
        if any(row[len(header) :]) or not all(
            fields[name] for name in ("table", "column", "value")
        ):
            raise InputError(
                f"line {line} of {path} is '{','.join(row)}'. It should be like "
                "bandwidth,h=0.5,ari_max,0.175."
            )
        if re.fullmatch(r"[-+−]?\d+,\d+", fields["value"]):  # as a spreadsheet saves a decimal
            fields["value"] = fields["value"].replace(",", ".")
        numbers.append(Published(*(fields[name] for name in FIELDS)))
    return numbers


def _compared(number: Published, value: Any) -> Comparison:
    got, wanted = number.as_printed(value), _decimal(number.value)
    same = got == number.value if wanted is None else _decimal(got) == wanted
    return Comparison(number, got or _("blank"), same)


def _compare(number: Published, tables: Iterable[Table]) -> Comparison:
    found = {
        id(cell): table.frame[number.column].iloc[row]
        for table in tables
        if number.column in table.frame
        for row, cell in enumerate(table.cells)
        if number.is_about(cell)
    }
    if len(found) == 1:
        return _compared(number, *found.values())
    reason = _("{n} rows fit; name more settings", n=len(found)) if found else _("no computed cell")
    return Comparison(number, reason, False)


def compare(numbers: Iterable[Published], tables: Tables) -> list[Comparison]:
    """Compare each number, at its printed precision, with the tables of its experiment."""
    return [_compare(number, tables.get(number.table, {}).values()) for number in numbers]


def differences(comparisons: list[Comparison]) -> str:
    """List every difference, and count the matches."""
    rows = [[*vars(c.published).values(), c.got] for c in comparisons if not c.matches]
    count = f"{len(comparisons) - len(rows)} of {len(comparisons)} published numbers match."
    return Grid([*FIELDS[:3], "published", "got"], rows, [count]).text() if rows else count


def marks(table: Table, numbers: list[Published], published_cells: list[Cell]) -> list[str]:
    """Mark each row that has all the settings of a published one."""
    result = [""] * len(table.frame)
    for row, cell in enumerate(table.cells):
        about = [n for n in numbers if n.column in table.frame and n.is_about(cell)]
        about = about if cell in published_cells else []
        right = [_compared(n, table.frame[n.column].iloc[row]).matches for n in about]
        result[row] = "" if not about else "matches" if all(right) else "DIFFERS"
    return result
