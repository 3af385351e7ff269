"""A file of any format, or a DataFrame, to a table."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from kkexp.data.read.arff import arff_table, is_arff
from kkexp.data.read.block import block_table
from kkexp.data.read.layout import Layout
from kkexp.data.read.reading import Reading, listed
from kkexp.data.read.sheet import Rows, Sheet, check_size
from kkexp.data.read.table import Table, array_table, cell_text, frame_table
from kkexp.data.read.text import lines_of, text_sheet
from kkexp.data.read.workbook import workbook_sheet
from kkexp.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
WORKBOOKS = (".xlsx", ".xlsm")
NOT_READ = (".xls", ".ods", ".numbers", ".parquet", ".npz", ".json", ".gz", ".zip")


@dataclass
class Options:
    """What the user says about a file's form."""

    header: bool | int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @property
    def mark(self) -> str | None:
        """The decimal mark."""
        return {"point": ".", "comma": ","}.get(self.decimal or "", self.decimal)

    def allow(self, *keys: str) -> None:
        """Refuse any other option that is given."""
        for key, value in vars(self).items():
            if value is not None and key not in keys:
                raise InputError(f"{key}= has no effect on this kind of table. Leave it out.")


def rows_of(path: str | Path) -> Rows:
    """Return the cells of a text table or a workbook by line, as written, without blank rows."""
    with _named(path):
        place = _checked(path)
        if place.suffix.lower() in WORKBOOKS:
            sheet = workbook_sheet(place, None, lambda value: str(value).strip())
        else:
            sheet = text_sheet(*lines_of(place, None), None)
    return {line: row for line, row in sheet.rows.items() if any(row)}


@contextmanager
def opened(
    source: Source, options: Options, known: Mapping[str, str] | None = None
) -> Iterator[tuple[Table, Reading]]:
    """Give a source's table and the account so far. An error within gains the source's name.

    `known` has the kinds of the columns that are expected, by name.
    """
    if isinstance(source, pd.DataFrame):
        with _named("the DataFrame"):
            options.allow("decimal")
            yield frame_table(source, options.mark), Reading(None, {"kind": "frame"})
        return
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a table is a path or a pandas DataFrame, not {type(source).__name__}.")
    with _named(source), _without_collection():
        place = _checked(source)
        reading = Reading(place)
        try:
            yield _table(place, options, reading, known or {}), reading
        except InputError as error:
            for doubt in reading.doubts:
                if doubt["code"] == "formulas":
                    raise InputError(
                        f"{error} The formulas on {listed(doubt['lines'])} were never calculated, "
                        "and so have no values. Open it in a spreadsheet and save it."
                    ) from error
            raise


@contextmanager
def _named(path: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the file.") from error
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from error


@contextmanager
def _without_collection() -> Iterator[None]:
    """Rows of cells hold no cycles, yet the garbage collector would walk them again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _checked(path: str | os.PathLike[str]) -> Path:
    place = Path(os.path.expanduser(path))  # Path.expanduser raises for an unknown ~name
    check_size(place)
    if place.suffix.lower() in NOT_READ:
        raise InputError(f"{place.suffix} files are not read. Save it as CSV, xlsx or .npy.")
    return place


def _table(path: Path, options: Options, reading: Reading, known: Mapping[str, str]) -> Table:
    if path.suffix.lower() == ".npy":
        options.allow()
        reading.form = {"kind": "npy"}
        return array_table(path)

    def laid_out(sheet: Sheet) -> Table:
        reading.form, reading.doubts = sheet.form, sheet.doubts
        reading.rows_left_out = sheet.left_out
        return replace(Layout(sheet, known).table(options.header), mark=options.mark)

    def separated(lines: list[str]) -> Table:
        return laid_out(text_sheet(lines, form, options.sep))

    if path.suffix.lower() in WORKBOOKS:
        options.allow("header", "decimal", "sheet")
        write = partial(cell_text, decimal=options.mark)
        return laid_out(workbook_sheet(path, options.sheet, write))
    options.allow("header", "decimal", "sep", "encoding")
    lines, form = lines_of(path, options.encoding)
    if is_arff(lines) and options.header is None:  # with header=, it is read as any text
        options.allow("encoding")
        return arff_table(lines, form, reading)
    return block_table(lines, separated, reading) or separated(lines)
