"""A raw table's columns as numbers or as categories."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read import categories, dates
from kkexp.data.read.numbers import (
    PlainNumbers,
    amount_sign,
    decimal_mark,
    is_missing,
    is_numeric,
    plain_numbers,
    split_amount,
    to_numbers,
    with_leading_minus,
)
from kkexp.data.read.reading import Fact, Reading
from kkexp.data.read.table import RawTable
from kkexp.errors import InputError

ColumnValues = dict[str, Floats | pd.Series]
"""Columns by name: an array of numbers, or a Series of text."""

POINT_CURRENCIES = ("$", "US$", "£", "¥", "元", "円", "₹", "USD", "GBP", "JPY", "CNY", "RMB")
"""These go with a decimal point, so $1,250 needs no question. Euros are written both ways."""


class Converter:
    """Converts a table's columns, and notes in the reading what it took them to mean.

    A column that is not written as plain numbers becomes numbers through its entry in
    `reading.conversions`: an amount, an ordered category or a date.
    """

    def __init__(self, table: RawTable, reading: Reading) -> None:
        self.table = table
        self.reading = reading
        self.merged_spellings: dict[str, list[list[str]]] = {}  # by column, such as Yes and yes
        # Several rules ask for each of these, so they are computed once for a column.
        self.plain = cache(self._plain)
        self.texts = cache(self._texts)
        self.is_numeric = cache(self._is_numeric)

    def _plain(self, name: str) -> PlainNumbers | None:
        """Return a column of plain numbers, or None for any other column."""
        cells = self.table.cells[name]
        if isinstance(cells, list):
            return plain_numbers(cells)
        return PlainNumbers(cells.astype(float), "")

    def _is_numeric(self, name: str) -> bool:
        """Say whether a column holds numbers, in at least half of the cells that hold anything."""
        if self.table.is_declared_text(name):
            return False
        if plain := self.plain(name):
            return not np.isnan(plain.values).all()
        return is_numeric(self._cells(name))

    def _cells(self, name: str) -> list[str]:
        cells = self.table.cells[name]
        if isinstance(cells, list):
            return cells
        return list(self.table.series(name).astype(str).fillna(""))

    def _missing_words(self, name: str, usual: Collection[str]) -> Collection[str]:
        """Return the spellings of a missing value: the column's own, if it has a declared type."""
        if self.reading.version == 1:
            return usual
        return categories.MISSING_BY_TYPE.get(self.table.types.get(name, ""), usual)

    def _texts(self, name: str) -> pd.Series:
        """Return a column as categories, with one spelling for each."""
        missing_words = self._missing_words(name, categories.MISSING_TEXTS)
        texts = categories.texts_of(self.table.series(name), missing_words, self.reading.version)
        groups = categories.nearly_alike(texts.dropna().unique())
        if not groups or self.reading.version < 3:
            return texts
        self.merged_spellings[name] = groups
        return categories.in_commonest_spelling(texts, groups)

    def labels(self, name: str) -> pd.Series:
        """Return a column as the names of classes."""
        missing_words = self._missing_words(name, categories.MISSING_LABELS)
        return categories.texts_of(self.table.series(name), missing_words, self.reading.version)

    def known_texts(self, name: str, known: Collection[str]) -> pd.Series:
        """Return a column as categories, spelled as the known ones are. Others get a doubt."""
        texts = categories.respelled(self.table.series(name), known)
        categories.doubt_unseen(name, texts, known, self.reading)
        return texts

    def example(self, name: str) -> str | None:
        """Return a column's first value, or None if it is empty."""
        values: Iterable[str] = map(str, self.table.cells[name])
        if self.table.is_declared_text(name):
            values = self.table.series(name)[self.texts(name).notna()]
            return next(iter(values), None)
        return next((value for value in values if not is_missing(value)), None)

    def as_amount(self, name: str) -> Fact | None:
        """Return the conversion of a column of amounts, or None for any other column."""
        if self.table.is_declared_text(name) or self.plain(name):
            return None
        sign = amount_sign(self._cells(name))
        return {"code": "amount", "sign": sign} if sign else None

    def as_ordered(self, name: str) -> Fact | None:
        """Return the conversion of an ordered categorical: its levels count up from `first`."""
        levels = self.table.orders.get(name)
        if not levels or self.example(name) is None:
            return None
        counts_from_one = levels == [str(position + 1) for position in range(len(levels))]
        return {"code": "ordered", "levels": levels, "first": 1 if counts_from_one else 0}

    def as_date(self, name: str) -> Fact | None:
        """Return the conversion of a column of dates, or None for any other column."""
        if self.is_numeric(name) or not dates.holds_dates(self._cells(name)):
            return None
        return {"code": "date", "day_first": dates.is_day_first(name, self._cells(name))}

    def numbers(self, names: Sequence[str], *, offer_exclude: bool = False) -> dict[str, Floats]:
        """Convert these columns. A cell that is not a number is an error."""
        numbers = {}
        for name in names:
            conversion = self.reading.conversions.get(name, {})
            if conversion.get("code") == "ordered":
                numbers[name] = self._codes(name, conversion["levels"]) + conversion["first"]
            elif conversion.get("code") == "date":
                numbers[name] = self._days(name, conversion["day_first"])
        cells = {name: self._bare_cells(name) for name in names if name not in numbers}
        for name, mark in self._decimal_marks(cells).items():
            remedy = "Correct it."
            if offer_exclude and len(names) > 1:
                remedy = f"Correct it, or give exclude={self.table.override_word(name)}."
            plain = self.plain(name)
            if plain and plain.mark in ("", mark):
                numbers[name] = plain.values
            else:
                numbers[name] = to_numbers(name, cells[name], self.table.lines, mark, remedy)
            if self._sign(name) == "%":
                numbers[name] = self._fractions(name, numbers[name])
        return {name: numbers[name] for name in names}

    def with_texts(self, names: Iterable[str], numbers: dict[str, Floats]) -> ColumnValues:
        """Return these columns: from `numbers` if they are there, and else as categories."""
        return {name: numbers[name] if name in numbers else self.texts(name) for name in names}

    def _codes(self, name: str, levels: list[str]) -> Floats:
        """Return each cell's position among the levels. An unknown level is a missing value."""
        positions = {level: position for position, level in enumerate(levels)}
        texts = self.known_texts(name, levels)
        return np.array([positions.get(text, np.nan) for text in texts], float)

    def _days(self, name: str, recorded_day_first: bool | None) -> Floats:
        cells = self._cells(name)
        day_first = dates.is_day_first(name, cells, recorded_day_first)
        return dates.to_days(name, cells, self.table.lines, bool(day_first))

    def _sign(self, name: str) -> str | None:
        return self.reading.conversions.get(name, {}).get("sign")

    def _fractions(self, name: str, percents: Floats) -> Floats:
        """Divide percents by 100. A bare 0.5 among them is an error: it may be 0.5% or 50%."""
        for line, cell, percent in zip(self.table.lines, self._cells(name), percents, strict=True):
            if abs(percent) > 0 and not split_amount(cell)[0]:
                raise InputError(
                    f"line {line}, column '{name}': '{cell}' lacks the percent sign that others "
                    "have. Write them all alike."
                )
        return percents / 100

    def _bare_cells(self, name: str) -> list[str]:
        """Return a column's cells without currency signs, or [] if it has no point or comma.

        Brackets may also mean a footnote or a standard error, so reading (3.5) as -3.5 is a doubt.
        """
        if plain := self.plain(name):
            return self._cells(name) if plain.mark else []
        cells = self._cells(name)
        if sign := self._sign(name):
            amounts = zip(cells, map(split_amount, cells), strict=True)
            cells = [number if its_sign == sign else cell for cell, (its_sign, number) in amounts]
        signed_cells = list(map(with_leading_minus, cells))
        for line, cell, signed in zip(self.table.lines, cells, signed_cells, strict=True):
            if cell != signed:
                where = {"line": line, "column": name, "cell": cell, "number": signed}
                self.reading.doubts.append({"code": "negative", **where})
                break
        return signed_cells

    def _decimal_marks(self, cells: dict[str, list[str]]) -> dict[str, str | None]:
        """Return each column's decimal mark, or None where nothing settles it.

        A column with only the likes of 1,250 takes the mark that the other columns show.
        """
        marks = {name: self.table.decimal or decimal_mark(cells[name]) for name in cells}
        unsettled = {name: "".join(cells[name]) for name in cells if not marks[name]}
        has_comma = any("," in text for text in unsettled.values())
        has_point = any("." in text for text in unsettled.values())
        marks_seen = set(marks.values()) - {None}
        if not marks_seen and (has_comma or (has_point and self._point_may_group())):
            marks_seen = self._marks_of_other_columns(cells)
        for name in unsettled:
            marks[name] = self._mark_of_money(name, cells[name])
            marks[name] = marks[name] or self._assumed_mark(name, marks_seen, has_comma)
        if "," in marks.values():
            self.reading.form["decimal_comma"] = True
        return marks

    def _mark_of_money(self, name: str, cells: list[str]) -> str | None:
        """Return the decimal mark of a column of money in which the other mark must group.

        So it is in $1,250, and in €1.250 beside €980: a price with three decimals always has them.
        """
        sign = self._sign(name)
        if sign in (None, "%"):
            return None
        text = "".join(cells)
        if sign in POINT_CURRENCIES and self.table.sep != ";":
            return "." if "," in text else None
        if ("." in text) == ("," in text):
            return None
        if not any(cell.lstrip("-").isdecimal() and int(cell) for cell in cells):
            return None
        return "," if "." in text else "."

    def _assumed_mark(self, name: str, marks_seen: set[str | None], has_comma: bool) -> str | None:
        """Return the decimal mark of a column that does not show its own, or None to ask."""
        if len(marks_seen) == 1:
            return next(iter(marks_seen))
        if self.table.sep == ";":  # usual where the comma is decimal, but no proof of it
            return None
        sign = self._sign(name)
        if sign in POINT_CURRENCIES:
            return "."
        if sign in (None, "%") and not marks_seen and not has_comma:
            return "."
        return None

    def _point_may_group(self) -> bool:
        """Say whether 1.250 may be 1250 here. Version 1 seldom looked at other columns for it."""
        if self.reading.version == 1:
            return self.table.sep == ";" or "decimal_comma" in self.reading.form
        return self.table.sep != ","

    def _marks_of_other_columns(self, names: Collection[str]) -> set[str | None]:
        marks = {
            decimal_mark(cells)
            for name, cells in self.table.cells.items()
            if name not in names and isinstance(cells, list) and self.is_numeric(name)
        }
        return marks - {None}
