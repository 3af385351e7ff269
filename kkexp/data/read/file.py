"""The user's own file as a dataset. docs/files.md has the rules."""

from collections.abc import Sequence
from pathlib import Path

from kkexp.data.dataset import Dataset
from kkexp.data.read import sheet as sheets
from kkexp.data.read.columns import Columns
from kkexp.data.read.layout import Layout
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError


def file(
    path: str | None = None,
    *,
    label: str | None = None,
    features: Sequence[str] | None = None,
    missing: str = "error",
    header: bool | int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a CSV, TSV or whitespace table, an xlsx workbook or a .npy array."""
    if not path:
        raise InputError("dataset=file needs the file. Give it as dataset.path=FILE.")
    place, mark = Path(path).expanduser(), {"point": ".", "comma": ","}.get(decimal or "", decimal)
    ending = place.suffix.lower()
    unused: dict[str, object] = {"sheet": sheet} if ending not in (".xlsx", ".xlsm") else {}
    unused |= {"sep": sep, "encoding": encoding} if ending in sheets.LIMITS_MB else {}
    unused |= {"header": header, "decimal": decimal} if ending == ".npy" else {}
    try:
        for key in (key for key, value in unused.items() if value is not None):
            raise InputError(f"{key}= has no effect on this kind of file. Leave it out.")
        sheets.check_size(place)
        if ending in (".xls", ".ods", ".numbers", ".parquet", ".npz", ".json", ".gz", ".zip"):
            raise InputError(f"{ending} files are not read. Save it as CSV, xlsx or .npy.")
        if ending == ".npy":
            columns = Columns(sheets.array_table(place), Reading(place, {"kind": "npy"}))
        else:
            if ending in sheets.LIMITS_MB:
                found = sheets.excel_sheet(place, sheet, mark)
            else:
                found = sheets.text_sheet(place, encoding, sep)
            layout = Layout(found)
            table = layout.table(header)
            form = found.form | {"no_header": not any(table.columns)}
            reading = Reading(place, form, layout.left_out, doubts=layout.doubts)
            columns = Columns(table, reading, mark, found.sep)
        return columns.dataset(label, features, drop=missing == "drop")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the file.") from error
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from error
