"""The default rule: the best partition for each k, and then the best k."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.selection import borders
from kkexp.selection.choice import choose
from kkexp.selection.compact import Compact
from kkexp.selection.evidence import Evidence
from kkexp.selection.result import Border, Candidate
from kkexp.selection.valleys import Valleys

THIN = 3.0


class Judge:
    """Two views of the same rows: `compact` for separation, and `shapes` for valleys."""

    def __init__(self, compact: Compact, shapes: Floats, most: int) -> None:
        self.compact, self.shapes = compact, shapes
        self.valleys = None
        if len(shapes) >= 16:
            valleys = Valleys(shapes, most)
            self.valleys = valleys if shapes.shape[1] <= THIN or valleys.dimension < THIN else None

    @cached_property
    def evidence(self) -> Evidence:
        """The yardstick of leaks and gaps."""
        return Evidence(self.shapes)

    def borders(self, labels: Ints) -> list[Border]:
        """Return the border of each two clusters, by whichever test finds it clearer."""
        found = borders.separations(self.compact.dithered, labels)
        if self.valleys is None:
            return found
        pairs = zip(found, self.valleys.borders(labels), strict=True)
        return [max(pair, key=borders.clarity) for pair in pairs]

    def candidates(self, k: int) -> list[Candidate]:
        """Return the partitions into k clusters, with the best one marked."""
        if k == 1:
            return [Candidate("one", 1, np.zeros(len(self.shapes), int), best=True)]
        found = [Candidate(name, k, a) for name, a in self.compact.members(k).items()]
        best = len(found) - 1
        if self.valleys:
            found += self.valleys.candidates(k)
            choice = choose(self.evidence, [one.labels for one in found])
            if choice.gaps[choice.chosen] or choice.leaks[best] > 2 * choice.leaks[choice.chosen]:
                best = choice.chosen
        border = min(self.borders(found[best].labels), key=borders.clarity, default=None)
        found[best] = replace(found[best], best=True, border=border)
        return found


def ranked(judge: Judge, winners: list[Candidate]) -> list[Candidate]:
    """Order the best partitions of each k: the finest with clear borders first."""

    def merit(one: Candidate) -> tuple[int, float]:
        if one.border is None:
            return (1 if borders.one_cloud(judge.compact.dithered) else -1), 0
        return (2, one.k) if one.border.clear else (0, borders.clarity(one.border))

    return sorted(winners, key=merit, reverse=True)
