"""Generated sets, with their candidates measured and scored against their classes."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kkexp.clustering.rule.candidates import CandidatePool
from kkexp.clustering.rule.measures import Measured, measure
from kkexp.clustering.rule.prepared import PreparedTable
from kkexp.clustering.rule.sample import RowSample
from kkexp.clustering.rule.score import Weights, regime
from kkexp.clustering.rule.scoreboard import FIRST_KS, Scoreboard, first_ks, highest_k
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from kkexp.core.threads import load_scipy_blas, one_blas_thread
from rule_fitting import nulls, shapes, tables
from rule_fitting.tables import Labelled

Family = Callable[[Generator], Labelled]

FAMILIES: dict[str, dict[Family, int]] = {
    "tables": {
        tables.overlapping: 8,
        tables.graded: 4,
        tables.curved: 2,
        tables.separate: 3,
        tables.survey: 2,
        tables.tiny: 1,
    },
    "shapes": {
        shapes.scattered: 3,
        shapes.gaussians: 3,
        shapes.nested: 1,
        shapes.interlocked: 2,
        shapes.touching: 1,
        shapes.crossing: 1,
    },
    "nulls": {
        nulls.uniform: 1,
        nulls.gaussian: 1,
        nulls.totals: 1,
        nulls.skewed: 1,
        nulls.rounded: 1,
        nulls.clipped: 1,
        nulls.mostly_zero: 1,
        nulls.records: 1,
        nulls.answers: 1,
        nulls.single_shape: 1,
        nulls.single_curve: 1,
    },
    "plain": {
        tables.among_noise: 1,
        tables.many_small: 1,
    },
}
"""For each group of sets, how often each family takes a turn. A new fault gets a new family."""

FITTING_SEED = 0
"""The weights are fitted on the sets of this seed, so any other gives fresh ones."""


class SetName(NamedTuple):
    """All that is needed to generate one set again."""

    group: str
    number: int
    seed: int = FITTING_SEED

    @property
    def family(self) -> Family:
        """The function that generates it."""
        turns = [family for family, count in FAMILIES[self.group].items() for _ in range(count)]
        return turns[self.number % len(turns)]

    def generate(self) -> Labelled:
        """Return the table and its classes."""
        group_number = list(FAMILIES).index(self.group)
        return self.family(np.random.default_rng([self.seed, group_number, self.number]))


@dataclass(frozen=True)
class Example:
    """A set's sample and candidates. The last two lists have an entry for each candidate."""

    name: SetName
    sample: RowSample
    k: int  # the number of classes
    candidates: list[Measured]
    aris: list[float]
    contrasts: list[Floats]  # for each border, see `_contrasts`

    def scoreboard(self, weights: dict[str, Weights]) -> Scoreboard:
        """Return its candidates as scored by these weights."""
        scoreboard = Scoreboard(self.sample, weights)
        scoreboard.enter(self.candidates)
        return scoreboard


def by_regime(examples: Sequence[Example]) -> dict[str, list[Example]]:
    """Part the sets into the low-dimensional and the high-dimensional."""
    return {
        regime(is_low_dimensional): [
            entry for entry in examples if entry.sample.is_low_dimensional == is_low_dimensional
        ]
        for is_low_dimensional in (True, False)
    }


def example(name: SetName, cache: Path | None = None) -> Example:
    """Measure a set's candidates, or read them from a folder of earlier results."""
    if cache is None:
        return _example(name)
    file = cache / f"{name.group}-{name.seed}-{name.number}.pickle"
    if not file.exists():
        unfinished = file.with_suffix(".part")
        unfinished.write_bytes(pickle.dumps(_example(name)))
        unfinished.rename(file)
    cached: Example = pickle.loads(file.read_bytes())
    return cached


def _example(name: SetName) -> Example:
    values, classes = name.generate()
    load_scipy_blas()
    with one_blas_thread():
        prepared = PreparedTable.of(values)
        rows = prepared.rows_to_search()
        sample = prepared.sample(rows)
        classes = classes[prepared.positions[rows]]
        true_k = len(np.unique(classes[classes >= 0]))
        pool = CandidatePool(sample, seed=0)
        ks = first_ks(pool) | _further_ks(name, true_k, highest_k(sample))
        candidates = [entry for k in sorted(ks) for entry in measure(sample, pool.partitions(k))]

    is_scored = classes >= 0
    aris = [adjusted_rand_index(classes[is_scored], c.labels[is_scored]) for c in candidates]
    contrasts = [_contrasts(candidate, classes) for candidate in candidates]
    candidates = [replace(c, labels=c.labels.astype(np.uint8)) for c in candidates]  # for memory
    return Example(name, prepared.sample(rows), true_k, candidates, aris, contrasts)


def _further_ks(name: SetName, true_k: int, highest: int) -> set[int]:
    """Return the true k with its neighbours, and one large k, which the score must turn down."""
    if true_k == 1:
        return set()
    ks = {true_k - 1, true_k, true_k + 1, FIRST_KS + 2 + name.number % 13}
    return {k for k in ks if 2 <= k <= highest}


def _contrasts(candidate: Measured, classes: Ints) -> Floats:
    """Say of each border how far it parts the classes: 1 fully, 0 not at all.

    It is the total variation between the two clusters' shares of the classes. It is NaN where
    they differ but one has no main class, since such a border is neither right nor wrong.
    """
    is_scored = classes >= 0
    counts = np.zeros((candidate.k, classes.max() + 1))
    np.add.at(counts, (candidate.labels[is_scored], classes[is_scored]), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    sides = shares[candidate.borders.pairs]
    contrasts = 1 - sides.min(axis=1).sum(axis=1)
    is_mixed = sides.max(axis=2).min(axis=1) < 0.7
    return np.where(is_mixed & (contrasts > 0.5), np.nan, contrasts)
