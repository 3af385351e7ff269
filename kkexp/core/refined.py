"""The refined solver: Hartigan's moves, then swaps that no single-point move can make."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from kkexp.core.arrays import Ints
from kkexp.core.hartigan import hartigan
from kkexp.core.partitions import Partitions
from kkexp.core.seeding import draw

SPLIT_TRIALS = 24


def propose_swap(one: Partitions, rng: Generator) -> Ints:
    """Return new labels (n,) for a single partition: one cluster split, another dissolved.

    Of some points drawn as in k-means++, take the one along whose direction from its centre the
    cluster spreads most. Its side of the centre becomes a cluster. The cluster that makes room
    goes to its neighbours, and is most likely the one that would be missed least.
    """
    labels, weights, k = one.labels[0], one.weights, one.sizes.shape[1]
    points = np.arange(len(labels))
    distances = one.scores()[0] + one.space.diagonal
    own = np.maximum(distances[labels, points], 0)
    distances[labels, points] = np.inf

    seeds = draw(rng, own * weights, SPLIT_TRIALS)
    along = own + own[seeds, None] - one.space.distances(seeds)  # 2 <x - centre, seed - centre>
    along *= labels == labels[seeds, None]
    along[np.arange(len(seeds)), seeds] = 0
    best = (along**2 @ weights / np.maximum(own[seeds], 1e-300)).argmax()
    side = along[best] > one.slack
    side[seeds[best]] = True

    loss = np.bincount(labels, (distances.min(axis=0) - own) * weights, k)
    odds = 1 / (1.0 + loss.argsort(kind="stable").argsort()) ** 2
    odds[labels[seeds[best]]] = 0
    dissolved = draw(rng, odds)[0]
    proposal: Ints = labels.copy()
    proposal[labels == dissolved] = distances[:, labels == dissolved].argmin(axis=0)
    proposal[side] = dissolved
    return proposal


def refine(
    partitions: Partitions, max_iter: int, rngs: Sequence[Generator]
) -> tuple[Ints, NDArray[np.bool_]]:
    """Descend, then swap and descend while that pays, in place. Returns as `lloyd` does.

    A swap is kept only if it ends lower. A run stops after 2 + k // 12 failures in a row.
    `max_iter` limits each descent, and the rounds of all of them are counted.
    """
    rounds, converged = hartigan(partitions, max_iter)
    r, k = partitions.sizes.shape
    if k == 1 or max_iter == 0:
        return rounds, converged
    patience = 2 + k // 12
    noise = partitions.slack @ partitions.weights
    failures = np.zeros(r, int)
    for _ in range(5 * k):
        active = np.flatnonzero(failures < patience)
        if not len(active):
            break
        trial = partitions[active]
        to_beat = trial.objective() - noise
        swaps = [propose_swap(partitions[i : i + 1], rngs[i]) for i in active.tolist()]
        trial.move_to(np.array(swaps))
        trial.fill_empty()
        more, settled = hartigan(trial, max_iter, to_beat)
        better = trial.objective() < to_beat
        partitions[active[better]], converged[active[better]] = trial[better], settled[better]
        rounds[active] += more
        failures[active] = np.where(better, 0, failures[active] + 1)
    return rounds, converged
