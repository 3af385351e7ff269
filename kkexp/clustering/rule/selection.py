"""What a search found, as plain data."""

from dataclasses import dataclass

from kkexp.clustering.rule.labeller import Labeller
from kkexp.core.arrays import Bools, Ints


@dataclass(frozen=True)
class Border:
    """The evidence that two neighbouring clusters are apart, as fitted log odds.

    A search of data with no clusters seldom reaches `needed`.
    """

    pair: tuple[int, int]
    figure: float
    needed: float

    @property
    def clear(self) -> bool:
        """Whether the border is more than a cut through one cluster."""
        return self.figure >= self.needed


@dataclass(frozen=True)
class Candidate:
    """One partition of the searched rows. Whatever was not measured is None.

    `method` is one of those in candidates.py, or "one" for a single cluster, or "kernel" for a
    method that the user named.
    """

    method: str
    k: int
    labels: Ints  # not in the numbering of Selection.labels, and nor is `border.pair`
    kernel: str | None = None
    cut: str | None = None
    h: float | None = None
    leak: float | None = None
    all_islands: bool | None = None
    agreement: float | None = None
    score: float | None = None
    best: bool = False  # of its k
    border: Border | None = None  # the weakest, for the best of each k over 1
    chosen: bool = False


@dataclass(frozen=True)
class Selection:
    """The clusters of all rows, and the evidence for them. Positions count the rows from 0.

    `extension` says how rows outside the search were labelled: all (there is none), mixture (by
    the likeliest Gaussian), neighbour (by the nearest searched row), centres (by the nearest
    centre in feature space) or solver (which went on from those centres, on all rows).
    """

    labels: Ints  # 0 is the largest cluster
    unusual: Bools
    k: int
    runner_up: int | None  # the next best k: where k is 1, that of the best division
    evidence: str  # strong, good, mixed, weak, or none if k is 1
    is_well_separated: bool  # whether the evidence is good or strong
    weakest: Border | None  # in the numbering of `labels`
    stability: float  # mean ARI with the clusters of resampled rows; of the best division if k is 1
    searched: Ints  # positions, in the order of each candidate's labels
    extension: str
    candidates: list[Candidate]
    typical: list[Ints]  # for each cluster, the positions of up to 5 rows, most typical first
    model: Labeller
    k_limit: int | None = None  # the limit that stopped the search for k, if one did

    @property
    def chosen(self) -> Candidate:
        """The candidate that won."""
        return next(candidate for candidate in self.candidates if candidate.chosen)
