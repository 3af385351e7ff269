"""`solver=memetic`: a population of partitions, crossed by matching their centres.

This follows HG-means (Gribel and Vidal, 2019), in feature space. A partition is good in some
regions and poor in others. A child takes each centre from one of two parents, so it can have the
good regions of both.

The population shrinks as the search stalls. Early on many partitions keep it from settling on one
layout, and late a few cost little while they mend the details.
"""

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Floats, Ints
from kkexp.core.hartigan import hartigan
from kkexp.core.kinds import Parameter, whole
from kkexp.core.partitions import Partitions
from kkexp.core.refined import propose_swap
from kkexp.core.ties import earliest_least_within

PARAMETERS = {"population": Parameter(whole(2, 1000), 24)}
"""How many partitions the search begins with. Its time grows as the square of that."""

MUTATION_RATE = 0.5
"""The share of the children that get one of the refined solver's swaps."""


def evolve(population: Partitions, max_iter: int, rng: Generator) -> tuple[Ints, int, bool]:
    """Settle the population by Hartigan's method, and breed it until one partition is left.

    A child replaces the worst partition if it is better, and is no copy of another. A generation
    without a new best loses its worst partition. `max_iter` limits each descent. Returns the best
    labels (n,), the rounds of all the descents together, and whether the best one's converged.
    """
    rounds, converged = hartigan(population, max_iter)
    total_rounds = int(rounds.sum())
    objectives = population.objective()
    tolerance = population.objective_tolerance
    while len(population) > 1 and population.k > 1 and max_iter > 0:
        least_before = objectives.min()
        children = _cross(population, _choose_mates(objectives, tolerance, rng), rng)
        _mutate(children, rng)
        targets = np.full(len(children), objectives.max() - tolerance)
        rounds, child_converged = hartigan(children, max_iter, targets)
        total_rounds += int(rounds.sum())

        for child, objective in enumerate(children.objective()):
            worst = earliest_least_within(-objectives, tolerance)
            is_new = np.abs(objectives - objective).min() > tolerance
            if is_new and objective < objectives[worst]:
                population[worst : worst + 1] = children[child : child + 1]
                objectives[worst], converged[worst] = objective, child_converged[child]

        if objectives.min() >= least_before - tolerance:
            stays = np.arange(len(population)) != earliest_least_within(-objectives, tolerance)
            population, objectives, converged = (
                population[stays],
                objectives[stays],
                converged[stays],
            )
    best = earliest_least_within(objectives, tolerance)
    return population.labels[best], total_rounds, bool(converged[best])


def _choose_mates(objectives: Floats, tolerance: float, rng: Generator) -> Ints:
    """Give each partition a mate: the better of two others, drawn at random."""
    size = len(objectives)
    first, second = (np.arange(size) + rng.integers(1, size, (2, size))) % size
    mates: Ints = np.where(objectives[second] < objectives[first] - tolerance, second, first)
    return mates


def _cross(population: Partitions, mates: Ints, rng: Generator) -> Partitions:
    """Return a child of each partition: half of its centres give way to their match in its mate."""
    size, k = population.sizes.shape
    parents = np.arange(size)
    matches = [_match_centres(population, parent, mates[parent]) for parent in range(size)]
    is_from_mate = rng.random((size, k)) < 0.5
    owners = np.where(is_from_mate, mates[:, None], parents[:, None])
    clusters = np.where(is_from_mate, matches, np.arange(k))

    children = population[parents]  # a copy
    children.move_to(population.with_centres_of(owners, clusters).nearest())
    children.fill_empty()
    return children


def _match_centres(population: Partitions, parent: int, mate: int) -> Ints:
    """Pair each of the parent's centres with one of the mate's, at the least total distance²."""
    from scipy.optimize import linear_sum_assignment

    # Every pairing has the same squared lengths, so only the centres' inner products count.
    products = population.space.products(
        population.sums[parent], population.sums[mate], population.labels[mate], population.weights
    )
    inverse_sizes = population.inverse_sizes
    products *= np.outer(inverse_sizes[parent], inverse_sizes[mate])
    tie_width = population.tie_widths.mean() or 1.0  # so that rounding does not choose among ties
    matches: Ints = linear_sum_assignment(np.round(products / tie_width), maximize=True)[1]
    return matches


def _mutate(children: Partitions, rng: Generator) -> None:
    labels = children.labels.copy()
    for child in np.flatnonzero(rng.random(len(children)) < MUTATION_RATE):
        labels[child] = propose_swap(children[child : child + 1], rng)
    children.move_to(labels)
    children.fill_empty()
