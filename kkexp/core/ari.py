"""The adjusted Rand index (Hubert and Arabie, 1985), without importing scikit-learn."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from kkexp.core.arrays import Floats, Ints


def adjusted_rand_index(a: Ints, b: Ints) -> float:
    """Return the ARI of two labellings (n,) with labels from 0, in O(n).

    It is 1 for the same partition, and 0 on average for unrelated ones.

    >>> adjusted_rand_index(np.array([0, 0, 1, 1]), np.array([1, 1, 0, 0]))
    1.0
    """
    n = len(a)
    a_clusters, b_clusters = int(a.max()) + 1, int(b.max()) + 1
    table_entries = a.astype(np.int64) * b_clusters + b  # flat indices into the contingency table
    if a_clusters * b_clusters <= 16 * n:
        table_counts = np.bincount(table_entries)
    else:  # the table is mostly zeros, and could be huge
        table_counts = np.unique(table_entries, return_counts=True)[1]

    # Count the pairs of points that share a cluster in a, in b, and in both.
    in_a = _pairs_within(np.bincount(a))
    in_b = _pairs_within(np.bincount(b))
    in_both = _pairs_within(table_counts)
    all_pairs = n * (n - 1) // 2
    if in_both == in_a == in_b:
        return 1.0
    return 2 * (in_both * all_pairs - in_a * in_b) / ((in_a + in_b) * all_pairs - 2 * in_a * in_b)


def _pairs_within(counts: Ints) -> int:
    """Return the number of pairs within groups of these sizes.

    It is a Python integer, since products of two of them overflow 64 bits from 80,000 points.
    """
    return int((counts * (counts - 1) // 2).sum())


def mean_agreements(partitions: Sequence[Ints]) -> Floats:
    """Return each partition's mean ARI with all of them, itself included."""
    agreements = np.eye(len(partitions))
    for i, j in combinations(range(len(partitions)), 2):
        agreements[i, j] = agreements[j, i] = adjusted_rand_index(partitions[i], partitions[j])
    means: Floats = agreements.mean(axis=1)
    return means
