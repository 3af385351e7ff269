"""Find the columns that identify rows or things: IDs, codes and names. They are no quantities."""

import re

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read.numbers import NUMBER_WITH_SUFFIX, has_unit
from kkexp.data.read.values import Converter

NUMBERED_THING = (
    "account|booking|card|case|client|contract|cust|customer|employee|invoice|item|member|order"
    "|part|passenger|patient|phone|policy|product|record|reference|row|sample|serial|store|student"
    "|subject|ticket|transaction|user"
)
"""These tell the IDs `order number` and `userid` from the quantities `cell number` and `lipid`."""

CODE_NAME = re.compile(
    rf"(?i:(.*[\W_])?(({NUMBERED_THING})?id|idx|uid)|id[\W_].*)|.*[a-z]I[Dd]|.*(编号|序号|学号)"
)
"""Names that no quantity has, such as id, sample_id and CustomerID."""

POSTCODE_NAME = re.compile(r"(.*[\W_])?(zip\d?|(zip|post|postal)[\W_]?code)|.*邮编", re.IGNORECASE)
"""A postcode has no leading zero in most places, and loses it in a program that stores numbers."""

ID_NAME = re.compile(
    rf"{CODE_NAME.pattern}|(?i:(.*[\W_])?(key|code|ref|serial|nr\.?|no\.|№)"
    rf"|.+[\W_](no|#)|.*({NUMBERED_THING})[\W_]?(no|num|number)|row|unnamed: \d+)"
    r"|.*[a-z](Key|Code|Ref|No|Nr)|index"
)
"""Those, and the names that IDs share with other things, such as Customer Key and order_no.

pandas writes `index` and `Unnamed: 0`. `NO` and `Index` are as often measurements.
"""

ID_NAME_IN_VERSION_1 = re.compile(
    r"(?i:(.*[\W_])?(id|idx|uid)|id[\W_].*|index|row([\W_]?(no|num|number))?|n[or]\.?|№"
    r"|unnamed: \d+)|.*[a-z]I[Dd]|.*(编号|序号|学号)"
)

ROW_NAME = re.compile(r"(.*[\W_])?name|.*(姓名|名称)", re.IGNORECASE)

FEWEST_ROWS_TO_COUNT = 5
"""A counter needs this many rows. With fewer, a measurement may well read 1, 2, 3."""

MANY_ROWS = 20
"""From this many rows, whole numbers seldom fill a range by chance, so it may start anywhere."""

WIDEST_COUNT = 1.25
"""A counter may span this many times the rows, since a fifth of them may have been removed."""

DISTINCT_NUMBER_SHARE = 0.9
"""Whole numbers nearly all differ if this share of them do. A few rows may be there twice."""

DISTINCT_SHARE = 0.95
"""Text names the rows if this share of it differs. Two people may have one name."""

LEADING_ZERO = re.compile(r"\n0\d\d")
"""The start of a code such as 007, where each cell follows a line break. 07 may be an hour."""

FRACTION_OR_SIGN = re.compile(r"[.,]\d|\n[-+]\d")


def are_whole(values: Floats) -> bool:
    """Say whether the values that are present are whole numbers."""
    values = values[np.isfinite(values)]
    return bool((values == values.round()).all())


def are_distinct_and_whole(values: Floats, share: float = 1.0) -> bool:
    """Say whether the values that are present are whole numbers, of which this share differ."""
    values = values[np.isfinite(values)]
    return len(values) > 1 and are_whole(values) and len(pd.unique(values)) >= share * len(values)


def counts_rows(values: Floats) -> bool:
    """Say whether values count the rows, in any order."""
    if not are_distinct_and_whole(values, DISTINCT_NUMBER_SHARE):
        return False
    distinct = pd.unique(values[np.isfinite(values)])
    if len(distinct) >= MANY_ROWS:
        return bool(np.ptp(distinct) < WIDEST_COUNT * len(distinct))
    skips_none = bool(np.ptp(distinct) < len(distinct))
    return len(distinct) >= FEWEST_ROWS_TO_COUNT and distinct.min() in (0, 1) and skips_none


class Identifiers:
    """Tells which columns of a table identify its rows, or other things."""

    def __init__(self, converter: Converter) -> None:
        self.converter = converter
        self.table = converter.table
        self.reading = converter.reading

    def is_id(self, name: str, values: Floats) -> bool:
        """Say whether whole numbers nearly all differ, and their name or values show an ID.

        The order of the rows and of the columns has no part in this.
        """
        if self.reading.version == 1:
            return self._was_id_in_version_1(name, values)
        if not are_distinct_and_whole(values, DISTINCT_NUMBER_SHARE):
            return False
        is_named_as_id = bool(ID_NAME.fullmatch(name)) or self._lacks_name_in_header(name)
        return is_named_as_id or counts_rows(values)

    def _was_id_in_version_1(self, name: str, values: Floats) -> bool:
        """Folders of that time did not record their columns, so they need the rules of then."""
        values = values[np.isfinite(values)]
        if len(values) > 1 and are_whole(values) and ID_NAME_IN_VERSION_1.fullmatch(name):
            return True
        if not are_distinct_and_whole(values):
            return False
        if self._lacks_name_in_header(name) and self.table.positions[name] == 0:
            return True
        steps = np.diff(values)
        if len(values) < MANY_ROWS:
            counts_in_order = values[0] in (0, 1) and bool((steps == 1).all())
            return len(values) >= FEWEST_ROWS_TO_COUNT and counts_in_order
        if name == self.first_column() and (steps > 0).all():
            return True
        return bool(np.ptp(values) < len(values))

    def is_id_with_letters(self, name: str) -> bool:
        """Say whether a numeric column is named as an ID, and has codes such as 17b in it."""
        names = ID_NAME_IN_VERSION_1 if self.reading.version == 1 else CODE_NAME
        if not names.fullmatch(name) or self.table.types.get(name) == "number":
            return False
        cells = self.table.series(name).astype(str)
        return bool(cells.str.fullmatch(r"[\w-]*").all() and not cells.str.isdecimal().all())

    def is_named_as_code(self, name: str, values: Floats) -> bool:
        """Say whether whole numbers stand for things, as those of store_id do, by their name."""
        has_such_name = bool(CODE_NAME.fullmatch(name) or POSTCODE_NAME.fullmatch(name))
        return self.reading.version > 1 and has_such_name and are_whole(values)

    def has_leading_zeros(self, name: str) -> bool:
        """Say whether a column has whole numbers such as 01000. Postcodes are written so."""
        cells = self.table.cells[name]
        if not isinstance(cells, list):
            return False
        text = "\n" + "\n".join(cells)
        return bool(LEADING_ZERO.search(text)) and not FRACTION_OR_SIGN.search(text)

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
        if reason in ("id", "counter") or CODE_NAME.fullmatch(name):
            return True
        if reason != "code" and self.converter.is_numeric(name):
            plain = self.converter.plain(name)
            if not plain:
                return False
            if reason == "excluded" and are_distinct_and_whole(plain.values):
                return True
            return self.is_id(name, plain.values)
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
