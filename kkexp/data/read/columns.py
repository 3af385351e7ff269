"""Choose each column's role: a feature, a description of the clusters, or none."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read.identifiers import CODE_NAME, MANY_ROWS, Identifiers, are_distinct_and_whole
from kkexp.data.read.numbers import has_unit, is_number
from kkexp.data.read.reading import Fact, Reading
from kkexp.data.read.table import RawTable
from kkexp.data.read.values import ColumnValues, Converter
from kkexp.errors import InputError

Purpose = Literal["kernel_matrix", "experiment", "cluster", "default_rule"]
"""What a table is read for. Each does more than the one before it:

- "kernel_matrix" takes every numeric column.
- "experiment" leaves out constants, IDs and columns that are named as codes.
- "cluster" also reads amounts, ordered categories and dates, and takes 01000 for text.
- "default_rule" also makes features of categories that far outnumber the numeric columns.
"""

MOST_CATEGORY_VALUES = 20
"""Text with more values is not taken for a category unasked: no reader could take in its shares."""

MOST_TEXT_FEATURE_VALUES = 100
"""features= takes text with up to this many values, since each becomes a column."""

CATEGORIES_PER_NUMBER = 3
"""With this many categories for each numeric column, the numbers alone would miss the table."""

LABEL_NAME = re.compile(r"\W*(labels?|class|target|cluster|species|标签|类别)", re.IGNORECASE)

MOST_CODE_VALUES = 5
"""A numeric column with at most this many values may be a code, such as a class or a year."""

FEWEST_MEASUREMENT_VALUES = 20
"""A column with this many values is a measurement. Codes stand out only beside one of those."""

MOST_DOUBTED_CODES = 3
"""More columns of codes than this get no warning, since they are likely a survey's answers."""

SERIAL_DATES = (36_526, 51_136)
"""A spreadsheet's numbers for the years 2000 to 2039. Few measurements stay within them."""


class ColumnChooser:
    """Chooses the features, and notes in the reading why each other column is left out."""

    def __init__(self, converter: Converter, purpose: Purpose) -> None:
        self.converter = converter
        self.table = converter.table
        self.reading = converter.reading
        self.left_out = converter.reading.columns_left_out
        self.purpose = purpose
        self.for_cluster = purpose in ("cluster", "default_rule")
        self.identifiers = Identifiers(converter)

    def leave_out(self, names: Collection[str], reason: str) -> None:
        """Take columns out of the features."""
        for name in self.table.cells:
            if name in names and name != self.reading.label:
                self.left_out[name] = {"code": reason}

    def _remaining(self) -> list[str]:
        label = self.reading.label
        return [name for name in self.table.cells if name != label and name not in self.left_out]

    def _becomes_numbers(self, name: str, *, dates: bool = False) -> bool:
        """Say whether a column is read as numbers, and note the conversion that this takes."""
        if self.for_cluster:
            conversion = self.converter.as_ordered(name) or self.converter.as_amount(name)
            if dates and not conversion:
                conversion = self.converter.as_date(name)
            if conversion:
                self.reading.conversions[name] = conversion
                return True
        return self._holds_numbers(name)

    def _holds_numbers(self, name: str) -> bool:
        """Say whether a column is written as numbers, and not as codes such as 01000."""
        if not self.converter.is_numeric(name):
            return False
        return not (self.for_cluster and self.identifiers.has_leading_zeros(name))

    def default_features(self, *, imputed: bool) -> ColumnValues:
        """Return the numeric columns that vary, and the categories where those are too few."""
        for name in self._remaining():
            if not self._becomes_numbers(name):
                self.left_out[name] = self._why_not_numbers(name)
            elif name not in self.reading.conversions and self.identifiers.is_id_with_letters(name):
                self.left_out[name] = {"code": "id"}
        numbers = self.converter.numbers(self._remaining(), offer_exclude=True)
        self._leave_out_ids_and_constants(numbers, imputed)
        numbers = {name: numbers[name] for name in self._remaining()}

        categories = self._categories()
        if numbers and self.purpose == "default_rule":
            outnumber = len(categories) >= CATEGORIES_PER_NUMBER * len(numbers)
            self.reading.categories_are_features = outnumber
        if not numbers or self.reading.categories_are_features:
            self._restore_as_features(categories)
        features = self.converter.with_texts(self._remaining(), numbers)
        if features:
            _doubt_default_features(features, self.identifiers)
        return features

    def _leave_out_ids_and_constants(self, numbers: dict[str, Floats], imputed: bool) -> None:
        for name, values in numbers.items():
            known = values[~np.isnan(values)] if imputed else values
            is_plain = name not in self.reading.conversions
            if is_plain and self.identifiers.is_id(name, values):
                self.left_out[name] = {"code": "counter"}
            elif is_plain and self.identifiers.is_named_as_code(name, values):
                self.left_out[name] = {"code": "code"}
            elif (known == known[0]).all():
                self.left_out[name] = {"code": "constant"}

    def _restore_as_features(self, names: list[str]) -> None:
        """Make features of columns that were left out, and withdraw the doubts about that."""
        for name in names:
            del self.left_out[name]
        doubts = self.reading.doubts
        self.reading.doubts = [doubt for doubt in doubts if doubt.get("column") not in names]

    def named_features(self, wanted: Sequence[str]) -> ColumnValues:
        """Return the columns of features=, as numbers where they can be, and else as text."""
        numeric = [name for name in self._remaining() if self._becomes_numbers(name, dates=True)]
        numbers = self.converter.numbers(numeric, offer_exclude=True)
        for name in self._remaining():
            if name not in numbers:
                self._check_text_feature(name)
        features = [name for name in wanted if name not in self.left_out]
        return self.converter.with_texts(features, numbers)

    def _check_text_feature(self, name: str) -> None:
        """Leave out an empty column, and refuse text that would not work as a category."""
        example = self.converter.example(name)
        if example is None:
            self.left_out[name] = self._why_not_numbers(name)
            return
        n_values = self.converter.texts(name).nunique()
        is_quantity = has_unit(example) and self.identifiers.holds_quantities(name)
        if is_quantity and not self._is_category(name):
            remedy = "Write it as plain numbers or as a few categories"
        elif n_values > MOST_TEXT_FEATURE_VALUES and self.converter.is_numeric(name):
            remedy = "If they are quantities, write them without leading zeros"
        elif n_values > MOST_TEXT_FEATURE_VALUES:
            remedy = "Group them into a few categories"
        else:
            return
        raise InputError(
            f"column '{name}' is text with {n_values:,} values, such as '{example[:40]}'. "
            f"{remedy}, or take it out of features=."
        )

    def matrix_features(self) -> ColumnValues:
        """Return every numeric column, less a leading row number that makes one too many."""
        for name in self._remaining():
            if not self.converter.is_numeric(name):
                self.left_out[name] = self._why_not_numbers(name)
        numbers = self.converter.numbers(self._remaining())
        if len(numbers) == len(self.table.lines) + 1:
            first = next(iter(numbers))
            if self.identifiers.is_id(first, numbers[first]):
                self.left_out[first] = {"code": "counter"}
        return {name: numbers[name] for name in self._remaining()}

    def described(self, wanted: Sequence[str]) -> ColumnValues:
        """Return the columns of describe=, and then the categories that are not features."""
        numeric = []
        for name in wanted:
            if self.converter.example(name) is None:
                raise InputError(f"column '{name}' is empty. Take it out of describe=.")
            # Levels, and a few dates such as cohorts, say more by their shares than by a mean.
            if name in self.table.orders:
                continue
            if self._becomes_numbers(name, dates=not self._is_category(name)):
                numeric.append(name)
        return self.converter.with_texts(
            [*wanted, *self._categories()], self.converter.numbers(numeric)
        )

    def _categories(self) -> list[str]:
        """Name the categories among the columns that nobody has excluded or asked for."""
        names = []
        for name, reason in self.left_out.items():
            is_unnamed_text = reason["code"] == "not_named" and not self._holds_numbers(name)
            is_unused_text = reason["code"] in ("text", "code") or is_unnamed_text
            if is_unused_text and self._is_category(name):
                names.append(name)
        return names

    def _is_category(self, name: str) -> bool:
        """Say whether a column has few values, most of them shared by several rows."""
        texts = self.converter.texts(name)
        return bool(2 <= texts.nunique() <= min(MOST_CATEGORY_VALUES, texts.count() * 2 / 3))

    def _why_not_numbers(self, name: str) -> Fact:
        """Return the reason to leave out a column, with a doubt if it nearly holds numbers."""
        example = self.converter.example(name)
        if example is None:
            return {"code": "formulas" if name in self.table.uncalculated else "empty"}
        if self.converter.is_numeric(name):  # with leading zeros
            return {"code": "code"}
        if not self.table.is_declared_text(name) and not CODE_NAME.fullmatch(name):
            if has_unit(example) and self.identifiers.holds_quantities(name):
                self.reading.doubts.append({"code": "unit", "column": name})
            elif self.table.sep == "\t" and _is_several_numbers(example):
                self.reading.doubts.append({"code": "spaced", "column": name})
        return {"code": "text"}


def _is_several_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and all(map(is_number, words))


def _doubt_default_features(features: ColumnValues, identifiers: Identifiers) -> None:
    """Warn of features that the rules chose, and that may be IDs, classes, codes or dates."""
    table, reading = identifiers.table, identifiers.reading
    numbers = {name: column for name, column in features.items() if isinstance(column, np.ndarray)}
    plain = {name: numbers[name] for name in numbers if name not in reading.conversions}

    first = identifiers.first_column()
    is_among_others = first in plain and len(features) > 1 and len(table.lines) >= MANY_ROWS
    if is_among_others and are_distinct_and_whole(plain[first]):
        word = table.override_word(first)
        reading.doubts.append({"code": "maybe_id", "column": first, "exclude": word})

    named_like_label = [name for name in features if LABEL_NAME.fullmatch(name)]
    if named_like_label and reading.label is None and len(features) > 1:
        reading.doubts.append({"code": "maybe_label", "column": named_like_label[0]})
    else:
        _doubt_codes(numbers, table, reading)

    for name, values in plain.items():
        if _may_be_serial_dates(values):
            word = table.override_word(name)
            reading.doubts.append({"code": "serial", "column": name, "exclude": word})
        elif identifiers.has_leading_zeros(name):  # in an experiment
            word = table.override_word(name)
            reading.doubts.append({"code": "zero_padded", "column": name, "exclude": word})


def _doubt_codes(numbers: dict[str, Floats], table: RawTable, reading: Reading) -> None:
    """Note features with few values beside measurements, such as a year."""
    counts = {name: _count_values(values) for name, values in numbers.items()}
    codes = [name for name, count in counts.items() if count <= MOST_CODE_VALUES]
    has_measurement = FEWEST_MEASUREMENT_VALUES in counts.values()
    if has_measurement and 0 < len(codes) <= MOST_DOUBTED_CODES:
        words = ",".join(map(table.override_word, codes))
        reading.doubts.append({"code": "few_values", "columns": codes, "exclude": words})


def _may_be_serial_dates(values: Floats) -> bool:
    first_day, last_day = SERIAL_DATES
    if not first_day <= np.nanmin(values) <= np.nanmax(values) <= last_day:
        return False
    return not (values % 1 > 0).any()


def _count_values(values: Floats) -> int:
    """Count the different values, up to those of a measurement. The first rows usually suffice."""
    for sample in (values[:100], values):
        count = len(pd.unique(sample[~np.isnan(sample)]))
        if count >= FEWEST_MEASUREMENT_VALUES:
            return FEWEST_MEASUREMENT_VALUES
    return count
