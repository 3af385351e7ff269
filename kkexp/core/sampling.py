"""Fixed random samples of rows, for steps that would cost too much on all of them."""

import numpy as np

from kkexp.core.arrays import Floats, Ints

SAMPLE = 3000
"""The most points that the local kernel's scales, spectral starts and the rules for h look at.

They take O(m²) memory and up to O(m³) time for m points: about 70 MB and a second at this size.
"""


def sample(n: int, most: int = SAMPLE) -> Ints:
    """Return up to `most` of the row numbers under n, sorted. Every call gives the same ones."""
    return np.sort(np.random.default_rng(0).permutation(n)[:most])


def unsorted_sample(n: int, most: int) -> Ints:
    """Return a different fixed sample, in random order.

    Prefer `sample`. This one remains because stored results depend on it, through Nyström's
    landmarks and the silhouette.
    """
    return np.random.default_rng(0).choice(n, min(most, n), replace=False)


def weighted_sample(weights: Floats, most: int = SAMPLE) -> tuple[Ints, Floats]:
    """Return up to `most` rows, sorted and drawn by weight, and the weight that each stands for.

    This is priority sampling (Duffield, Lund and Thorup, 2007). A row heavier than a threshold is
    sure to be drawn, and stands for itself. A lighter one also stands for those left out.

    >>> rows, _ = weighted_sample(np.array([1.0, 1e9, 1.0, 1e9]), most=2)
    >>> rows.tolist()
    [1, 3]
    """
    n = len(weights)
    if n <= most:
        return np.arange(n), weights
    priorities = weights / (1 - np.random.default_rng(0).random(n))
    order = np.argsort(-priorities, kind="stable")
    rows, threshold = np.sort(order[:most]), priorities[order[most]]
    return rows, np.maximum(weights[rows], threshold)
