"""Lloyd's iteration in feature space: the chapter's solver."""

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Ints
from kkexp.core.machine import each
from kkexp.core.margins import skipping_rounds
from kkexp.core.partitions import Partitions
from kkexp.core.spaces import LONG


def lloyd(partitions: Partitions, max_iter: int) -> tuple[Ints, NDArray[np.bool_]]:
    """Move all points to their nearest centre until none moves, in place.

    Returns each partition's number of rounds, counting the one that moved nothing, and whether
    there was such a round. With a kernel matrix a round costs O(nk) and a moved point O(nk).
    The partitions advance together, until one moves so few points that skipping the rest pays.
    """
    space, skipping = partitions.space, []
    rounds, converged = np.full(len(partitions), max_iter), np.zeros(len(partitions), bool)
    live, active = partitions, np.arange(len(partitions))
    for round_ in range(1, max_iter + 1):
        labels = live.nearest()
        moves = np.count_nonzero(labels != live.labels, axis=1)
        calm = (moves > 0) & (moves < space.calm * space.n) & live.counts.all(axis=1)
        if (done := (moves == 0) | calm).any():
            partitions[active[done]] = live[done]
            rounds[active[done]], converged[active[done]] = round_ - calm[done], ~calm[done]
            skipping += active[calm].tolist()
            live, active, labels = live[~done], active[~done], labels[~done]
            if not len(active):
                break
        live.move_to(labels)
        live.fill_empty()
    partitions[active] = live

    def finish(run: int) -> None:
        one = partitions[run : run + 1]
        more, converged[run] = skipping_rounds(one, max_iter - rounds[run])
        rounds[run] += more
        if not one.counts.all():
            one.fill_empty()
            rest, ends = lloyd(one, max_iter - rounds[run])
            rounds[run], converged[run] = rounds[run] + rest[0], ends[0]

    list(map(finish, skipping)) if space.width > LONG else each(finish, skipping)
    return rounds, converged
