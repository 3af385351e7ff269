"""Choose among partitions that may differ in k, and say how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import Ints
from kkexp.selection.choice import Choice, choose
from kkexp.selection.contrast import WEAK, Contrast, contrast
from kkexp.selection.evidence import Evidence


@dataclass(frozen=True)
class Decision(Choice):
    """A choice among all the partitions, and the place of each k's winner."""

    winners: dict[int, int]  # for each k
    contrasts: dict[int, Contrast]  # of each k's winner
    apart: int | None  # where the chosen one is weak: a cluster that stands out all the same


def decide(evidence: Evidence, partitions: Sequence[Ints], ks: Sequence[int]) -> Decision:
    """Choose a partition for each k, and of those the finest whose borders are all valleys.

    If there is none, take the coarsest with clear gaps, or else the one with the best borders.
    """
    leaks, agreements, gaps = np.zeros(len(ks)), np.zeros(len(ks)), np.zeros(len(ks), bool)
    winners = {}
    for k in sorted(set(ks)):
        places = [place for place, own in enumerate(ks) if own == k]
        choice = choose(evidence, [partitions[place] for place in places])
        leaks[places], gaps[places] = choice.leaks, choice.gaps
        agreements[places], winners[k] = choice.agreements, places[choice.chosen]
    contrasts = {k: contrast(evidence, partitions[place]) for k, place in winners.items()}
    sharp = [k for k, found in contrasts.items() if found.ratio >= WEAK]
    clear = [k for k, found in contrasts.items() if found.gaps]
    k = max(sharp) if sharp else min(clear or [max(contrasts, key=lambda k: contrasts[k].ratio)])
    apart = _apart(evidence, partitions[winners[k]]) if contrasts[k].weak and k > 2 else None
    return Decision(winners[k], leaks, gaps.tolist(), agreements, winners, contrasts, apart)


def _apart(evidence: Evidence, labels: Ints) -> int | None:
    """Return the cluster that leaks least, if its border with all the rest is a valley."""
    links = evidence.links(labels)
    kept = links.diagonal(0, 1, 2) / (links.sum(axis=2) + 1)
    best = int(kept.sum(axis=0).argmax())
    return None if contrast(evidence, (labels == best).astype(int)).weak else best
