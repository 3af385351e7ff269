"""`solver=refined`: Hartigan's method, and then swaps to escape its local optimum.

A swap splits one cluster in two and dissolves another. It mends what no move of a single point
can: two centres in one natural group, and one centre between two others.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Bools, Floats, Ints
from kkexp.core.hartigan import hartigan
from kkexp.core.partitions import Partitions
from kkexp.core.seeding import weighted_draw

SPLIT_TRIALS = 24
"""How many directions are tried for a split. Each costs one row of the kernel matrix."""

MAX_SWAPS_PER_CLUSTER = 5
"""A limit on the swaps that a restart tries. Failures nearly always end it much sooner."""


def refine(partitions: Partitions, max_iter: int, rngs: Sequence[Generator]) -> tuple[Ints, Bools]:
    """Descend by Hartigan's method, then swap and descend again while that pays, in place.

    A swap is kept only if its descent ends lower. A restart stops after 2 + k // 12 failed swaps in
    a row. `max_iter` limits each descent. Returns the rounds of all the descents together, and
    whether the one that was kept converged.
    """
    rounds, converged = hartigan(partitions, max_iter)
    r, k = partitions.sizes.shape
    if k == 1 or max_iter == 0:
        return rounds, converged
    max_failures = 2 + k // 12
    tolerance = partitions.objective_tolerance
    failures = np.zeros(r, int)
    for _ in range(MAX_SWAPS_PER_CLUSTER * k):
        active = np.flatnonzero(failures < max_failures)
        if len(active) == 0:
            break
        trials = partitions[active]  # a copy
        targets = trials.objective() - tolerance
        swaps = [propose_swap(partitions[i : i + 1], rngs[i]) for i in active.tolist()]
        trials.move_to(np.array(swaps))
        trials.fill_empty()
        trial_rounds, trial_converged = hartigan(trials, max_iter, targets)

        is_better = trials.objective() < targets
        partitions[active[is_better]] = trials[is_better]
        converged[active[is_better]] = trial_converged[is_better]
        rounds[active] += trial_rounds
        failures[active] = np.where(is_better, 0, failures[active] + 1)
    return rounds, converged


def propose_swap(partition: Partitions, rng: Generator) -> Ints:
    """Return new labels (n,) for a single partition: one cluster split, another dissolved.

    The dissolved cluster's points join their second nearest. It is drawn at random, and is most
    likely the one whose loss would raise the objective least.
    """
    labels = partition.labels[0]
    points = np.arange(len(labels))
    distances = partition.scores()[0] + partition.space.diagonal
    own_distances = np.maximum(distances[labels, points], 0)
    distances[labels, points] = np.inf  # which leaves the distances to the other centres

    split_cluster, is_split_off = _propose_split(partition, own_distances, rng)

    point_losses = (distances.min(axis=0) - own_distances) * partition.weights
    cluster_losses = np.bincount(labels, point_losses, partition.k)
    loss_ranks = cluster_losses.argsort(kind="stable").argsort()
    odds = 1 / (1.0 + loss_ranks) ** 2
    odds[split_cluster] = 0
    dissolved_cluster = weighted_draw(rng, odds)[0]

    proposal: Ints = labels.copy()
    is_displaced = labels == dissolved_cluster
    proposal[is_displaced] = distances[:, is_displaced].argmin(axis=0)
    proposal[is_split_off] = dissolved_cluster
    return proposal


def _propose_split(
    partition: Partitions, own_distances: Floats, rng: Generator
) -> tuple[int, Bools]:
    """Return a cluster, and which points to split off it.

    Some pivots are drawn as in k-means++. Each gives a direction, from its cluster's centre to
    itself. Take the direction along which its cluster spreads most, and cut it at the centre.
    """
    labels, weights = partition.labels[0], partition.weights
    pivots = weighted_draw(rng, own_distances * weights, SPLIT_TRIALS)
    # 2 <x - centre, pivot - centre>, for each pivot and each other point x of its cluster
    projections = own_distances + own_distances[pivots, None] - partition.space.distances(pivots)
    projections *= labels == labels[pivots, None]
    projections[np.arange(len(pivots)), pivots] = 0
    spreads = projections**2 @ weights / np.maximum(own_distances[pivots], 1e-300)
    best = spreads.argmax()
    is_split_off = projections[best] > partition.tie_widths
    is_split_off[pivots[best]] = True
    return int(labels[pivots[best]]), is_split_off
