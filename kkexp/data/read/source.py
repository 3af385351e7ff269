"""A file of any format to a table."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kkexp.data.read.arff import arff_table, is_arff
from kkexp.data.read.layout import Layout
from kkexp.data.read.reading import Reading, listed
from kkexp.data.read.sheet import Rows, check_size
from kkexp.data.read.table import Table, array_table, cell_text
from kkexp.data.read.text import lines_of, text_sheet
from kkexp.data.read.workbook import workbook_sheet
from kkexp.errors import InputError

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

    def allow(self, *keys: str) -> None:
        """Refuse any other option that is given."""
        for key, value in vars(self).items():
            if value is not None and key not in keys:
                raise InputError(f"{key}= has no effect on this kind of file. Leave it out.")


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
def opened(path: str | Path, options: Options) -> Iterator[tuple[Table, Reading]]:
    """Give a file's table and the account so far. An error within gains the file's name."""
    with _named(path):
        place = _checked(path)
        reading = Reading(place, {})
        try:
            yield _table(place, options, reading), reading
        except InputError as error:
            for doubt in reading.doubts:
                if doubt["code"] == "formulas":
                    raise InputError(
                        f"{error} The formulas on {listed(doubt['lines'])} were never calculated, "
                        "and so have no values. Open it in a spreadsheet and save it."
                    ) from error
            raise


@contextmanager
def _named(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the file.") from error
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from error


def _checked(path: str | Path) -> Path:
    place = Path(os.path.expanduser(path))  # Path.expanduser raises for an unknown ~name
    check_size(place)
    if place.suffix.lower() in NOT_READ:
        raise InputError(f"{place.suffix} files are not read. Save it as CSV, xlsx or .npy.")
    return place


def _table(path: Path, options: Options, reading: Reading) -> Table:
    mark = {"point": ".", "comma": ","}.get(options.decimal or "", options.decimal)
    if path.suffix.lower() == ".npy":
        options.allow()
        reading.form = {"kind": "npy"}
        return array_table(path)
    if path.suffix.lower() in WORKBOOKS:
        options.allow("header", "decimal", "sheet")
        sheet = workbook_sheet(path, options.sheet, partial(cell_text, decimal=mark))
    else:
        options.allow("header", "decimal", "sep", "encoding")
        lines, form = lines_of(path, options.encoding)
        if is_arff(lines) and options.header is None:  # with header=, it is read as any text
            options.allow("encoding")
            return arff_table(lines, form, reading)
        sheet = text_sheet(lines, form, options.sep)
    reading.form, reading.rows_left_out, reading.doubts = sheet.form, sheet.left_out, sheet.doubts
    table = Layout(sheet).table(options.header)
    table.mark = mark
    return table
