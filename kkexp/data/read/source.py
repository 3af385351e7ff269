"""From a source of any format to a raw table: the one place that tells the formats apart."""

import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from kkexp.data.read import frames, matrices
from kkexp.data.read.arff import arff_table, is_arff
from kkexp.data.read.layout import table_of
from kkexp.data.read.numbers import DECIMAL_MARKS
from kkexp.data.read.table import RawTable, Rows, cell_text
from kkexp.data.read.text import lines_of, text_sheet
from kkexp.data.read.variables import load_variables
from kkexp.data.reading import FORM_SETTINGS, Form, ReadOptions, ReadWarning, named_lines
from kkexp.errors import InputError

Source = Any
"""A path, a pandas or polars DataFrame, an Arrow table or a NumPy array."""

TEXT_LIMIT_MB = 200
LIMITS_MB = {".npy": 1000, ".npz": 1000, ".mat": 1000, ".xlsx": 30, ".xlsm": 30}
"""The largest file of each format, so that reading it fits the memory of a laptop.

Text grows many times over as Python strings, and a workbook is compressed text.
"""

WORKBOOKS = (".xlsx", ".xlsm")
NOT_READ = (".xls", ".ods", ".numbers", ".json", ".mtx", ".gz", ".zip")


def raw_table(
    source: Source,
    options: ReadOptions,
    *,
    features: Sequence[str] = (),
    label: str | None = None,
    model_kinds: Mapping[str, str] | None = None,
    known_form: Form | None = None,
) -> RawTable:
    """Return a source's columns of cells, before any is chosen or converted.

    Parameters
    ----------
    options : of these, only the `FORM_SETTINGS` count.
    features, label : the variables to take, if the file has named arrays.
    model_kinds : for new rows, the kind of each column that the model needs.
    known_form : for new rows, the form of the model's own table. Otherwise, that of an earlier
        reading of this source, which has the types of a folder's table.csv.
    """
    model_kinds = model_kinds or {}
    decimal = DECIMAL_MARKS.get(options.decimal, options.decimal)
    frame = frames.as_frame(source)
    if frame is not None:
        _refuse_all_but(options, "decimal")
        return frames.frame_table(frame, decimal)

    path = checked_path(source)
    suffix = path.suffix.lower()
    if matrices.has_variables(path):
        _refuse_all_but(options)
        variables = load_variables(path, known_form)
        if model_kinds and known_form and variables.arrays.keys() >= set(known_form.variables):
            features = known_form.variables  # but new rows may be under another name
        matrix = matrices.chosen_matrix(variables, features, label, wide=len(model_kinds) > 1)
        return matrices.matrix_table(path, variables, matrix)
    if suffix in (".npy", ".npz"):
        _refuse_all_but(options)
        return matrices.npy_table(path)
    if suffix == ".parquet":
        _refuse_all_but(options, "decimal")
        table = frames.frame_table(frames.parquet_frame(path), decimal)
        return replace(table, form=Form("parquet"))
    if suffix in WORKBOOKS:
        from kkexp.data.read.workbook import workbook_sheet  # openpyxl is slow to import

        _refuse_all_but(options, "header", "decimal", "sheet")
        with _without_garbage_collection():
            sheet = workbook_sheet(path, options.sheet, partial(cell_text, decimal=decimal))
        with formulas_explained(sheet.warnings):
            return replace(table_of(sheet, options.header, model_kinds), decimal=decimal)

    _refuse_all_but(options, "header", "decimal", "sep", "encoding")
    header = options.header
    if known_form and known_form.kind == "frame" and not model_kinds:
        if kept := frames.kept_table(path, known_form, decimal):
            return kept
        header = 1  # it has been edited, or saved again
    lines, form = lines_of(path, options.encoding)
    with _without_garbage_collection():
        if is_arff(lines) and header is None:  # with header=, it is read as any text
            _refuse_all_but(options, "encoding")
            return arff_table(lines, form)
        table = table_of(text_sheet(lines, form, options.sep or ""), header, model_kinds)
    return replace(table, decimal=decimal)


def read_matrix(
    path: Path, options: ReadOptions, features: Sequence[str], label: str | None
) -> matrices.Matrix:
    """Return the data of a file of named arrays as it is stored: every column, sparse or dense."""
    _refuse_all_but(options)
    return matrices.chosen_matrix(load_variables(path), features, label)


def rows_of(path: str | Path) -> Rows:
    """Return the cells of a text table or a workbook by line, as written, without blank rows."""
    with errors_named(path):
        file = checked_path(path)
        if file.suffix.lower() in WORKBOOKS:
            from kkexp.data.read.workbook import workbook_sheet

            sheet = workbook_sheet(file, None, lambda value: str(value).strip())
        else:
            sheet = text_sheet(*lines_of(file, None))
    return {line: row for line, row in sheet.rows.items() if any(row)}


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Return the path of a file that exists, and is of a format and a size that are read."""
    file = Path(os.path.expanduser(path))  # Path.expanduser raises for an unknown ~name
    if not file.is_file():
        raise InputError("there is no such file. Check the path.")
    size = file.stat().st_size
    if not size:
        raise InputError("the file is empty. It needs a row for each point.")
    limit = LIMITS_MB.get(file.suffix.lower(), TEXT_LIMIT_MB)
    if size > limit * 1e6:
        raise InputError(
            f"it has {size / 1e6:,.0f} MB, and the limit for this format is {limit} MB. Use fewer "
            f"rows, or a .npy file of up to {LIMITS_MB['.npy']} MB."
        )
    if file.suffix.lower() in NOT_READ:
        raise InputError(f"{file.suffix} files are not read. Save it as CSV, xlsx or .npy.")
    return file


def _refuse_all_but(options: ReadOptions, *usable: str) -> None:
    """Refuse the form settings that are given, apart from those that this format has a use for."""
    given = [name for name in FORM_SETTINGS if getattr(options, name) is not None]
    listed = ", ".join(f"{name}=" for name in given if name not in usable)
    if listed:
        raise InputError(f"{listed} has no effect on this kind of table. Leave it out.")


@contextmanager
def errors_named(source: Source) -> Iterator[None]:
    """Put the source's name before any error about it."""
    if isinstance(source, str | os.PathLike):
        name = str(source)
    elif isinstance(source, pd.DataFrame):
        name = "the DataFrame"
    else:
        name = "the table"
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot read {name}: {reason}. Check the file.") from error
    except InputError as error:
        raise InputError(f"cannot use {name}: {error}") from error


@contextmanager
def formulas_explained(warnings: Sequence[ReadWarning]) -> Iterator[None]:
    """Add to an error that formulas have no values, since that is its likely cause."""
    try:
        yield
    except InputError as error:
        formulas = [warning.lines for warning in warnings if warning.code == "formulas"]
        if not formulas:
            raise
        raise InputError(
            f"{error} The formulas on {named_lines(formulas[0])} were never calculated, and so "
            "have no values. Open it in a spreadsheet and save it."
        ) from error


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector, which would walk the rows again and again and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
