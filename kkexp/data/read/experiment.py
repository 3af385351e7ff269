"""A file as an experiment's dataset: one matrix of numbers, with no missing value."""

from pathlib import Path

import numpy as np
import pandas as pd

from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.read import matrices, rows
from kkexp.data.read.categories import MISSING_LABELS, classes_of, texts_of
from kkexp.data.read.reading import Reading
from kkexp.data.read.variables import is_sparse, load_variables
from kkexp.errors import InputError


def dataset_of(reading: Reading) -> Dataset:
    """Encode a reading's text, and fill each missing number with its column's median."""
    values = reading.values
    if "text" in reading.columns.values():
        values = pd.concat([_encoded(column) for _, column in values.items()], axis=1)
    X = np.array(values, float, order="C")
    incomplete = np.isnan(X).any(axis=0)
    if incomplete.any():
        numbers = pd.DataFrame(X[:, incomplete]).rename(columns=str)
        X[:, incomplete] = Preparation.fit(numbers, "none").transform(numbers)
    return Dataset(X, reading.y, tuple(values.columns), reading.classes, reading)


def _encoded(column: pd.Series) -> pd.Series | pd.DataFrame:
    """Give text a column for each value, with variances that add up to 1.

    A missing value is the commonest one. `Preparation` centres and fills text in another way, and
    using it here would change the numbers and the data's hash in stored experiments.
    """
    if column.dtype.kind == "f":
        return column
    filled = column.fillna(column.mode()[0])
    indicators = pd.get_dummies(filled, prefix=column.name, prefix_sep="=", dtype=float)
    deviation = np.sqrt(indicators.var(ddof=0).sum())
    return indicators / (deviation or 1)


def matrix_dataset(
    path: Path,
    features: list[str],
    label: str | None,
    exclude: list[str],
    missing: str,
    version: int,
) -> Dataset:
    """Return the matrix of a .mat or .npz file as it is stored: every column, sparse or dense."""
    if exclude:
        raise InputError("exclude= has no effect on a matrix. Name its variables with features=.")
    variables = load_variables(path)
    matrix = matrices.chosen_matrix(path, variables, features, label)
    X, label = matrix.X, matrix.label
    if X.shape[0] < 2:
        raise InputError("it has under two rows of data. Clustering needs at least two.")
    lines = pd.RangeIndex(1, X.shape[0] + 1)
    reading = Reading(path, matrix.form, version, label=label)

    if is_sparse(X):
        if not (np.abs(X.data) <= rows.LARGEST_VALUE).all():
            raise InputError("its sparse matrix has a missing, infinite or huge value. Correct it.")
        reading.values = pd.DataFrame(index=lines)
    else:
        values = pd.DataFrame(X, lines, matrix.column_names)
        reading.values = rows.rows_to_cluster(values, missing, reading)
    if label is not None:
        cells = pd.Series(matrices.vector_cells(variables, label, len(lines)), lines)
        labels = texts_of(cells, MISSING_LABELS).loc[reading.values.index]
        reading.y, reading.classes = classes_of(labels, reading)
    if is_sparse(X):
        return Dataset(X, reading.y, tuple(matrix.column_names), reading.classes, reading)
    return dataset_of(reading)
