"""How a table is to be read, and the record of how it was. A folder stores that record.

The reader itself is in data/read/, and is imported only when there is a table to read. A line
counts from 1, as in an editor, and a column's position from 0. account.py words the codes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self
from unicodedata import normalize

Names = Sequence[str | int] | str | int | None
"""Columns as a user gives them: by name, or by position."""

FORM_SETTINGS = ("header", "sep", "decimal", "encoding", "sheet")
"""These say how one file is laid out, which another file need not share."""

FILLING = ("impute", "mean")
"""The values of missing= that fill a missing value in."""

COLUMN_SETTINGS = ("label", "features", "exclude", "describe")

WARNINGS_ABOUT_ROLES = (
    "unit",
    "spaced",
    "maybe_id",
    "maybe_label",
    "few_values",
    "serial",
    "zero_padded",
)

MOST_LINES_LISTED = 12
"""An error names this many lines and counts the rest, to stay one short paragraph."""


@dataclass(frozen=True)
class Form:
    """A source's format, and what was found about its layout."""

    kind: str  # text, arff, workbook, npy, npz, mat, libsvm, parquet or frame
    sep: str | None = None  # as sep= takes it
    encoding: str | None = None
    sheet: str | None = None
    guessed: bool = False  # whether the encoding was
    ragged: bool = False  # whether a run of tabs or spaces counted as one tab
    no_header: bool = False
    decimal_comma: bool = False
    merged: bool = False  # whether a workbook has merged cells
    hidden_sheets: bool = False

    # Of a header that does not fit, the number of its names and of the table's columns:
    names: int | None = None
    width: int | None = None

    # Of a file of matrices:
    variables: list[str] = field(default_factory=list)  # those that hold the data
    n_columns: int | None = None
    sparse: bool = False
    first_index: int | None = None  # of a LIBSVM file's columns

    # Of a DataFrame, what its table.csv cannot hold:
    types: dict[str, str] = field(default_factory=dict)
    orders: dict[str, list[str]] = field(default_factory=dict)  # of ordered categories, low first


@dataclass(frozen=True)
class Conversion:
    """How a column's cells become numbers."""

    code: str  # plain, amount, ordered or date
    sign: str = ""  # of an amount: a currency, or %
    levels: list[str] = field(default_factory=list)  # of an ordered category
    first: int = 0  # the number of its lowest level
    day_first: bool | None = None  # of dates such as 01/02/2024, if it has any


@dataclass(frozen=True)
class ReadWarning:
    """Something that may have been misread. It has the fields that its code's sentence names."""

    code: str
    column: str = ""
    columns: list[str] = field(default_factory=list)
    exclude: str = ""  # those columns, as exclude= takes them
    line: int = 0
    lines: list[int] = field(default_factory=list)
    cell: str = ""
    number: str = ""  # what that cell was read as
    example: str = ""
    values: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # spellings that are nearly alike
    n_rows: int = 0
    width: int = 0


@dataclass(frozen=True)
class Reading:
    """What was read from a table and what was left out, without the values.

    It quotes no cell of a column that is left out, since a folder may be sent to others.
    """

    form: Form
    file: str | None = None  # its name, or None for a table in memory
    n_rows: int = 0  # that are clustered
    features: dict[str, str] = field(default_factory=dict)  # each one's kind: number or text
    described: dict[str, str] = field(default_factory=dict)  # describing columns, likewise
    gaps: dict[str, int] = field(default_factory=dict)  # missing values to fill in, by feature
    conversions: dict[str, Conversion] = field(default_factory=dict)  # other than plain ones
    label: str | None = None
    row_names: list[str] = field(default_factory=list)  # the columns that tell rows apart
    columns_left_out: dict[str, str] = field(default_factory=dict)  # the code of each one's reason
    rows_left_out: dict[str, list[int]] = field(default_factory=dict)  # lines, by such a code
    warnings: list[ReadWarning] = field(default_factory=list)

    def with_warning(self, warning: ReadWarning) -> Self:
        """Return the reading with one more warning."""
        return replace(self, warnings=[*self.warnings, warning])


@dataclass(frozen=True)
class KnownColumns:
    """What the reader need not work out, since the table was read before."""

    kinds: dict[str, str]  # of the features and the describing columns
    conversions: dict[str, Conversion]
    row_names: list[str]
    form: Form  # for a DataFrame's types

    # Why they were chosen, for the account:
    left_out: dict[str, str]
    warnings: list[ReadWarning]


@dataclass(frozen=True)
class ReadOptions:
    """The settings of the reader. docs/files.md says what each does."""

    label: str | int | None = None
    features: Names = None
    exclude: Names = None
    describe: Names = None
    missing: str = "error"
    header: bool | int | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    known: KnownColumns | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Take the reader's settings from among others."""
        keys = (*COLUMN_SETTINGS, "missing", *FORM_SETTINGS)
        return cls(**{key: settings[key] for key in keys if key in settings})

    def repeating(self, reading: Reading) -> Self:
        """Return options that name the columns of an earlier reading, so that no rule chooses."""
        known = KnownColumns(
            kinds=reading.features | reading.described,
            conversions=reading.conversions,
            row_names=reading.row_names,
            form=reading.form,
            left_out=reading.columns_left_out,
            warnings=[entry for entry in reading.warnings if entry.code in WARNINGS_ABOUT_ROLES],
        )
        return replace(
            self,
            label=reading.label,
            features=reading.form.variables or list(reading.features),
            exclude=None,
            describe=list(reading.described),
            sheet=self.sheet or reading.form.sheet,
            known=known,
        )


def folded(name: str) -> str:
    """Return a name without the differences of case, width and spacing that do not count."""
    return " ".join(normalize("NFKC", name).casefold().lstrip("#").split())


def named_lines(lines: Sequence[int]) -> str:
    """Name some lines for an error, as in "lines 2, 6"."""
    if len(lines) == 1:
        return f"line {lines[0]}"
    text = "lines " + ", ".join(map(str, sorted(lines)[:MOST_LINES_LISTED]))
    if len(lines) > MOST_LINES_LISTED:
        text += f" and {len(lines) - MOST_LINES_LISTED:,} more"
    return text
