"""What each column of a table is for: a feature, a category, the rows' names, or nothing."""

import re
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read.classes import texts_of
from kkexp.data.read.numbers import is_missing, is_number
from kkexp.data.read.reading import Fact, Reading
from kkexp.data.read.table import Table
from kkexp.data.read.values import Values
from kkexp.errors import InputError

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|uid)|id[\W_].*|index|row([\W_]?(no|num|number))?|n[or]\.?|№"
    r"|unnamed: \d+)|.*[a-z]I[Dd]|.*(编号|序号|学号)"
)
ROW_NAME = re.compile(r"(.*[\W_])?name|.*(姓名|名称)", re.IGNORECASE)
LABEL_NAME = re.compile(r"\W*(labels?|class|target|cluster|species|标签|类别)", re.IGNORECASE)
WITH_UNIT = re.compile(r"[-(<>~]?[$€£¥]? ?-?\d[\d.,]* ?[^\d\s:/-]{0,3}")
FEW = 20
"""The most values of a category."""
MOST_LEVELS = 100
"""The most values of a text feature. Each becomes a column."""

Features = dict[str, Floats | pd.Series]


class Columns:
    """Sorts a table's columns, and notes in the reading why each other than a feature is left out.

    With `any_order`, a column that counts the rows is looked for in any order and any place.
    """

    def __init__(self, table: Table, reading: Reading, *, any_order: bool = True) -> None:
        self.table, self.reading, self.any_order = table, reading, any_order
        self.values, self.why = Values(table, reading), reading.columns_left_out
        self.others = [name for name in table.cells if name != reading.label]
        self.texts = cache(lambda name: texts_of(table.series(name)))

    def found(self, excluded: Collection[str], *, imputed: bool) -> Features:
        """Return the columns of numbers that vary or, if there are none, the categories."""
        self.why |= {name: {"code": "excluded"} for name in self.others if name in excluded}
        for name in self._left():
            if not self.values.is_numeric(name):
                self.why[name] = self._why_text(name)
            elif ID_NAME.fullmatch(name) and self._has_codes(name):
                self.why[name] = {"code": "id"}
        numbers = self._numbers(self._left())
        for name, values in numbers.items():
            known = values[~np.isnan(values)] if imputed else values
            if self._is_id(name, values):
                self.why[name] = {"code": "counter"}
            elif (known == known[0]).all():
                self.why[name] = {"code": "constant"}
        counters = [name for name in self._left() if self.any_order and _counts(numbers[name])]
        if len(counters) < len(self._left()):
            self.why |= {name: {"code": "counter"} for name in counters}
        if self._left():
            self._doubt({name: numbers[name] for name in self._left()})
            return {name: numbers[name] for name in self._left()}
        categories = self.categories()
        for name in categories:
            del self.why[name]
        doubts = self.reading.doubts  # none about leaving out what is now a feature
        doubts[:] = [doubt for doubt in doubts if doubt.get("column") not in categories]
        self._doubt_label(categories)
        return {name: self.texts(name) for name in categories}

    def named(self, wanted: Sequence[str], excluded: Collection[str]) -> Features:
        """Return these columns, as numbers if they are, and else as text."""
        if self.reading.label in wanted:
            raise InputError(f"'{self.reading.label}' is the label. Take it out of features=.")
        self.why |= {name: {"code": "not_named"} for name in self.others if name not in wanted}
        self.why |= {name: {"code": "excluded"} for name in self.others if name in excluded}
        numbers = self._numbers([name for name in self._left() if self.values.is_numeric(name)])
        for name in [name for name in self._left() if name not in numbers]:
            example, count = self._example(name), self.texts(name).nunique()
            if example is None:
                self.why[name] = self._why_text(name)
            elif count > MOST_LEVELS or (WITH_UNIT.fullmatch(example) and self._is_amount(name)):
                raise InputError(
                    f"column '{name}' is text with {count:,} values, such as '{example[:40]}'. "
                    "Write it as plain numbers or as a few categories, or take it out of features=."
                )
        kept = [name for name in wanted if name not in self.why]
        return {name: numbers[name] if name in numbers else self.texts(name) for name in kept}

    def given(self, kinds: dict[str, str]) -> Features:
        """Return these columns, each as "number" or "text", whatever it holds."""
        self.why |= {name: {"code": "not_needed"} for name in self.others if name not in kinds}
        numbers = self.values.numbers({n: "Correct it." for n in kinds if kinds[n] == "number"})
        return {name: numbers[name] if name in numbers else self.texts(name) for name in kinds}

    def categories(self) -> list[str]:
        """Name the text columns with few values, among those that are not features."""
        unused = [name for name, why in self.why.items() if why["code"] in ("text", "not_named")]
        return [name for name in unused if not self.values.is_numeric(name) and self._is_few(name)]

    def row_names(self) -> list[str]:
        """Name the columns that tell rows apart, among those that are not features."""
        return [name for name in self.others if name in self.why and self._names_rows(name)]

    def _left(self) -> list[str]:
        return [name for name in self.others if name not in self.why]

    def _numbers(self, names: list[str]) -> dict[str, Floats]:
        words = self.table.words() if len(names) > 1 else {}
        remedies = {name: f"Correct it, or give exclude={word}." for name, word in words.items()}
        return self.values.numbers({name: remedies.get(name, "Correct it.") for name in names})

    def _example(self, name: str) -> str | None:
        return next((c for c in map(str, self.table.cells[name]) if not is_missing(c)), None)

    def _why_text(self, name: str) -> Fact:
        example = self._example(name)
        if example is None:
            return {"code": "formulas" if name in self.table.uncalculated else "empty"}
        if name not in self.table.text and not ID_NAME.fullmatch(name):
            if WITH_UNIT.fullmatch(example):
                self.reading.doubts.append({"code": "unit", "column": name, "example": example})
            elif self.table.sep == "\t" and all(map(is_number, example.split())):
                self.reading.doubts.append({"code": "spaced", "column": name, "example": example})
        return {"code": "text", "example": example[:40]}

    def _is_few(self, name: str) -> bool:
        """Say whether a column has few values, most of them shared by several rows."""
        texts = self.texts(name)
        return bool(2 <= texts.nunique() <= min(FEW, texts.count() * 2 / 3))

    def _is_amount(self, name: str) -> bool:
        """Say whether a text column has many values, most of them numbers with a unit, like 12%."""
        if name in self.table.text or self._is_few(name):
            return False
        texts = self.texts(name).dropna()
        return 2 * sum(map(bool, map(WITH_UNIT.fullmatch, texts))) > len(texts)

    def _names_rows(self, name: str) -> bool:
        code = self.why[name]["code"]
        if code in ("id", "counter") or ID_NAME.fullmatch(name):
            return True
        if self.values.is_numeric(name):
            plain = self.values.plain(name)
            if not plain or not _are_distinct_and_whole(plain[0]):
                return False
            return code == "excluded" or self._is_id(name, plain[0]) or _counts(plain[0])
        texts = self.texts(name)
        if ROW_NAME.fullmatch(name):
            return bool(texts.count())
        return texts.nunique() >= 0.95 * len(texts) and not self._is_amount(name)

    def _has_codes(self, name: str) -> bool:
        """Say whether a column has codes such as 17b among its whole numbers."""
        cells = self.table.series(name).astype(str)
        return bool(cells.str.fullmatch(r"[\w-]*").all() and not cells.str.isdecimal().all())

    def _is_id(self, name: str, values: Floats) -> bool:
        """Whole numbers that count the rows, or that are named as an ID."""
        values = values[np.isfinite(values)]
        if len(values) < 2 or (values != values.round()).any():
            return False
        if ID_NAME.fullmatch(name):
            return True
        if not _are_distinct_and_whole(values):
            return False
        has_header = len(self.table.unnamed) < len(self.table.cells)
        in_front = name == next(iter(self.table.cells))
        if has_header and name in self.table.unnamed and (in_front or self.any_order):
            return True
        if len(values) < 20:
            return len(values) > 4 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
        rises = name == self.others[0] and (np.diff(values) > 0).all()
        return bool(rises or np.ptp(values) < len(values))

    def _doubt(self, features: dict[str, Floats]) -> None:
        """Note the features that look like IDs, classes or codes."""
        doubts, first, words = self.reading.doubts, self.others[0], self.table.words()
        among_others = first in features and len(features) > 1 and len(self.table.lines) >= 20
        if among_others and _are_distinct_and_whole(features[first]):
            doubts.append({"code": "maybe_id", "column": first, "exclude": words[first]})
        self._doubt_label(features)
        levels = {name: _levels(values) for name, values in features.items()}
        codes = [name for name, count in levels.items() if count <= 5]
        told = any(doubt["code"] == "maybe_label" for doubt in doubts)
        if 0 < len(codes) <= 3 and max(levels.values()) >= 20 and not told:
            exclude = ",".join(words[name] for name in codes)
            doubts.append({"code": "few_values", "columns": codes, "exclude": exclude})

    def _doubt_label(self, features: Collection[str]) -> None:
        named = [name for name in features if LABEL_NAME.fullmatch(name)]
        if named and self.reading.label is None and len(features) > 1:
            self.reading.doubts.append({"code": "maybe_label", "column": named[0]})


def _levels(values: Floats) -> int:
    """Count the different values, up to 20."""
    for some in (values[:100], values):
        if (count := len(pd.unique(some[~np.isnan(some)]))) >= 20:
            return 20
    return count


def _are_distinct_and_whole(values: Floats) -> bool:
    values = values[np.isfinite(values)]
    return bool((values == values.round()).all()) and len(pd.unique(values)) == len(values) > 1


def _counts(values: Floats) -> bool:
    """Say whether values count the rows in some order. From 20 rows, a fifth may be gone."""
    values = values[np.isfinite(values)]
    if len(values) < 5 or not _are_distinct_and_whole(values):
        return False
    if len(values) < 20:
        return values.min() in (0, 1) and bool(np.ptp(values) < len(values))
    return bool(np.ptp(values) < 1.25 * len(values))
