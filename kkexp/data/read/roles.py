"""Give each column its role: a feature, a describing column, a row name, the label, or none."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.data.read.columns import PLAIN, Column, Numbers, Texts, as_numbers
from kkexp.data.read.numbers import (
    DISTINCT_NUMBER_SHARE,
    MANY_ROWS,
    are_distinct_and_whole,
    are_whole,
    counts_rows,
    has_unit,
    is_number,
)
from kkexp.data.read.table import RawTable
from kkexp.data.reading import FILLING, KnownColumns, ReadOptions, ReadWarning
from kkexp.errors import InputError

NUMBERED_THING = (
    "account|booking|card|case|client|contract|cust|customer|employee|invoice|item|member|order"
    "|part|passenger|patient|phone|policy|product|record|reference|row|sample|serial|store|student"
    "|subject|ticket|transaction|user"
)
"""These tell the IDs `order number` and `userid` from the quantities `cell number` and `lipid`."""

CODE_NAME = re.compile(
    rf"(?i:(.*[\W_])?(({NUMBERED_THING})?id|idx|uid)|id[\W_].*)|.*[a-z]I[Dd]|.*(编号|序号|学号)"
)
"""Names that no quantity has, such as id, sample_id and CustomerID."""

ID_NAME = re.compile(
    rf"{CODE_NAME.pattern}|(?i:(.*[\W_])?(key|code|ref|serial|nr\.?|no\.|№)"
    rf"|.+[\W_](no|#)|.*({NUMBERED_THING})[\W_]?(no|num|number)|row|unnamed: \d+)"
    r"|.*[a-z](Key|Code|Ref|No|Nr)|index"
)
"""Those, and the names that IDs share with other things, such as Customer Key and order_no.

pandas writes `index` and `Unnamed: 0`. `NO` and `Index` are as often measurements.
"""

POSTCODE_NAME = re.compile(r"(.*[\W_])?(zip\d?|(zip|post|postal)[\W_]?code)|.*邮编", re.IGNORECASE)
"""A postcode has no leading zero in most places, and loses it in a program that stores numbers."""

ROW_NAME = re.compile(r"(.*[\W_])?name|.*(姓名|名称)", re.IGNORECASE)
LABEL_NAME = re.compile(r"\W*(labels?|class|target|cluster|species|标签|类别)", re.IGNORECASE)

DISTINCT_TEXT_SHARE = 0.95
"""Text names the rows if this share of it differs. Two people may have one name."""

MOST_CATEGORY_VALUES = 20
"""Text with more values is not taken for a category unasked: no reader could take in its shares."""

MOST_TEXT_FEATURE_VALUES = 100
"""features= takes text with up to this many values, since each becomes a column."""

CATEGORIES_PER_NUMBER = 3
"""With this many categories for each numeric column, the numbers alone would miss the table."""

MOST_CODE_VALUES = 5
"""A numeric column with at most this many values may be a code, such as a class or a year."""

FEWEST_MEASUREMENT_VALUES = 20
"""A column with this many values is a measurement. Codes stand out only beside one of those."""

MOST_CODES_WARNED_OF = 3
"""More columns of codes than this get no warning, since they are likely a survey's answers."""

SERIAL_DATES = (36_526, 51_136)
"""A spreadsheet's numbers for the years 2000 to 2039. Few measurements stay within them."""

WHY_NO_FEATURE = {
    "empty": "is empty",
    "formulas": "has formulas without values",
    "text": "is text",
    "id": "is an ID",
    "code": "is a code",
    "counter": "is a row number or an ID",
    "constant": "is the same in every row",
    "excluded": "is in exclude=",
    "described": "is in describe=",
    "not_named": "is not in features=",
}

Columns = dict[str, Column]
Converted = dict[str, Numbers | Texts]


@dataclass(frozen=True)
class Roles:
    """The columns that are used, with their values, and why each other column is no feature."""

    features: Converted
    left_out: dict[str, str]  # the code of each one's reason
    label: str | None = None
    described: Converted = field(default_factory=dict)
    row_names: list[str] = field(default_factory=list)
    warnings: list[ReadWarning] = field(default_factory=list)


def clustering_roles(
    table: RawTable, options: ReadOptions, *, categories_may_outnumber: bool
) -> Roles:
    """Choose the features, the describing columns and the row names."""
    if options.known:
        return _known_roles(table, options, options.known)
    columns = {name: Column(table, name) for name in table.cells}
    roles = _roles_by_options(table, options)
    if options.features is None:
        roles = _with_default_features(table, columns, roles, options, categories_may_outnumber)
    else:
        roles = _with_named_features(table, columns, roles, table.find(options.features))
    described = _described(table, columns, table.find(options.describe), roles.left_out)
    return replace(roles, described=described, row_names=row_names(columns, roles.left_out))


def experiment_roles(table: RawTable, options: ReadOptions, *, is_kernel_matrix: bool) -> Roles:
    """Choose the features, from columns that are taken literally."""
    if options.known:
        return _known_roles(table, options, options.known)
    columns = {name: Column(table, name, is_literal=True) for name in table.cells}
    roles = _roles_by_options(table, options)
    if options.features is not None:
        return _with_named_features(table, columns, roles, table.find(options.features))
    if is_kernel_matrix:
        return _with_matrix_features(table, columns, roles)
    return _with_default_features(table, columns, roles, options, categories_may_outnumber=False)


def _known_roles(table: RawTable, options: ReadOptions, known: KnownColumns) -> Roles:
    """Take the columns that the options name, with their known kinds."""
    label = None if options.label is None else str(options.label)
    needed = [name for name in (*known.kinds, *known.row_names, label) if name is not None]
    refuse_absent(table, [name for name in needed if name not in table.cells], "the folder")

    def convert(wanted: list[str]) -> Converted:
        # The name of a matrix stands for all of its columns, also for those that were left out.
        columns = [Column(table, name) for name in wanted if name in known.kinds]
        numeric = [column for column in columns if known.kinds[column.name] == "number"]
        conversions = {column: known.conversions.get(column.name, PLAIN) for column in numeric}
        return _numbers_or_texts(columns, as_numbers(table, conversions))

    features = convert(table.find(options.features))
    left_out = {name: reason for name, reason in known.left_out.items() if name in table.cells}
    for name in table.cells:
        if name not in features and name != label:
            left_out.setdefault(name, "not_needed")
    return Roles(
        features,
        left_out,
        label,
        described=convert(table.find(options.describe)),
        row_names=known.row_names,
        warnings=known.warnings,
    )


def refuse_absent(table: RawTable, absent: list[str], needed_by: str) -> None:
    """Refuse a table that lacks these columns, if there are any."""
    if absent:
        quoted = ", ".join(f"'{name}'" for name in absent[:30])
        raise InputError(
            f"it has no column {quoted}, which {needed_by} needs. Its columns are "
            f"{', '.join(list(table.cells)[:30])}. Add what is missing, under that name."
        )


def _roles_by_options(table: RawTable, options: ReadOptions) -> Roles:
    """Find the label, and leave out what the user has ruled out. There are no features yet."""
    label = None if options.label is None else table.find(options.label)[0]
    wanted = set(table.find(options.features))
    if label in wanted:
        raise InputError(f"'{label}' is the label. Take it out of features=.")
    ruled_out = {
        "not_named": set() if options.features is None else table.cells.keys() - wanted,
        "excluded": set(table.find(options.exclude)),
        "described": set(table.find(options.describe)),
    }
    left_out = dict.fromkeys(table.not_named, "not_named")
    for reason, names in ruled_out.items():
        left_out |= {name: reason for name in table.cells if name in names and name != label}
    return Roles({}, left_out, label)


def _remaining(columns: Columns, left_out: dict[str, str], label: str | None) -> list[Column]:
    return [column for name, column in columns.items() if name != label and name not in left_out]


def _numbers_or_texts(columns: Iterable[Column], numbers: dict[str, Numbers]) -> Converted:
    return {column.name: numbers.get(column.name) or column.texts for column in columns}


def _with_default_features(
    table: RawTable,
    columns: Columns,
    roles: Roles,
    options: ReadOptions,
    categories_may_outnumber: bool,
) -> Roles:
    """Take the numeric columns that vary, and the categories where those are too few."""
    left_out, conversions = dict(roles.left_out), {}
    for column in _remaining(columns, left_out, roles.label):
        conversion = column.conversion()
        if conversion is None:
            left_out[column.name] = _why_not_numbers(column)
        elif conversion == PLAIN and _is_id_with_letters(column):
            left_out[column.name] = "id"
        else:
            conversions[column] = conversion

    measurements = {}
    for name, numbers in as_numbers(table, conversions, offer_exclude=True).items():
        if reason := _why_no_measurement(columns[name], numbers, options.missing):
            left_out[name] = reason
        else:
            measurements[name] = numbers

    categories = _categories(columns, left_out)
    outnumber = CATEGORIES_PER_NUMBER * len(measurements) <= len(categories)
    if (categories_may_outnumber and outnumber) or not measurements:
        left_out = {name: reason for name, reason in left_out.items() if name not in categories}
    features = _numbers_or_texts(_remaining(columns, left_out, roles.label), measurements)
    _refuse_no_feature(table, features, left_out)
    warnings = _text_warnings(columns, left_out)
    warnings += _feature_warnings(table, columns, features, roles.label)
    return Roles(features, left_out, roles.label, warnings=warnings)


def _with_named_features(
    table: RawTable, columns: Columns, roles: Roles, wanted: list[str]
) -> Roles:
    """Take the columns of features=, as numbers where they can be, and else as text."""
    left_out, conversions = dict(roles.left_out), {}
    for column in _remaining(columns, left_out, roles.label):
        if conversion := column.conversion(of_dates=True):
            conversions[column] = conversion
        elif column.example is None:
            left_out[column.name] = _why_not_numbers(column)
        else:
            _check_text_feature(column, column.example)
    numbers = as_numbers(table, conversions, offer_exclude=True)
    features = _numbers_or_texts(
        [columns[name] for name in wanted if name not in left_out], numbers
    )
    _refuse_no_feature(table, features, left_out)
    return Roles(features, left_out, roles.label)


def _with_matrix_features(table: RawTable, columns: Columns, roles: Roles) -> Roles:
    """Take every numeric column, less a leading row number that makes one too many."""
    left_out, conversions = dict(roles.left_out), {}
    for column in _remaining(columns, left_out, roles.label):
        if column.is_numeric:
            conversions[column] = PLAIN
        else:
            left_out[column.name] = _why_not_numbers(column)
    numbers = as_numbers(table, conversions)
    if len(numbers) == len(table.lines) + 1:
        first = next(iter(numbers))
        if _is_id(columns[first], numbers[first].values):
            left_out[first] = "counter"
    features = _numbers_or_texts(_remaining(columns, left_out, roles.label), numbers)
    _refuse_no_feature(table, features, left_out)
    return Roles(features, left_out, roles.label, warnings=_text_warnings(columns, left_out))


def _described(
    table: RawTable, columns: Columns, wanted: list[str], left_out: dict[str, str]
) -> Converted:
    """Take the columns of describe=, and then the categories that are not features."""
    conversions = {}
    for name in wanted:
        column = columns[name]
        if column.example is None:
            raise InputError(f"column '{name}' is empty. Take it out of describe=.")
        # Levels, and a few dates such as cohorts, say more by their shares than by a mean.
        if name in table.orders:
            continue
        if conversion := column.conversion(of_dates=not _is_category(column)):
            conversions[column] = conversion
    described = [columns[name] for name in (*wanted, *_categories(columns, left_out))]
    return _numbers_or_texts(described, as_numbers(table, conversions))


def row_names(columns: Columns, left_out: dict[str, str]) -> list[str]:
    """Name the columns that tell rows apart, among those that are left out."""
    unused = [name for name in columns if name in left_out]
    return [name for name in unused if _names_rows(columns[name], left_out[name])]


def _names_rows(column: Column, reason: str) -> bool:
    if reason == "described":
        return False
    if reason in ("id", "counter") or CODE_NAME.fullmatch(column.name):
        return True
    if reason != "code" and column.is_numeric:
        if not column.plain:
            return False
        if reason == "excluded" and are_distinct_and_whole(column.plain.values):
            return True
        return _is_id(column, column.plain.values)
    texts = column.texts.values
    if ROW_NAME.fullmatch(column.name):
        return bool(texts.count())
    return texts.nunique() >= DISTINCT_TEXT_SHARE * len(texts) and not _holds_quantities(column)


def _categories(columns: Columns, left_out: dict[str, str]) -> list[str]:
    """Name the categories among the columns that nobody has excluded or asked for."""
    names = []
    for name, reason in left_out.items():
        is_unnamed_text = reason == "not_named" and not columns[name].holds_numbers
        if (reason in ("text", "code") or is_unnamed_text) and _is_category(columns[name]):
            names.append(name)
    return names


def _is_category(column: Column) -> bool:
    """Say whether a column has few values, most of them shared by several rows."""
    texts = column.texts.values
    return bool(2 <= texts.nunique() <= min(MOST_CATEGORY_VALUES, texts.count() * 2 / 3))


def _holds_quantities(column: Column) -> bool:
    """Say whether most of a text column's values are numbers with a unit, such as 12 kg."""
    if column.is_declared_text:
        return False
    texts = column.texts.values.dropna()
    return 2 * sum(map(has_unit, texts)) > len(texts)


def _is_id(column: Column, values: Floats) -> bool:
    """Say whether whole numbers nearly all differ, and their name or values show an ID.

    The order of the rows and of the columns has no part in this.
    """
    if not are_distinct_and_whole(values, DISTINCT_NUMBER_SHARE):
        return False
    table = column.table
    has_header = len(table.unnamed) < len(table.cells) and not table.variables
    lacks_name = has_header and column.name in table.unnamed
    return lacks_name or bool(ID_NAME.fullmatch(column.name)) or counts_rows(values)


def _is_id_with_letters(column: Column) -> bool:
    """Say whether a numeric column is named as an ID, and has codes such as 17b in it."""
    if not CODE_NAME.fullmatch(column.name) or column.table.types.get(column.name) == "number":
        return False
    cells = column.table.series(column.name).astype(str)
    return bool(cells.str.fullmatch(r"[\w-]*").all() and not cells.str.isdecimal().all())


def _why_not_numbers(column: Column) -> str:
    if column.example is None:
        return "formulas" if column.name in column.table.uncalculated else "empty"
    return "code" if column.is_numeric else "text"  # a code has leading zeros


def _why_no_measurement(column: Column, numbers: Numbers, missing: str) -> str | None:
    """Return the reason to leave out a numeric column, if there is one."""
    values = numbers.values
    if numbers.conversion == PLAIN:
        if _is_id(column, values):
            return "counter"
        is_named_as_code = CODE_NAME.fullmatch(column.name) or POSTCODE_NAME.fullmatch(column.name)
        if is_named_as_code and are_whole(values):
            return "code"
    if missing in FILLING:
        values = values[~np.isnan(values)]
    return "constant" if (values == values[0]).all() else None


def _check_text_feature(column: Column, example: str) -> None:
    """Refuse text that would not work as a category."""
    n_values = column.texts.values.nunique()
    is_quantity = has_unit(example) and _holds_quantities(column) and not _is_category(column)
    if is_quantity or n_values > MOST_TEXT_FEATURE_VALUES:
        raise InputError(
            f"column '{column.name}' is text with {n_values:,} values, such as '{example[:40]}'. "
            "Write it as plain numbers or as a few categories, or take it out of features=."
        )


def _refuse_no_feature(table: RawTable, features: Converted, left_out: dict[str, str]) -> None:
    """Refuse a table without features, and offer only what could help."""
    if features:
        return
    reasons = set(left_out.values())
    problem = "no column is left to cluster by"
    if reasons == {"constant"}:
        problem = f"its rows are identical, so {problem}"
    remedy = "It needs numbers that vary, or text with few values."
    if "counter" in reasons:
        remedy += " To use a row number, name it in features=."
    elif len(table.cells) == 1 and table.form.sep and reasons == {"text"}:
        remedy += " If that is several cells, name their separator with sep=."
    clauses = [f"'{name}' {WHY_NO_FEATURE[reason]}" for name, reason in left_out.items()]
    raise InputError(f"{problem}: {'; '.join(clauses[:12]) or 'it has no other'}. {remedy}")


def _text_warnings(columns: Columns, left_out: dict[str, str]) -> list[ReadWarning]:
    """Warn of the columns that are left out as text, though they nearly hold numbers."""
    warnings = []
    for name, reason in left_out.items():
        column = columns[name]
        if reason != "text" or column.is_declared_text or CODE_NAME.fullmatch(name):
            continue
        example = column.example or ""
        words = example.split()
        if has_unit(example) and _holds_quantities(column):
            warnings.append(ReadWarning("unit", name))
        elif column.table.form.sep == "tab" and len(words) > 1 and all(map(is_number, words)):
            warnings.append(ReadWarning("spaced", name))
    return warnings


def _feature_warnings(
    table: RawTable, columns: Columns, features: Converted, label: str | None
) -> list[ReadWarning]:
    """Warn of features that the rules chose, and that may be IDs, classes, codes or dates."""
    numeric = {name: feature for name, feature in features.items() if isinstance(feature, Numbers)}
    plain = {name: each.values for name, each in numeric.items() if each.conversion == PLAIN}
    warnings = []

    first = next(name for name in table.cells if name != label)
    is_among_others = first in plain and len(features) > 1 and len(table.lines) >= MANY_ROWS
    if is_among_others and are_distinct_and_whole(plain[first]):
        warnings.append(ReadWarning("maybe_id", first, exclude=table.override_word(first)))

    named_like_label = [name for name in features if LABEL_NAME.fullmatch(name)]
    if named_like_label and label is None and len(features) > 1:
        warnings.append(ReadWarning("maybe_label", named_like_label[0]))
    elif codes := _codes_beside_measurements(numeric):
        words = ",".join(map(table.override_word, codes))
        warnings.append(ReadWarning("few_values", columns=codes, exclude=words))

    first_day, last_day = SERIAL_DATES
    for name, values in plain.items():
        if first_day <= np.nanmin(values) and np.nanmax(values) <= last_day and are_whole(values):
            warnings.append(ReadWarning("serial", name, exclude=table.override_word(name)))
        elif columns[name].has_leading_zeros:  # in an experiment
            warnings.append(ReadWarning("zero_padded", name, exclude=table.override_word(name)))
    return warnings


def _codes_beside_measurements(features: dict[str, Numbers]) -> list[str]:
    """Name the features with few values, such as a year, if they stand out among the others."""
    counts = {}
    for name, feature in features.items():
        counts[name] = len(pd.unique(feature.values[~np.isnan(feature.values)]))
    codes = [name for name, count in counts.items() if count <= MOST_CODE_VALUES]
    has_measurement = any(count >= FEWEST_MEASUREMENT_VALUES for count in counts.values())
    return codes if has_measurement and len(codes) <= MOST_CODES_WARNED_OF else []
