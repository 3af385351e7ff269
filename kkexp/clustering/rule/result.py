"""What a search found, as plain data."""

from dataclasses import dataclass

from kkexp.clustering.rule.model import Flags, Labeller
from kkexp.core.arrays import Ints


@dataclass(frozen=True)
class Border:
    """The two clusters of a partition that are least apart.

    `measure` is "separation" (the distance between their means over the sum of their deviations),
    "depth" (of the valley between them, in standard errors) or "gap" (between them, over the
    longest step within either). Chance seldom reaches `needed`.
    """

    pair: tuple[int, int]
    measure: str
    figure: float
    needed: float

    @property
    def clarity(self) -> float:
        """The figure, as a share of what it needs."""
        return self.figure / self.needed

    @property
    def clear(self) -> bool:
        """Whether the border is more than a cut through one cluster."""
        return self.figure >= self.needed


@dataclass(frozen=True)
class Candidate:
    """One partition of the searched rows. Whatever was not measured is None.

    `method` is one (a single cluster), kmeans, spectral, tied, diagonal or full (mixtures),
    consensus (of those five), merged (spectral pieces, joined), absorbed (more clusters, whose
    smallest joined the others) or kernel (one of the caller's own).
    """

    method: str
    k: int
    labels: Ints  # not in the numbering of Selection.labels, and nor is `border.pair`
    kernel: str | None = None
    cut: str | None = None
    h: float | None = None
    leak: float | None = None
    gaps: bool | None = None
    agreement: float | None = None
    best: bool = False  # of its k
    border: Border | None = None  # the weakest, for the best of each k over 1
    chosen: bool = False


@dataclass(frozen=True)
class Selection:
    """The clusters of all rows, and the grounds for them. Positions count the rows from 0.

    `extension` says how rows outside the search were labelled: all (there is none), mixture (by
    the likeliest Gaussian), neighbour (by the nearest searched row), centres (by the nearest
    centre in feature space) or solver (which went on from those centres, on all rows).
    """

    labels: Ints  # 0 is the largest cluster
    unusual: Flags
    k: int
    runner_up: int | None
    evidence: str  # strong, good, mixed, weak, or none if k is 1
    valleys: bool  # whether every border is clear; if not, the clusters are only a division
    weakest: Border | None  # in the numbering of `labels`
    stability: float | None  # mean ARI with the clusters of resampled rows, if not `valleys`
    searched: Ints  # positions, in the order of each candidate's labels
    extension: str
    candidates: list[Candidate]
    typical: list[Ints]  # for each cluster, the positions of up to 5 rows, most typical first
    model: Labeller

    @property
    def chosen(self) -> Candidate:
        """The candidate that won."""
        return next(candidate for candidate in self.candidates if candidate.chosen)
