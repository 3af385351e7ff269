"""The default rule for one k: the candidates, and which wins. docs/choosing.md has the reasons."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kkexp.bandwidth.choice import choose
from kkexp.bandwidth.evidence import Evidence
from kkexp.clustering.rule.borders import one_cloud, separations, weakest
from kkexp.clustering.rule.compact import Compact, agreements, principal_axes
from kkexp.clustering.rule.result import Border, Candidate
from kkexp.clustering.rule.valleys import Valleys
from kkexp.core.arrays import Floats, Ints

SAMPLE = 2000

SHALLOW = 1.5
SHALLOW_ROWS = 36
"""Two arcs of one curve are separated too, so thin data must also show a valley this deep.

A true valley deepens as the root of the smaller cluster's rows, and beyond so many it has to.
"""

LEAKIER = 2.0
DIP = 1.0
"""The compact answer loses to one that leaks that many times less, in a valley this deep."""

CROSSING = 0.3
"""Gaussians cross if their own covariances gain this much log likelihood for each row."""

SIDE_GROUP = 0.1
MOST_SIDE_GROUPS = 3
"""A side group has under this share of the rows of an average cluster."""


def _deciding(separation: Border, valley: Border, rows: int) -> Border:
    least = min(SHALLOW * max(1, rows / SHALLOW_ROWS) ** 0.5, valley.needed)
    if valley.measure == "depth" and valley.figure < least and separation.clear:
        return valley
    return max(separation, valley, key=lambda border: border.clarity)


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
        found = separations(self.compact.dithered[rows], labels[rows])
        if self.valleys is None:
            return found
        apart, sizes = {border.pair: border for border in found}, np.bincount(labels)
        return [
            _deciding(apart[one.pair], one, sizes[list(one.pair)].min())
            for one in self.valleys.borders(labels)
        ]

    def marked(self, one: Candidate) -> Candidate:
        """Return a candidate as the best of its k, with its weakest border."""
        labels = np.unique(one.labels, return_inverse=True)[1]
        return replace(one, best=True, border=weakest(self.borders(labels)))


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
    if judge.valleys is None or members["consensus"].max() < k - 1:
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
    dips = all(border.figure > DIP for border in judge.valleys.borders(found[best].labels))
    tighter = choice.leaks[consensus] > LEAKIER * choice.leaks[best]
    return found, best if tighter and (dips or judge.deep > 1) else consensus


def side_groups(labels: Ints) -> int:
    """Count the clusters that are far smaller than the average."""
    sizes = np.bincount(labels)
    return int((sizes < SIDE_GROUP * sizes.mean()).sum())


def _absorbed(judge: Judge, labels: Ints) -> Ints | None:
    """Where side groups took clusters that clear ones need, let them join their nearest."""
    k, extra = int(labels.max()) + 1, side_groups(labels)
    if not 0 < extra <= MOST_SIDE_GROUPS:
        return None
    if judge.valleys and judge.deep == k and not side_groups(judge.valleys.deep):
        return judge.valleys.deep
    found, best = _contest(judge, k + extra)
    finer = found[best].labels
    large = np.flatnonzero(np.bincount(finer) >= SIDE_GROUP * len(labels) / k)
    among = [border for border in judge.borders(finer) if np.isin(border.pair, large).all()]
    if len(large) != k or not all(border.clear for border in among):
        return None
    means = np.array([judge.shapes[finer == c].mean(axis=0) for c in range(finer.max() + 1)])
    hosts: Ints = np.linalg.norm(means[:, None] - means[large], axis=2).argmin(axis=1)
    hosts[large] = np.arange(k)
    return hosts[finer]


def candidates_of(judge: Judge, k: int) -> list[Candidate]:
    """Return the partitions into k clusters, with the best marked."""
    found, best = _contest(judge, k)
    if (labels := _absorbed(judge, found[best].labels)) is not None:
        found, best = [*found, Candidate("absorbed", k, labels)], len(found)
    found[best] = judge.marked(found[best])
    return found
