"""Lloyd's iteration in feature space: the chapter's solver."""

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Ints
from kkexp.core.margins import Margins
from kkexp.core.partitions import Partitions
from kkexp.core.spaces import Explicit


def lloyd(partitions: Partitions, max_iter: int) -> tuple[Ints, NDArray[np.bool_]]:
    """Move all points to their nearest centre until none moves, in place.

    Returns each partition's number of rounds, counting the one that moved nothing, and whether
    there was such a round. With a kernel matrix a round costs O(nk) and a moved point O(nk).
    """
    rounds = np.full(len(partitions), max_iter)
    converged = np.zeros(len(partitions), bool)
    live, active = partitions, np.arange(len(partitions))
    space = partitions.space
    margins = Margins(partitions) if isinstance(space, Explicit) and space.n > 20_000 else None
    for round_ in range(1, max_iter + 1):
        labels = margins.nearest(live, active) if margins else live.nearest()
        done = (labels == live.labels).all(axis=1)
        if done.any():
            partitions[active[done]] = live[done]
            rounds[active[done]], converged[active[done]] = round_, True
            live, active, labels = live[~done], active[~done], labels[~done]
            if not len(active):
                break
        live.move_to(labels)
        live.fill_empty()
    partitions[active] = live
    return rounds, converged
