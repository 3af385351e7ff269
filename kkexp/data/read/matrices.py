"""The data and the labels among a file's variables, and the one array of a .npy file."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kkexp.data.read.table import Cells, RawTable
from kkexp.data.read.variables import (
    LIBSVM_ENDINGS,
    Container,
    Variables,
    check_dense_shape,
    checked_npy_header,
    count_values,
    is_sparse,
    shape_text,
)
from kkexp.data.reading import Form, folded
from kkexp.errors import InputError, unknown

MOST_NAMES_LISTED = 30

MOST_DENSIFIED_CELLS = 5_000_000
MOST_DENSIFIED_COLUMNS = 2000
"""The largest sparse matrix that `cluster` takes. It must make it dense to scale its columns."""


def has_variables(path: Path) -> bool:
    """Say whether a file holds named arrays. np.save and np.savez take any name for their file."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz"):
        return suffix in (".mat", *LIBSVM_ENDINGS)
    with path.open("rb") as stream:
        return stream.read(2) == b"PK"  # how a zip archive starts


def npy_table(path: Path) -> RawTable:
    """Read a .npy file. Its rows count from 1, as lines do."""
    try:
        with path.open("rb") as stream:
            checked_npy_header(stream)
        array = np.load(path, allow_pickle=False)
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        frame = pd.DataFrame(native, index=range(len(array)))
    except InputError:
        raise
    except Exception as error:  # NumPy lets those of its header's parser through
        raise InputError(
            "it is no .npy array of rows and columns. Save one with np.save."
        ) from error
    columns = [_cells(column.to_numpy()) for _, column in frame.items()]
    names = array.dtype.names or [""] * len(columns)
    return RawTable.of_columns(names, columns, list(range(1, len(frame) + 1)), Form("npy"))


def _cells(vector: np.ndarray[Any, Any]) -> Cells:
    if vector.dtype.kind in "fiub":
        return vector
    return [text.strip() for text in pd.Series(vector).astype(str).fillna("")]


def _is_vector(array: Any) -> bool:
    if isinstance(array, Container):
        return False
    return array.ndim == 1 or (array.ndim == 2 and 1 in array.shape)


def _is_real_matrix(array: Any) -> bool:
    """Say whether a variable is a matrix or a vector of real numbers."""
    return not isinstance(array, Container) and array.dtype.kind in "fiub" and array.ndim in (1, 2)


def _kind(array: Any) -> str:
    if isinstance(array, Container):
        return array.kind
    if array.dtype.kind in "US":
        return "text"
    if array.dtype.kind not in "fiub":
        return str(array.dtype.name)
    return "sparse numbers" if is_sparse(array) else "numbers"


def _listed_names(variables: Variables) -> list[str]:
    """Name the variables for an error. Their members may be many, and so come last."""
    names = sorted(variables.arrays, key=lambda name: name in variables.parents)
    return names[:MOST_NAMES_LISTED]


def _contents(variables: Variables) -> str:
    """List the variables for an error, as in "X (150 × 4 numbers), s (1 × 1 struct)"."""
    entries = []
    for name in _listed_names(variables):
        array = variables.arrays[name]
        entries.append(f"{name} ({shape_text(array.shape)} {_kind(array)})")
    return ", ".join(entries) or "no array"


def _exact_name(variables: Variables, wanted: str) -> str:
    """Return the variable that a user means. Case counts only where two differ in no other way."""
    names = [name for name in variables.arrays if name == wanted]
    names = names or [name for name in variables.arrays if folded(name) == folded(wanted)]
    if len(names) != 1:
        raise unknown("variable", wanted, _listed_names(variables))
    if _kind(variables.arrays[names[0]]) == "Python objects":
        raise InputError(
            f"'{names[0]}' holds Python objects, which could run code as they load. Save it as "
            "numbers or text, such as with astype(str)."
        )
    return names[0]


def _only_matrix(variables: Variables, label: str | None) -> str:
    """Name the file's one numeric matrix or, if it has none, its one numeric vector.

    Beside an unreadable variable that is as large, that matrix may be just the labels. Its zeros
    do not count, since one-hot labels are nearly all zeros.
    """
    numeric, most_unreadable_values = {}, 0
    for name, array in variables.arrays.items():
        if name == label or name in variables.parents:
            continue
        if not _is_real_matrix(array):
            most_unreadable_values = max(most_unreadable_values, count_values(array))
        elif max(array.shape) > 1:
            numeric[name] = array
    candidates = [name for name, array in numeric.items() if not _is_vector(array)] or list(numeric)
    if len(candidates) == 1 and (numeric[candidates[0]] != 0).sum() > most_unreadable_values:
        return candidates[0]
    raise InputError(
        f"it holds {_contents(variables)}. Name the data, a matrix of numbers, with features=."
    )


@dataclass(frozen=True)
class Matrix:
    """The data among a file's variables."""

    X: Any  # floats: an array, or a CSR array
    columns: dict[str, list[str]]  # the names of X's columns, by the variable that they came from
    label: str | None  # the variable of the labels
    labels: Cells | None  # its value for each row
    form: Form

    @property
    def column_names(self) -> list[str]:
        """The names of X's columns."""
        return [name for names in self.columns.values() for name in names]


def chosen_matrix(
    variables: Variables, features: Sequence[str], label: str | None, *, wide: bool = False
) -> Matrix:
    """Put the variables of features= side by side, or else take the only matrix.

    A variable with one row is a column of values, as MATLAB often stores one. But if the data is
    known to be `wide`, with several features, it is one point.
    """
    label = None if label is None else _exact_name(variables, label)
    names = list(dict.fromkeys(_exact_name(variables, name) for name in features))
    if label in names:
        raise InputError(f"'{label}' is the label. Take it out of features=.")
    names = names or [_only_matrix(variables, label)]

    blocks, columns = [], {}
    for name in names:
        array = variables.arrays[name]
        if not _is_real_matrix(array) or 0 in array.shape:
            raise InputError(
                f"'{name}' is no matrix of real numbers. The file holds {_contents(variables)}. "
                "Name one that is with features=."
            )
        is_one_point = wide and len(names) == 1 and array.ndim == 2 and array.shape[0] == 1
        if _is_vector(array) and not is_one_point:
            array = array.reshape(-1, 1)
            columns[name] = [name]
        else:
            prefix = "x" if len(names) == 1 else f"{name}_"
            columns[name] = [f"{prefix}{position + 1}" for position in range(array.shape[1])]
        blocks.append(array)
    if len({block.shape[0] for block in blocks}) > 1:
        raise InputError(f"features= needs variables with as many rows: {_contents(variables)}.")

    X = _side_by_side(blocks)
    labels = None if label is None else _vector_cells(variables, label, X.shape[0])
    form = replace(variables.form, variables=names, n_columns=X.shape[1], sparse=is_sparse(X))
    return Matrix(X, columns, label, labels, form)


def _side_by_side(blocks: list[Any]) -> Any:
    """Join matrices as floats, since products of MATLAB's uint8 would overflow."""
    dense_width = sum(block.shape[1] for block in blocks if not is_sparse(block))
    check_dense_shape((blocks[0].shape[0], dense_width))
    if not any(map(is_sparse, blocks)):
        return np.hstack(blocks, dtype=float)
    from scipy import sparse

    sparse_blocks = [sparse.csr_array(block.astype(float)) for block in blocks]
    X = sparse.csr_array(sparse.hstack(sparse_blocks, "csr"))
    X.sum_duplicates()
    return X


def _vector_cells(variables: Variables, name: str, n_rows: int) -> Cells:
    """Return a variable that has a value for each point: a row, a column or a one-hot matrix."""
    array = variables.arrays[name]
    if _is_vector(array) and max(array.shape) == n_rows:
        return _cells(np.ravel(_dense(array)))
    if _is_real_matrix(array) and not _is_vector(array) and n_rows in array.shape:
        labels = _dense(array if array.shape[0] == n_rows else array.T)
        is_repeated_column = (labels == labels[:, :1]).all()  # as in data with several views
        return _cells(labels[:, 0]) if is_repeated_column else _one_hot_classes(name, labels)
    raise InputError(
        f"'{name}' needs one value for each of the data's {n_rows:,} rows, and the file holds "
        f"{_contents(variables)}. If the points are the columns, transpose the data."
    )


def _dense(array: Any) -> Any:
    check_dense_shape(array.shape)
    return array.toarray() if is_sparse(array) else array


def _one_hot_classes(name: str, indicators: np.ndarray[Any, Any]) -> Cells:
    """Return the column of each row's 1, counted from 1. A row without one has no label."""
    is_marked = indicators == 1
    is_wrong = (is_marked.sum(axis=1) > 1) | ~np.isin(indicators, (-1, 0, 1)).all(axis=1)
    if is_wrong.any():
        raise InputError(
            f"'{name}' is a matrix, but not one-hot: point {is_wrong.argmax() + 1:,} needs a "
            "single 1 among zeros. Give label= a variable with one class for each point."
        )
    classes = (is_marked.argmax(axis=1) + 1).astype(str)
    return _cells(np.where(is_marked.any(axis=1), classes, ""))


def matrix_table(path: Path, variables: Variables, matrix: Matrix) -> RawTable:
    """Make a table of a matrix. Any other variable with a value for each row stands beside it."""
    X, (n_rows, n_columns) = matrix.X, matrix.X.shape
    if is_sparse(X):
        if n_rows * n_columns > MOST_DENSIFIED_CELLS or n_columns > MOST_DENSIFIED_COLUMNS:
            raise _large_sparse_error(path, matrix)
        X = X.toarray()
    cells: dict[str, Cells] = dict(zip(matrix.column_names, np.ascontiguousarray(X.T), strict=True))
    unnamed = cells.keys() - matrix.columns.keys()
    open_parents = {None, *map(variables.parents.get, matrix.columns)}
    not_named = []
    for name, array in variables.arrays.items():
        is_beside = variables.parents.get(name) in open_parents
        fits = is_beside and _is_vector(array) and max(array.shape) == n_rows
        if name == matrix.label and matrix.labels is not None:
            cells[name] = matrix.labels
        elif fits and name not in matrix.columns and name not in cells:
            cells[name] = _vector_cells(variables, name, n_rows)
            not_named.append(name)
    lines = list(range(1, n_rows + 1))
    return RawTable(
        cells, lines, matrix.form, unnamed=unnamed, variables=matrix.columns, not_named=not_named
    )


def _large_sparse_error(path: Path, matrix: Matrix) -> InputError:
    n_rows, n_columns = matrix.X.shape
    command = ["kkexp", "dataset=file", f"dataset.path={path}", "kernel=cosine"]
    command.append("features=" + ",".join(matrix.columns))
    command.append(f"label={matrix.label}" if matrix.label else "k=5")
    return InputError(
        f"it is a sparse matrix of {n_rows:,} × {n_columns:,}, too large to treat as a table. An "
        f"experiment keeps it sparse, such as: {shlex.join(command)}"
    )
