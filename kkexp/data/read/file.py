"""The user's own file as a dataset. docs/files.md has the rules."""

from collections.abc import Sequence

from kkexp.data.dataset import Dataset
from kkexp.data.read.columns import Columns
from kkexp.data.read.source import Options, opened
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
    """Read a CSV, TSV or whitespace table, an ARFF file, an xlsx workbook or a .npy array."""
    if not path:
        raise InputError("dataset=file needs the file. Give it as dataset.path=FILE.")
    options = Options(header, sep, decimal, encoding, sheet)
    with opened(path, options) as (table, reading):
        return Columns(table, reading).dataset(label, features, drop=missing == "drop")
