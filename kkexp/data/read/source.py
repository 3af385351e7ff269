"""From a source of any format to a raw table: the one place that tells the formats apart."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from kkexp.data.read import frames, matrices
from kkexp.data.read.arff import arff_table, is_arff
from kkexp.data.read.layout import table_of
from kkexp.data.read.numbers import DECIMAL_MARKS
from kkexp.data.read.reading import VERSION, Fact, Reading, named_lines
from kkexp.data.read.sheet import Sheet
from kkexp.data.read.table import RawTable, Rows, cell_text
from kkexp.data.read.text import lines_of, numeric_table, text_sheet
from kkexp.data.read.variables import load_variables
from kkexp.data.read.workbook import workbook_sheet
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


@dataclass
class FormOptions:
    """What the user says about a file's form."""

    header: bool | int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark as a character."""
        return DECIMAL_MARKS.get(self.decimal, self.decimal)

    def refuse_all_but(self, *keys: str) -> None:
        """Refuse the options that are given, apart from those that this format has a use for."""
        others = [key for key, value in vars(self).items() if value is not None and key not in keys]
        if others:
            listed = ", ".join(f"{key}=" for key in others)
            raise InputError(f"{listed} has no effect on this kind of table. Leave it out.")


@dataclass
class Expected:
    """What is known of a source before it is opened."""

    recorded: Fact | None = None  # the facts of an earlier reading
    model_kinds: Mapping[str, str] = field(default_factory=dict)  # if it has new rows for a model
    features: list[str] = field(default_factory=list)  # as the user named them
    label: str | None = None
    version: int = VERSION  # of the rules to read it by

    @property
    def form(self) -> Fact:
        """The recorded form of this very source. New rows may have any."""
        return self.recorded["form"] if self.recorded and not self.model_kinds else {}


def rows_of(path: str | Path) -> Rows:
    """Return the cells of a text table or a workbook by line, as written, without blank rows."""
    with errors_named(path):
        file = checked_path(path)
        if file.suffix.lower() in WORKBOOKS:
            sheet = workbook_sheet(file, None, lambda value: str(value).strip())
        else:
            sheet = text_sheet(*lines_of(file, None), None)
    return {line: row for line, row in sheet.rows.items() if any(row)}


@contextmanager
def opened(
    source: Source, options: FormOptions, expected: Expected
) -> Iterator[tuple[RawTable, Reading]]:
    """Yield a source's table and the reading so far. An error in the block names the source."""
    frame = frames.as_frame(source)
    if frame is not None:
        with errors_named("the DataFrame" if frame is source else "the table"):
            options.refuse_all_but("decimal")
            table = frames.frame_table(frame, options.decimal_mark)
            yield table, Reading(None, frames.frame_form(table), expected.version)
        return
    with errors_named(source), _without_garbage_collection():
        path = checked_path(source)
        reading = Reading(path, version=expected.version)
        with _formulas_explained(reading):
            yield _file_table(path, options, expected, reading), reading


@contextmanager
def errors_named(source: object) -> Iterator[None]:
    """Put the source's name before any error about it."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot read {source}: {reason}. Check the file.") from error
    except InputError as error:
        raise InputError(f"cannot use {source}: {error}") from error


@contextmanager
def _formulas_explained(reading: Reading) -> Iterator[None]:
    """Add to an error that formulas have no values, since that is its likely cause."""
    try:
        yield
    except InputError as error:
        formulas = [doubt["lines"] for doubt in reading.doubts if doubt["code"] == "formulas"]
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


def _check_size(path: Path) -> None:
    """Refuse a file that is missing, empty or too large, before it is read."""
    if not path.is_file():
        raise InputError("there is no such file. Check the path.")
    size = path.stat().st_size
    if not size:
        raise InputError("the file is empty. It needs a row for each point.")
    limit = LIMITS_MB.get(path.suffix.lower(), TEXT_LIMIT_MB)
    if size > limit * 1e6:
        raise InputError(
            f"it has {size / 1e6:,.0f} MB, and the limit for this format is {limit} MB. Use fewer "
            f"rows, or a .npy file of up to {LIMITS_MB['.npy']} MB."
        )


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Return the path of a file that exists, and is of a format and a size that are read."""
    file = Path(os.path.expanduser(path))  # Path.expanduser raises for an unknown ~name
    _check_size(file)
    if file.suffix.lower() in NOT_READ:
        raise InputError(f"{file.suffix} files are not read. Save it as CSV, xlsx or .npy.")
    return file


def _file_table(path: Path, options: FormOptions, expected: Expected, reading: Reading) -> RawTable:
    suffix = path.suffix.lower()
    if matrices.has_variables(path):
        options.refuse_all_but()
        return _variables_table(path, expected, reading)
    if suffix in (".npy", ".npz"):
        options.refuse_all_but()
        reading.form = {"kind": "npy"}
        return matrices.npy_table(path)
    if suffix == ".parquet":
        options.refuse_all_but("decimal")
        reading.form = {"kind": "parquet"}
        frame = frames.parquet_frame(path, expected.version)
        return frames.frame_table(frame, options.decimal_mark)
    if suffix in WORKBOOKS:
        options.refuse_all_but("header", "decimal", "sheet")
        write = partial(cell_text, decimal=options.decimal_mark)
        name = options.sheet or expected.form.get("sheet")
        sheet = workbook_sheet(path, name, write, as_version_1=expected.version == 1)
        return _sheet_table(sheet, options, expected, reading)
    options.refuse_all_but("header", "decimal", "sep", "encoding")
    return _text_table(path, options, expected, reading)


def _variables_table(path: Path, expected: Expected, reading: Reading) -> RawTable:
    """Read the variables of a matrix file that the user named, or that were recorded."""
    variables = load_variables(path, expected.recorded["form"] if expected.recorded else None)
    wanted, label = expected.features, expected.label
    if expected.recorded:
        wanted = expected.recorded["form"].get("variables", [])
        label = None if expected.model_kinds else expected.recorded["label"]
    if expected.model_kinds and not variables.arrays.keys() >= set(wanted):
        wanted = []  # new rows may be under another name
    wide = len(expected.model_kinds) > 1
    matrix = matrices.chosen_matrix(path, variables, wanted, label, wide=wide)
    return matrices.matrix_table(path, variables, matrix, reading)


def _text_table(path: Path, options: FormOptions, expected: Expected, reading: Reading) -> RawTable:
    """Read a folder's table.csv, ARFF, or separated text."""
    if expected.recorded and expected.form.get("kind") == "frame":
        table = frames.kept_table(path, expected.recorded, options.decimal_mark)
        if table is not None:
            reading.form = dict(expected.form)
            return table
        options.header = 1  # it has been edited, or saved again
    lines, form = lines_of(path, options.encoding)
    if is_arff(lines) and options.header is None:  # with header=, it is read as any text
        options.refuse_all_but("encoding")
        return arff_table(lines, form, reading)

    def read_lines(lines: list[str]) -> RawTable:
        sheet = text_sheet(lines, form, options.sep, expected.version)
        return _sheet_table(sheet, options, expected, reading)

    return numeric_table(lines, read_lines, reading) or read_lines(lines)


def _sheet_table(
    sheet: Sheet, options: FormOptions, expected: Expected, reading: Reading
) -> RawTable:
    reading.form = sheet.form
    reading.doubts = sheet.doubts
    reading.rows_left_out = sheet.left_out
    table = table_of(sheet, options.header, expected.model_kinds, expected.version)
    table.decimal = options.decimal_mark
    return table
