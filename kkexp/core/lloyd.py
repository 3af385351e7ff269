"""Lloyd's iteration in feature space: the chapter's solver."""

import numpy as np

from kkexp.core.arrays import Bools, Ints
from kkexp.core.machine import each
from kkexp.core.margins import skipping_rounds
from kkexp.core.partitions import Partitions
from kkexp.core.spaces import MANY_POINTS


def lloyd(partitions: Partitions, max_iter: int) -> tuple[Ints, Bools]:
    """Move all points to their nearest centre until none moves, in place (Lloyd, 1982).

    Returns each partition's number of rounds, counting the one that moved nothing, and whether
    there was such a round. With a kernel matrix a round costs O(nk) and a moved point O(nk).
    The partitions advance together, until one moves so few points that skipping the rest pays.
    """
    space = partitions.space
    rounds = np.full(len(partitions), max_iter)
    converged = np.zeros(len(partitions), bool)
    to_finish: list[int] = []
    running, places = partitions, np.arange(len(partitions))  # and where they belong
    for round_ in range(1, max_iter + 1):
        labels = running.nearest()
        moves = np.count_nonzero(labels != running.labels, axis=1)
        settled = moves == 0
        can_skip = ~settled & (moves < space.skip_share * space.n) & running.counts.all(axis=1)
        done = settled | can_skip
        if done.any():
            partitions[places[done]] = running[done]
            rounds[places[settled]] = round_
            converged[places[settled]] = True
            rounds[places[can_skip]] = round_ - 1  # they will take this round again
            to_finish += places[can_skip].tolist()
            running, places, labels = running[~done], places[~done], labels[~done]
            if not len(places):
                break
        running.move_to(labels)
        running.fill_empty()
    partitions[places] = running

    def finish(run: int) -> None:
        more_rounds, converged[run] = _finish(partitions[run : run + 1], max_iter - rounds[run])
        rounds[run] += more_rounds

    if space.width > MANY_POINTS:  # each run has work enough for all the threads
        for run in to_finish:
            finish(run)
    else:
        each(finish, to_finish)
    return rounds, converged


def _finish(partition: Partitions, max_iter: int) -> tuple[int, bool]:
    """Finish one partition with rounds that skip points, or whole ones if a cluster empties."""
    rounds, converged = skipping_rounds(partition, max_iter)
    if partition.counts.all():
        return rounds, converged
    partition.fill_empty()
    more_rounds, later_converged = lloyd(partition, max_iter - rounds)
    return rounds + more_rounds[0], later_converged[0]
