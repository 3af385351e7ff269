"""Mini-batch k-means as the variants article defines it, with a step size that decays."""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks, squared_norms
from kkexp.core.seeding import plus_plus
from kkexp.core.spaces import Explicit

DECAY = 0.9


def _nearest(points: Floats, centres: Floats) -> Ints:
    labels: Ints = (squared_norms(centres) - 2 * (points @ centres.T)).argmin(axis=1)
    return labels


def minibatch(X: Floats, k: int, seed: int, *, steps: int, batch_size: int) -> Ints:
    """Return labels (n,) for X (n, d). The start and the final labels cost O(nkd); steps do not.

    After a k-means++ start, each step draws a batch without replacement. A centre with points in
    the batch moves to (1 - η) itself + η their mean; η starts at 1 and shrinks by 0.9 a step.
    """
    X, rng = X - X.mean(axis=0), np.random.default_rng(seed)
    centres = X[plus_plus(Explicit(X), np.ones(len(X)), k, rng)[0]]
    for step in range(steps):
        batch = X[rng.choice(len(X), min(batch_size, len(X)), replace=False)]
        members = _nearest(batch, centres) == np.arange(k)[:, None]
        seen = members.any(axis=1)
        means = members[seen] @ batch / members[seen].sum(axis=1, keepdims=True)
        centres[seen] += DECAY**step * (means - centres[seen])
    return np.concatenate([_nearest(X[part], centres) for part in blocks(len(X), 4096)])
