"""The test of two means, and Holm's correction: for published means, and for a pivot's marks."""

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
    def spread(self) -> float:
        """The deviation, or 0 if the values do not vary."""
        return self.deviation if self.varies else 0.0


@dataclass(frozen=True)
class TTest:
    """A two-sided t-test of a difference between two means."""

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


def welch_test(first: Summary, second: Summary) -> TTest:
    """Return Welch's (1947) test. Each side has several values, and at least one side varies."""
    sides = (first, second)
    errors = [side.spread / math.sqrt(side.count) for side in sides]
    standard_error = math.hypot(*errors)
    terms = [
        (error / standard_error) ** 4 / (side.count - 1)
        for error, side in zip(errors, sides, strict=True)
    ]
    return TTest(standard_error, 1 / sum(terms))  # Welch and Satterthwaite's formula


def pooled_test(first: Summary, second: Summary) -> TTest:
    """Return Student's test, which takes both sides to vary alike. At least one side varies."""
    degrees_of_freedom = first.count + second.count - 2
    parts = [
        side.spread * math.sqrt((side.count - 1) / degrees_of_freedom) for side in (first, second)
    ]
    standard_error = math.hypot(*parts) * math.sqrt(1 / first.count + 1 / second.count)
    return TTest(standard_error, degrees_of_freedom)


@dataclass(frozen=True)
class TwoSampleTest:
    """Tells two means apart only if Welch's test and the pooled one both do.

    Scores are far from normal, since runs end in a few optima. A small sample often misses a rare
    bad one, and then has too small a deviation, which misleads Welch's test. The pooled test is
    misled instead where the smaller sample truly varies more.

    Very few runs mislead both. If two optima are equally likely, then all n runs of one side reach
    the first, and all m of the other the second, with a chance of 2 / 2^(n + m). So no p-value is
    less than that.
    """

    t_tests: tuple[TTest, ...]  # none if neither side varies
    least_p_value: float

    @classmethod
    def of(cls, first: Summary, second: Summary) -> "TwoSampleTest":
        """Return the test of two samples' means."""
        t_tests = []
        if first.varies or second.varies:
            t_tests.append(pooled_test(first, second))
            if min(first.count, second.count) > 1:
                t_tests.append(welch_test(first, second))
        return cls(tuple(t_tests), 0.5 ** (first.count + second.count - 1))

    @property
    def standard_error(self) -> float:
        """The larger of the t-tests' standard errors."""
        return max(test.standard_error for test in self.t_tests)

    def p_value(self, difference: float) -> float:
        """Return the chance of so large a difference, if both samples are of one method."""
        return max([self.least_p_value, *(test.p_value(difference) for test in self.t_tests)])

    def least_significant(self, level: float) -> float:
        """Return the least difference that is significant at `level`, or infinity if none is."""
        if level < self.least_p_value:
            return math.inf
        return max(test.least_significant(level) for test in self.t_tests)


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
            p_values[position] = TwoSampleTest.of(best, summary).p_value(best.mean - summary.mean)
    rejections = holm(list(p_values.values()), ROW_LEVEL, math.comb(len(summaries), 2))
    for position, is_worse in zip(p_values, rejections, strict=True):
        if not is_worse:
            results[position] = Standing.NOT_WORSE
    return results
