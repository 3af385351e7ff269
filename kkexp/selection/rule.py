"""The default rule: the best partition for a k, and the best k. docs/choosing.md has the reasons."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.selection.borders import one_cloud, separations, weakest
from kkexp.selection.choice import choose
from kkexp.selection.compact import Compact, agreements, principal_axes
from kkexp.selection.evidence import Evidence
from kkexp.selection.result import Border, Candidate
from kkexp.selection.valleys import Valleys

SAMPLE = 2000

SHALLOW = 1.0
"""Two arcs of one curve are separated too, so thin data must also show a valley this deep."""

LEAKIER = 2.0
"""The compact answer loses to one that leaks this many times less."""

CROSSING = 0.3
"""Gaussians cross if their own covariances gain this much log likelihood for each row."""

SIDE_GROUP = 0.1
MOST_SIDE_GROUPS = 3
"""A side group has under this share of the rows of an average cluster."""

MOST_TRIES = 4


class Judge:
    """Two views of the same rows: `compact`, and dithered `shapes` in which to look for valleys."""

    def __init__(self, compact: Compact, shapes: Floats, most: int) -> None:
        self.compact, centred = compact, shapes - shapes.mean(axis=0)
        self.shapes = centred @ principal_axes(centred)
        valleys = Valleys(self.shapes, most + MOST_SIDE_GROUPS)
        distinct = len(np.unique(self.shapes, axis=0)) == len(shapes)
        self.valleys = valleys if distinct and valleys.thin else None

    @cached_property
    def evidence(self) -> Evidence:
        """The yardstick of leaks and gaps."""
        return Evidence(self.shapes)

    @cached_property
    def one_cloud(self) -> bool:
        """Whether the rows could be a single cloud."""
        return one_cloud(self.compact.dithered[self.compact.kept])

    @property
    def deep(self) -> int:
        """How many clusters the deep valleys alone would make."""
        return int(self.valleys.deep.max()) + 1 if self.valleys else 1

    def borders(self, labels: Ints) -> list[Border]:
        """Return the border of each two clusters, by whichever test decides it."""
        rows = self.compact.counted(labels)
        found = {b.pair: b for b in separations(self.compact.dithered[rows], labels[rows])}
        if self.valleys is None:
            return list(found.values())
        depths = self.valleys.borders(labels)
        tests = [(found[valley.pair], valley) for valley in depths]
        return [
            valley
            if apart.clear and valley.figure < SHALLOW
            else max(apart, valley, key=lambda b: b.clarity)
            for apart, valley in tests
        ]

    def marked(self, one: Candidate) -> Candidate:
        """Return a candidate as the best of its k, with its weakest border."""
        labels = np.unique(one.labels, return_inverse=True)[1]
        return replace(one, best=True, border=weakest(self.borders(labels)))

    def ranked(self, winners: Sequence[Candidate]) -> list[Candidate]:
        """Order partitions by merit: those with clear borders, finest first; then the clearest.

        One cluster comes between the two kinds if the rows could be one cloud, and otherwise last.
        """

        def merit(one: Candidate) -> tuple[int, float]:
            if one.border is None:
                return (1 if one.k == 1 and self.one_cloud else -1), -one.k
            return (2, one.k) if one.border.clear else (0, one.border.clarity)

        return sorted(winners, key=merit, reverse=True)


def _crossing(judge: Judge, members: dict[str, Ints]) -> bool:
    """Say whether k Gaussians fit far better in shapes of their own, and 2k hardly better still."""
    compact, k = judge.compact, int(members["consensus"].max()) + 1
    if "full" not in members:
        return False
    own = compact.likelihood(members["full"])
    shared = compact.likelihood(members["consensus"], "tied")
    return (
        own - shared > CROSSING and compact.likelihood(compact.quick(2 * k)) - own < CROSSING / 10
    )


def _contest(judge: Judge, k: int) -> tuple[list[Candidate], int]:
    """Return the partitions into k clusters, and the place of the best."""
    members = judge.compact.members(k)
    scores = [*agreements(list(members.values())[:-1]).tolist(), None]
    found = [
        Candidate(name, k, labels, agreement=score)
        for (name, labels), score in zip(members.items(), scores, strict=True)
    ]
    consensus = len(found) - 1
    if judge.valleys is None:
        return found, consensus
    found += judge.valleys.candidates(k)
    choice = choose(judge.evidence, [one.labels for one in found])
    found = [
        replace(one, leak=float(leak), gaps=gaps, agreement=None if np.isnan(score) else score)
        for one, leak, gaps, score in zip(
            found, choice.leaks, choice.gaps, choice.agreements.tolist(), strict=True
        )
    ]
    best = choice.chosen
    if choice.gaps[best]:
        return found, best
    if judge.deep < k and _crossing(judge, members):
        return found, list(members).index("full")
    return found, best if choice.leaks[consensus] > LEAKIER * choice.leaks[best] else consensus


def _absorbed(judge: Judge, labels: Ints) -> Ints | None:
    """Where side groups took clusters that clear ones need, let them join their nearest."""
    k = int(labels.max()) + 1
    least = SIDE_GROUP * len(labels) / k
    extra = int((np.bincount(labels) < least).sum())
    if not 0 < extra <= MOST_SIDE_GROUPS:
        return None
    found, best = _contest(judge, k + extra)
    finer = found[best].labels
    large = np.flatnonzero(np.bincount(finer) >= least)
    among = [border for border in judge.borders(finer) if np.isin(border.pair, large).all()]
    if len(large) != k or not all(border.clear for border in among):
        return None
    means = np.array([judge.shapes[finer == c].mean(axis=0) for c in range(finer.max() + 1)])
    hosts: Ints = np.linalg.norm(means[:, None] - means[large], axis=2).argmin(axis=1)
    hosts[large] = np.arange(k)
    return hosts[finer]


def candidates_of(judge: Judge, k: int, fixed: bool) -> list[Candidate]:
    """Return the partitions into k clusters, with the best marked. `fixed`: k was given."""
    found, best = _contest(judge, k)
    if fixed and (labels := _absorbed(judge, found[best].labels)) is not None:
        found, best = [*found, Candidate("absorbed", k, labels)], len(found)
    found[best] = judge.marked(found[best])
    return found


def _glance(judge: Judge, k: int) -> Candidate:
    """Return one cheap partition into k clusters."""
    if k == 1:
        return Candidate("one", 1, np.zeros(len(judge.shapes), int), best=True)
    if judge.valleys and k == judge.deep:
        return judge.marked(Candidate("merged", k, judge.valleys.deep))
    labels = judge.compact.quick(k)
    one = Candidate("tied", k, labels, best=True)
    return judge.marked(one) if labels.max() == k - 1 else one


def search(judge: Judge, ks: Sequence[int]) -> tuple[list[Candidate], list[Candidate]]:
    """Return all candidates, and the best of each k in order of merit.

    Each k gets a glance, and only one that leads gets the whole contest.
    """
    if len(ks) == 1 and ks[0] > 1:
        found = candidates_of(judge, ks[0], fixed=True)
        return found, [one for one in found if one.best]
    best = {k: _glance(judge, k) for k in ks}
    tried = {1: [best[1]]} if 1 in best else {}
    while (leader := judge.ranked(list(best.values()))[0]).k not in tried:
        found = candidates_of(judge, leader.k, fixed=False)
        winner = next(one for one in found if one.best)
        if (
            _clear(leader)
            and not _clear(winner)
            or len(tried) > MOST_TRIES
            and judge.ranked([winner, leader])[0] is leader
        ):
            found = [leader, *(replace(one, best=False) for one in found)]
            winner = leader
        best[leader.k], tried[leader.k] = winner, found
    everyone = [one for k in ks for one in tried.get(k, [best[k]])]
    return everyone, judge.ranked(list(best.values()))


def _clear(one: Candidate) -> bool:
    return one.border is not None and one.border.clear
