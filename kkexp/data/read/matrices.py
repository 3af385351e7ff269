"""Arrays in files: NumPy's .npy and .npz, and MATLAB's .mat. Nothing is ever unpickled."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kkexp.data.read.reading import Reading
from kkexp.data.read.table import Cells, RawTable
from kkexp.errors import InputError, unknown

Variables = dict[str, Any]
"""A file's arrays by name: NumPy arrays, or SciPy's sparse ones."""

SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets")
"""The arrays in which scipy.sparse.save_npz stores one matrix. We call that matrix X."""

MOST_DENSIFIED_CELLS = 5_000_000
"""`cluster` writes out a sparse matrix up to this size. It scales and profiles every column."""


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
    with zipfile.ZipFile(path), np.load(path, allow_pickle=False) as archive:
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


def _variable(variables: Variables, name: str) -> Any:
    if name not in variables:
        raise unknown("variable", name, variables)
    if variables[name].dtype == object:
        raise InputError(
            f"'{name}' holds Python objects, which could run code as they load. Save it as "
            "numbers or text, such as with astype(str)."
        )
    return variables[name]


def feature_variables(variables: Variables, wanted: list[str], label: str | None) -> list[str]:
    """Name the variables that hold the features: those of features=, or else the only matrix."""
    if label in wanted:
        raise InputError(f"'{label}' is the label. Take it out of features=.")
    if wanted:
        return list(dict.fromkeys(wanted))
    numeric = [
        name
        for name, array in variables.items()
        if name != label and _holds_numbers(array) and array.ndim in (1, 2) and max(array.shape) > 1
    ]
    candidates = [name for name in numeric if not _is_vector(variables[name])] or numeric
    if len(candidates) == 1:
        return candidates
    remedy = "Name the data with features=." if candidates else "It needs a matrix of numbers."
    raise InputError(f"it holds {_contents(variables)}. {remedy}")


def stacked(variables: Variables, names: list[str]) -> tuple[Any, dict[str, list[str]]]:
    """Return variables side by side as floats, CSR if any is sparse, and the columns of each."""
    blocks, columns = [], {}
    for name in names:
        array = _variable(variables, name)
        if not _holds_numbers(array) or array.ndim not in (1, 2) or 0 in array.shape:
            raise InputError(
                f"'{name}' is no matrix of real numbers. The file holds {_contents(variables)}."
            )
        if _is_vector(array):
            array = array.reshape(-1, 1)
            columns[name] = [name]
        else:
            prefix = "x" if len(names) == 1 else f"{name}_"
            columns[name] = [f"{prefix}{place + 1}" for place in range(array.shape[1])]
        blocks.append(array.astype(float))  # products of MATLAB's uint8 would overflow
    if len({block.shape[0] for block in blocks}) > 1:
        raise InputError(f"features= needs variables with as many rows: {_contents(variables)}.")
    if not any(map(is_sparse, blocks)):
        return np.hstack(blocks), columns
    from scipy import sparse

    X = sparse.csr_array(sparse.hstack([sparse.csr_array(block) for block in blocks], "csr"))
    X.sum_duplicates()
    return X, columns


def vector_cells(variables: Variables, name: str, n_rows: int) -> Cells:
    """Return a variable that has a value for each point, be it a row or a column."""
    array = _variable(variables, name)
    if not _is_vector(array) or max(array.shape) != n_rows:
        raise InputError(
            f"'{name}' needs one value for each of the data's {n_rows:,} rows, and the file holds "
            f"{_contents(variables)}. If the points are the columns, transpose the data."
        )
    return _cells(np.ravel(array.toarray() if is_sparse(array) else array))


def variables_form(path: Path, names: list[str], X: Any) -> dict[str, Any]:
    """Return the facts about the matrix that was taken from a file."""
    kind = "mat" if path.suffix.lower() == ".mat" else "npz"
    return {"kind": kind, "variables": names, "n_columns": X.shape[1], "sparse": is_sparse(X)}


def variables_table(
    path: Path, variables: Variables, names: list[str], label: str | None, reading: Reading
) -> RawTable:
    """Make a table of the named variables. Any other with a value for each row stands beside."""
    X, columns = stacked(variables, names)
    reading.form = variables_form(path, names, X)
    n_rows, n_columns = X.shape
    if is_sparse(X):
        if n_rows * n_columns > MOST_DENSIFIED_CELLS or n_columns > 5 * n_rows:
            raise InputError(
                f"it is a sparse matrix of {n_rows:,} × {n_columns:,}, too large or wide to treat "
                "as a table. An experiment keeps it sparse. With K clusters, run: kkexp "
                f"dataset=file dataset.path={path} kernel=cosine k=K"
            )
        X = X.toarray()
    column_names = [column for name in names for column in columns[name]]
    cells: dict[str, Cells] = dict(zip(column_names, np.ascontiguousarray(X.T), strict=True))
    for name, array in variables.items():
        fits = array.dtype != object and _is_vector(array) and max(array.shape) == n_rows
        if name == label or (fits and name not in names and name not in cells):
            cells[name] = vector_cells(variables, name, n_rows)
            if name != label:
                reading.columns_left_out[name] = {"code": "not_named"}
    unnamed = set(column_names) - set(names)
    return RawTable(cells, list(range(1, n_rows + 1)), unnamed, variables=columns)
