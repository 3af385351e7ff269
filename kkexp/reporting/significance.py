"""Welch's t-test and Holm's correction, for published means and for the rows of a pivot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from kkexp.core.arrays import Floats

FLOAT_NOISE = 1e-12
"""Scores that differ by less than this share of their size are equal: only rounding parts them."""

ROW_LEVEL = 0.05
"""The chance that a row of equally good methods has one that is called worse."""


@dataclass(frozen=True)
class Summary:
    """The mean and the sample standard deviation of some values. One value's deviation is NaN."""

    mean: float
    deviation: float
    count: int

    @classmethod
    def of(cls, values: Floats) -> "Summary":
        """Sum up at least one value."""
        if len(values) == 1:
            return cls(float(values[0]), math.nan, 1)
        shifted = values - values[0]  # so that equal values give exactly 0
        return cls(float(values.mean()), float(shifted.std(ddof=1)), len(values))

    @property
    def varies(self) -> bool:
        """Whether there are several values, and they differ."""
        return self.deviation > FLOAT_NOISE * abs(self.mean)

    @property
    def variance_of_mean(self) -> float:
        """The square of the mean's standard error."""
        return self.deviation**2 / self.count


@dataclass(frozen=True)
class WelchTest:
    """The two-sided test of a difference between two means (Welch, 1947)."""

    standard_error: float
    degrees_of_freedom: float

    def p_value(self, difference: float) -> float:
        """Return the chance of so large a difference, if the true means are equal."""
        from scipy.special import stdtr  # scipy.stats takes far longer to import

        return float(2 * stdtr(self.degrees_of_freedom, -abs(difference) / self.standard_error))

    def least_significant(self, level: float) -> float:
        """Return the difference whose p-value is `level`."""
        from scipy.special import stdtrit

        return float(-stdtrit(self.degrees_of_freedom, level / 2) * self.standard_error)


def welch_test(first: Summary, second: Summary) -> WelchTest | None:
    """Return the test of two means, or None if neither side varies, so that chance plays no part.

    Equal values count as one exact value, which makes this the one-sample t-test of the other
    side. A single run is not exact: it is taken to vary as much as the other side's runs.
    """
    varying = [side for side in (first, second) if side.varies]
    if not varying:
        return None
    if min(first.count, second.count) == 1:
        (several,) = varying
        return WelchTest(several.deviation * math.sqrt(1 + 1 / several.count), several.count - 1)
    variance = sum(side.variance_of_mean for side in varying)
    terms = [(side.variance_of_mean / variance) ** 2 / (side.count - 1) for side in varying]
    return WelchTest(math.sqrt(variance), 1 / sum(terms))  # Welch and Satterthwaite's formula


def holm(p_values: Sequence[float], level: float, family_size: int) -> list[bool]:
    """Say which tests reject, with a chance of at most `level` that any does so falsely.

    This is Holm's (1979) correction. The family may have more tests than were made.
    """
    rejects = [False] * len(p_values)
    for rank, test in enumerate(np.argsort(p_values)):
        if p_values[test] > level / (family_size - rank):
            break
        rejects[test] = True
    return rejects


class Standing(Enum):
    """How a method stands among those of its row."""

    BEST = auto()
    NOT_WORSE = auto()  # than the best, as far as the test can tell
    OTHER = auto()  # significantly worse, or a single value that allows no test


def standings(summaries: Sequence[Summary], *, higher_is_better: bool = True) -> list[Standing]:
    """Test each method against the one with the best mean.

    The best is chosen from the same data, so any pair might have been tested. The correction is
    therefore over all pairs. Over only the tests that are made, ten equal methods would have one
    called worse in 12% of rows.
    """
    choose = max if higher_is_better else min
    best = choose(summaries, key=lambda summary: summary.mean)
    results = [Standing.OTHER] * len(summaries)
    p_values = {}
    for position, summary in enumerate(summaries):
        if math.isclose(summary.mean, best.mean, rel_tol=FLOAT_NOISE):
            results[position] = Standing.BEST
        elif min(best.count, summary.count) > 1:
            test = welch_test(best, summary)
            p_values[position] = test.p_value(best.mean - summary.mean) if test else 0.0
    rejections = holm(list(p_values.values()), ROW_LEVEL, math.comb(len(summaries), 2))
    for position, is_worse in zip(p_values, rejections, strict=True):
        if not is_worse:
            results[position] = Standing.NOT_WORSE
    return results
