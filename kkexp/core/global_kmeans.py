"""`solver=global` and `solver=global++`: add one cluster at a time.

Global kernel k-means (Tzortzis and Likas, 2009) gets k clusters from its answer for k - 1. It tries
each point as a new cluster of its own, runs Lloyd's iteration, and keeps the best. Global kernel
k-means++ (Vardakas, Papakostas and Likas, 2025) tries only a random few.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Bools, Floats, Ints, blocks
from kkexp.core.kinds import Parameter, whole
from kkexp.core.partitions import Partitions, restarts_per_batch
from kkexp.core.spaces import Space
from kkexp.core.ties import earliest_least_within

PARAMETERS = {"candidates": Parameter(whole(1), 100)}
"""Of global++: how many points are tried for each new cluster."""

MAX_POINTS = 10_000
"""Of global, which runs a descent for each point. Past this many, that takes hours."""


class Step(NamedTuple):
    """The answer for one number of clusters, and the rounds of all the descents up to it."""

    labels: Ints
    rounds: int
    converged: bool


AnswersByK: TypeAlias = dict[int, Step]
"""The answers so far, by their number of clusters."""


def grow(
    space: Space,
    weights: Floats,
    k: int,
    choose_candidates: Callable[[Partitions], Ints],
    descend: Callable[[Partitions], tuple[Ints, Bools]],
    path: AnswersByK,
) -> Step:
    """Return the answer for k clusters, and add to `path` those that it lacks on the way."""
    path.setdefault(1, Step(np.zeros(space.n, np.int8), 0, True))
    for cluster_count in range(2, k + 1):
        if cluster_count not in path:
            previous = path[cluster_count - 1]
            base = Partitions.from_labels(space, weights, previous.labels[None], cluster_count)
            step = _best_addition(base, choose_candidates(base), descend)
            path[cluster_count] = step._replace(rounds=previous.rounds + step.rounds)
    return path[k]


def _best_addition(
    base: Partitions, candidates: Ints, descend: Callable[[Partitions], tuple[Ints, Bools]]
) -> Step:
    """Try each candidate in the last cluster of `base`, which is empty. The earliest best wins."""
    least_objective, total_rounds = np.inf, 0
    for batch in blocks(len(candidates), restarts_per_batch(base.space.n, base.k)):
        points = candidates[batch]
        trials = base[np.zeros(len(points), int)]  # a copy for each
        labels = trials.labels.copy()
        labels[np.arange(len(points)), points] = base.k - 1
        trials.move_to(labels)
        rounds, converged = descend(trials)
        total_rounds += int(rounds.sum())

        objectives = trials.objective()
        best = earliest_least_within(objectives, base.objective_tolerance)
        if objectives[best] < least_objective - base.objective_tolerance:
            least_objective = objectives[best]
            best_labels, has_converged = trials.labels[best].copy(), bool(converged[best])
    return Step(best_labels, total_rounds, has_converged)


def every_point(partition: Partitions) -> Ints:
    """Return global's candidates: the points that are not a cluster of their own already."""
    return np.flatnonzero(partition.counts[0, partition.labels[0]] > 1)


def far_points(partition: Partitions, rng: Generator, candidates: int) -> Ints:
    """Draw global++'s candidates without replacement, by weight × distance² to their centre."""
    points = every_point(partition)
    odds = partition.weights * np.maximum(partition.own_distances()[0], partition.tie_widths)
    # The least of these keys are such a draw.
    with np.errstate(divide="ignore"):
        keys = rng.exponential(size=len(points)) / odds[points]
    return points[np.argsort(keys, kind="stable")[:candidates]]
