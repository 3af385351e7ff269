"""The refined solver: Hartigan's single-point moves, then swaps that no such move can make.

Lloyd compares a point with centres that it helps to place. Hartigan and Wong (1979) count the
exact change of the objective instead, which frees points that Lloyd leaves stuck (Telgarsky and
Vattani, 2010). A swap splits one cluster and dissolves another.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Bools, Floats, Ints
from kkexp.core.machine import each
from kkexp.core.partitions import Partitions
from kkexp.core.seeding import draw

SPLIT_TRIALS = 24
"""How many directions are tried for a split. Each costs one row of the kernel matrix."""

LOOKAHEAD_ROUNDS = 4
"""A swap is given up when so many more rounds like its last would not make it pay.

The gains of rounds shrink quickly, so this seldom ends a swap that would have paid.
"""


def refine(partitions: Partitions, max_iter: int, rngs: Sequence[Generator]) -> tuple[Ints, Bools]:
    """Descend, then swap and descend while that pays, in place. Returns as `lloyd` does.

    A swap is kept only if it ends lower. A run stops after 2 + k // 12 failures in a row.
    `max_iter` limits each descent, and the rounds of all of them are counted.
    """
    rounds, converged = hartigan(partitions, max_iter)
    r, k = partitions.sizes.shape
    if k == 1 or max_iter == 0:
        return rounds, converged
    most_failures = 2 + k // 12
    noise = partitions.slack @ partitions.weights
    failures = np.zeros(r, int)
    for _ in range(5 * k):
        active = np.flatnonzero(failures < most_failures)
        if not len(active):
            break
        trials = partitions[active]
        to_beat = trials.objective() - noise
        swaps = [propose_swap(partitions[i : i + 1], rngs[i]) for i in active.tolist()]
        trials.move_to(np.array(swaps))
        trials.fill_empty()
        trial_rounds, trial_converged = hartigan(trials, max_iter, to_beat)
        better = trials.objective() < to_beat
        partitions[active[better]] = trials[better]
        converged[active[better]] = trial_converged[better]
        rounds[active] += trial_rounds
        failures[active] = np.where(better, 0, failures[active] + 1)
    return rounds, converged


def hartigan(
    partitions: Partitions, max_iter: int, to_beat: Floats | None = None
) -> tuple[Ints, Bools]:
    """Move points until no single move lowers the objective, in place. Returns as `lloyd` does.

    All gaining points move at once. If together they do not lower the objective, the round is
    undone and only the better half may move; one move alone always lowers it. A partition gives
    up once its pace could not take it below its `to_beat`.
    """
    r, n = partitions.labels.shape
    rounds = np.full(r, max_iter)
    converged = np.zeros(r, bool)
    # These have a value for each partition that is still running.
    running, places = partitions, np.arange(r)
    objectives = running.objective()
    move_limits = np.full(r, n)
    hopeless = np.zeros(r, bool)
    for round_ in range(1, max_iter + 1):
        labels, gains = best_moves(running)
        move_counts = (labels != running.labels).sum(axis=1)
        settled = (move_counts == 0) | (move_limits == 0)
        done = settled | hopeless
        if done.any():
            partitions[places[done]] = running[done]
            rounds[places[done]] = round_
            converged[places[done]] = settled[done]
            rest = ~done
            running, places, objectives = running[rest], places[rest], objectives[rest]
            labels, gains = labels[rest], gains[rest]
            move_counts, move_limits = move_counts[rest], move_limits[rest]
            if not len(places):
                break
        for run in np.flatnonzero(move_counts > move_limits):
            held_back = np.argsort(-gains[run], kind="stable")[move_limits[run] :]
            labels[run, held_back] = running.labels[run, held_back]
        falls, failed = _try_moves(running, labels, objectives)
        objectives = np.where(failed, objectives, objectives - falls)
        halved = np.minimum(move_counts, move_limits) // 2
        move_limits = np.where(failed, halved, np.minimum(2 * move_limits, n))
        hopeless = np.zeros(len(places), bool)
        if to_beat is not None:
            hopeless = ~failed & (objectives - LOOKAHEAD_ROUNDS * falls > to_beat[places])
    partitions[places] = running
    return rounds, converged


def _try_moves(partitions: Partitions, labels: Ints, objectives: Floats) -> tuple[Floats, Bools]:
    """Adopt the labels where they lower the objective. Return each fall, and where they failed."""
    labels_before = partitions.labels.copy()
    partitions.move_to(labels)
    partitions.fill_empty()
    falls = objectives - partitions.objective()
    failed = falls <= partitions.slack.min() * partitions.weights.min()
    if failed.any():
        partitions.move_to(np.where(failed[:, None], labels_before, partitions.labels))
    return falls, failed


def best_moves(partitions: Partitions) -> tuple[Ints, Floats]:
    """Return where each point would best go if it alone moved, and the gain; both are (r, n).

    Take a point of weight w at the squared distance D from the centre of a cluster of size s.
    Leaving it saves w D s / (s - w), and joining it costs w D s / (s + w).
    """
    r, k = partitions.sizes.shape
    weights = partitions.weights
    is_uniform = weights.min() == weights.max()
    sizes = partitions.sizes[:, :, None]
    leavable_sizes = np.where(partitions.counts > 1, partitions.sizes, np.nan)  # a lone point stays

    def best_in_block(part: slice) -> tuple[Ints, Floats]:
        labels = partitions.labels[:, part].copy()
        weight = weights[0] if is_uniform else weights[part]
        slack = partitions.slack[part]
        m = labels.shape[1]
        own_clusters = labels + np.arange(0, r * k, k)[:, None]  # flat places in (r, k)
        own_places = own_clusters * m + np.arange(m)  # and in (r, k, m)

        costs = partitions.scores(part)
        costs += partitions.space.diagonal[part]
        own_sizes = leavable_sizes.take(own_clusters)
        sizes_after = np.maximum(own_sizes - weight, 1e-12 * own_sizes)
        gains = costs.take(own_places) * own_sizes / sizes_after
        costs *= np.where(sizes > 0, sizes, 1) / (sizes + weight)
        costs.put(own_places, np.inf)
        least_costs = costs.min(axis=1)
        gains -= least_costs

        runs, points = np.nonzero(gains > slack)
        is_tied = costs[runs, :, points] <= (least_costs[runs, points] + slack[points])[:, None]
        labels[runs, points] = is_tied.argmax(axis=1)
        return labels, gains * weight

    labels, gains = zip(*each(best_in_block, partitions.point_blocks()), strict=True)
    return np.hstack(labels), np.hstack(gains)


def propose_swap(partition: Partitions, rng: Generator) -> Ints:
    """Return new labels (n,) for a single partition: one cluster split, another dissolved.

    The dissolved cluster's points join their second nearest. It is drawn at random, and is most
    likely the one that would be missed least.
    """
    labels = partition.labels[0]
    k = partition.sizes.shape[1]
    points = np.arange(len(labels))
    distances = partition.scores()[0] + partition.space.diagonal
    own_distances = np.maximum(distances[labels, points], 0)
    distances[labels, points] = np.inf

    split_cluster, split_off = _propose_split(partition, own_distances, rng)

    losses = np.bincount(labels, (distances.min(axis=0) - own_distances) * partition.weights, k)
    ranks = losses.argsort(kind="stable").argsort()
    odds = 1 / (1.0 + ranks) ** 2
    odds[split_cluster] = 0
    dissolved = draw(rng, odds)[0]

    proposal: Ints = labels.copy()
    displaced = labels == dissolved
    proposal[displaced] = distances[:, displaced].argmin(axis=0)
    proposal[split_off] = dissolved
    return proposal


def _propose_split(
    partition: Partitions, own_distances: Floats, rng: Generator
) -> tuple[int, Bools]:
    """Return a cluster, and which points to split off it.

    Of some seeds drawn as in k-means++, take the one along whose direction from its centre the
    cluster spreads most. The points on its side of the centre are split off.
    """
    labels, weights = partition.labels[0], partition.weights
    seeds = draw(rng, own_distances * weights, SPLIT_TRIALS)
    # 2 <x - centre, seed - centre>, for each seed and each other x of its cluster
    along = own_distances + own_distances[seeds, None] - partition.space.distances(seeds)
    along *= labels == labels[seeds, None]
    along[np.arange(len(seeds)), seeds] = 0
    spreads = along**2 @ weights / np.maximum(own_distances[seeds], 1e-300)
    best = spreads.argmax()
    split_off = along[best] > partition.slack
    split_off[seeds[best]] = True
    return int(labels[seeds[best]]), split_off
