"""The scored partitions of one sample: which wins, and how far it can be trusted."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from kkexp.clustering.rule.candidates import CandidatePool
from kkexp.clustering.rule.measures import Measured, measure, structure_measures
from kkexp.clustering.rule.sample import RowSample
from kkexp.clustering.rule.score import Weights, regime, score_terms, shipped, weighted_sum
from kkexp.clustering.rule.selection import Border
from kkexp.core.arrays import Floats

FIRST_KS = 8
"""Every k up to this is tried. Beyond it, only those that are suggested or are near the best."""

MOST_K = 100
"""The search stops here, and says so: a larger k would take many seconds to try."""

ROWS_PER_CLUSTER = 4
"""It also stops, and says so, where a cluster would have fewer rows than this on average."""

STRONG_MARGIN = 2.0
"""The evidence is strong if every border has this much to spare: about seven times the odds."""

Progress = Callable[[int, int], None]
"""Is told each k before it is tried, and how many were tried so far."""


class Scoreboard:
    """Measured partitions of one sample, and their scores.

    `weights` has those of each regime, by default the shipped ones.
    """

    def __init__(self, sample: RowSample, weights: dict[str, Weights] | None = None) -> None:
        self.sample = sample
        self.weights = (weights or shipped())[regime(sample.is_low_dimensional)]
        self.candidates: list[Measured] = []
        self.scores: Floats = np.zeros(0)

    def enter(self, candidates: Iterable[Measured]) -> None:
        """Add candidates, and score all anew."""
        self.candidates = sorted([*self.candidates, *candidates], key=lambda entry: entry.k)
        if self.candidates:
            terms = score_terms(self.candidates, self.weights["clarity"])
            self.scores = weighted_sum(self.weights["score"], terms)

    def ranking(self) -> list[Measured]:
        """Return the best candidate of each k, the winner first."""
        best_by_k: dict[int, Measured] = {}
        for place in np.argsort(-self.scores, kind="stable"):
            candidate = self.candidates[place]
            best_by_k.setdefault(candidate.k, candidate)
        return list(best_by_k.values())

    def try_ks(
        self,
        pool: CandidatePool,
        ks: Iterable[int],
        progress: Progress | None = None,
        *,
        required: bool = False,
    ) -> None:
        """Enter the pool's candidates for these k.

        One row alone is no cluster. Such candidates enter only if a `required` k has no other.
        """
        entries: list[Measured] = []
        for k in sorted(ks):
            if progress:
                progress(k, len({entry.k for entry in [*self.candidates, *entries]}))
            candidates = measure(self.sample, pool.partitions(k))
            without_lone_rows = [entry for entry in candidates if entry.sizes.min() > 1]
            if without_lone_rows or not required:
                candidates = without_lone_rows
            entries += candidates
        self.enter(entries)

    def try_ks_near_the_best(self, pool: CandidatePool, progress: Progress | None = None) -> None:
        """Go on until the best k has been tried against its neighbours, and one further up."""
        untried = set(range(2, highest_k(self.sample) + 1)) - {entry.k for entry in self.candidates}
        while self.candidates:
            best = self.ranking()[0].k
            pending = untried & {best - 1, best + 1, best + 2, math.ceil(1.25 * best)}
            if not pending:
                return
            self.try_ks(pool, pending, progress)
            untried -= pending

    def structure_measures(self) -> dict[str, float]:
        """Return what tells a single cloud from rows that are worth dividing."""
        ranking = self.ranking()
        return structure_measures(self.sample, ranking, self.borders(ranking[0])[-1].figure)

    def is_one_cloud(self) -> bool:
        """Say whether the winner is no more than a search would find in a single cloud."""
        if not self.candidates:
            return True
        if all(border.clear for border in self.borders(self.ranking()[0])):
            return False
        structure = weighted_sum(self.weights["structure"], self.structure_measures())
        return bool(structure < self.weights["needed"]["structure"])

    def borders(self, candidate: Measured) -> list[Border]:
        """Return a candidate's borders with their evidence, the weakest first."""
        figures = weighted_sum(self.weights["evidence"], candidate.evidence_measures).tolist()
        pairs = candidate.borders.pairs.tolist()
        needed = self.weights["needed"]["evidence"]
        return [
            Border((a, b), figure, needed)
            for figure, (a, b) in sorted(zip(figures, pairs, strict=True))
        ]

    def evidence_grade(self, borders: Sequence[Border]) -> str:
        """Return strong, good, mixed or weak for a partition with these borders."""
        from scipy.sparse.csgraph import connected_components

        k = max(border.pair[1] for border in borders) + 1
        if k > max(2, self.sample.n // ROWS_PER_CLUSTER):  # no search was fitted on so few rows
            return "weak"
        if all(border.figure >= border.needed + STRONG_MARGIN for border in borders):
            return "strong"
        if all(border.clear for border in borders):
            return "good"
        run_together = np.zeros((k, k))
        for border in borders:
            run_together[border.pair] = not border.clear
        return "mixed" if connected_components(run_together)[0] > 1 else "weak"


def highest_k(sample: RowSample) -> int:
    """Return the last k that a search may try. It is 1 if there is nothing to divide."""
    if sample.n < ROWS_PER_CLUSTER:
        return 1
    return min(MOST_K, max(2, sample.n // ROWS_PER_CLUSTER), sample.distinct)


def first_ks(pool: CandidatePool) -> set[int]:
    """Return the k that are tried before any score is known."""
    highest = highest_k(pool.sample)
    if highest == 1:
        return set()
    ks = {*range(2, FIRST_KS + 1), *pool.suggested_ks(FIRST_KS + 1)}
    return {min(k, highest) for k in ks}
