"""Columns that were chosen earlier: those that a folder recorded, and those that a model needs."""

from collections.abc import Collection, Mapping

from kkexp.data.read.reading import Fact
from kkexp.data.read.table import RawTable
from kkexp.data.read.values import ColumnValues, Converter
from kkexp.errors import InputError

DOUBTS_OF_CHOICE = (
    "unit",
    "spaced",
    "maybe_id",
    "maybe_label",
    "few_values",
    "serial",
    "zero_padded",
    "alike",
)
"""The doubts that choosing the columns raises. They are carried over with the choice."""


def recorded_columns(converter: Converter, recorded: Fact) -> tuple[ColumnValues, ColumnValues]:
    """Return the features and the describing columns that were recorded, with their kinds."""
    table, reading = converter.table, converter.reading
    features = recorded["features"]
    described = recorded.get("described", dict.fromkeys(recorded["categories"], "text"))
    needed = [*features, *described, *recorded.get("row_names", [])]
    if recorded["label"] is not None:
        needed.append(recorded["label"])
    absent = [name for name in needed if name not in table.cells]
    if absent:
        raise _absent_error(table, absent, "the folder was made with")

    if recorded["form"].get("decimal_comma"):
        reading.form["decimal_comma"] = True
    reading.label = recorded["label"]
    reading.conversions = dict(recorded.get("conversions", {}))
    reading.categories_are_features = recorded.get("categories_are_features", False)
    reading.doubts += [doubt for doubt in recorded["doubts"] if doubt["code"] in DOUBTS_OF_CHOICE]
    reading.columns_left_out = {
        name: reason for name, reason in recorded["columns_left_out"].items() if name in table.cells
    }
    for name in table.cells:
        if name not in features and name != reading.label:
            reading.columns_left_out.setdefault(name, {"code": "not_needed"})
    return _converted(converter, features), _converted(converter, described)


def _converted(converter: Converter, kinds: Mapping[str, str]) -> ColumnValues:
    numbers = converter.numbers([name for name, kind in kinds.items() if kind == "number"])
    return converter.with_texts(kinds, numbers)


def model_columns(
    converter: Converter,
    kinds: Mapping[str, str],
    recorded: Fact | None,
    categories: Mapping[str, Collection[str]],
) -> ColumnValues:
    """Return a model's features from new rows, under the model's names and in its spelling."""
    table, reading = converter.table, converter.reading
    names = _matching_names(converter, list(kinds), recorded)
    _refuse_repeated_names(table, names.values(), recorded)
    used = set(names.values())
    unused = [name for name in table.cells if name not in used]
    reading.columns_left_out = {name: {"code": "not_needed"} for name in unused}

    numeric = [feature for feature, kind in kinds.items() if kind == "number"]
    conversions = recorded.get("conversions", {}) if recorded else {}
    for feature in numeric:
        _note_conversion(converter, names[feature], conversions.get(feature, {}))
    numbers = converter.numbers([names[feature] for feature in numeric])

    columns: ColumnValues = {}
    for feature, name in names.items():
        if name in numbers:
            columns[feature] = numbers[name]
        elif feature in categories:
            columns[feature] = converter.known_texts(name, categories[feature])
        else:
            columns[feature] = converter.texts(name)
    return columns


def _matching_names(
    converter: Converter, features: list[str], recorded: Fact | None
) -> dict[str, str]:
    """Return the table's column for each feature: by name, or without a header by position."""
    table, doubts = converter.table, converter.reading.doubts
    names = {feature: name for feature in features if (name := table.match(feature))}
    has_header = len(table.unnamed) < len(table.cells)
    if len(names) == len(features):
        width = len(table.cells)
        if recorded and not has_header and width not in _fitted_widths(recorded):
            # x1, x2 and so on match by position, so a column may have moved
            doubts.append({"code": "other_width", "width": width, "columns": features})
        return names
    if not has_header and len(table.cells) == len(features):
        doubts.append({"code": "by_position", "columns": features})
        return dict(zip(features, table.cells, strict=True))
    absent = [feature for feature in features if feature not in names]
    raise _absent_error(table, absent, "the model needs")


def _refuse_repeated_names(table: RawTable, names: Collection[str], recorded: Fact | None) -> None:
    """Refuse two different columns under a feature's name, as a join leaves them.

    If the fitted table had both, the first is the feature, as it was then.
    """
    fitted_names = set()
    if recorded:
        fitted_names = {*recorded["features"], *recorded["columns_left_out"], recorded["label"]}
    for repeat, name in table.repeats.items():
        is_new = name in names and repeat not in fitted_names
        if is_new and not table.series(repeat).equals(table.series(name)):
            raise InputError(
                f"two different columns are called '{name}', which the model needs. Rename or "
                "remove one of them."
            )


def _fitted_widths(recorded: Fact) -> list[int]:
    """Return the number of columns of the fitted table, with and without its label."""
    if "n_columns" in recorded["form"]:
        return [recorded["form"]["n_columns"]]
    width = len(recorded["features"]) + len(recorded["columns_left_out"])
    return [width] if recorded["label"] is None else [width, width + 1]


def _absent_error(table: RawTable, absent: list[str], who_needs: str) -> InputError:
    quoted = ", ".join(f"'{name}'" for name in absent[:30])
    return InputError(
        f"it has no column {quoted}, which {who_needs}. Its columns are "
        f"{', '.join(list(table.cells)[:30])}. Add what is missing, under that name."
    )


def _note_conversion(converter: Converter, name: str, fitted: Fact) -> None:
    """Convert a column as it was in fitting. An amount may have gained or lost its sign."""
    reading = converter.reading
    if fitted.get("code") in ("ordered", "date"):
        reading.conversions[name] = fitted
        return
    amount = converter.as_amount(name) or {}
    if amount:
        reading.conversions[name] = amount
    sign, fitted_sign = amount.get("sign"), fitted.get("sign")
    example = converter.example(name)
    if sign == fitted_sign or example is None:
        return
    if sign and fitted_sign:
        raise InputError(
            f"column '{name}' has '{example}', and the model was fitted on amounts in "
            f"{fitted_sign}. Convert them."
        )
    if "%" in (sign, fitted_sign):
        reading.doubts.append({"code": "percent", "column": name, "example": example})
