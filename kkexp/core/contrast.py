"""Is there a valley between the clusters at all? Compare with one Gaussian blob, cut in two.

The reference follows SigClust (Liu, Hayes, Nobel and Marron, 2008).
"""

from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.evidence import STRAY_LINK, Evidence
from kkexp.core.method import Method
from kkexp.core.problem import Problem

WEAK = 2.0
"""Samples of a single Gaussian seldom reach this ratio."""

BLOBS = 3
HALVINGS = (
    Method(k=2, kernel="local", cut="normalized", h=0.5, solver="refined"),
    Method(k=2, kernel="linear", solver="refined"),
)


@dataclass(frozen=True)
class Contrast:
    """The two clusters that are least apart, and how many times less they leak than a blob."""

    pair: tuple[int, int]
    ratio: float
    gaps: bool

    @property
    def weak(self) -> bool:
        """Whether the two might as well be one cluster."""
        return not self.gaps and self.ratio < WEAK


def _pair_cuts(links: Floats) -> Floats:
    """Return the normalised cut (k, k) of each two clusters alone, summed over both graphs."""
    shares = (links + STRAY_LINK) / (links + STRAY_LINK + links.diagonal(0, 1, 2)[:, :, None])
    cuts: Floats = (shares + shares.transpose(0, 2, 1)).sum(axis=0)
    np.fill_diagonal(cuts, 0)
    return cuts


def contrast(evidence: Evidence, labels: Ints) -> Contrast:
    """Measure a partition by its weakest border."""
    cuts, gaps = _pair_cuts(evidence.links(labels)), evidence.has_gaps(labels)
    a, b = sorted(map(int, np.unravel_index(cuts.argmax(), cuts.shape)))
    own = labels[evidence.rows]
    both = (own == a) | (own == b)
    points, halves = evidence.points[both], (own[both] == a).astype(int)
    if halves.min() == halves.max():
        return Contrast((a, b), 0.0, False)
    found = _pair_cuts(Evidence(points, evidence.weights[both]).links(halves)).max()
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    rng, least = np.random.default_rng(0), []
    for _ in range(BLOBS):
        blob = rng.normal(size=(len(points), len(spreads))) * spreads
        reference, runs = Evidence(blob), [Problem(blob, way).best(range(2)) for way in HALVINGS]
        least.append(min(_pair_cuts(reference.links(run.labels)).max() for run in runs))
    return Contrast((a, b), float(np.exp(np.log(least).mean()) / found), gaps)
