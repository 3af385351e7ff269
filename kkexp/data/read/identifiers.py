"""Find the columns that identify rows: IDs, counters and names. They are not features."""

import re

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read.numbers import NUMBER_WITH_SUFFIX, has_unit
from kkexp.data.read.values import Converter

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|uid)|id[\W_].*|index|row([\W_]?(no|num|number))?|n[or]\.?|№"
    r"|unnamed: \d+)|.*[a-z]I[Dd]|.*(编号|序号|学号)"
)
"""The names of IDs and row numbers, such as id, sample_id, CustomerID and pandas' Unnamed: 0."""

ROW_NAME = re.compile(r"(.*[\W_])?name|.*(姓名|名称)", re.IGNORECASE)

FEWEST_ROWS_TO_COUNT = 5
"""A counter needs this many rows. With fewer, a measurement may well read 1, 2, 3."""

MANY_ROWS = 20
"""From this many rows, whole numbers seldom all differ by chance, so weaker signs mark an ID."""

WIDEST_COUNT = 1.25
"""A counter may span this many times the rows, since a fifth of them may have been removed."""

DISTINCT_SHARE = 0.95
"""Text names the rows if this share of it differs. Two people may have one name."""


def are_distinct_and_whole(values: Floats) -> bool:
    """Say whether the values that are present are whole numbers that all differ."""
    values = values[np.isfinite(values)]
    return bool((values == values.round()).all()) and len(pd.unique(values)) == len(values) > 1


def counts_rows(values: Floats) -> bool:
    """Say whether values count the rows, in any order."""
    values = values[np.isfinite(values)]
    if len(values) < FEWEST_ROWS_TO_COUNT or not are_distinct_and_whole(values):
        return False
    if len(values) < MANY_ROWS:
        return values.min() in (0, 1) and bool(np.ptp(values) < len(values))
    return bool(np.ptp(values) < WIDEST_COUNT * len(values))


class Identifiers:
    """Tells which columns of a table identify its rows.

    With `strict`, as in an experiment, a column without a name is an ID only if it comes first.
    """

    def __init__(self, converter: Converter, *, strict: bool) -> None:
        self.converter = converter
        self.table = converter.table
        self.reading = converter.reading
        self.strict = strict

    def is_code_id(self, name: str) -> bool:
        """Say whether a numeric column is named as an ID, and has codes such as 17b in it."""
        if not ID_NAME.fullmatch(name) or self.table.types.get(name) == "number":
            return False
        cells = self.table.series(name).astype(str)
        return bool(cells.str.fullmatch(r"[\w-]*").all() and not cells.str.isdecimal().all())

    def is_number_id(self, name: str, values: Floats) -> bool:
        """Say whether a column has whole numbers that are named as an ID, or count the rows."""
        values = values[np.isfinite(values)]
        if len(values) < 2 or (values != values.round()).any():
            return False
        if ID_NAME.fullmatch(name):
            return True
        if not are_distinct_and_whole(values):
            return False
        if self._lacks_name_in_header(name) and (
            self.table.positions[name] == 0 or not self.strict
        ):
            return True
        steps = np.diff(values)
        if len(values) < MANY_ROWS:
            counts_in_order = values[0] in (0, 1) and bool((steps == 1).all())
            return len(values) >= FEWEST_ROWS_TO_COUNT and counts_in_order
        if name == self.first_column() and (steps > 0).all():
            return True
        return bool(np.ptp(values) < len(values))

    def _lacks_name_in_header(self, name: str) -> bool:
        has_header = len(self.table.unnamed) < len(self.table.cells)
        return has_header and name in self.table.unnamed and not self.table.variables

    def first_column(self) -> str:
        """Return the first column that is not the label."""
        return next(name for name in self.table.cells if name != self.reading.label)

    def row_names(self) -> list[str]:
        """Name the columns that tell rows apart, among those that are left out."""
        left_out = self.reading.columns_left_out
        return [name for name in self.table.cells if name in left_out and self._names_rows(name)]

    def _names_rows(self, name: str) -> bool:
        reason = self.reading.columns_left_out[name]["code"]
        if reason == "described":
            return False
        if reason in ("id", "counter") or ID_NAME.fullmatch(name):
            return True
        if self.converter.is_numeric(name):
            plain = self.converter.plain(name)
            if not plain or not are_distinct_and_whole(plain.values):
                return False
            values = plain.values
            return reason == "excluded" or self.is_number_id(name, values) or counts_rows(values)
        texts = self.converter.texts(name)
        if ROW_NAME.fullmatch(name):
            return bool(texts.count())
        return texts.nunique() >= DISTINCT_SHARE * len(texts) and not self.holds_quantities(name)

    def holds_quantities(self, name: str) -> bool:
        """Say whether most of a text column's values are numbers with a unit, such as 12 kg."""
        if self.table.is_declared_text(name):
            return False
        is_quantity = NUMBER_WITH_SUFFIX.fullmatch if self.reading.version == 1 else has_unit
        texts = self.converter.texts(name).dropna()
        return 2 * sum(1 for text in texts if is_quantity(text)) > len(texts)
