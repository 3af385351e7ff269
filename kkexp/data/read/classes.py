"""Text columns to categories, and the label column to classes."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from kkexp.core.arrays import Ints
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError

UNKNOWN = ["", "na", "n/a", "nan", "?"]
"""Fewer than for numbers: "none" and "-" are ordinary names of classes."""


def texts_of(cells: pd.Series, unknown: Sequence[str] = (*UNKNOWN, "null", "#n/a")) -> pd.Series:
    """Return cells as text, with NaN for a gap. 1 and 1.0 are one value, as are é and e + ´."""
    codes, found = pd.factorize(cells.astype(str).fillna(""))
    texts = [re.sub(r"\.0+$", "", normalize("NFKC", text)) for text in found]
    known = np.array([np.nan if text.lower() in unknown else text for text in texts], object)
    return pd.Series(known[codes], cells.index, object)


def classes_of(cells: pd.Series, reading: Reading) -> tuple[Ints, tuple[str, ...]]:
    """Return each row's class, -1 where it has none, and the classes' names.

    A row without a label stays in the data, or the labels would change the clustering.
    """
    labels = texts_of(cells, UNKNOWN)
    unknown = labels.isna()
    if unknown.all():
        raise InputError(f"the label column '{reading.label}' is empty. Name another with label=.")
    if unknown.any():
        reading.doubts.append({"code": "unlabelled", "lines": labels.index[unknown].tolist()})
    y, classes = pd.factorize(labels, sort=True)
    spellings: dict[str, list[str]] = {}
    for name in classes:
        spellings.setdefault(name.casefold().rstrip(". "), []).append(name)
    for alike in [names for names in spellings.values() if len(names) > 1][:3]:
        reading.doubts.append({"code": "spellings", "labels": alike})
    return y, tuple(classes)
