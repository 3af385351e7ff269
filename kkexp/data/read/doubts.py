"""Features that are used as they are, though they may be something else: IDs, classes or dates."""

import re

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read.categories import nearly_alike
from kkexp.data.read.identifiers import MANY_ROWS, Identifiers, are_distinct_and_whole
from kkexp.data.read.reading import Reading
from kkexp.data.read.table import RawTable
from kkexp.data.read.values import ColumnValues

LABEL_NAME = re.compile(r"\W*(labels?|class|target|cluster|species|标签|类别)", re.IGNORECASE)

MOST_CODE_VALUES = 5
FEWEST_MEASUREMENT_VALUES = 20
MOST_DOUBTED_CODES = 3
"""A few columns with few values beside measurements are likely codes. Many of them are a survey."""

SERIAL_DATES = (36_526, 51_136)
"""A spreadsheet's numbers for the years 2000 to 2039. Few measurements stay within them."""


def doubt_default_features(features: ColumnValues, identifiers: Identifiers) -> None:
    """Note what is suspect among features that the rules chose, and not the user."""
    table, reading = identifiers.table, identifiers.reading
    numbers = {name: x for name, x in features.items() if isinstance(x, np.ndarray)}
    plain = {name: x for name, x in numbers.items() if name not in reading.conversions}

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
    doubt_spellings(features, reading)


def doubt_spellings(features: ColumnValues, reading: Reading) -> None:
    """Note a text feature that has one answer in two spellings, which could part its rows."""
    for name, values in features.items():
        if isinstance(values, pd.Series) and (groups := nearly_alike(values.dropna().unique())):
            reading.doubts.append({"code": "alike", "column": name, "labels": groups[0]})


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
