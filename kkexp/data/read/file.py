"""The reader's doors: a table to cluster, new rows for a model, and a dataset for experiments.

docs/files.md has the rules.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kkexp.data.dataset import Dataset
from kkexp.data.read.classes import classes_of
from kkexp.data.read.columns import Columns
from kkexp.data.read.reading import Reading, listed
from kkexp.data.read.source import Options, Source, opened
from kkexp.data.read.table import Table
from kkexp.errors import InputError, unknown

MISSING = ("error", "drop", "impute")
LARGEST = 1e100
UNUSABLE = {
    "empty": "is empty",
    "formulas": "has formulas without values",
    "text": "is text, such as '{example}'",
    "id": "is an ID",
    "counter": "is a row number or an ID",
    "constant": "is the same in every row",
    "excluded": "is in exclude=",
    "not_named": "is not in features=",
}


def read_table(
    source: Source,
    *,
    label: str | int | None = None,
    features: Sequence[str | int] | None = None,
    exclude: Sequence[str | int] | None = None,
    missing: str = "error",
    any_order: bool = True,
    **options: Any,
) -> Reading:
    """Read a file or a DataFrame for clustering. Under missing="impute", gaps stay NaN.

    Columns go by name or by position. `options` are header, sep, decimal, encoding and sheet.
    `any_order` also leaves out a column that counts the rows out of order, or with gaps.
    """
    if missing not in MISSING:
        raise unknown("missing=", missing, MISSING)
    with opened(source, Options(**options)) as (table, reading):
        if len(table.lines) < 2:
            raise InputError("it has under two rows of data. Clustering needs at least two.")
        reading.label = None if label is None else table.find([label])[0]
        columns, excluded = Columns(table, reading, any_order=any_order), table.find(exclude)
        if features is None:
            found = columns.found(excluded, imputed=missing == "impute")
        else:
            found = columns.named(table.find(features), excluded)
        if not found:
            raise _no_column(table, reading)
        values = _without_sum(pd.DataFrame(found, table.index), reading)
        _check_finite(values)
        reading.rows = _row_names(table, columns, values.index)
        reading.values = values if missing == "impute" else _complete(values, missing, reading)
        if all(cells.nunique() < 2 for _, cells in reading.values.items()):
            raise InputError("its rows are identical. Clustering needs rows that differ.")
        categories = {name: columns.texts(name) for name in columns.categories()}
        reading.categories = pd.DataFrame(categories, reading.values.index)
        if reading.label is not None:
            labels = table.series(reading.label).loc[reading.values.index]
            reading.y, reading.classes = classes_of(labels, reading)
    return reading


def read_rows(source: Source, columns: Mapping[str, str], **options: Any) -> Reading:
    """Read new rows for a model. `columns` maps each feature to "number" or "text".

    The values have those names, in that order. Gaps stay NaN, and the rows need not differ.
    """
    with opened(source, Options(**options), columns) as (table, reading):
        names = {wanted: table.match(wanted) for wanted in columns}
        if None in names.values() and len(table.unnamed) == len(table.cells) == len(columns):
            names = dict(zip(columns, table.cells, strict=True))
            reading.doubts.append({"code": "by_position", "columns": list(columns)})
        if absent := [f"'{wanted}'" for wanted, name in names.items() if name is None]:
            raise InputError(
                f"it has no column {', '.join(absent)}, which the model needs. Its columns are "
                f"{', '.join(list(table.cells)[:30])}. Add what is missing, under that name."
            )
        if not table.lines:
            raise InputError("it has no rows of data. It needs at least one.")
        sorter = Columns(table, reading)
        found = sorter.given({str(names[wanted]): kind for wanted, kind in columns.items()})
        values = {wanted: found[str(names[wanted])] for wanted in columns}
        reading.values = pd.DataFrame(values, table.index)
        _check_finite(reading.values)
        reading.rows = _row_names(table, sorter, reading.values.index)
        reading.categories = pd.DataFrame(index=reading.values.index)
    return reading


def file(
    path: str | None = None,
    *,
    label: str | None = None,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    missing: str = "error",
    header: bool | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a CSV, TSV or whitespace table, an ARFF file, an xlsx workbook or a .npy array."""
    if not path:
        raise InputError("dataset=file needs the file. Give it as dataset.path=FILE.")
    reading = read_table(
        path,
        label=label,
        features=features,
        exclude=exclude,
        missing=missing,
        any_order=False,  # a stored experiment must find the columns that it had
        **vars(Options(header, sep, decimal, encoding, sheet)),
    )
    encoded = reading.values
    if "text" in reading.columns.values():
        encoded = pd.concat([_encoded(cells) for _, cells in encoded.items()], axis=1)
    X = np.ascontiguousarray(encoded, float)
    if np.isnan(X).any():
        X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    return Dataset(X, reading.y, tuple(encoded.columns), reading.classes, reading)


def _encoded(cells: pd.Series) -> pd.Series | pd.DataFrame:
    """Give text a column for each value, with variances that add up to 1. A gap is the mode."""
    if cells.dtype.kind == "f":
        return cells
    ones = pd.get_dummies(cells.fillna(cells.mode()[0]), cells.name, "=", dtype=float)
    return ones / (np.sqrt(ones.var(ddof=0).sum()) or 1)


def _row_names(table: Table, columns: Columns, lines: pd.Index) -> pd.DataFrame:
    label = columns.reading.label
    names = columns.row_names() + ([] if label is None else [label])
    return pd.DataFrame({name: table.as_given(name) for name in names}, lines)


def _no_column(table: Table, reading: Reading) -> InputError:
    """Make the error for a table without features. It offers only what could help."""
    left_out = reading.columns_left_out
    reasons = [f"'{name}' {UNUSABLE[why['code']].format(**why)}" for name, why in left_out.items()]
    codes = {why["code"] for why in left_out.values()}
    same = "its rows are identical, so " if codes == {"constant"} else ""
    remedy = "It needs numbers that vary, or text with few values."
    if "counter" in codes:
        remedy += " To use a row number, name it in features=."
    elif len(table.cells) == 1 and table.sep and codes == {"text"}:
        remedy += " If that is several cells, name their separator with sep=."
    said = "; ".join(reasons[:12]) or "it has no other"
    return InputError(f"{same}no column is left to cluster by: {said}. {remedy}")


def _check_finite(values: pd.DataFrame) -> None:
    numbers = values.select_dtypes(float)
    for row, column in np.argwhere(np.abs(numbers.to_numpy(float)) > LARGEST)[:1]:
        raise InputError(
            f"line {numbers.index[row]}, column '{numbers.columns[column]}': "
            f"{numbers.iat[row, column]:g} is infinite or too large. Correct or remove it."
        )


def _without_sum(values: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Remove a last row that adds up all the others, whatever it is called."""
    numbers = values.select_dtypes(float).to_numpy(float)
    last, above = numbers[-1], numbers[:-1]
    with np.errstate(all="ignore"):  # an infinity is refused later
        is_sum = len(above) > 4 and np.allclose(last, np.nansum(above, axis=0), 1e-6, 0)
    if is_sum and (last > np.fmax.reduce(above)).any():
        reading.rows_left_out.setdefault("total", []).append(int(values.index[-1]))
        return values.iloc[:-1]
    return values


def _complete(values: pd.DataFrame, missing: str, reading: Reading) -> pd.DataFrame:
    """Leave out the rows with a gap, if that was asked for."""
    gaps = values.isna()
    lines = values.index[gaps.any(axis=1)].tolist()
    where = ", ".join(f"'{name}'" for name in values.columns[gaps.any()][:6])
    if len(values) - len(lines) < 2:
        raise InputError(
            f"under two rows have all of {where}. Give missing=impute to fill them in."
        )
    if lines and missing == "error":
        raise InputError(
            f"values of {where} are missing on {listed(lines)}. Give missing=impute to fill them "
            "in, or missing=drop to leave those rows out."
        )
    reading.rows_left_out["missing"] = lines
    return values.drop(index=lines) if lines else values
