"""`solver=memetic`: a population of partitions, crossed by matching their centres.

This is HG-means (Gribel and Vidal, 2019) in feature space. A good partition is good in some regions
and poor in others. A child takes each centre from one of two parents, so it can have the good
regions of both.
"""

import numpy as np
from numpy.random import Generator

from kkexp.core.arrays import Floats, Ints
from kkexp.core.hartigan import hartigan
from kkexp.core.kinds import Parameter, whole
from kkexp.core.partitions import Partitions
from kkexp.core.refined import propose_swap
from kkexp.core.spaces import membership

PARAMETERS = {
    "population": Parameter(whole(2, 1000), 10),
    "patience": Parameter(whole(0), 15),
}
"""How many partitions are kept, and how many generations without a new best end the search."""

MUTATION_RATE = 0.7
"""The share of the children that get one of the refined solver's swaps."""


def evolve(
    population: Partitions, max_iter: int, rng: Generator, patience: int
) -> tuple[Ints, int, bool]:
    """Settle the population by Hartigan's method, and breed it in place while that pays.

    `max_iter` limits each descent. Returns the best labels (n,), the rounds of all the descents
    together, and whether the best one's converged.
    """
    rounds, converged = hartigan(population, max_iter)
    total_rounds = int(rounds.sum())
    objectives = population.objective()
    tolerance = population.objective_tolerance
    idle_generations = 0
    while idle_generations < patience and population.k > 1 and max_iter > 0:
        least_before = objectives.min()
        children = _cross(population, _choose_mates(objectives, tolerance, rng), rng)
        _mutate(children, rng)
        rounds, child_converged = hartigan(children, max_iter)
        total_rounds += int(rounds.sum())

        for child, objective in enumerate(children.objective()):
            worst = _earliest_least(-objectives, tolerance)
            is_new = np.abs(objectives - objective).min() > tolerance
            if is_new and objective < objectives[worst]:
                population[worst : worst + 1] = children[child : child + 1]
                objectives[worst], converged[worst] = objective, child_converged[child]
        has_improved = objectives.min() < least_before - tolerance
        idle_generations = 0 if has_improved else idle_generations + 1
    best = _earliest_least(objectives, tolerance)
    return population.labels[best], total_rounds, bool(converged[best])


def _earliest_least(objectives: Floats, tolerance: float) -> int:
    return int(np.argmax(objectives <= objectives.min() + tolerance))


def _choose_mates(objectives: Floats, tolerance: float, rng: Generator) -> Ints:
    """Give each partition a mate: the better of two others, drawn at random."""
    size = len(objectives)
    first, second = (np.arange(size) + rng.integers(1, size, (2, size))) % size
    return np.where(objectives[second] < objectives[first] - tolerance, second, first)


def _cross(population: Partitions, mates: Ints, rng: Generator) -> Partitions:
    """Return a child of each partition: half of its centres give way to their match in its mate."""
    mixed = population[np.arange(len(population))]  # a copy, of which only the centres count
    for parent, mate in enumerate(mates):
        matches = _match_centres(population[parent : parent + 1], population[mate : mate + 1])
        is_taken = rng.random(population.k) < 0.5
        for name in ("counts", "sizes", "sums", "norms"):
            getattr(mixed, name)[parent, is_taken] = getattr(population, name)[
                mate, matches[is_taken]
            ]
    children = population[np.arange(len(population))]
    children.move_to(mixed.nearest())
    children.fill_empty()
    return children


def _match_centres(parent: Partitions, mate: Partitions) -> Ints:
    """Pair each of the parent's centres with one of the mate's, at the least total distance²."""
    from scipy.optimize import linear_sum_assignment

    # Every pairing has the same squared lengths, so only the centres' inner products count.
    products = parent.space.inner(parent.sums[0]) @ membership(mate.labels, mate.weights, mate.k).T
    products *= np.outer(parent.inverse_sizes, mate.inverse_sizes)
    tie_width = parent.tie_widths.mean() or 1.0  # so that rounding does not choose among ties
    matches: Ints = linear_sum_assignment(np.round(products / tie_width), maximize=True)[1]
    return matches


def _mutate(children: Partitions, rng: Generator) -> None:
    labels = children.labels.copy()
    for child in np.flatnonzero(rng.random(len(children)) < MUTATION_RATE):
        labels[child] = propose_swap(children[child : child + 1], rng)
    children.move_to(labels)
    children.fill_empty()
