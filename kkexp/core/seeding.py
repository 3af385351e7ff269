"""The starts. The order of random draws is part of the chapter's protocol: do not change it."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import each
from kkexp.core.partitions import label_type
from kkexp.core.spaces import LONG, Space

STARTS = ("k-means++", "random_labels", "random_points")


def draw(rng: Generator, odds: Floats, count: int = 1) -> Ints:
    """Draw as `rng.choice(n, count, p=odds / odds.sum())` does; uniformly if all odds are 0."""
    ladder = odds.cumsum()
    if not ladder[-1] > 0:
        return rng.integers(len(odds), size=count)
    drawn: Ints = ladder.searchsorted(rng.random(count) * ladder[-1], "right")
    return np.minimum(drawn, len(odds) - 1)


def plus_plus(
    space: Space, weights: Floats, k: int, rng: Generator, *, trials: int = 1
) -> tuple[Ints, Ints]:
    """Return k-means++ seed points (k,) and each point's nearest one (n,), the earliest on a tie.

    Arthur and Vassilvitskii (2007). With several `trials`, each seed point is the draw that
    lowers the total distance most. Costs k x trials rows of the kernel matrix.
    """
    uniform = weights.min() == weights.max()
    seeds = [rng.integers(space.n) if uniform else draw(rng, weights)[0]]
    nearest = space.distances(np.array(seeds))[0]
    labels = np.zeros(space.n, label_type(k))
    for cluster in range(1, k):
        drawn = draw(rng, nearest if uniform else nearest * weights, trials)
        distances = space.distances(drawn)
        best = (np.minimum(distances, nearest) @ weights).argmin() if trials > 1 else 0
        np.putmask(labels, distances[best] < nearest, cluster)
        np.minimum(nearest, distances[best], out=nearest)
        seeds.append(drawn[best])
    return np.array(seeds), labels


def start(
    space: Space, weights: Floats, k: int, init: str, rngs: Sequence[Generator], *, greedy: bool
) -> Ints:
    """Return the first labels (r, n), a row for each generator."""
    trials = 2 + int(np.log(k)) if greedy else 1

    def one(rng: Generator) -> Ints:
        if init == "random_labels":
            return rng.integers(k, size=space.n).astype(label_type(k))
        if init == "random_points":
            odds = None if weights.min() == weights.max() else weights / weights.sum()
            seeds = rng.choice(space.n, k, replace=False, p=odds)
            labels: Ints = space.distances(seeds).argmin(axis=0)
            return labels.astype(label_type(k))
        return plus_plus(space, weights, k, rng, trials=trials)[1]

    return np.array(each(one, rngs) if space.n > LONG else [one(rng) for rng in rngs])
