"""Arrays in files: NumPy's .npy and .npz, and MATLAB's .mat. Nothing is ever unpickled."""

import shlex
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kkexp.data.read.reading import Fact, Reading
from kkexp.data.read.table import Cells, RawTable, folded
from kkexp.errors import InputError, unknown

Variables = dict[str, Any]
"""A file's arrays by name: NumPy arrays, or SciPy's sparse ones."""

SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets")
"""The arrays in which scipy.sparse.save_npz stores one matrix. We call that matrix X."""

MOST_DENSIFIED_CELLS = 5_000_000
MOST_DENSIFIED_COLUMNS = 2000
"""The largest sparse matrix that `cluster` takes. It must make it dense to scale its columns."""


def has_variables(path: Path) -> bool:
    """Say whether a file holds named arrays. np.save and np.savez take any name for their file."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz"):
        return suffix == ".mat"
    with path.open("rb") as stream:
        return stream.read(2) == b"PK"  # how a zip archive starts


def is_sparse(array: Any) -> bool:
    """Say whether a variable is a sparse matrix, without importing SciPy."""
    return not isinstance(array, np.ndarray)


def npy_table(path: Path) -> RawTable:
    """Read a .npy file. Its rows count from 1, as lines do."""
    try:
        array = np.load(path, allow_pickle=False)
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        frame = pd.DataFrame(native, index=range(len(array)))
    except Exception as error:  # NumPy lets those of its header's parser through
        raise InputError(
            "it is no .npy array of rows and columns. Save one with np.save."
        ) from error
    columns = [_cells(column.to_numpy()) for _, column in frame.items()]
    names = array.dtype.names or [""] * len(columns)
    return RawTable.of_columns(names, columns, list(range(1, len(frame) + 1)))


def _cells(vector: np.ndarray[Any, Any]) -> Cells:
    if vector.dtype.kind in "fiub":
        return vector
    return [text.strip() for text in pd.Series(vector).astype(str).fillna("")]


def load_variables(path: Path) -> Variables:
    """Return the arrays of numbers or text in a .mat or .npz file."""
    is_mat = path.suffix.lower() == ".mat"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about variables that we do not use
            variables = _mat_variables(path) if is_mat else _npz_variables(path)
        for array in variables.values():
            if hasattr(array, "check_format"):  # SciPy would crash on an index out of range
                array.check_format(full_check=True)
    except NotImplementedError as error:
        raise InputError(
            "it is in MATLAB's 7.3 format, which is not read. In MATLAB, load it and run: "
            "save('data.mat', '-v7')"
        ) from error
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # zip, zlib, NumPy and SciPy share no base class
        kind = "MATLAB" if is_mat else ".npz"
        raise InputError(f"it is no {kind} file ({error}). Save it again.") from error
    return variables


def _mat_variables(path: Path) -> Variables:
    from scipy.io import loadmat

    variables = {}
    for name, array in loadmat(path).items():
        if name.startswith("__") or array.dtype.names:  # the header, or a struct
            continue
        if array.dtype != object:
            variables[name] = array
        elif all(np.size(cell) <= 1 for cell in array.flat):  # a cell array of names
            texts = ["".join(map(str, np.ravel(cell))) for cell in array.flat]
            variables[name] = np.array(texts).reshape(array.shape)
    return variables


def _npz_variables(path: Path) -> Variables:
    variables = {}
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        names = list(archive.files)
        if {"format", "shape", "data"} <= set(names):
            from scipy.sparse import load_npz

            variables["X"] = load_npz(path)
            names = [name for name in names if name not in (*SPARSE_PARTS, "_is_array")]
        for name in names:
            try:
                variables[name] = np.asarray(archive[name])
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                variables[name] = np.empty(0, object)  # refused if it is asked for
    return variables


def _is_vector(array: Any) -> bool:
    return array.ndim == 1 or (array.ndim == 2 and 1 in array.shape)


def _holds_numbers(array: Any) -> bool:
    return array.dtype.kind in "fiub"


def _contents(variables: Variables) -> str:
    """List the variables for an error, as in "X (150 × 4), y (150)"."""
    entries = []
    for name, array in variables.items():
        shape = " × ".join(map(str, array.shape)) or "1"
        entries.append(f"{name} ({'Python objects' if array.dtype == object else shape})")
    return ", ".join(entries) or "no array"


def _exact_name(variables: Variables, wanted: str) -> str:
    """Return the variable that a user means. Case counts only where two differ in no other way."""
    names = [name for name in variables if name == wanted]
    names = names or [name for name in variables if folded(name) == folded(wanted)]
    if len(names) != 1:
        raise unknown("variable", wanted, variables)
    if variables[names[0]].dtype == object:
        raise InputError(
            f"'{names[0]}' holds Python objects, which could run code as they load. Save it as "
            "numbers or text, such as with astype(str)."
        )
    return names[0]


def _only_matrix(variables: Variables, label: str | None) -> str:
    """Name the file's one numeric matrix or, if it has none, its one numeric vector."""
    numeric = [
        name
        for name, array in variables.items()
        if name != label and _holds_numbers(array) and array.ndim in (1, 2) and max(array.shape) > 1
    ]
    candidates = [name for name in numeric if not _is_vector(variables[name])] or numeric
    if len(candidates) == 1:
        return candidates[0]
    remedy = "Name the data with features=." if candidates else "It needs a matrix of numbers."
    raise InputError(f"it holds {_contents(variables)}. {remedy}")


@dataclass
class Matrix:
    """The data of a .mat or .npz file."""

    X: Any  # floats: an array, or a CSR array
    columns: dict[str, list[str]]  # the names of X's columns, by the variable that they came from
    label: str | None  # the variable of the labels
    form: Fact

    @property
    def column_names(self) -> list[str]:
        """The names of X's columns."""
        return [name for names in self.columns.values() for name in names]


def chosen_matrix(
    path: Path, variables: Variables, features: list[str], label: str | None, *, wide: bool = False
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
        array = variables[name]
        if not _holds_numbers(array) or array.ndim not in (1, 2) or 0 in array.shape:
            raise InputError(
                f"'{name}' is no matrix of real numbers. The file holds {_contents(variables)}."
            )
        is_one_point = wide and len(names) == 1 and array.ndim == 2 and array.shape[0] == 1
        if _is_vector(array) and not is_one_point:
            array = array.reshape(-1, 1)
            columns[name] = [name]
        else:
            prefix = "x" if len(names) == 1 else f"{name}_"
            columns[name] = [f"{prefix}{position + 1}" for position in range(array.shape[1])]
        blocks.append(array.astype(float))  # products of MATLAB's uint8 would overflow
    if len({block.shape[0] for block in blocks}) > 1:
        raise InputError(f"features= needs variables with as many rows: {_contents(variables)}.")

    X = _side_by_side(blocks)
    kind = "mat" if path.suffix.lower() == ".mat" else "npz"
    form = {"kind": kind, "variables": names, "n_columns": X.shape[1], "sparse": is_sparse(X)}
    return Matrix(X, columns, label, form)


def _side_by_side(blocks: list[Any]) -> Any:
    if not any(map(is_sparse, blocks)):
        return np.hstack(blocks)
    from scipy import sparse

    X = sparse.csr_array(sparse.hstack([sparse.csr_array(block) for block in blocks], "csr"))
    X.sum_duplicates()
    return X


def vector_cells(variables: Variables, name: str, n_rows: int) -> Cells:
    """Return a variable that has a value for each point, be it a row or a column."""
    array = variables[name]
    if not _is_vector(array) or max(array.shape) != n_rows:
        raise InputError(
            f"'{name}' needs one value for each of the data's {n_rows:,} rows, and the file holds "
            f"{_contents(variables)}. If the points are the columns, transpose the data."
        )
    return _cells(np.ravel(array.toarray() if is_sparse(array) else array))


def matrix_table(path: Path, variables: Variables, matrix: Matrix, reading: Reading) -> RawTable:
    """Make a table of a matrix. Any other variable with a value for each row stands beside it."""
    reading.form = matrix.form
    X, (n_rows, n_columns) = matrix.X, matrix.X.shape
    if is_sparse(X):
        if n_rows * n_columns > MOST_DENSIFIED_CELLS or n_columns > MOST_DENSIFIED_COLUMNS:
            raise _large_sparse_error(path, matrix)
        X = X.toarray()
    cells: dict[str, Cells] = dict(zip(matrix.column_names, np.ascontiguousarray(X.T), strict=True))
    unnamed = cells.keys() - matrix.columns.keys()
    for name, array in variables.items():
        fits = array.dtype != object and _is_vector(array) and max(array.shape) == n_rows
        if name == matrix.label:
            cells[name] = vector_cells(variables, name, n_rows)
        elif fits and name not in matrix.columns and name not in cells:
            cells[name] = vector_cells(variables, name, n_rows)
            reading.columns_left_out[name] = {"code": "not_named"}
    return RawTable(cells, list(range(1, n_rows + 1)), unnamed, variables=matrix.columns)


def _large_sparse_error(path: Path, matrix: Matrix) -> InputError:
    n_rows, n_columns = matrix.X.shape
    command = ["kkexp", "dataset=file", f"dataset.path={path}", "kernel=cosine"]
    command.append("features=" + ",".join(matrix.columns))
    command.append(f"label={matrix.label}" if matrix.label else "k=5")
    return InputError(
        f"it is a sparse matrix of {n_rows:,} × {n_columns:,}, too large to treat as a table. An "
        f"experiment keeps it sparse, such as: {shlex.join(command)}"
    )
