"""Tables whose columns have types: DataFrames and their like, Parquet, and table.csv.

A folder keeps a DataFrame as table.csv. That file holds the text of the cells, and the reading's
form has the types, so the two together give back the very table that was clustered.
"""

import base64
import csv
import io
import os
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kkexp.data.read.numbers import DECIMAL_MARKS
from kkexp.data.read.table import Cells, RawTable, cell_text, check_cells
from kkexp.data.read.text import long_cells_allowed
from kkexp.data.reading import Form
from kkexp.errors import InputError

MIDNIGHT = " 00:00:00"
"""A column of whole days is written without this, as pandas shows it."""


def as_frame(source: Any) -> pd.DataFrame | None:
    """Return a table in memory as a DataFrame, or None if the source is a path."""
    if isinstance(source, str | os.PathLike):
        return None
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, np.ndarray):
        return _array_frame(source)
    library = type(source).__module__.partition(".")[0]  # so that neither has to be imported
    if library == "polars" and hasattr(source, "get_columns"):
        return pd.DataFrame({column.name: _polars_cells(column) for column in source.get_columns()})
    if library == "pyarrow" and hasattr(source, "column_names"):
        return _arrow_frame(source)
    raise InputError(
        f"a {type(source).__name__} is not a table. Give a path, a pandas or polars DataFrame, an "
        "Arrow table or a NumPy array."
    )


def _array_frame(array: np.ndarray[Any, Any]) -> pd.DataFrame:
    if array.ndim not in (1, 2) or (array.dtype.names and array.ndim != 1):
        raise InputError(f"the array has shape {array.shape}. It needs a row for each point.")
    if array.dtype.kind == "b":  # zeros and ones, as in a .npy file
        array = array.astype(np.uint8)
    frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False))
    return frame.set_axis(array.dtype.names or [""] * frame.shape[1], axis=1)


def _polars_cells(column: Any) -> Any:
    """Convert without polars' own to_pandas, which needs pyarrow."""
    dtype = type(column.dtype).__name__
    if dtype == "Enum":
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list(), ordered=True)
    if dtype == "Categorical":
        return pd.Categorical(column.to_list())
    if column.dtype.is_float() or (column.dtype.is_integer() and not column.null_count()):
        return column.to_numpy()
    return pd.Series(column.to_list(), dtype=object)


def _arrow_frame(table: Any) -> pd.DataFrame:
    """Convert an Arrow table. A named index that pandas stored in it stays a column."""
    frame = table.to_pandas(integer_object_nulls=True)
    if any(frame.index.names):
        return frame.reset_index(allow_duplicates=True)
    return frame


def parquet_frame(path: Path) -> pd.DataFrame:
    """Read a Parquet file."""
    try:
        from pyarrow import ArrowException, parquet  # type: ignore[import-untyped, unused-ignore]
    except ImportError as error:
        raise InputError("Parquet needs pyarrow. Run: pip install 'kkexp[parquet]'") from error
    try:
        with path.open("rb") as stream:
            file = parquet.ParquetFile(stream)
            check_cells(file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        return _arrow_frame(_with_declared_categoricals(table, file.metadata.metadata or {}))
    except InputError:
        raise
    except (ArrowException, ValueError) as error:
        raise InputError(f"it is no Parquet file ({error}). Save it again.") from error


def _with_declared_categoricals(table: Any, metadata: dict[bytes, bytes]) -> Any:
    """Make categoricals of the columns that were written as such. Arrow does so only for text.

    The file does not keep the order of such levels, so they are sorted.
    """
    import pyarrow
    from pyarrow import compute

    if b"ARROW:schema" not in metadata:
        return table
    schema = pyarrow.ipc.read_schema(pyarrow.py_buffer(base64.b64decode(metadata[b"ARROW:schema"])))
    for position, (field, column) in enumerate(zip(schema, table.columns, strict=True)):
        if pyarrow.types.is_dictionary(field.type) and pyarrow.types.is_primitive(column.type):
            levels = column.unique().drop_null().sort()
            codes = compute.index_in(column, levels).combine_chunks()
            column = pyarrow.DictionaryArray.from_arrays(codes, levels, ordered=field.type.ordered)
            table = table.set_column(position, field.name, column)
    return table


def frame_table(frame: pd.DataFrame, decimal: str | None) -> RawTable:
    """Take a DataFrame's columns. Its rows count from 1, and its index is not used."""
    columns = [_without_arrow_dictionary(column) for _, column in frame.items()]
    types = [_declared_type(column) for column in columns]

    def written(position: int) -> list[str]:
        return _texts(columns[position], types[position], decimal)

    cells: list[Cells] = []
    for position, column in enumerate(columns):
        if types[position] == "number":
            cells.append(column.to_numpy(float, na_value=np.nan))
        else:
            cells.append([text.strip() for text in written(position)])
    names = [_name_text(name) for name in frame.columns]
    table = RawTable.of_columns(names, cells, list(range(1, len(frame) + 1)), Form("frame"))
    types_by_name = dict(zip(table.cells, types, strict=True))
    orders = {}
    for name, column in zip(table.cells, columns, strict=True):
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
            levels = _texts(pd.Series(column.cat.categories), "category", decimal)
            orders[name] = [level.strip() for level in levels]
    form = Form("frame", types=types_by_name, orders=orders)
    return replace(
        table, form=form, types=form.types, orders=orders, decimal=decimal, written=written
    )


def _name_text(name: Any) -> str:
    return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)


def _without_arrow_dictionary(column: pd.Series) -> pd.Series:
    """Return Arrow's kind of categorical as pandas' kind, and any other column as it is."""
    if hasattr(getattr(column.dtype, "pyarrow_dtype", None), "ordered"):
        return column.array.__arrow_array__().to_pandas()
    return column


def _declared_type(column: pd.Series) -> str:
    if column.dtype.kind in "fiu" or pd.api.types.infer_dtype(column) == "decimal":
        return "number"
    if column.dtype.kind in "bmM" or isinstance(column.dtype, pd.CategoricalDtype):
        return "category"  # booleans and times are never taken for numbers either
    return "string"


def _texts(column: pd.Series, declared_type: str, decimal: str | None) -> list[str]:
    """Write a column's cells. A float keeps every digit, and a missing value is empty."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = _texts(pd.Series(column.cat.categories), "category", decimal)
        return [levels[code] if code >= 0 else "" for code in column.cat.codes]
    if declared_type == "number" and column.dtype.kind == "f":
        numbers = column.to_numpy(float, na_value=np.nan).tolist()
        return ["" if np.isnan(number) else repr(number) for number in numbers]
    texts = []
    for value, is_missing in zip(column.astype(object), column.isna(), strict=True):
        if is_missing:
            texts.append("")
        elif declared_type == "string" and isinstance(value, float | np.floating | Decimal):
            texts.append(str(cell_text(float(value), decimal)))
        else:  # one kind of line break, since git and editors change them in table.csv
            texts.append(str(value).replace("\r\n", "\n").replace("\r", "\n"))
    if column.dtype.kind == "M" and all(text.endswith(MIDNIGHT) for text in texts if text):
        return [text.removesuffix(MIDNIGHT) for text in texts]
    return texts


def table_csv(frame: pd.DataFrame, decimal: str | None = None) -> bytes:
    """Return the table.csv that keeps a DataFrame. `decimal` is the user's decimal=, if any."""
    table = frame_table(frame, DECIMAL_MARKS.get(decimal, decimal))
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(table.cells)
    writer.writerows(zip(*(table.series(name) for name in table.cells), strict=True))
    text = stream.getvalue()
    encoding = "ascii" if text.isascii() else "utf-8-sig"  # Excel needs the byte order mark
    return text.encode(encoding, "surrogatepass")


def kept_table(path: Path, form: Form, decimal: str | None) -> RawTable | None:
    """Read what `table_csv` wrote, with no guess at its layout. Row r is on line r + 1.

    Returns None if the file is not such a table, with the columns that the form has types for.
    """
    try:
        text = path.read_text("utf-8-sig", "surrogatepass")
        with long_cells_allowed():
            names, *rows = csv.reader(io.StringIO(text), strict=True)
        if sorted(names) != sorted(form.types):
            return None
        columns = [list(column) for column in zip(*rows, strict=True)]
        cells = {
            name: _kept_cells(column, form.types[name])
            for name, column in zip(names, columns, strict=True)
        }
    except (ValueError, csv.Error):
        return None
    return RawTable(
        cells,
        list(range(2, len(rows) + 2)),
        form,
        types=form.types,
        orders=form.orders,
        decimal=decimal,
        written=columns.__getitem__,
    )


def _kept_cells(texts: list[str], declared_type: str) -> Cells:
    if declared_type == "number":
        return np.array([float(text or "nan") for text in texts])
    return [text.strip() for text in texts]
