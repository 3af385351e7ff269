"""Text columns as categories: their values, a model's spelling of them, and the label's classes."""

import re
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

from kkexp.core.arrays import Ints
from kkexp.data.read.reading import VERSION, Reading
from kkexp.errors import InputError

MISSING_LABELS = ("", "na", "n/a", "nan", "?")
MISSING_TEXTS = (*MISSING_LABELS, "null", "#n/a")
"""The spellings of a missing value in text. Unlike among numbers, "none" and "-" are values."""

MISSING_BY_TYPE = {"category": ("",), "nominal": ("", "?"), "string": ("", "?", "nan")}
"""A source that declares types has its own mark for a missing value, so there `NA` is a value.

In a DataFrame's plain text, "?" and "nan" are what read_csv and astype(str) leave of one.
"""

MOST_VALUES_RECORDED = 20
"""A doubt names this many values: enough to see what went wrong, and short enough to read."""

SIMPLE_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+|\d+,\d\d?)")
"""A number whose comma, if it has one, can only be decimal: 1,25 but not 1,250."""


def canonical(text: str) -> str:
    """Return a category as it is stored. 1 and 1.0 are one value, as are é and e + ´."""
    return _normalized(text.replace("\0", "").strip())  # fixed-width exports pad with NUL


def _normalized(text: str) -> str:
    return re.sub(r"\.0+$", "", normalize("NFKC", text))


def _each_value(cells: pd.Series, convert: Callable[[str], str | float]) -> pd.Series:
    """Convert each different cell once."""
    texts = (cells if cells.dtype == object else cells.astype(str).fillna("")).tolist()
    converted = {text: convert(text) for text in set(texts)}
    return pd.Series([converted[text] for text in texts], cells.index, object)


def texts_of(cells: pd.Series, missing_words: Collection[str], version: int = VERSION) -> pd.Series:
    """Return cells as categories, with NaN for a missing value. Version 1 kept a NUL in them."""

    def convert(cell: str) -> str | float:
        text = _normalized(cell) if version == 1 else canonical(cell)
        return np.nan if text.lower() in missing_words else text

    return _each_value(cells, convert)


def _plain_spelling(text: str) -> str:
    """Return a category without what typing varies: its case, its spaces and a final point."""
    return "".join(text.casefold().split()).rstrip(".")


def _loose_key(text: str) -> str | Decimal:
    """Return what remains of a category after a spreadsheet or another program has respelled it."""
    key = _plain_spelling(canonical(text).removesuffix(" 00:00:00"))
    key = {"true": "1", "false": "0"}.get(key, key)
    return Decimal(key.replace(",", ".")) if SIMPLE_NUMBER.fullmatch(key) else key


def respelled(cells: pd.Series, known: Iterable[str]) -> pd.Series:
    """Return cells as categories, each spelled as the only known value that is like it, if any.

    So `NA` is a missing value unless the model knows it as a category.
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

    return _each_value(cells, convert)


def doubt_unseen(name: str, texts: pd.Series, known: Collection[str], reading: Reading) -> None:
    """Note the values of a column that are not among the known ones, the commonest first."""
    unseen = texts[texts.notna() & ~texts.isin(list(known))]
    if unseen.empty:
        return
    values = unseen.value_counts().index[:MOST_VALUES_RECORDED].tolist()
    reading.doubts.append(
        {"code": "unseen", "column": name, "values": values, "n_rows": len(unseen)}
    )


def nearly_alike(values: Iterable[str]) -> list[list[str]]:
    """Return the groups of values that differ only in case, spaces or a final point."""
    spellings: dict[str, list[str]] = {}
    for value in sorted(values):
        spellings.setdefault(_plain_spelling(value), []).append(value)
    return [group for group in spellings.values() if len(group) > 1]


def in_commonest_spelling(texts: pd.Series, groups: list[list[str]]) -> pd.Series:
    """Write each group of spellings as its commonest. A tie goes to the first of the group."""
    counts = texts.value_counts().to_dict()
    commonest: dict[str, str] = {}
    for group in groups:
        commonest |= dict.fromkeys(group, max(group, key=counts.__getitem__))
    return pd.Series([commonest.get(text, text) for text in texts], texts.index, object)


def classes_of(labels: pd.Series, reading: Reading) -> tuple[Ints, tuple[str, ...]]:
    """Return each row's class, -1 where its label is NaN, and the names of the classes.

    A row without a label stays in the data, or the labels would change the clustering.
    """
    is_unlabelled = labels.isna()
    if is_unlabelled.all():
        raise InputError(f"the label column '{reading.label}' is empty. Name another with label=.")
    if is_unlabelled.any():
        reading.doubts.append({"code": "unlabelled", "lines": labels.index[is_unlabelled].tolist()})
    y, classes = pd.factorize(labels, sort=True)
    for names in nearly_alike(classes)[:3]:
        reading.doubts.append({"code": "spellings", "labels": names})
    return y, tuple(classes)
