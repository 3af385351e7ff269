"""`solver=hartigan` (Hartigan and Wong, 1979): move a point whenever that lowers the objective.

Lloyd's iteration compares a point with a centre that the point itself pulls nearer. Hartigan's
counts the exact change of the objective, and so frees points that Lloyd's leaves stuck (Telgarsky
and Vattani, 2010). Take a point of weight w at the squared distance D from the centre of a cluster
of size s. Leaving that cluster saves w D s / (s - w), and joining it costs w D s / (s + w).
"""

import numpy as np

from kkexp.core.arrays import Bools, Floats, Ints
from kkexp.core.partitions import Partitions
from kkexp.core.threads import parallel_map
from kkexp.core.ties import nearest_centre

LOOKAHEAD_ROUNDS = 4
"""A descent gives up if this many more rounds like its last would not reach its target.

The gains of rounds shrink quickly, so this seldom ends a descent that would have reached it.
"""


def hartigan(
    partitions: Partitions, max_iter: int, targets: Floats | None = None
) -> tuple[Ints, Bools]:
    """Move points until no single move lowers the objective, in place.

    In a round, all points that would gain move at once. If together they do not lower the
    objective, the round is undone, and only the better half may move in the next. One move alone
    always lowers it. With `targets` (r,), a partition stops once it cannot hope to get under its
    target. Returns the rounds and whether they converged, as `lloyd` does.
    """
    r, n = partitions.labels.shape
    rounds = np.full(r, max_iter)
    converged = np.zeros(r, bool)
    active = partitions  # those that are still descending,
    restarts = np.arange(r)  # and their indices in `partitions`
    objectives = active.objective()
    move_limits = np.full(r, n)
    is_hopeless = np.zeros(r, bool)

    for round_number in range(1, max_iter + 1):
        labels, gains = _best_moves(active)
        move_counts = (labels != active.labels).sum(axis=1)
        is_settled = (move_counts == 0) | (move_limits == 0)
        leaves = is_settled | is_hopeless
        if leaves.any():
            partitions[restarts[leaves]] = active[leaves]
            rounds[restarts[leaves]] = round_number
            converged[restarts[leaves]] = is_settled[leaves]
            stays = ~leaves
            active, restarts, objectives = active[stays], restarts[stays], objectives[stays]
            labels, gains = labels[stays], gains[stays]
            move_counts, move_limits = move_counts[stays], move_limits[stays]
            if len(restarts) == 0:
                break

        for i in np.flatnonzero(move_counts > move_limits):
            held_back = np.argsort(-gains[i], kind="stable")[move_limits[i] :]
            labels[i, held_back] = active.labels[i, held_back]
        decreases, failed = _try_moves(active, labels, objectives)
        objectives = np.where(failed, objectives, objectives - decreases)

        halved_limits = np.minimum(move_counts, move_limits) // 2
        doubled_limits = np.minimum(2 * move_limits, n)
        move_limits = np.where(failed, halved_limits, doubled_limits)
        is_hopeless = np.zeros(len(restarts), bool)
        if targets is not None:
            forecasts = objectives - LOOKAHEAD_ROUNDS * decreases
            is_hopeless = ~failed & (forecasts > targets[restarts])
    partitions[restarts] = active
    return rounds, converged


def _best_moves(partitions: Partitions) -> tuple[Ints, Floats]:
    """Return where each point would best go if it alone moved, and the gain. Both are (r, n)."""
    r, k = partitions.sizes.shape
    weights = partitions.weights
    is_uniform = weights.min() == weights.max()
    sizes = partitions.sizes[:, :, None]
    # NaN fails every comparison below, so a cluster's only point never leaves.
    leavable_sizes = np.where(partitions.counts > 1, partitions.sizes, np.nan)

    def best_in_block(block: slice) -> tuple[Ints, Floats]:
        labels = partitions.labels[:, block].copy()
        weight = weights[0] if is_uniform else weights[block]
        tie_widths = partitions.tie_widths[block]
        m = labels.shape[1]
        own_clusters = labels + np.arange(0, r * k, k)[:, None]  # flat indices into (r, k)
        own_entries = own_clusters * m + np.arange(m)  # and into (r, k, m)

        # Savings and costs are for each unit of the point's weight.
        distances = partitions.scores(block)
        distances += partitions.space.diagonal[block]
        own_sizes = leavable_sizes.take(own_clusters)
        sizes_after = np.maximum(own_sizes - weight, 1e-12 * own_sizes)
        savings = distances.take(own_entries) * own_sizes / sizes_after
        costs = distances  # the same memory, since the distances are not needed again
        costs *= np.where(sizes > 0, sizes, 1) / (sizes + weight)
        costs.put(own_entries, np.inf)
        gains = savings - costs.min(axis=1)

        restarts, points = np.nonzero(gains > tie_widths)
        labels[restarts, points] = nearest_centre(costs[restarts, :, points].T, tie_widths[points])
        return labels, gains * weight

    labels, gains = zip(*parallel_map(best_in_block, partitions.point_blocks()), strict=True)
    return np.hstack(labels), np.hstack(gains)


def _try_moves(partitions: Partitions, labels: Ints, objectives: Floats) -> tuple[Floats, Bools]:
    """Adopt the labels in each partition whose objective they lower, and undo them in the others.

    Returns the decrease of each objective, and which partitions were undone.
    """
    labels_before = partitions.labels.copy()
    partitions.move_to(labels)
    partitions.fill_empty()
    decreases = objectives - partitions.objective()
    failed = decreases <= partitions.tie_widths.min() * partitions.weights.min()
    if failed.any():
        partitions.move_to(np.where(failed[:, None], labels_before, partitions.labels))
    return decreases, failed
