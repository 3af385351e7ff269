"""When two distances or two objectives count as equal. Of tied choices, the earliest wins.

Rounding differs between a stored and a streamed kernel, and between dense and sparse rows. With
exact comparisons it would decide ties, and the same problem could get different labels.
"""

from collections.abc import Sequence

import numpy as np

from kkexp.core.arrays import Floats, Ints, label_type

DISTANCE_TOLERANCE = 2e-13
"""Squared distances that differ by under this share of the values behind them are tied.

It is about a thousand times the rounding of one value, which allows for long sums.
"""

OBJECTIVE_TOLERANCE = 1e-10
"""Objectives closer than this share of their size are tied: sums in another order differ less."""


def typical_scale(diagonal: Floats) -> float:
    """Return about the median of |K(x, x)|, from at most a thousand points."""
    scales = np.sort(np.abs(diagonal[:: 1 + len(diagonal) // 1000]))
    return float(scales[len(scales) // 2])


def tie_widths(own_scales: Floats, typical: float) -> Floats:
    """Return how far apart each point's squared distances may be and still tie.

    Rounding grows with the values that are summed. Those are a point's own, of the size
    `own_scales`, and the centres', of the size `typical`.
    """
    widths: Floats = DISTANCE_TOLERANCE * (np.abs(own_scales) + typical)
    return widths


def nearest_centre(scores: Floats, widths: Floats) -> Ints:
    """Return, for each point, the earliest centre whose score is tied with the least.

    `scores` is (..., k, n) for k centres and n points, and `widths` (n,) is from `tie_widths`.

    >>> scores = np.array([[1.0, 5.0], [1.0 - 1e-15, 4.0]])
    >>> nearest_centre(scores, np.array([1e-12, 1e-12])).tolist()
    [0, 1]
    """
    k = scores.shape[-2]
    limit = scores.min(axis=-2)
    limit += widths
    is_tied = scores <= limit[..., None, :]
    # This is is_tied.argmax(axis=-2), which NumPy is slow to do along any axis but the last.
    countdown = np.arange(k, 0, -1, dtype=label_type(k))[:, None]
    labels: Ints = k - (is_tied.view(np.int8) * countdown).max(axis=-2)
    return labels


def is_lower(objective: float, than: float) -> bool:
    """Say whether `objective` is lower by more than rounding."""
    return objective < than - OBJECTIVE_TOLERANCE * abs(than)


def earliest_least(objectives: Sequence[float]) -> int:
    """Return the index of the least objective: the earliest on a tie, and 0 if all are NaN."""
    best = 0
    for index, objective in enumerate(objectives):
        if is_lower(objective, objectives[best]):
            best = index
    return best


def earliest_least_within(objectives: Floats, tolerance: float) -> int:
    """Return the index of the earliest objective that is within `tolerance` of the least."""
    return int(np.argmax(objectives <= objectives.min() + tolerance))
