"""Is a border between two clusters a valley, or a cut like any other?

It is compared with the best cut through one Gaussian blob of their size and shape, as in SigClust
(Liu, Hayes, Nobel and Marron, 2008), and with the best cuts through the two clusters themselves.
"""

from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.selection.evidence import STRAY_LINK, Evidence

WEAK = 2.0
"""Samples of a single Gaussian seldom reach this ratio."""

BLOBS = 3
HALVINGS = (
    Method(k=2, kernel="local", cut="normalized", h=0.5, solver="refined"),
    Method(k=2, kernel="linear", solver="refined"),
)


@dataclass(frozen=True)
class Contrast:
    """The two clusters that are least apart, and how many times less their border leaks."""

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


def _halving_cut(points: Floats) -> float:
    evidence, runs = Evidence(points), [Problem(points, way).best(range(2)) for way in HALVINGS]
    return min(float(_pair_cuts(evidence.links(run.labels)).max()) for run in runs)


def contrast(evidence: Evidence, labels: Ints) -> Contrast:
    """Measure a partition by its weakest border."""
    cuts = _pair_cuts(evidence.links(labels))
    a, b = sorted(map(int, np.unravel_index(cuts.argmax(), cuts.shape)))
    own = labels[evidence.rows]
    both = (own == a) | (own == b)
    points, side = evidence.points[both] / evidence.far, own[both] == a
    if side.all() or not side.any():
        return Contrast((a, b), 0.0, False)
    border = _pair_cuts(Evidence(points, evidence.weights[both]).links(side.astype(int))).max()
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    blobs = np.random.default_rng(0).normal(size=(BLOBS, len(points), len(spreads))) * spreads
    logs = [np.log(_halving_cut(blobs[0]) / border)]
    if abs(logs[0] - np.log(WEAK)) < 1:  # near the line, one blob's chance could decide
        logs += [np.log(_halving_cut(blob) / border) for blob in blobs[1:]]
    # In the plane, the cut through m points falls as the root of m.
    parts = [part for part in (side, ~side) if part.sum() > 1]
    inner = [np.log(_halving_cut(points[part]) * part.mean() ** 0.5 / border) for part in parts]
    ratio = np.exp(min(np.mean(logs), np.mean(inner or logs)))
    return Contrast((a, b), float(ratio), evidence.has_gaps(labels))
