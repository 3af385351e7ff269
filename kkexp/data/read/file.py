"""Entry points for reading tables: one to cluster, new rows for a model, an experiment's data."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from kkexp.data.dataset import Dataset
from kkexp.data.read import matrices, rows
from kkexp.data.read.categories import classes_of
from kkexp.data.read.columns import ColumnChooser, Purpose
from kkexp.data.read.experiment import dataset_of, matrix_dataset
from kkexp.data.read.identifiers import Identifiers
from kkexp.data.read.reading import VERSION, Fact, Reading, version_of
from kkexp.data.read.recorded import model_columns, recorded_columns
from kkexp.data.read.source import Expected, FormOptions, Source, checked_path, errors_named, opened
from kkexp.data.read.table import Names, RawTable, name_list
from kkexp.data.read.values import ColumnValues, Converter
from kkexp.errors import InputError, unknown

MISSING = ("error", "drop", "impute")
"""The values of missing=."""

WHY_NO_FEATURE = {
    "empty": "is empty",
    "formulas": "has formulas without values",
    "text": "is text",
    "id": "is an ID",
    "code": "is a code",
    "counter": "is a row number or an ID",
    "constant": "is the same in every row",
    "excluded": "is in exclude=",
    "described": "is in describe=",
    "not_named": "is not in features=",
}


def read_table(
    source: Source,
    *,
    label: str | int | None = None,
    features: Names = None,
    exclude: Names = None,
    describe: Names = None,
    missing: str = "error",
    purpose: Purpose = "cluster",
    recorded: Fact | None = None,
    version: int = VERSION,
    keep_original: bool = False,
    **options: Any,
) -> Reading:
    """Read a table for clustering.

    Parameters
    ----------
    source : a path, a pandas or polars DataFrame, an Arrow table or a NumPy array.
    label, features, exclude, describe : columns, by name or by position from 0.
    missing : one of `MISSING`. Under "impute", missing values stay NaN for the caller to fill.
    purpose : which rules choose the columns. See `columns.Purpose`.
    recorded : the facts of an earlier reading. They settle every column's role, and the version.
    version : the version of the rules. See `reading.VERSION`.
    keep_original : whether to keep every cell as text, in `Reading.original`.
    options : header, sep, decimal, encoding and sheet.
    """
    if missing not in MISSING:
        raise unknown("missing=", missing, MISSING)
    label = None if label is None else str(label)
    if recorded:
        version = version_of(recorded)
    expected = Expected(recorded, features=name_list(features), label=label, version=version)
    with opened(source, FormOptions(**options), expected) as (table, reading):
        if len(table.lines) < 2:
            raise InputError("it has under two rows of data. Clustering needs at least two.")
        converter = Converter(table, reading)
        chooser = ColumnChooser(converter, purpose)
        if recorded:
            columns, described = recorded_columns(converter, recorded)
        else:
            reading.label = None if label is None else table.find(label)[0]
            columns = _choose_features(chooser, features, exclude, describe, missing)
            described = chooser.described(table.find(describe))
        used = columns.keys() | described.keys()
        for name in reading.conversions.keys() - used:
            del reading.conversions[name]
        for name, spellings in converter.merged_spellings.items():
            if name in used:
                reading.doubts.append({"code": "merged", "column": name, "labels": spellings[0]})

        values = pd.DataFrame(columns, table.index)
        if purpose != "kernel_matrix":
            values = rows.without_totals(values, table, reading)
            rows.refuse_half_distances(values, reading)
        if chooser.for_cluster:  # the runner has its own warning
            rows.doubt_whole_distances(values, reading)
        reading.values = rows.rows_to_cluster(values, missing, reading)
        _describe_and_label(converter, described)
        if recorded and "row_names" in recorded:
            row_names = recorded["row_names"]
        else:
            row_names = chooser.identifiers.row_names()
        _name_rows(table, reading, row_names, values.index, keep_original)
    return reading


def read_rows(
    source: Source,
    columns: Mapping[str, str],
    *,
    recorded: Fact | None = None,
    categories: Mapping[str, Collection[str]] | None = None,
    keep_original: bool = False,
    **options: Any,
) -> Reading:
    """Read new rows for a model. Missing values stay NaN, and the rows need not differ.

    `columns` maps each feature to "number" or "text"; the values have those names, in that order.
    `recorded` is the facts of the table that the model was fitted on, and `categories` the values
    that it knows for each text feature.
    """
    expected = Expected(recorded, columns)
    if recorded:  # its column names and numbers depended on the version
        oldest = 1 if recorded["form"]["kind"] == "workbook" else 2
        expected.version = max(version_of(recorded), oldest)
    with opened(source, FormOptions(**options), expected) as (table, reading):
        converter = Converter(table, reading)
        values = model_columns(converter, columns, recorded, categories or {})
        if not table.lines:
            raise InputError("it has no rows of data. It needs at least one.")
        reading.values = pd.DataFrame(values, table.index)
        rows.check_finite(reading.values)
        reading.described = pd.DataFrame(index=table.index)

        row_names = set(Identifiers(converter).row_names())
        if recorded:  # a few new rows may not show that a column is an ID
            row_names.update(recorded.get("row_names", []))
        in_order = [name for name in reading.columns_left_out if name in row_names]
        _name_rows(table, reading, in_order, table.index, keep_original)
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
    square: bool = False,
    recorded: Fact | None = None,
    version: int = VERSION,
) -> Dataset:
    """Read a text table, ARFF, xlsx, Parquet, or the arrays of a .npy, .npz or .mat file.

    With `square`, the file is a kernel matrix, and every numeric column is kept. Give `version=1`
    for an experiment that was stored in format 1 or 2: see `reading.VERSION`.
    """
    if not path:
        raise InputError("dataset=file needs the file. Give it as dataset.path=FILE.")
    options = FormOptions(header, sep, decimal, encoding, sheet)
    with errors_named(path):
        checked = checked_path(path)
        is_matrix = matrices.has_variables(checked)
    if is_matrix:
        with errors_named(path):
            options.refuse_all_but()
            version = version_of(recorded) if recorded else version
            wanted = recorded["form"]["variables"] if recorded else name_list(features)
            data = matrix_dataset(checked, wanted, label, name_list(exclude), missing, version)
    else:
        reading = read_table(
            path,
            label=label,
            features=features,
            exclude=exclude,
            missing=missing,
            purpose="kernel_matrix" if square else "experiment",
            recorded=recorded,
            version=version,
            **vars(options),
        )
        reading.described = pd.DataFrame()  # an experiment does not describe its clusters
        data = dataset_of(reading)
    n_rows, n_columns = data.X.shape
    if square and n_rows != n_columns:
        raise InputError(
            f"cannot use {path}: it has {n_rows:,} rows and {n_columns:,} columns of numbers. A "
            "kernel matrix needs a row and a column for each point. Check header= and label=."
        )
    return data


def _choose_features(
    chooser: ColumnChooser, features: Names, exclude: Names, describe: Names, missing: str
) -> ColumnValues:
    """Apply the user's choice of columns, and then the rules for the rest."""
    table, label = chooser.table, chooser.reading.label
    wanted = table.find(features)
    if label in wanted:
        raise InputError(f"'{label}' is the label. Take it out of features=.")
    if features is not None:
        chooser.leave_out(table.cells.keys() - wanted, "not_named")
    chooser.leave_out(table.find(exclude), "excluded")
    chooser.leave_out(table.find(describe), "described")
    if features is not None:
        columns = chooser.named_features(wanted)
    elif chooser.purpose == "kernel_matrix":
        columns = chooser.matrix_features()
    else:
        columns = chooser.default_features(imputed=missing == "impute")
    if not columns:
        raise _no_feature_error(table, chooser.reading)
    return columns


def _describe_and_label(converter: Converter, described: ColumnValues) -> None:
    """Fill in the describing columns and the classes of the rows that are clustered."""
    reading = converter.reading
    lines = reading.values.index
    reading.described = pd.DataFrame(described, converter.table.index).loc[lines]
    rows.check_finite(reading.described)
    if reading.label is not None:
        labels = converter.labels(reading.label).loc[lines]
        reading.y, reading.classes = classes_of(labels, reading)


def _no_feature_error(table: RawTable, reading: Reading) -> InputError:
    """Make the error for a table without features. It offers only what could help."""
    left_out = reading.columns_left_out
    reasons = []
    for name, reason in left_out.items():
        reasons.append(f"'{name}' " + WHY_NO_FEATURE[reason["code"]])
    codes = {reason["code"] for reason in left_out.values()}
    problem = "no column is left to cluster by"
    if codes == {"constant"}:
        problem = f"its rows are identical, so {problem}"
    remedy = "It needs numbers that vary, or text with few values."
    if "counter" in codes:
        remedy += " To use a row number, name it in features=."
    elif len(table.cells) == 1 and table.sep and codes == {"text"}:
        remedy += " If that is several cells, name their separator with sep=."
    listing = "; ".join(reasons[:12]) or "it has no other"
    return InputError(f"{problem}: {listing}. {remedy}")


def _name_rows(
    table: RawTable, reading: Reading, row_names: list[str], lines: pd.Index, keep_original: bool
) -> None:
    """Fill in each row's IDs, names and label, and all its cells if they are to be kept."""
    shown = row_names if reading.label is None else [*row_names, reading.label]
    reading.rows = pd.DataFrame({name: table.series(name) for name in shown}, lines)
    if keep_original:
        reading.original = table.original().loc[lines]
