"""From a table in its own units to the points that are clustered. See docs/choosing.md."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kkexp.core.arrays import Floats
from kkexp.core.machine import fits
from kkexp.errors import InputError, unknown

SCALES = ("auto", "none", "standard", "robust")

SAME_UNIT = 4.0
"""Columns whose deviations are within this factor are taken to share a unit."""

SKEWED = 0.5
FEW_VALUES = 10
"""A column with more skew and more distinct values than these is an amount with a long tail."""

WILD = 3.0
"""A value is wild if it lies this many widths beyond the middle 80% of the distinct values."""

STEPS = 2.0
"""A column's scale is at least this many of its steps, so that a year or a code weighs little."""

MOST_CATEGORIES = 50


@dataclass(frozen=True)
class Column:
    """What is done to one column, in this order. Numbers are in the file's unit until `bend`.

    A text column has `categories`, its commonest values, and becomes an indicator of each, less
    its share. A missing value is then 0 everywhere, and so favours no category.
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
            width = (high - low) / (2 * WILD + 1)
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


def _floats(column: pd.Series) -> Floats:
    try:
        x: Floats = (
            column.to_numpy() if column.dtype == float else column.to_numpy(float, na_value=np.nan)
        )
    except (TypeError, ValueError):
        raise InputError(f"column '{column.name}' has text. It must hold numbers.") from None
    if np.isinf(x).any():
        raise InputError(f"column '{column.name}' has an infinite value. Correct it or blank it.")
    return x


def _fenced(column: Column, x: Floats) -> tuple[Column, Floats]:
    """Return the column with its fences, and those of the sorted values that lie within them."""
    distinct = x[np.append(True, x[1:] > x[:-1])]
    outer = math.ceil((len(distinct) - 1) / 10)
    low, high = distinct[outer], distinct[-1 - outer]
    if len(distinct) <= FEW_VALUES:
        return column, x
    fences = float(low - WILD * (high - low)), float(high + WILD * (high - low))
    tame = x[(x >= fences[0]) & (x <= fences[1])]
    return replace(column, fences=fences, wild=len(x) - len(tame)), tame


def _on_own_scale(column: Column, x: Floats) -> Column:
    """Compress a long tail, and standardise. `x` has no wild value."""
    if not np.ptp(x):
        return replace(column, centre=column.fill)
    standard = (x - x.mean()) / x.std()
    if abs(np.mean(standard * standard * standard)) >= SKEWED and len(np.unique(x)) > FEW_VALUES:
        column = replace(column, bend=float(np.abs(x - column.fill).mean()))
        x = column.numbers(x)
    least = STEPS * column.step / (column.bend or 1)
    spread = float(x.std())
    return replace(column, centre=float(x.mean()), spread=max(spread, least), coarse=least > spread)


def _unscaled(column: Column) -> Column:
    return replace(column, bend=0.0, centre=column.fill, spread=1.0, coarse=False)


def _alike(columns: Sequence[Column]) -> bool:
    """Say whether columns, each on its own scale, look like coordinates in one unit."""
    varied = [column for column in columns if column.deviation]
    if len(varied) < 2 or any(c.coarse for c in varied) or all(c.bend for c in varied):
        return False
    return max(c.deviation for c in varied) < SAME_UNIT * min(c.deviation for c in varied)


def _fit_numbers(
    values: pd.DataFrame, scale: str, shared: bool | None
) -> tuple[list[Column], bool]:
    columns, known = [], []
    for name, series in values.items():
        x = _floats(series)
        missing = int(np.isnan(x).sum())
        x = np.sort(x)[: len(x) - missing] if missing < len(x) else np.zeros(1)
        if scale == "auto" and 0 < x[-1] - x[0] < 1e-100:
            raise InputError(f"column '{name}' spans only {x[-1] - x[0]:g}. Rescale or exclude it.")
        steps = np.diff(x)
        repeats = steps.any() and not steps.all()
        step = float(np.quantile(steps[steps > 0], 0.5, method="lower")) if repeats else 0.0
        column = Column(name, missing, float(x[(len(x) - 1) // 2] + x[len(x) // 2]) / 2, step)
        column, x = _fenced(column, x) if scale == "auto" else (column, x)
        columns.append(replace(column, deviation=float(x.std()) if np.ptp(x) else 0.0))
        known.append(x)
    if scale != "auto":
        return _plain(columns, values, scale), scale == "none"
    own = [_on_own_scale(column, x) for column, x in zip(columns, known, strict=True)]
    if not (_alike(own) if shared is None else shared):
        return own, False
    return [_unscaled(column) for column in own], True


def _plain(columns: list[Column], values: pd.DataFrame, scale: str) -> list[Column]:
    """Give the filled columns the centres and spreads of scikit-learn's scalers."""
    if scale == "none" or not columns:
        return columns
    from sklearn.preprocessing import RobustScaler, StandardScaler

    X = np.column_stack([column.numbers(_floats(values[column.name])) for column in columns])
    scaler = (StandardScaler() if scale == "standard" else RobustScaler()).fit(X)
    centres = scaler.mean_ if scale == "standard" else scaler.center_
    fitted = zip(columns, centres.tolist(), scaler.scale_.tolist(), strict=True)
    return [replace(column, centre=centre, spread=spread) for column, centre, spread in fitted]


def _fit_text(texts: pd.Series, variance: float) -> Column:
    """Scale the indicators so that their variances add up to that of one column."""
    counts = texts.dropna().astype(str).value_counts().sort_index()
    kept = counts.sort_values(ascending=False, kind="stable")[:MOST_CATEGORIES]
    shares = kept.to_numpy() / max(counts.sum(), 1)
    spread = math.sqrt((shares * (1 - shares)).sum() / variance) or 1.0
    missing = int(texts.isna().sum())
    return Column(
        texts.name, missing, spread=spread, categories=(*kept.index,), shares=(*shares.tolist(),)
    )


@dataclass(frozen=True)
class Preparation:
    """Fills gaps, encodes text, scales, and makes polynomial features.

    `shared_unit` says that the numeric columns keep their geometry: none is divided or bent.
    """

    columns: tuple[Column, ...]
    scale: str
    shared_unit: bool
    poly_features: int = 1

    @classmethod
    def fit(
        cls, values: pd.DataFrame, scale: str, poly_features: int = 1, shared: bool | None = None
    ) -> Self:
        """Learn from columns of floats or text, which have distinct names and may have gaps.

        With scale=auto, `shared` says whether the numbers share a unit. By default their
        deviations decide.
        """
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        if values.empty:
            raise InputError("there is nothing to cluster. Give at least one row and one feature.")
        numeric = values.select_dtypes(["number", "bool"])
        columns, shared = _fit_numbers(numeric, scale, shared)
        fitted = {column.name: column for column in columns}
        if texts := [name for name in values if name not in fitted]:
            variances = [np.sort(c.numbers(_floats(values[c.name]))).var() for c in columns]
            variance = math.fsum(variances) / max(len(columns), 1) or 1.0
            fitted |= {name: _fit_text(values[name], variance) for name in texts}
        return cls(tuple(fitted[name] for name in values), scale, shared, poly_features)

    @property
    def alike(self) -> bool:
        """Whether scale=auto would by itself take the numeric columns to share a unit."""
        return self.scale == "auto" and _alike(self.columns)

    def in_one_unit(self, values: pd.DataFrame) -> Self:
        """Return what scale=auto fits on the same values if they share a unit."""
        if any(column.categories is not None for column in self.columns):
            return self.fit(values, "auto", self.poly_features, shared=True)
        return replace(self, columns=(*map(_unscaled, self.columns),), shared_unit=True)

    def cells(self, values: pd.DataFrame) -> list[tuple[Column, Any]]:
        """Return each column with its values, found by name: floats, or a Series of text."""
        plain = values.select_dtypes(float)  # as one block, since a Series for each column is slow
        block = plain.to_numpy(float, na_value=np.nan).T
        ready = {name: x for name, x in zip(plain, block, strict=True) if not np.isinf(x).any()}

        def of(column: Column) -> Any:
            if column.name not in values:
                raise InputError(f"column '{column.name}' is missing. The clusters depend on it.")
            if column.categories is not None:
                return values[column.name]
            return ready[column.name] if column.name in ready else _floats(values[column.name])

        return [(column, of(column)) for column in self.columns]

    def transform(self, values: pd.DataFrame, dither: np.random.Generator | None = None) -> Floats:
        """Return the points (n, d). Columns are found by name, and others are ignored.

        `dither` spreads each value over its step, and draws each missing number from its column,
        so that neither rounding nor filling looks like a cluster.
        """
        parts = []
        for column, cells in self.cells(values):
            if column.categories is None:
                part = column.numbers(_dithered(cells, column.step, dither) if dither else cells)
            else:
                part = column.indicators(cells)
                if dither:
                    part += dither.uniform(-0.5, 0.5, part.shape) * math.sqrt(2) / column.spread
            parts.append(part)
        return polynomial(np.column_stack(parts), self.poly_features)

    def to_json(self) -> str:
        """Return text from which `from_json` makes an equal preparation."""
        return json.dumps(self, default=vars)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote."""
        fields = json.loads(text)
        for column in fields["columns"]:
            column |= {key: tuple(v) for key, v in column.items() if isinstance(v, list)}
        return cls(tuple(Column(**column) for column in fields.pop("columns")), **fields)


def _dithered(x: Floats, step: float, rng: np.random.Generator) -> Floats:
    gaps = np.isnan(x)
    if gaps.any() and not gaps.all():
        x = np.where(gaps, rng.choice(x[~gaps], len(x)), x)
    return x + step * rng.uniform(-0.5, 0.5, len(x))


def polynomial(X: Floats, degree: int) -> Floats:
    """Return all products of the columns, up to this degree."""
    if degree == 1:
        return X
    from sklearn.preprocessing import PolynomialFeatures

    count = math.comb(X.shape[1] + degree, degree) - 1
    if count > 1e6 or not fits(16 * count * len(X), None):
        raise InputError(f"poly_features={degree} makes too many features. Use a lower degree.")
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(PolynomialFeatures(degree, include_bias=False).fit_transform(X))
