"""From a table in its own units to the points that are clustered."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats, Ints
from kkexp.core.memory_budget import fits
from kkexp.errors import InputError, unknown

SCALES = ("auto", "none", "standard", "robust", "minmax")

SAME_UNIT = 4.0
"""Columns whose deviations are within this factor may be coordinates in one unit."""

SKEWED = 0.5
"""From this skewness, the usual mark of a moderate one, a column's tails are compressed."""

FEW_VALUES = 10
"""A column with no more distinct values is a rating or a code, and has no tail to treat."""

FENCE_WIDTHS = 3.0
"""The fences lie this many widths beyond the middle 80% of the values: 9 deviations, if normal."""

LEAST_STEPS = 2.0
"""A column's scale is at least this many of its steps, so that a year or a code weighs little."""

MOST_CATEGORIES = 50
"""Only the commonest values of a text column get an indicator, which bounds the table's width."""


@dataclass(frozen=True)
class ColumnTransform:
    """What is done to one column, in this order. Numbers are in the file's unit until `bend`.

    A text column has `categories`, its commonest values, and becomes an indicator of each, less
    its share. A missing value is then 0 everywhere, and so favours no category.

    Stored models hold these fields by name.
    """

    name: str
    missing: int  # how many of the fitted values were filled
    fill: float = 0.0  # with what: the median
    step: float = 0.0  # between neighbouring values, where values repeat
    wild: int = 0  # how many fitted values lay beyond the fences
    fences: tuple[float, float] = (-math.inf, math.inf)  # distances beyond them are compressed
    bend: float = 0.0  # if not 0, both tails are compressed: asinh((x - fill) / bend)
    centre: float = 0.0
    spread: float = 1.0  # the divisor
    coarse: bool = False  # whether `spread` was raised because the column has few values
    deviation: float = 0.0  # of the values within the fences, in the file's unit
    categories: tuple[str, ...] | None = None
    shares: tuple[float, ...] = ()

    def numbers(self, x: Floats) -> Floats:
        """Return a numeric column's prepared values."""
        x = np.where(np.isnan(x), self.fill, x)
        low, high = self.fences
        if ((x < low) | (x > high)).any():
            inside = np.clip(x, low, high)
            width = (high - low) / (2 * FENCE_WIDTHS + 1)
            x = inside + width * np.arcsinh((x - inside) / width)
        if self.bend:
            x = np.arcsinh((x - self.fill) / self.bend)
        return (x - self.centre) / self.spread

    def indicators(self, texts: pd.Series) -> Floats:
        """Return a text column's prepared values, (n, categories)."""
        codes = pd.Index(self.categories).get_indexer(texts.astype(str))
        centred = (codes[:, None] == np.arange(len(self.shares))) - np.array(self.shares)
        prepared: Floats = centred * texts.notna().to_numpy()[:, None] / self.spread
        return prepared


def _floats(series: pd.Series) -> Floats:
    try:
        x: Floats = series.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"column '{series.name}' has text. It must hold numbers.") from None
    if np.isinf(x).any():
        raise InputError(f"column '{series.name}' has an infinite value. Correct it or blank it.")
    return x


def _fit_numbers(series: pd.Series, scale: str) -> ColumnTransform:
    """Fit a numeric column by itself. Only scale=auto gets its centre and spread here."""
    x = _floats(series)
    known = np.sort(x[~np.isnan(x)])
    missing = len(x) - len(known)
    if not len(known):
        known = np.zeros(1)
    median = float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2
    column = ColumnTransform(series.name, missing, median, _step(known))
    if scale != "auto":
        return replace(column, deviation=_deviation(known))

    span = known[-1] - known[0]
    if 0 < span < 1e-100:
        raise InputError(f"column '{series.name}' spans only {span:g}. Rescale or exclude it.")
    low, high = _fences(known)
    tame = known[(known >= low) & (known <= high)]
    wild = len(known) - len(tame)
    column = replace(column, fences=(low, high), wild=wild, deviation=_deviation(tame))
    return _standardised(column, tame)


def _deviation(x: Floats) -> float:
    """Return the standard deviation: exactly 0 for equal values, whose mean may be rounded."""
    return float(x.std()) if np.ptp(x) else 0.0


def _step(ordered: Floats) -> float:
    """Return the median distance between neighbouring values, or 0 if no value repeats."""
    steps = np.diff(ordered)
    if steps.all() or not steps.any():
        return 0.0
    return float(np.quantile(steps[steps > 0], 0.5, method="lower"))


def _fences(ordered: Floats) -> tuple[float, float]:
    """Return the limits beyond which a value is wild."""
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    if len(distinct) <= FEW_VALUES:
        return -math.inf, math.inf
    tenth = math.ceil((len(distinct) - 1) / 10)
    low, high = distinct[tenth], distinct[-1 - tenth]
    return float(low - FENCE_WIDTHS * (high - low)), float(high + FENCE_WIDTHS * (high - low))


def _standardised(column: ColumnTransform, tame: Floats) -> ColumnTransform:
    """Compress a long tail, and standardise, given the values within the fences."""
    if not np.ptp(tame):
        return replace(column, centre=column.fill)
    standard = (tame - tame.mean()) / tame.std()
    skewness = np.mean(standard * standard * standard)
    if abs(skewness) >= SKEWED and len(np.unique(tame)) > FEW_VALUES:
        column = replace(column, bend=float(np.abs(tame - column.fill).mean()))
        tame = column.numbers(tame)
    least = LEAST_STEPS * column.step / (column.bend or 1)
    spread = float(tame.std())
    centre = float(tame.mean())
    return replace(column, centre=centre, spread=max(spread, least), coarse=least > spread)


def _unscaled(column: ColumnTransform) -> ColumnTransform:
    return replace(column, bend=0.0, centre=column.fill, spread=1.0, coarse=False)


def alike(columns: Sequence[ColumnTransform]) -> bool:
    """Say whether standardised columns look like coordinates in one unit."""
    varied = [column for column in columns if column.deviation]
    if len(varied) < 2:
        return False
    if any(column.coarse for column in varied) or all(column.bend for column in varied):
        return False
    deviations = [column.deviation for column in varied]
    return max(deviations) < SAME_UNIT * min(deviations)


def _with_scaler(
    columns: list[ColumnTransform], values: pd.DataFrame, scale: str
) -> list[ColumnTransform]:
    """Give the filled columns the centres and spreads of scikit-learn's scaler of that name."""
    from sklearn.preprocessing import RobustScaler, StandardScaler

    X = np.column_stack([column.numbers(_floats(values[column.name])) for column in columns])
    if scale == "standard":
        scaler = StandardScaler().fit(X)
        centres, spreads = scaler.mean_, scaler.scale_
    elif scale == "robust":
        scaler = RobustScaler().fit(X)
        centres, spreads = scaler.center_, scaler.scale_
    else:
        centres, spreads = X.min(axis=0), np.ptp(X, axis=0)
        spreads[spreads == 0] = 1
    fitted = zip(columns, centres.tolist(), spreads.tolist(), strict=True)
    return [replace(column, centre=centre, spread=spread) for column, centre, spread in fitted]


def _mean_variance(columns: list[ColumnTransform], values: pd.DataFrame) -> float:
    """Return the mean variance of prepared numeric columns, whatever their order or the rows'."""
    prepared = [column.numbers(_floats(values[column.name])) for column in columns]
    total = math.fsum(np.sort(x).var() for x in prepared)
    return total / len(columns) if total else 1.0


def _fit_text(texts: pd.Series, variance: float) -> ColumnTransform:
    """Scale a text column's indicators so that their variances add up to `variance`."""
    counts = texts.dropna().astype(str).value_counts().sort_index()
    kept = counts.sort_values(ascending=False, kind="stable")[:MOST_CATEGORIES]
    shares = kept.to_numpy() / max(counts.sum(), 1)
    return ColumnTransform(
        texts.name,
        missing=int(texts.isna().sum()),
        spread=math.sqrt((shares * (1 - shares)).sum() / variance) or 1.0,
        categories=tuple(kept.index),
        shares=tuple(shares.tolist()),
    )


@dataclass(frozen=True)
class Preparation:
    """Fills missing values, encodes text, scales, and makes polynomial features.

    `shared_unit` says that the numeric columns keep their geometry: none is divided or bent.
    """

    columns: tuple[ColumnTransform, ...]
    scale: str
    shared_unit: bool
    poly_features: int = 1

    @classmethod
    def fit(cls, values: pd.DataFrame, scale: str, poly_features: int = 1) -> Self:
        """Learn from columns of floats or text, which have distinct names and may lack values."""
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        if values.empty:
            raise InputError("there is nothing to cluster. Give at least one row and one feature.")
        numeric = values.select_dtypes(["number", "bool"])
        columns = [_fit_numbers(series, scale) for _, series in numeric.items()]
        shared_unit = scale == "none"
        if scale == "auto":
            shared_unit = alike(columns)
            if shared_unit:
                columns = [_unscaled(column) for column in columns]
        elif scale != "none" and columns:
            columns = _with_scaler(columns, values, scale)

        by_name = {column.name: column for column in columns}
        text_names = [name for name in values if name not in by_name]
        if text_names:
            variance = _mean_variance(columns, values)
            by_name |= {name: _fit_text(values[name], variance) for name in text_names}
        return cls(tuple(by_name[name] for name in values), scale, shared_unit, poly_features)

    def in_one_unit(self) -> Self:
        """Return what scale=auto gives if the columns, which are all numeric, share a unit."""
        return replace(self, columns=tuple(map(_unscaled, self.columns)), shared_unit=True)

    @property
    def sources(self) -> Ints:
        """For each column that `encode` gives, the place in `columns` that it comes from."""
        widths = [1 if column.categories is None else len(column.shares) for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    def cells(self, values: pd.DataFrame) -> list[tuple[ColumnTransform, Any]]:
        """Return each column with its values, found by name: floats, or a Series of text."""
        plain = values.select_dtypes(float)  # as one block, since a Series for each column is slow
        block = plain.to_numpy(float, na_value=np.nan).T
        ready = {name: x for name, x in zip(plain, block, strict=True) if not np.isinf(x).any()}

        def cells_of(column: ColumnTransform) -> Any:
            if column.name not in values:
                raise InputError(f"column '{column.name}' is missing. The clusters depend on it.")
            if column.categories is not None:
                return values[column.name]
            return ready[column.name] if column.name in ready else _floats(values[column.name])

        return [(column, cells_of(column)) for column in self.columns]

    def encode(self, values: pd.DataFrame) -> Floats:
        """Return the prepared columns, before any polynomial features are made of them."""
        parts = [
            column.numbers(cells) if column.categories is None else column.indicators(cells)
            for column, cells in self.cells(values)
        ]
        return np.column_stack(parts)

    def transform(self, values: pd.DataFrame) -> Floats:
        """Return the points (n, d). Columns are found by name, and others are ignored."""
        return polynomial(self.encode(values), self.poly_features)

    def to_json(self) -> str:
        """Return text from which `from_json` makes an equal preparation."""
        return json.dumps(self, default=vars)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote."""
        fields = json.loads(text)
        columns = []
        for stored in fields.pop("columns"):
            tuples = {key: tuple(value) for key, value in stored.items() if isinstance(value, list)}
            columns.append(ColumnTransform(**stored | tuples))
        return cls(tuple(columns), **fields)


def polynomial(X: Floats, degree: int) -> Floats:
    """Return the columns, and then all their products up to this degree."""
    if degree == 1:
        return X
    from sklearn.preprocessing import PolynomialFeatures

    count = math.comb(X.shape[1] + degree, degree) - 1
    if count > 1e6 or not fits(16 * count * len(X), None):
        raise InputError(f"poly_features={degree} makes too many features. Use a lower degree.")
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(PolynomialFeatures(degree, include_bias=False).fit_transform(X))
