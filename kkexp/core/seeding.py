"""The starts. The order of random draws is part of the chapter's protocol: do not change it."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import each
from kkexp.core.partitions import label_type
from kkexp.core.spaces import MANY_POINTS, Space

STARTS = ("k-means++", "random_labels", "random_points")


def start(
    space: Space, weights: Floats, k: int, init: str, rngs: Sequence[Generator], *, greedy: bool
) -> Ints:
    """Return the first labels (r, n), a row for each generator.

    A `greedy` k-means++ takes the best of 2 + ln k draws for each seed point, as scikit-learn does.
    """
    trials = 2 + int(np.log(k)) if greedy else 1

    def first_labels(rng: Generator) -> Ints:
        if init == "random_labels":
            return rng.integers(k, size=space.n).astype(label_type(k))
        if init == "random_points":
            return _random_points(space, weights, k, rng)
        return plus_plus(space, weights, k, rng, trials=trials)[1]

    if space.n > MANY_POINTS:
        return np.array(each(first_labels, rngs))
    return np.array([first_labels(rng) for rng in rngs])


def _random_points(space: Space, weights: Floats, k: int, rng: Generator) -> Ints:
    """Draw k different points by their weight, and label each point with the nearest of them."""
    chances = None if weights.min() == weights.max() else weights / weights.sum()
    seeds = rng.choice(space.n, k, replace=False, p=chances)
    labels: Ints = space.distances(seeds).argmin(axis=0)
    return labels.astype(label_type(k))


def plus_plus(
    space: Space, weights: Floats, k: int, rng: Generator, *, trials: int = 1
) -> tuple[Ints, Ints]:
    """Return k-means++ seed points (k,) and each point's nearest one (n,), the earliest on a tie.

    Arthur and Vassilvitskii (2007). With several `trials`, each seed point is the draw that
    lowers the total distance most. Costs k × trials rows of the kernel matrix.
    """
    is_uniform = weights.min() == weights.max()
    seeds = [rng.integers(space.n) if is_uniform else draw(rng, weights)[0]]
    to_nearest_seed = space.distances(np.array(seeds))[0]
    labels = np.zeros(space.n, label_type(k))
    for cluster in range(1, k):
        odds = to_nearest_seed if is_uniform else to_nearest_seed * weights
        candidates = draw(rng, odds, trials)
        distances = space.distances(candidates)
        best = 0
        if trials > 1:
            best = (np.minimum(distances, to_nearest_seed) @ weights).argmin()
        np.putmask(labels, distances[best] < to_nearest_seed, cluster)
        np.minimum(to_nearest_seed, distances[best], out=to_nearest_seed)
        seeds.append(candidates[best])
    return np.array(seeds), labels


def draw(rng: Generator, odds: Floats, count: int = 1) -> Ints:
    """Draw as `rng.choice(n, count, p=odds / odds.sum())` does; uniformly if all odds are 0."""
    cumulative = odds.cumsum()
    if not cumulative[-1] > 0:
        return rng.integers(len(odds), size=count)
    places: Ints = cumulative.searchsorted(rng.random(count) * cumulative[-1], "right")
    return np.minimum(places, len(odds) - 1)
