"""A file's label column to classes."""

import pandas as pd

from kkexp.core.arrays import Ints
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError

UNKNOWN = ["", "na", "n/a", "nan", "?"]
"""Fewer than for numbers: "none" and "-" are ordinary names of classes."""


def classes_of(cells: pd.Series, reading: Reading) -> tuple[Ints, tuple[str, ...]]:
    """Return each row's class, -1 where it has none, and the classes' names.

    A row without a label stays in the data, or the labels would change the clustering.
    """
    labels = (
        cells.astype(str).fillna("").str.normalize("NFKC").str.replace(r"\.0+$", "", regex=True)
    )
    unknown = labels.str.lower().isin(UNKNOWN)
    if unknown.all():
        raise InputError(f"the label column '{reading.label}' is empty. Name another with label=.")
    if unknown.any():
        reading.doubts.append({"code": "unlabelled", "lines": labels.index[unknown].tolist()})
    y, classes = pd.factorize(labels.mask(unknown), sort=True)
    spellings: dict[str, list[str]] = {}
    for name in classes:
        spellings.setdefault(name.casefold().rstrip(". "), []).append(name)
    for alike in [names for names in spellings.values() if len(names) > 1][:3]:
        reading.doubts.append({"code": "spellings", "labels": alike})
    return y, tuple(classes)
