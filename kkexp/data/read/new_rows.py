"""Find a model's features among the columns of new rows, and read them as they were fitted."""

from collections.abc import Collection, Mapping

from kkexp.data.read.columns import PLAIN, Column, as_numbers
from kkexp.data.read.roles import Converted, Roles, refuse_absent, row_names
from kkexp.data.read.table import RawTable
from kkexp.data.reading import Conversion, Reading, ReadWarning
from kkexp.errors import InputError


def model_roles(
    table: RawTable, fitted: Reading, categories: Mapping[str, Collection[str]]
) -> Roles:
    """Return the features under the model's names, and with its spelling of each category."""
    columns = {name: Column(table, name) for name in table.cells}
    names, warnings = _matching_names(table, fitted)
    used = set(names.values())
    _refuse_repeated_names(table, used, fitted)

    conversions = {}
    for feature, name in names.items():
        if fitted.features[feature] == "number":
            column, conversion = columns[name], fitted.conversions.get(feature, PLAIN)
            if conversion.code in ("plain", "amount"):  # which may have gained or lost its sign
                warnings += _compare_signs(column, conversion.sign)
                conversion = (
                    Conversion("amount", column.amount_sign) if column.amount_sign else PLAIN
                )
            conversions[column] = conversion
    numbers = as_numbers(table, conversions)

    features: Converted = {}
    for feature, name in names.items():
        features[feature] = numbers.get(name) or columns[name].spelled_as(categories[feature])

    left_out = {name: "not_needed" for name in table.cells if name not in used}
    # A few new rows may not show that a column is an ID.
    shown = {*row_names(columns, left_out), *fitted.row_names}
    in_order = [name for name in left_out if name in shown]
    return Roles(features, left_out, row_names=in_order, warnings=warnings)


def _matching_names(table: RawTable, fitted: Reading) -> tuple[dict[str, str], list[ReadWarning]]:
    """Return the table's column for each feature: by name, or without a header by position."""
    features, width = list(fitted.features), len(table.cells)
    has_header = len(table.unnamed) < width
    names = {feature: name for feature in features if (name := table.match(feature))}
    absent = [feature for feature in features if feature not in names]
    if absent and not has_header and width == len(features):
        by_position = dict(zip(features, table.cells, strict=True))
        return by_position, [ReadWarning("by_position", columns=features)]
    refuse_absent(table, absent, "the model")
    if not has_header and width not in _fitted_widths(fitted):
        # x1, x2 and so on match by position, so a column may have moved.
        return names, [ReadWarning("other_width", columns=features, width=width)]
    return names, []


def _fitted_widths(fitted: Reading) -> list[int]:
    """Return the number of columns of the fitted table, with and without its label."""
    if fitted.form.n_columns:
        return [fitted.form.n_columns]
    width = len(fitted.features) + len(fitted.columns_left_out)
    return [width] if fitted.label is None else [width, width + 1]


def _refuse_repeated_names(table: RawTable, used: Collection[str], fitted: Reading) -> None:
    """Refuse two different columns under a feature's name, as a join leaves them.

    If the fitted table had both, the first is the feature, as it was then.
    """
    fitted_names = {*fitted.features, *fitted.columns_left_out, fitted.label}
    for repeat, name in table.repeats.items():
        is_new = name in used and repeat not in fitted_names
        if is_new and not table.series(repeat).equals(table.series(name)):
            raise InputError(
                f"two different columns are called '{name}', which the model needs. Rename or "
                "remove one of them."
            )


def _compare_signs(column: Column, fitted_sign: str) -> list[ReadWarning]:
    """Refuse another currency, and warn of a percent sign that only one of the tables has."""
    sign = column.amount_sign
    if sign == fitted_sign or column.example is None:
        return []
    if sign and fitted_sign:
        raise InputError(
            f"column '{column.name}' has '{column.example}', and the model was fitted on amounts "
            f"in {fitted_sign}. Convert them."
        )
    if "%" in (sign, fitted_sign):
        return [ReadWarning("percent", column.name, example=column.example)]
    return []
