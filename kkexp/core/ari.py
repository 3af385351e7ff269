"""The adjusted Rand index (Hubert and Arabie, 1985), without importing scikit-learn."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from kkexp.core.arrays import Floats, Ints


def _pairs(counts: Ints) -> int:
    return int((counts * (counts - 1) // 2).sum())


def adjusted_rand_index(a: Ints, b: Ints) -> float:
    """Return the ARI of two labelings (n,) with labels from 0, in O(n).

    The products of pair counts overflow 64 bits from about 80,000 points, so they are Python's.
    """
    width = int(b.max()) + 1
    joint = a.astype(np.int64) * width + b
    small = (int(a.max()) + 1) * width <= 16 * len(a)
    both = _pairs(np.bincount(joint) if small else np.unique(joint, return_counts=True)[1])
    in_a, in_b, total = _pairs(np.bincount(a)), _pairs(np.bincount(b)), len(a) * (len(a) - 1) // 2
    if both == in_a == in_b:
        return 1.0
    return 2 * (both * total - in_a * in_b) / ((in_a + in_b) * total - 2 * in_a * in_b)


def mean_agreements(partitions: Sequence[Ints]) -> Floats:
    """Return each partition's mean ARI with all of them, itself included."""
    indices = np.eye(len(partitions))
    for i, j in combinations(range(len(partitions)), 2):
        indices[i, j] = indices[j, i] = adjusted_rand_index(partitions[i], partitions[j])
    means: Floats = indices.mean(axis=1)
    return means
