"""The named arrays of a .mat, .npz or LIBSVM file, within the limits. Nothing is ever unpickled."""

import codecs
import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from kkexp.data.reading import Form
from kkexp.errors import InputError

LIMIT_MB = 1000
"""The most that a file may unpack to, and that an array may take at 8 bytes a cell."""

LONGEST_SPARSE_SIDE = 20_000_000
"""Empty cells cost nothing, but each row has a number and each column a name."""

MOST_STACKED_MATRICES = 1000
"""A longer stack is one of images or the like, and gets no members."""

LIBSVM_ENDINGS = (".libsvm", ".svm")

SPARSE_PARTS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets")
"""The arrays in which scipy.sparse.save_npz stores one matrix. We call that matrix X."""

PICKLE_OVERHEAD_BYTES = 400
"""About what an array of Python objects takes in an .npz file, before any of its values."""

MAT_COMPRESSED_ELEMENT = 15
MAT_DENSE_CLASSES = range(6, 16)
"""Codes of MATLAB's level 5 format. The classes run from double to uint64."""


@dataclass
class Container:
    """A variable that is no array of numbers or text, such as a cell array."""

    kind: str
    shape: tuple[int, ...]
    n_values: int  # in all that it holds; for objects, estimated at 8 bytes a value


@dataclass
class Variables:
    """A file's variables, and their members under names such as X.0 and data.X."""

    form: Form
    arrays: dict[str, Any] = field(default_factory=dict)  # dense, sparse, or a `Container`
    parents: dict[str, str] = field(default_factory=dict)  # the variable that each member is in
    n_object_values: int = 0  # in all of MATLAB's objects, which it stores in one place

    def add(self, name: str, array: Any) -> None:
        """Add a variable and, if it has any, its members."""
        if is_sparse(array):
            _check_sparse(array)
        if array is None:  # SciPy's form of a struct without fields
            self.arrays[name] = np.empty(0)
        elif not isinstance(array, np.ndarray):
            self.arrays[name] = array
        elif type(array) is not np.ndarray:  # SciPy's subclasses, such as for a MATLAB table
            self.arrays[name] = Container("MATLAB object", array.shape, self.n_object_values)
        elif array.dtype.names:
            self._add_container(name, "struct", array.shape, _struct_members(array))
        elif array.dtype == object and all(map(_is_single_value, array.flat)):
            texts = ["".join(map(str, np.ravel(cell))) for cell in array.flat]
            self.arrays[name] = np.array(texts, str).reshape(array.shape)
        elif array.dtype == object:
            cells = dict(enumerate(array.ravel(order="F")))  # in MATLAB's order
            self._add_container(name, "cell array", array.shape, cells)
        else:
            self.arrays[name] = array
            self._add_members(name, _stack_members(array, is_matlab=self.form.kind == "mat"))

    def _add_container(
        self, name: str, kind: str, shape: tuple[int, ...], members: dict[Any, Any]
    ) -> None:
        container = self.arrays[name] = Container(kind, shape, 0)
        self._add_members(name, members)
        container.n_values = sum(count_values(self.arrays[f"{name}.{key}"]) for key in members)

    def _add_members(self, name: str, members: dict[Any, Any]) -> None:
        for key, member in members.items():
            self.parents[f"{name}.{key}"] = name
            self.add(f"{name}.{key}", member)


def _is_single_value(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.size <= 1 and not cell.dtype.hasobject


def _struct_members(array: np.ndarray[Any, Any]) -> dict[Any, Any]:
    """Return the fields of a struct, or the structs in an array of them."""
    fields = array.dtype.names or ()
    if not array.dtype.hasobject:  # NumPy's records
        return {name: array[name] for name in fields}
    if array.size == 1:
        return {name: array[name].item() for name in fields}
    return dict(enumerate(array.reshape(-1, 1, order="F")))


def _stack_members(array: np.ndarray[Any, Any], *, is_matlab: bool) -> dict[int, Any]:
    """Return the matrices of a stack: square ones if it has any, or else as its format has them."""
    if array.ndim != 3:
        return {}
    first, middle, last = array.shape
    is_along_last = is_matlab
    if first != last and middle in (first, last):
        is_along_last = middle == first
    stack = np.moveaxis(array, -1, 0) if is_along_last else array
    return dict(enumerate(stack)) if len(stack) <= MOST_STACKED_MATRICES else {}


def is_sparse(array: Any) -> bool:
    """Say whether a variable is a sparse matrix, without importing SciPy."""
    return hasattr(array, "nnz")


def count_values(array: Any) -> int:
    """Count the cells of a variable, with those of its members."""
    return array.n_values if isinstance(array, Container) else math.prod(array.shape)


def shape_text(shape: Sequence[int]) -> str:
    """Write a shape, as in "1,404 × 320"."""
    return " × ".join(f"{length:,}" for length in shape) or "1"


def check_dense_shape(shape: Sequence[int]) -> None:
    """Refuse an array that is too large as 64-bit floats, whatever type it is stored in."""
    megabytes = 8 * math.prod(shape) / 1e6
    if megabytes > LIMIT_MB:
        raise InputError(
            f"it has an array of {shape_text(shape)}, which takes {megabytes:,.0f} MB at 8 bytes a "
            f"cell, and the limit is {LIMIT_MB:,} MB. Use fewer rows or columns, or save it as a "
            "sparse matrix if most cells are 0."
        )


def _check_sparse(array: Any) -> None:
    if max(array.shape) > LONGEST_SPARSE_SIDE:
        raise InputError(
            f"it has a sparse matrix of {shape_text(array.shape)}, and the limit is "
            f"{LONGEST_SPARSE_SIDE:,} rows or columns. Leave out the empty ones."
        )
    if hasattr(array, "check_format"):  # SciPy would crash on an index out of range
        array.check_format(full_check=True)


def _check_unpacked_size(n_bytes: int) -> None:
    if n_bytes > LIMIT_MB * 1e6:
        raise InputError(
            f"it unpacks to {n_bytes / 1e6:,.0f} MB, and the limit is {LIMIT_MB:,} MB. Save fewer "
            "rows, or only the variables that you need."
        )


def checked_npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Return the shape and the type of a .npy array, and refuse it if it is too large."""
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    check_dense_shape((*shape, len(dtype.names)) if dtype.names else shape)
    return shape, dtype


def load_variables(path: Path, fitted_form: Form | None = None) -> Variables:
    """Read a .mat, .npz or LIBSVM file. For new rows, give the form of the model's own file."""
    suffix = path.suffix.lower()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about variables that we do not use
            if suffix in LIBSVM_ENDINGS:
                return _libsvm_variables(path, fitted_form)
            return _mat_variables(path) if suffix == ".mat" else _npz_variables(path)
    except NotImplementedError as error:
        raise InputError(
            "it is in MATLAB's 7.3 format, which is not read. In MATLAB, load it and run: "
            "save('data.mat', '-v7')"
        ) from error
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:  # zip, zlib, NumPy and SciPy share no base class
        if suffix in LIBSVM_ENDINGS:
            raise InputError(
                f"it is no LIBSVM file ({error}). Each line needs one number as its label, and "
                "then rising indices with their values, as in: 2 1:0.5 7:3"
            ) from error
        kind = "MATLAB" if suffix == ".mat" else ".npz"
        raise InputError(f"it is no {kind} file ({error}). Save it again.") from error


def _mat_variables(path: Path) -> Variables:
    from scipy.io.matlab import loadmat, matfile_version

    with path.open("rb") as stream:
        if matfile_version(stream)[0] == 1:  # level 5, which may be compressed
            _check_unpacked_size(sum(_checked_mat_sizes(stream)))
    contents = loadmat(path)
    object_bytes = np.size(contents.get("__function_workspace__", []))
    variables = Variables(Form("mat"), n_object_values=object_bytes // 8)
    for name, array in contents.items():
        if not name.startswith("__"):  # or else it is the file's header
            variables.add(name, array)
    return variables


def _checked_mat_sizes(stream: IO[bytes]) -> Iterator[int]:
    """Yield each variable's unpacked bytes, and refuse a dense one whose shape is too large.

    SciPy's `whosmat` would not do: it does not tell how much a cell array or a struct holds.
    """
    stream.seek(126)
    byte_order = "<" if stream.read(2) == b"IM" else ">"
    while tag := stream.read(8):
        element_type, n_stored_bytes = struct.unpack(f"{byte_order}2I", tag)
        end = stream.tell() + n_stored_bytes
        start = stream.read(min(n_stored_bytes, 4096))
        if element_type == MAT_COMPRESSED_ELEMENT:
            header = zlib.decompressobj().decompress(start, 256)
        else:
            header = tag + start
        words = struct.unpack_from(f"{byte_order}{len(header) // 4}I", header)
        n_bytes, array_class, n_dimensions = words[1], words[4] & 0xFF, words[7] // 4
        if array_class in MAT_DENSE_CLASSES:
            check_dense_shape(words[8 : 8 + n_dimensions])
        yield n_bytes
        stream.seek(end)


def _npz_variables(path: Path) -> Variables:
    variables = Variables(Form("npz"))
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        entries = [entry for entry in archive.zip.infolist() if entry.filename.endswith(".npy")]
        pickled = {}
        for entry in entries:
            with archive.zip.open(entry) as member:
                shape, dtype = checked_npy_header(member)
            if dtype.hasobject:
                n_values = max(math.prod(shape), (entry.file_size - PICKLE_OVERHEAD_BYTES) // 8)
                pickled[entry.filename] = Container("Python objects", shape, n_values)
        _check_unpacked_size(sum(entry.file_size for entry in entries))

        names = [entry.filename.removesuffix(".npy") for entry in entries]
        if {"format", "shape", "data"} <= set(names):
            from scipy.sparse import load_npz

            variables.add("X", load_npz(path))
            names = [name for name in names if name not in (*SPARSE_PARTS, "_is_array")]
        for name in names:
            variables.add(name, pickled.get(f"{name}.npy") or archive[name])
    return variables


def _libsvm_variables(path: Path, fitted_form: Form | None) -> Variables:
    """Read X and y. The format states neither its first index nor its width."""
    from sklearn.datasets import load_svmlight_file

    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    X, y = load_svmlight_file(io.BytesIO(content), zero_based=True)
    if fitted_form and fitted_form.first_index is not None:
        first_index, least_width = fitted_form.first_index, fitted_form.n_columns or 0
    else:
        first_index, least_width = 0 if (X.indices == 0).any() else 1, 0
    X = X[:, first_index:]
    X.resize(len(y), max(X.shape[1], least_width))
    is_mostly_filled = 2 * X.nnz >= count_values(X)
    variables = Variables(Form("libsvm", first_index=first_index))
    variables.add("X", X.toarray() if is_mostly_filled else X)
    variables.add("y", y)
    return variables
