"""What a raw table's column holds, and its values as numbers or as categories."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read import dates, numbers
from kkexp.data.read.table import RawTable
from kkexp.data.reading import Conversion, ReadWarning
from kkexp.errors import InputError

PLAIN = Conversion("plain")

MISSING_LABELS = ("", "na", "n/a", "nan", "?")
MISSING_TEXTS = (*MISSING_LABELS, "null", "#n/a")
"""The spellings of a missing value in text. Unlike among numbers, "none" and "-" are values."""

MISSING_BY_TYPE = {"category": ("",), "nominal": ("", "?"), "string": ("", "?", "nan")}
"""A source that declares types has its own mark for a missing value, so there `NA` is a value.

In a DataFrame's plain text, "?" and "nan" are what read_csv and astype(str) leave of one.
"""

MOST_UNSEEN_VALUES = 20
"""A warning names this many values: enough to see what went wrong, and short enough to read."""

POINT_CURRENCIES = ("$", "US$", "£", "¥", "元", "円", "₹", "USD", "GBP", "JPY", "CNY", "RMB")
"""These go with a decimal point, so $1,250 needs no question. Euros are written both ways."""

SIMPLE_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+|\d+,\d\d?)")
"""A number whose comma, if it has one, can only be decimal: 1,25 but not 1,250."""

LEADING_ZERO = re.compile(r"\n0\d\d")
"""The start of a code such as 007, where each cell follows a line break. 07 may be an hour."""

FRACTION_OR_SIGN = re.compile(r"[.,]\d|\n[-+]\d")


@dataclass(frozen=True)
class Numbers:
    """A column as numbers. A missing value is NaN."""

    values: Floats
    conversion: Conversion
    decimal_mark: str | None = None
    warnings: list[ReadWarning] = field(default_factory=list)


@dataclass(frozen=True)
class Texts:
    """A column as categories, by line. A missing value is NaN."""

    values: pd.Series
    warnings: list[ReadWarning] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a raw table. Several rules ask what it holds, so the answers are kept.

    An experiment's columns are literal: amounts, ordered categories and dates stay text, and 01000
    is a number.
    """

    table: RawTable
    name: str
    is_literal: bool = False

    @cached_property
    def cells(self) -> list[str]:
        """The cells as text."""
        cells = self.table.cells[self.name]
        if isinstance(cells, list):
            return cells
        return list(self.table.series(self.name).astype(str).fillna(""))

    @cached_property
    def text(self) -> str:
        """The cells, each after a line break, so that one search covers them all."""
        return "\n" + "\n".join(self.cells)

    @property
    def is_declared_text(self) -> bool:
        """Whether the source says that it is text, even if it spells numbers."""
        return self.table.is_declared_text(self.name)

    @cached_property
    def plain(self) -> numbers.PlainNumbers | None:
        """Its values, if it has nothing but plain numbers and missing values."""
        cells = self.table.cells[self.name]
        if not isinstance(cells, list):
            return numbers.PlainNumbers(cells.astype(float), "")
        if complete := numbers.plain_numbers(cells, self.text):
            return complete
        with_nan = ["nan" if numbers.is_missing(cell) else cell for cell in cells]
        return numbers.plain_numbers(with_nan, "\n".join(with_nan))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether at least half of the cells that hold anything are written as numbers."""
        if self.is_declared_text:
            return False
        if self.plain:
            return not np.isnan(self.plain.values).all()
        return numbers.is_numeric(self.cells)

    @cached_property
    def has_leading_zeros(self) -> bool:
        """Whether it has whole numbers such as 01000. Postcodes are written so."""
        if not isinstance(self.table.cells[self.name], list):
            return False
        return not FRACTION_OR_SIGN.search(self.text) and bool(LEADING_ZERO.search(self.text))

    @property
    def holds_numbers(self) -> bool:
        """Whether it is written as numbers, and not as codes such as 01000."""
        return self.is_numeric and (self.is_literal or not self.has_leading_zeros)

    @cached_property
    def example(self) -> str | None:
        """Its first value, or None if it is empty."""
        if self.is_declared_text:
            return next(iter(self.table.series(self.name)[self.texts.values.notna()]), None)
        cells = map(str, self.table.cells[self.name])
        return next((cell for cell in cells if not numbers.is_missing(cell)), None)

    @cached_property
    def amount_sign(self) -> str:
        """The one currency or percent sign that its numbers have, or ""."""
        if self.is_declared_text or self.plain:
            return ""
        return numbers.amount_sign(self.cells)

    def conversion(self, *, of_dates: bool = False) -> Conversion | None:
        """Say how it becomes numbers, or None if it is text. Dates are text unless asked for."""
        if not self.is_literal:
            levels = self.table.orders.get(self.name)
            if levels and self.example is not None:
                counts_from_one = levels == [str(position + 1) for position in range(len(levels))]
                return Conversion("ordered", levels=levels, first=1 if counts_from_one else 0)
            if self.amount_sign:
                return Conversion("amount", sign=self.amount_sign)
            if of_dates and not self.is_numeric and dates.holds_dates(self.cells):
                return Conversion("date", day_first=dates.is_day_first(self.name, self.cells))
        return PLAIN if self.holds_numbers else None

    @cached_property
    def texts(self) -> Texts:
        """It as categories. Those that are nearly alike take their commonest spelling."""
        texts = self._canonical(MISSING_TEXTS)
        groups = nearly_alike(texts.dropna().unique())
        if not groups:
            return Texts(texts)
        counts = texts.value_counts().to_dict()
        commonest: dict[str, str] = {}
        for group in groups:
            commonest |= dict.fromkeys(group, max(group, key=counts.__getitem__))
        merged = pd.Series([commonest.get(text, text) for text in texts], texts.index, object)
        return Texts(merged, [ReadWarning("merged", column=self.name, labels=groups[0])])

    def labels(self) -> pd.Series:
        """Return it as the names of classes, which are never merged."""
        return self._canonical(MISSING_LABELS)

    def _canonical(self, usual_missing: Collection[str]) -> pd.Series:
        missing = MISSING_BY_TYPE.get(self.table.types.get(self.name, ""), usual_missing)

        def convert(cell: str) -> str | float:
            text = canonical(cell)
            return np.nan if text.lower() in missing else text

        return self._map_cells(convert)

    def spelled_as(self, known: Collection[str]) -> Texts:
        """Return it as categories, each spelled as the only known one that is like it, if any.

        So `NA` is a missing value unless it is known as a category.
        """
        exact = set(known)
        alike: dict[str | Decimal, list[str]] = {}
        for value in exact:
            alike.setdefault(_loose_key(value), []).append(value)

        def convert(cell: str) -> str | float:
            text = canonical(cell)
            if not text:
                return np.nan
            for spelling in (cell.strip(), text):
                if spelling in exact:
                    return spelling
            matches = alike.get(_loose_key(text), [])
            if len(matches) == 1:
                return matches[0]
            return np.nan if text.lower() in MISSING_TEXTS else text

        texts = self._map_cells(convert)
        unseen = texts[texts.notna() & ~texts.isin(exact)]
        if unseen.empty:
            return Texts(texts)
        commonest = unseen.value_counts().index[:MOST_UNSEEN_VALUES].tolist()
        warning = ReadWarning("unseen", column=self.name, values=commonest, n_rows=len(unseen))
        return Texts(texts, [warning])

    def _map_cells(self, convert: Callable[[str], str | float]) -> pd.Series:
        """Convert the cells as they were written, each different one once."""
        written = self.table.series(self.name)
        cells = (written if written.dtype == object else written.astype(str).fillna("")).tolist()
        converted = {cell: convert(cell) for cell in set(cells)}
        return pd.Series([converted[cell] for cell in cells], self.table.index, object)


def canonical(text: str) -> str:
    """Return a category as it is stored. 1 and 1.0 are one value, as are é and e + ´."""
    text = text.replace("\0", "").strip()  # fixed-width exports pad with NUL
    return re.sub(r"\.0+$", "", normalize("NFKC", text))


def nearly_alike(values: Iterable[str]) -> list[list[str]]:
    """Return the groups of values that differ only in case, spaces or a final point."""
    spellings: dict[str, list[str]] = {}
    for value in sorted(values):
        spellings.setdefault(_plain_spelling(value), []).append(value)
    return [group for group in spellings.values() if len(group) > 1]


def _plain_spelling(text: str) -> str:
    return "".join(text.casefold().split()).rstrip(".")


def _loose_key(text: str) -> str | Decimal:
    """Return what remains of a category after a spreadsheet or another program has respelled it."""
    key = _plain_spelling(canonical(text).removesuffix(" 00:00:00"))
    key = {"true": "1", "false": "0"}.get(key, key)
    return Decimal(key.replace(",", ".")) if SIMPLE_NUMBER.fullmatch(key) else key


def as_numbers(
    table: RawTable, conversions: Mapping[Column, Conversion], *, offer_exclude: bool = False
) -> dict[str, Numbers]:
    """Convert columns together, since one may show the decimal mark of another.

    A cell that is not a number is an error, which may offer exclude= as a remedy.
    """
    converted: dict[Column, Numbers] = {}
    bare_cells, warnings = {}, {}
    for column, conversion in conversions.items():
        if conversion.code == "ordered":
            converted[column] = _level_numbers(column, conversion)
        elif conversion.code == "date":
            day_first = dates.is_day_first(column.name, column.cells, conversion.day_first)
            days = dates.to_days(column.name, column.cells, table.lines, bool(day_first))
            converted[column] = Numbers(days, conversion)
        else:
            bare_cells[column], warnings[column] = _bare_cells(column, conversion.sign)

    for column, mark in _decimal_marks(table, bare_cells, conversions).items():
        if column.plain and column.plain.mark in ("", mark):
            values = column.plain.values
        else:
            remedy = "Correct it."
            if offer_exclude and len(conversions) > 1:
                remedy = f"Correct it, or give exclude={table.override_word(column.name)}."
            values = numbers.to_numbers(column.name, bare_cells[column], table.lines, mark, remedy)
        if conversions[column].sign == "%":
            values = _fractions(column, values)
        converted[column] = Numbers(values, conversions[column], mark, warnings[column])
    return {column.name: converted[column] for column in conversions}


def _level_numbers(column: Column, conversion: Conversion) -> Numbers:
    """Number the levels of an ordered category. An unknown level is a missing value."""
    number_of = {level: number for number, level in enumerate(conversion.levels, conversion.first)}
    texts = column.spelled_as(conversion.levels)
    values = np.array([number_of.get(text, np.nan) for text in texts.values], float)
    return Numbers(values, conversion, warnings=texts.warnings)


def _fractions(column: Column, percents: Floats) -> Floats:
    """Divide percents by 100. A bare 0.5 among them is an error: it may be 0.5% or 50%."""
    for line, cell, percent in zip(column.table.lines, column.cells, percents, strict=True):
        if abs(percent) > 0 and not numbers.split_amount(cell)[0]:
            raise InputError(
                f"line {line}, column '{column.name}': '{cell}' lacks the percent sign that others "
                "have. Write them all alike."
            )
    return percents / 100


def _bare_cells(column: Column, sign: str) -> tuple[list[str], list[ReadWarning]]:
    """Return a column's cells without their currency, or none if it has no point or comma to read.

    Brackets may also mean a footnote or a standard error, so reading (3.5) as -3.5 has a warning.
    """
    if column.plain:
        return (column.cells if column.plain.mark else []), []
    cells = column.cells
    if sign:
        amounts = zip(cells, map(numbers.split_amount, cells), strict=True)
        cells = [number if its_sign == sign else cell for cell, (its_sign, number) in amounts]
    signed_cells = list(map(numbers.with_leading_minus, cells))
    for line, cell, signed in zip(column.table.lines, cells, signed_cells, strict=True):
        if cell != signed:
            warning = ReadWarning("negative", column.name, line=line, cell=cell, number=signed)
            return signed_cells, [warning]
    return signed_cells, []


def _decimal_marks(
    table: RawTable, cells: dict[Column, list[str]], conversions: Mapping[Column, Conversion]
) -> dict[Column, str | None]:
    """Return each column's decimal mark, or None where nothing settles it.

    A column with only the likes of 1,250 takes the mark that the other columns show.
    """
    marks = {column: table.decimal or numbers.decimal_mark(cells[column]) for column in cells}
    unsettled = {column: "".join(cells[column]) for column in cells if not marks[column]}
    has_comma = any("," in text for text in unsettled.values())
    has_point = any("." in text for text in unsettled.values())
    marks_seen = set(marks.values()) - {None}
    if not marks_seen and (has_comma or (has_point and table.form.sep != "comma")):
        marks_seen = _marks_of_other_columns(table, {column.name for column in cells})

    has_semicolons = table.form.sep == "semicolon"  # usual with decimal commas, but no proof
    for column in unsettled:
        sign = conversions[column].sign
        if mark := _mark_of_money(cells[column], sign, has_semicolons):
            marks[column] = mark
        elif len(marks_seen) == 1:
            marks[column] = next(iter(marks_seen))
        elif not has_semicolons:
            is_beyond_doubt = sign in ("", "%") and not marks_seen and not has_comma
            marks[column] = "." if is_beyond_doubt or sign in POINT_CURRENCIES else None
    return marks


def _mark_of_money(cells: list[str], sign: str, has_semicolons: bool) -> str | None:
    """Return the decimal mark of a column of money in which the other mark must group.

    So it is in $1,250, and in €1.250 beside €980: a price with three decimals always has them.
    """
    if sign in ("", "%"):
        return None
    text = "".join(cells)
    if sign in POINT_CURRENCIES and not has_semicolons:
        return "." if "," in text else None
    if ("." in text) == ("," in text):
        return None
    if not any(cell.lstrip("-").isdecimal() and int(cell) for cell in cells):
        return None
    return "," if "." in text else "."


def _marks_of_other_columns(table: RawTable, names: Collection[str]) -> set[str | None]:
    marks = {
        numbers.decimal_mark(cells)
        for name, cells in table.cells.items()
        if name not in names and isinstance(cells, list) and Column(table, name).is_numeric
    }
    return marks - {None}
