"""Lloyd's iteration (1982) in feature space: `solver=lloyd`, the chapter's algorithm."""

import numpy as np

from kkexp.core.arrays import Bools, Ints
from kkexp.core.hamerly import hamerly
from kkexp.core.hartigan import hartigan
from kkexp.core.partitions import Partitions
from kkexp.core.spaces import MANY_POINTS
from kkexp.core.threads import parallel_map


def lloyd(partitions: Partitions, max_iter: int) -> tuple[Ints, Bools]:
    """Move all points to their nearest centre, round after round, until none moves.

    The partitions advance together, in place. In a large space, one that moves few points is
    finished by Hamerly's method, which gives the same labels for less work. With a kernel matrix,
    a round costs O(nk), and each moved point O(nk) more.

    Returns
    -------
    rounds : (r,) array
        Each partition's number of rounds, counting the one that moved nothing.
    converged : (r,) array
        Whether there was such a round.
    """
    space = partitions.space
    rounds = np.full(len(partitions), max_iter)
    converged = np.zeros(len(partitions), bool)
    for_hamerly: list[int] = []
    active = partitions  # those that still advance together,
    restarts = np.arange(len(partitions))  # and their indices in `partitions`

    for round_number in range(1, max_iter + 1):
        labels = active.nearest()
        move_counts = np.count_nonzero(labels != active.labels, axis=1)
        is_settled = move_counts == 0
        moves_few = move_counts < space.hamerly_threshold * space.n
        suits_hamerly = ~is_settled & moves_few & active.counts.all(axis=1)
        leaves = is_settled | suits_hamerly
        if leaves.any():
            partitions[restarts[leaves]] = active[leaves]
            rounds[restarts[is_settled]] = round_number
            converged[restarts[is_settled]] = True
            rounds[restarts[suits_hamerly]] = round_number - 1  # they will take this round again
            for_hamerly += restarts[suits_hamerly].tolist()
            active, restarts, labels = active[~leaves], restarts[~leaves], labels[~leaves]
            if len(restarts) == 0:
                break
        active.move_to(labels)
        active.fill_empty()
    partitions[restarts] = active

    def finish(restart: int) -> None:
        partition = partitions[restart : restart + 1]
        more_rounds, converged[restart] = _finish(partition, max_iter - rounds[restart])
        rounds[restart] += more_rounds

    if space.width > MANY_POINTS:  # one restart has work enough for all the threads
        for restart in for_hamerly:
            finish(restart)
    else:
        parallel_map(finish, for_hamerly)
    return rounds, converged


def guarded_lloyd(partitions: Partitions, max_iter: int) -> tuple[Ints, Bools]:
    """Run `lloyd` on a kernel that may be indefinite, and never end above the start.

    On such a kernel, as on a graph without loops, a round can raise the objective, and the rounds
    often cycle. A run that ends above its start, or would in one more round, is made again from
    that start by Hartigan's method, which descends on any kernel. Returns what `lloyd` does.
    """
    start_labels = partitions.labels.copy()
    limits = partitions.objective() + partitions.objective_tolerance
    rounds, converged = lloyd(partitions, max_iter)

    has_risen = partitions.objective() > limits
    if not converged.all():  # a model labels the points by their nearest centres: one more round
        next_round = partitions[~converged]  # a copy
        next_round.move_to(next_round.nearest())
        has_risen[~converged] |= next_round.objective() > limits[~converged]

    if has_risen.any():
        retries = partitions[has_risen]
        retries.move_to(start_labels[has_risen])
        rounds[has_risen], converged[has_risen] = hartigan(retries, max_iter)
        partitions[has_risen] = retries
    return rounds, converged


def _finish(partition: Partitions, max_iter: int) -> tuple[int, bool]:
    """Finish one partition by Hamerly's method, and go back to Lloyd's if a cluster empties."""
    rounds, converged = hamerly(partition, max_iter)
    if partition.counts.all():
        return rounds, converged
    partition.fill_empty()
    more_rounds, later_converged = lloyd(partition, max_iter - rounds)
    return rounds + more_rounds[0], later_converged[0]
