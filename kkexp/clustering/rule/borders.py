"""Is the border between two clusters more than a cut through one? The tests, and the words."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from kkexp.clustering.rule.result import Border
from kkexp.core.arrays import Floats, Ints

UNIFORM = 3**0.5
"""The separation of any cut through a uniform. A cut through a Gaussian scores 1.3."""

ERRORS = 2.0
"""A clear separation beats UNIFORM by this many standard errors."""

LEAST_SIZE = 5
"""Fewer rows, in all but the smallest tables, may be the tail of another cluster."""

ODD = 0.005
"""Rows are no single cloud if a test gives them a chance under this."""

DEEP = 3.5
"""A clear valley is this many standard errors deep."""

WIDE = 2.0
"""A clear gap is this many times the longest step within either cluster."""

STRONG = 1.5
"""The evidence is strong if each border has this many times what it needs."""


def separations(X: Floats, labels: Ints) -> list[Border]:
    """Measure each two clusters along their linear discriminant. X has a variance of about 1."""
    (n, d), sizes = X.shape, np.bincount(labels)
    k = len(sizes)
    means = np.eye(k)[:, labels] @ X / sizes[:, None]
    residuals = X - means[labels]
    directions = np.linalg.solve(residuals.T @ residuals / n + 0.01 * np.eye(d), means.T).T
    along = residuals @ directions.T
    spreads = np.array(
        [(along[labels == a] - along[labels == a, a, None]).std(0) for a in range(k)]
    )
    overfit = n / max(n - k - d, 1e-3)
    borders = []
    for a, b in combinations(range(k), 2):
        apart = (means[a] - means[b]) @ (directions[a] - directions[b])
        figure = apart / (spreads[a, b] + spreads[b, a] + 1e-3 * apart + 1e-300)
        needed = (UNIFORM + ERRORS * np.sqrt(1 / sizes[a] + 1 / sizes[b])) * overfit
        lone = min(sizes[a], sizes[b]) < np.clip(n // 4, 2, LEAST_SIZE)
        borders.append(Border((a, b), "separation", 0.0 if lone else float(figure), float(needed)))
    return borders


def depth(left: Floats, right: Floats) -> float:
    """Return how many standard errors fewer points lie at a border than in a band on each side.

    `left` and `right` are the two clusters' distances from it. Bands of many widths are tried.
    """
    places = np.sort(np.concatenate([-left, right]))
    widest = 2 * min(left.max(), right.max())
    widths = widest * 2 ** (-np.arange(16) / 2)
    edges = np.searchsorted(places, widths[:, None] * np.arange(-24, 25) / 4)
    counts = edges[:, 4:] - edges[:, :-4]
    before = np.maximum.accumulate(counts, axis=1)
    after = np.maximum.accumulate(counts[:, ::-1], axis=1)[:, ::-1]
    middle = np.arange(21, 24)
    flanks = np.minimum(before[:, middle - 4], after[:, middle + 4])
    luck = 0.4 * np.sqrt(len(left) * len(right) / len(places))
    return float((np.sqrt(2 * flanks) - np.sqrt(2 * (counts[:, middle] + luck + 0.5))).max())


def weakest(borders: Sequence[Border]) -> Border | None:
    """Return the least clear border, if there is any."""
    return min(borders, key=lambda border: border.clarity, default=None)


def word(borders: Sequence[Border], has_gaps: Callable[[], bool]) -> str:
    """Return the evidence for a partition, given the borders between its clusters."""
    from scipy.sparse.csgraph import connected_components

    least = min(border.clarity for border in borders)
    if least >= 1:
        return "strong" if least >= STRONG or has_gaps() else "good"
    k = max(border.pair[1] for border in borders) + 1
    joined = np.zeros((k, k))
    for border in borders:
        joined[border.pair] = not border.clear
    return "mixed" if connected_components(joined)[0] > 1 else "weak"


def one_cloud(X: Floats) -> bool:
    """Say whether X could be one Gaussian with warped axes: Mardia's tests on normal scores."""
    from scipy.special import chdtrc, ndtr, ndtri

    if (n := len(X)) < 4:
        return True
    scores = ndtri((X.argsort(axis=0).argsort(axis=0) + 0.5) / n)
    axes, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    axes = axes[:, sizes > 1e-8 * sizes[0]][:, : max(1, n // 4)]
    products, d = n * axes @ axes.T, axes.shape[1]
    skew = chdtrc(d * (d + 1) * (d + 2) / 6, abs((products * products * products).sum()) / n / 6)
    excess = np.mean(products.diagonal() ** 2) - d * (d + 2) * (n - 1) / (n + 1)
    return bool(min(skew, 2 * ndtr(-abs(excess) / np.sqrt(8 * d * (d + 2) / n))) >= ODD)
