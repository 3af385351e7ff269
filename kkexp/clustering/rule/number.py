"""How many clusters? Each k gets a glance, and only the promising get the whole contest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kkexp.clustering.rule.borders import separations
from kkexp.clustering.rule.result import Candidate
from kkexp.clustering.rule.rule import Judge, candidates_of

NEARLY = 0.88
DIPPED = 1.25
"""Overlapping blobs need this share of a clear separation, and this median depth of valley."""

HOPEFUL = 0.8
MOST_CONTESTS = 4
"""So many finer partitions, at least that near to clear, get a contest as well as the leaders."""


def _clear(one: Candidate) -> bool:
    return one.border is not None and one.border.clear


def ranked(judge: Judge, winners: Iterable[Candidate], blobs: int = 0) -> list[Candidate]:
    """Order partitions by merit: those with clear borders, finest first; then the clearest.

    The one with k = `blobs` counts as clear. A single cluster comes between the two kinds if the
    rows could be one cloud, and otherwise last.
    """

    def merit(one: Candidate) -> tuple[int, float]:
        if one.border is None:
            return (1 if one.k == 1 and judge.one_cloud else -1), -one.k
        return (2, one.k) if one.border.clear or one.k == blobs else (0, one.border.clarity)

    return sorted(winners, key=merit, reverse=True)


def _glance(judge: Judge, k: int) -> Candidate:
    """Return one cheap partition into k clusters."""
    if k == 1:
        return Candidate("one", 1, np.zeros(len(judge.shapes), int), best=True)
    if judge.valleys and k <= judge.deep:
        return judge.marked(Candidate("merged", k, judge.valleys.merges(judge.valleys.deep)[-k][0]))
    one = Candidate("tied", k, judge.compact.quick(k), best=True)
    return judge.marked(one) if one.labels.max() == k - 1 else one


def _blobs(judge: Judge, glances: Iterable[Candidate]) -> int:
    """Return the k that BIC prefers, if its clusters are overlapping blobs; otherwise 0.

    Among many blobs some two overlap, and that should not cost all the other borders. But Gaussians
    also tile a curve or a slab, so most borders must dip, and islands are left as they are.
    """
    valleys, compact = judge.valleys, judge.compact
    if valleys is None or (judge.deep > 1 and judge.evidence.has_gaps(valleys.deep)):
        return 0
    n, d = compact.X.shape
    price = (d + 1) * (d + 2) / 4 * math.log(n) / n
    best = max(glances, key=lambda one: compact.likelihood(one.labels, rounds=5) - price * one.k)
    if best.border is None:
        return 0
    rows = compact.counted(best.labels)
    least = min(one.clarity for one in separations(compact.dithered[rows], best.labels[rows]))
    middle = np.median([border.figure for border in valleys.borders(best.labels)])
    return best.k if least >= NEARLY and middle >= DIPPED else 0


def search(judge: Judge, ks: Sequence[int]) -> tuple[list[Candidate], list[Candidate]]:
    """Return all candidates, and the best of each k in order of merit."""
    if len(ks) == 1 and ks[0] > 1:
        found = candidates_of(judge, ks[0])
        return found, [one for one in found if one.best]
    best = {k: _glance(judge, k) for k in ks}
    blobs = _blobs(judge, best.values()) if len(ks) > 1 else 0
    contests: dict[int, list[Candidate]] = {}

    def leader() -> int:
        return ranked(judge, best.values(), blobs)[0].k

    def contest(k: int) -> None:
        glance, found = best[k], candidates_of(judge, k)
        best[k] = next(one for one in found if one.best)
        if _clear(glance) and not _clear(best[k]):
            best[k], found = glance, [glance, *(replace(one, best=False) for one in found)]
        contests[k] = found

    if not judge.valleys:
        clarities = {k: one.border.clarity for k, one in best.items() if one.border}
        finest = max((k for k, clarity in clarities.items() if clarity >= 1), default=1)
        close = [k for k, clarity in clarities.items() if k > finest and clarity >= HOPEFUL]
        for k in sorted(close, key=lambda k: -clarities[k])[:MOST_CONTESTS]:
            contest(k)
    for _ in range(MOST_CONTESTS):
        if leader() not in (1, *contests):
            contest(leader())
    everyone = [one for k in ks for one in contests.get(k, [best[k]])]
    return everyone, ranked(judge, best.values(), blobs)
