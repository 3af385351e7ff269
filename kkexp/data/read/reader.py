"""The reader's entry points: a table to cluster, new rows for a model, an experiment's dataset."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from kkexp.core.arrays import Ints
from kkexp.core.points import is_sparse
from kkexp.data.dataset import Dataset
from kkexp.data.read import matrices, rows
from kkexp.data.read.columns import PLAIN, Column, Numbers, nearly_alike
from kkexp.data.read.new_rows import model_roles
from kkexp.data.read.roles import Converted, Roles, clustering_roles, experiment_roles
from kkexp.data.read.source import (
    Source,
    checked_path,
    errors_named,
    formulas_explained,
    raw_table,
    read_matrix,
)
from kkexp.data.read.table import RawTable, name_list
from kkexp.data.reading import FILLING, Reading, ReadOptions, ReadWarning, named_lines
from kkexp.errors import InputError
from kkexp.render.language import listed

TOO_FEW_ROWS = "it has under two rows of data. Clustering needs at least two."


MOST_SPELLING_WARNINGS = 3
"""Of the label's classes. A few show the fault, and more would bury the other warnings."""


@dataclass(frozen=True)
class LoadedTable:
    """A table's values, and how they were read. Frames are indexed by line; NaN is missing."""

    path: Path | None  # None for a table in memory
    reading: Reading

    # For each row of data, also one that missing= left out:
    rows: pd.DataFrame  # its IDs and names, and its label
    original: pd.DataFrame | None  # all its cells as text, if they were asked for

    # For each row that is clustered:
    values: pd.DataFrame  # the features: floats or text
    described: pd.DataFrame  # the describing columns, likewise
    y: Ints | None = None  # the class, or -1 where the label is missing
    classes: tuple[str, ...] = ()


def read_table(
    source: Source,
    options: ReadOptions,
    *,
    categories_may_outnumber: bool = False,
    keep_original: bool = False,
) -> LoadedTable:
    """Read a table for clustering. Under missing=impute, missing values stay NaN.

    With `categories_may_outnumber`, categories are features if they far outnumber the numbers.
    """
    with errors_named(source):
        raw = _raw_table(source, options)
        with formulas_explained(raw.warnings):
            roles = clustering_roles(
                raw, options, categories_may_outnumber=categories_may_outnumber
            )
            table = _without_totals(_loaded(source, raw, roles, keep_original), raw)
            rows.refuse_half_distances(table.values)
            if rows.are_distances(table.values):
                table = replace(table, reading=table.reading.with_warning(ReadWarning("distances")))
            return _with_classes(_with_usable_rows(table, options.missing), raw)


def read_rows(
    source: Source,
    options: ReadOptions,
    fitted: Reading,
    categories: Mapping[str, Collection[str]],
    *,
    keep_original: bool = False,
) -> LoadedTable:
    """Read new rows for a model. They need not differ, and missing= is not yet applied to them.

    `fitted` is how the model's own table was read, and `categories` has the values that the model
    knows for each text feature. Of the options, only those about the file's form count.
    """
    with errors_named(source):
        raw = raw_table(source, options, model_kinds=fitted.features, known_form=fitted.form)
        with formulas_explained(raw.warnings):
            roles = model_roles(raw, fitted, categories)
            if not raw.lines:
                raise InputError("it has no rows of data. It needs at least one.")
            table = _loaded(source, raw, roles, keep_original)
            rows.check_finite(table.values)
            return table


def read_dataset(path: str, options: ReadOptions, *, is_kernel_matrix: bool = False) -> Dataset:
    """Read a file as an experiment's data: one matrix of numbers, with no missing value."""
    if not path:
        raise InputError("dataset=file needs the file. Give it as dataset.path=FILE.")
    options = replace(options, describe=None)
    with errors_named(path):
        file = checked_path(path)
        if matrices.has_variables(file):
            data = _matrix_dataset(file, options)
        else:
            data = _table_dataset(file, options, is_kernel_matrix)
        n_rows, n_columns = data.X.shape
        if is_kernel_matrix and n_rows != n_columns:
            raise InputError(
                f"it has {n_rows:,} rows and {n_columns:,} columns of numbers. A kernel matrix "
                "needs a row and a column for each point. Check header= and label=."
            )
    return data


def with_missing_settled(table: LoadedTable, missing: str) -> LoadedTable:
    """Do what missing= says. Missing values that are to be filled in stay NaN for now."""
    is_missing = table.values.isna()
    if missing in FILLING:  # a row without any feature would become an invented point
        return _without_lines(table, "no_feature", table.values.index[is_missing.all(axis=1)])
    lines = table.values.index[is_missing.any(axis=1)]
    if missing == "drop" or lines.empty:
        return _without_lines(table, "missing", lines)
    raise InputError(
        f"values of {_incomplete_columns(table)} are missing on {named_lines(lines.tolist())}. "
        "Give missing=impute to fill them in, or missing=drop to leave those rows out."
    )


def _raw_table(source: Source, options: ReadOptions) -> RawTable:
    label = None if options.label is None else str(options.label)
    known_form = options.known.form if options.known else None
    features = name_list(options.features)
    raw = raw_table(source, options, features=features, label=label, known_form=known_form)
    with formulas_explained(raw.warnings):
        if len(raw.lines) < 2:
            raise InputError(TOO_FEW_ROWS)
    return raw


def _loaded(source: Source, raw: RawTable, roles: Roles, keep_original: bool) -> LoadedTable:
    """Put the converted columns side by side, and record what was done so far."""
    path = checked_path(source) if isinstance(source, str | PathLike) else None
    values = pd.DataFrame({name: each.values for name, each in roles.features.items()}, raw.index)
    described = pd.DataFrame(
        {name: each.values for name, each in roles.described.items()}, raw.index
    )
    shown = roles.row_names if roles.label is None else [*roles.row_names, roles.label]
    names = pd.DataFrame({name: raw.series(name) for name in shown}, raw.index)

    used = roles.features | roles.described
    numeric = {name: column for name, column in used.items() if isinstance(column, Numbers)}
    unused = roles.left_out.keys() - used.keys()
    form = replace(
        raw.form,
        decimal_comma=any(column.decimal_mark == "," for column in numeric.values()),
        orders={name: levels for name, levels in raw.form.orders.items() if name not in unused},
    )
    value_warnings = [warning for column in used.values() for warning in column.warnings]
    reading = Reading(
        form,
        file=path.name if path else None,
        n_rows=len(values),
        features=_kinds(roles.features),
        described=_kinds(roles.described),
        gaps=_count_gaps(values),
        conversions={
            name: column.conversion
            for name, column in numeric.items()
            if column.conversion != PLAIN
        },
        label=roles.label,
        row_names=roles.row_names,
        columns_left_out=roles.left_out,
        rows_left_out={reason: sorted(lines) for reason, lines in raw.rows_left_out.items()},
        warnings=[*raw.warnings, *roles.warnings, *value_warnings],
    )
    original = raw.original() if keep_original else None
    return LoadedTable(path, reading, names, original, values, described)


def _kinds(columns: Converted) -> dict[str, str]:
    return {name: "number" if isinstance(columns[name], Numbers) else "text" for name in columns}


def _count_gaps(values: pd.DataFrame) -> dict[str, int]:
    return {name: int(count) for name, count in values.isna().sum().items() if count}


def _without_lines(table: LoadedTable, reason: str, lines: pd.Index) -> LoadedTable:
    """Return the table with these lines no longer clustered, for the reason of this code."""
    if lines.empty:
        return table
    is_kept = ~table.values.index.isin(lines)
    values = table.values[is_kept]
    left_out = table.reading.rows_left_out
    left_out = left_out | {reason: sorted([*left_out.get(reason, []), *lines.tolist()])}
    reading = replace(
        table.reading, n_rows=len(values), gaps=_count_gaps(values), rows_left_out=left_out
    )
    y = None if table.y is None else table.y[is_kept]
    return replace(table, reading=reading, values=values, described=table.described[is_kept], y=y)


def _without_totals(table: LoadedTable, raw: RawTable) -> LoadedTable:
    """Leave out the rows that add up others. They are no data, and each would be a far outlier."""
    lines = pd.Index(rows.total_lines(table.values, raw))
    if lines.empty:
        return table
    original = None if table.original is None else table.original.drop(index=lines)
    table = replace(table, rows=table.rows.drop(index=lines), original=original)
    return _without_lines(table, "total", lines)


def _with_usable_rows(table: LoadedTable, missing: str) -> LoadedTable:
    """Keep the rows that missing= leaves, and refuse them if they cannot be clustered."""
    rows.check_finite(table.values)
    needs_whole_rows = table.reading.gaps and missing not in FILLING
    if needs_whole_rows and table.values.notna().all(axis=1).sum() < 2:
        raise InputError(
            f"under two rows have all of {_incomplete_columns(table)}. Give missing=impute to fill "
            "them in."
        )
    table = with_missing_settled(table, missing)
    if all(column.nunique() < 2 for _, column in table.values.items()):
        raise InputError("its rows are identical. Clustering needs rows that differ.")
    rows.check_finite(table.described)
    return table


def _incomplete_columns(table: LoadedTable) -> str:
    return listed([f"'{name}'" for name in table.reading.gaps])


def _with_classes(table: LoadedTable, raw: RawTable) -> LoadedTable:
    """Number the label's classes. A row without one stays, or labels would shape the clusters."""
    reading = table.reading
    if reading.label is None:
        return table
    labels = Column(raw, reading.label).labels().loc[table.values.index]
    if labels.isna().all():
        raise InputError(f"the label column '{reading.label}' is empty. Name another with label=.")
    if unlabelled := labels.index[labels.isna()].tolist():
        reading = reading.with_warning(ReadWarning("unlabelled", lines=unlabelled))
    y, classes = pd.factorize(labels, sort=True)
    for spellings in nearly_alike(classes)[:MOST_SPELLING_WARNINGS]:
        reading = reading.with_warning(ReadWarning("spellings", labels=spellings))
    return replace(table, reading=reading, y=y, classes=tuple(classes))


def _table_dataset(file: Path, options: ReadOptions, is_kernel_matrix: bool) -> Dataset:
    raw = _raw_table(file, options)
    with formulas_explained(raw.warnings):
        roles = experiment_roles(raw, options, is_kernel_matrix=is_kernel_matrix)
        table = _loaded(file, raw, roles, keep_original=False)
        if not is_kernel_matrix:
            table = _without_totals(table, raw)
            rows.refuse_half_distances(table.values)
        return _as_dataset(table, raw, options.missing)


def _matrix_dataset(file: Path, options: ReadOptions) -> Dataset:
    """Return the matrix of a file of variables as it is stored: every column, sparse or dense."""
    if options.exclude:
        raise InputError("exclude= has no effect on a matrix. Name its variables with features=.")
    label = None if options.label is None else str(options.label)
    matrix = read_matrix(file, options, name_list(options.features), label)
    X, names = matrix.X, matrix.column_names
    if X.shape[0] < 2:
        raise InputError(TOO_FEW_ROWS)
    label_cells = {} if matrix.labels is None else {str(matrix.label): matrix.labels}
    raw = RawTable(label_cells, list(range(1, X.shape[0] + 1)), matrix.form)
    table = _loaded(file, raw, Roles({}, {}, matrix.label), keep_original=False)

    if is_sparse(X):
        if not (np.abs(X.data) <= rows.LARGEST_VALUE).all():
            raise InputError("its sparse matrix has a missing, infinite or huge value. Correct it.")
        table = _with_classes(table, raw)
        return Dataset(X, table.y, tuple(names), table.classes, table.reading)
    values = pd.DataFrame(X, raw.index, names)
    features = dict.fromkeys(names, "number")
    reading = replace(table.reading, features=features, gaps=_count_gaps(values))
    table = replace(table, reading=reading, values=values)
    return _as_dataset(table, raw, options.missing)


def _as_dataset(table: LoadedTable, raw: RawTable, missing: str) -> Dataset:
    """Encode the usable rows' text, and fill a missing number with its column's mean or median."""
    table = _with_classes(_with_usable_rows(table, missing), raw)
    values = table.values
    if "text" in table.reading.features.values():
        values = pd.concat([_encoded(column) for _, column in values.items()], axis=1)
    X = np.array(values, float, order="C")
    incomplete = np.isnan(X).any(axis=0)
    if incomplete.any():
        numbers = pd.DataFrame(X[:, incomplete])
        averages = numbers.mean() if missing == "mean" else numbers.median()
        X[:, incomplete] = numbers.fillna(averages.fillna(0))  # a matrix may have an empty column
    return Dataset(X, table.y, tuple(values.columns), table.classes, table.reading)


def _encoded(column: pd.Series) -> pd.Series | pd.DataFrame:
    """Give text a column for each value, with variances that add up to 1.

    A missing value is the commonest one. Unlike `Preparation`, this centres nothing, since an
    experiment's kernel may depend on the origin.
    """
    if column.dtype.kind == "f":
        return column
    filled = column.fillna(column.mode()[0])
    indicators = pd.get_dummies(filled, prefix=column.name, prefix_sep="=", dtype=float)
    deviation = np.sqrt(indicators.var(ddof=0).sum())
    return indicators / (deviation or 1)
