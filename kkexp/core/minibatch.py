"""Mini-batch k-means as the variants article defines it, with a step size that decays."""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks, squared_norms
from kkexp.core.points import Points, as_points, centre_of, products, subtract
from kkexp.core.seeding import plus_plus
from kkexp.core.spaces import Explicit

STEP_DECAY = 0.9
"""Each step's size is this share of the last one's, as in the article."""


def minibatch(X: Points, k: int, seed: int, *, steps: int, batch_size: int) -> Ints:
    """Return labels (n,) for X (n, d). The start and the final labels cost O(nkd); steps do not.

    After a k-means++ start, each step draws a batch without replacement. A centre with points in
    the batch moves to (1 - η) itself + η their mean; η starts at 1 and shrinks by 0.9 a step.
    """
    X = as_points(X)
    X = subtract(X, centre_of(X))
    n = X.shape[0]
    rng = np.random.default_rng(seed)
    space = Explicit(X)
    seed_points, _ = plus_plus(space, np.ones(n), k, rng)
    centres = space.vectors(seed_points)
    for step in range(steps):
        batch = X[rng.choice(n, min(batch_size, n), replace=False)]
        members = _nearest(batch, centres) == np.arange(k)[:, None]
        in_batch = members.any(axis=1)
        means = members[in_batch] @ batch / members[in_batch].sum(axis=1, keepdims=True)
        centres[in_batch] += STEP_DECAY**step * (means - centres[in_batch])
    return np.concatenate([_nearest(X[part], centres) for part in blocks(n, 4096)])


def _nearest(points: Points, centres: Floats) -> Ints:
    scores = squared_norms(centres) - 2 * products(points, centres)
    labels: Ints = scores.argmin(axis=1)
    return labels
