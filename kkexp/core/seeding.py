"""The labels that a run starts from: k-means++, random points or random labels.

The order of the random draws, and the exact comparison of distances, are part of the chapter's
protocol. A change to either changes the published tables.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Floats, Ints, label_type
from kkexp.core.spaces import MANY_POINTS, Space
from kkexp.core.threads import parallel_map

STARTS = ("k-means++", "random_labels", "random_points")


def initial_labels(
    space: Space, weights: Floats, k: int, init: str, rngs: Sequence[Generator], *, greedy: bool
) -> Ints:
    """Return labels (r, n) by the start that `init` names, a row for each generator.

    A `greedy` k-means++ takes the best of 2 + ln k draws for each centre, as scikit-learn does.
    """
    trials = 2 + int(np.log(k)) if greedy else 1

    def draw_labels(rng: Generator) -> Ints:
        if init == "random_labels":
            return rng.integers(k, size=space.n).astype(label_type(k))
        if init == "random_points":
            return _random_points(space, weights, k, rng)
        _, labels = kmeans_plus_plus(space, weights, k, rng, trials=trials)
        return labels

    if space.n > MANY_POINTS:
        return np.array(parallel_map(draw_labels, rngs))
    return np.array([draw_labels(rng) for rng in rngs])


def _random_points(space: Space, weights: Floats, k: int, rng: Generator) -> Ints:
    """Draw k different points by their weight, and label each point with the nearest of them."""
    is_uniform = weights.min() == weights.max()
    probabilities = None if is_uniform else weights / weights.sum()
    centres = rng.choice(space.n, k, replace=False, p=probabilities)
    labels: Ints = space.distances(centres).argmin(axis=0)
    return labels.astype(label_type(k))


def kmeans_plus_plus(
    space: Space, weights: Floats, k: int, rng: Generator, *, trials: int = 1
) -> tuple[Ints, Ints]:
    """Return the points (k,) that k-means++ takes as centres, and each point's nearest one (n,).

    Each centre is drawn with odds of weight × squared distance to the nearest centre so far (Arthur
    and Vassilvitskii, 2007). With several `trials`, it is the draw that lowers the total of those
    most. This costs k × trials rows of the kernel matrix.
    """
    is_uniform = weights.min() == weights.max()
    centres = [rng.integers(space.n) if is_uniform else weighted_draw(rng, weights)[0]]
    nearest_distances = space.distances(np.array(centres))[0]
    labels = np.zeros(space.n, label_type(k))
    for cluster in range(1, k):
        odds = nearest_distances if is_uniform else nearest_distances * weights
        candidates = weighted_draw(rng, odds, trials)
        distances = space.distances(candidates)
        best = 0
        if trials > 1:
            best = (np.minimum(distances, nearest_distances) @ weights).argmin()
        np.putmask(labels, distances[best] < nearest_distances, cluster)
        np.minimum(nearest_distances, distances[best], out=nearest_distances)
        centres.append(candidates[best])
    return np.array(centres), labels


def weighted_draw(rng: Generator, odds: Floats, count: int = 1) -> Ints:
    """Draw as `rng.choice(n, count, p=odds / odds.sum())` does, or uniformly if all odds are 0."""
    cumulative = odds.cumsum()
    if not cumulative[-1] > 0:
        return rng.integers(len(odds), size=count)
    indices: Ints = cumulative.searchsorted(rng.random(count) * cumulative[-1], "right")
    return np.minimum(indices, len(odds) - 1)
