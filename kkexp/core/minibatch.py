"""Mini-batch k-means with a decaying step size, as the article on k-means variants has it."""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks, squared_norms
from kkexp.core.points import Points, as_points, centre_of, products, subtract
from kkexp.core.seeding import kmeans_plus_plus
from kkexp.core.spaces import Explicit

STEP_DECAY = 0.9
"""Each step's size is this share of the last one's. The value is the article's."""


def minibatch(X: Points, k: int, seed: int, *, steps: int, batch_size: int) -> Ints:
    """Return labels (n,) for X (n, d), in O((n + steps × batch_size) k d) time.

    After a k-means++ start, each step draws a batch without replacement. A centre with points in
    the batch moves to (1 - η) itself + η their mean; η starts at 1 and shrinks by 0.9 a step.
    """
    X = as_points(X)
    X = subtract(X, centre_of(X))
    n = X.shape[0]
    rng = np.random.default_rng(seed)
    space = Explicit(X)
    first_centres, _ = kmeans_plus_plus(space, np.ones(n), k, rng)
    centres = space.vectors(first_centres)
    for step in range(steps):
        batch = X[rng.choice(n, min(batch_size, n), replace=False)]
        is_member = _nearest(batch, centres) == np.arange(k)[:, None]
        has_points = is_member.any(axis=1)
        is_member = is_member[has_points]
        means = is_member @ batch / is_member.sum(axis=1, keepdims=True)
        centres[has_points] += STEP_DECAY**step * (means - centres[has_points])
    return np.concatenate([_nearest(X[block], centres) for block in blocks(n, 4096)])


def _nearest(points: Points, centres: Floats) -> Ints:
    """Compare distances exactly, as the article does."""
    scores = squared_norms(centres) - 2 * products(points, centres)
    labels: Ints = scores.argmin(axis=1)
    return labels
