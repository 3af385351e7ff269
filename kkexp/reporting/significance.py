"""Which of several samples of a score are as good as the best."""

from collections.abc import Sequence

import numpy as np

from kkexp.core.arrays import Floats

LEVEL = 0.05
ROUNDING = 1e-12
"""Scores that differ by less than this share of their size are equal."""


def _p_value(best: Floats, other: Floats, noise: float) -> float:
    """Return Welch's two-sided p. Where neither varies, a difference is no matter of chance."""
    from scipy.stats import ttest_ind_from_stats

    if max(np.ptp(best), np.ptp(other)) <= noise:
        return 0.0
    moments = [value for one in (best, other) for value in (one.mean(), one.std(ddof=1), len(one))]
    return float(ttest_ind_from_stats(*moments, equal_var=False).pvalue)


def among_best(samples: Sequence[Floats]) -> list[bool]:
    """Say of each sample whether its mean is the highest, or not significantly under it.

    Each is tested against the best, with Holm's correction. A single value allows no test, and then
    only a tie counts.
    """
    means = np.array([one.mean() for one in samples])
    first, noise = int(means.argmax()), ROUNDING * np.abs(means).max()
    marked = (means >= means[first] - noise).tolist()
    p_values = {
        place: 1.0 if marked[place] else _p_value(samples[first], one, noise)
        for place, one in enumerate(samples)
        if place != first and min(len(one), len(samples[first])) > 1
    }
    rejecting = True
    for rank, place in enumerate(sorted(p_values, key=p_values.__getitem__)):
        rejecting = rejecting and p_values[place] <= LEVEL / (len(p_values) - rank)
        marked[place] = not rejecting
    return list(marked)
