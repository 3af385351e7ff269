"""The rows that are searched, in the coordinates that candidates and measures work in."""

from functools import cached_property

import numpy as np

from kkexp.clustering.rule.cuts import Cuts
from kkexp.clustering.rule.mixture import Mixture, estimate
from kkexp.clustering.rule.valleys import Valleys
from kkexp.core.arrays import Floats, Ints
from kkexp.core.graph import NeighbourGraph
from kkexp.core.spectrum import subspace_iteration

MOST_AXES = 30
"""Wide data is cut down to its principal axes, since a covariance costs the square of the width."""

ROWS_PER_AXIS = 4
"""With fewer rows for each axis, any two sets of rows can be told apart by chance."""

RIDGE = 0.001
"""This share of the total variance is added to each covariance, so that none is singular."""

FEW_COLUMNS = 3
"""In up to so many columns, a few thousand rows are dense enough to show shapes."""

LOW_DIMENSION = 2.5
"""The highest intrinsic dimension that counts as low."""


def principal_axes(centred: Floats) -> Floats:
    """Return the axes (d, r) that are kept of centred points."""
    n, d = centred.shape
    count = max(2, min(MOST_AXES, n // ROWS_PER_AXIS))
    if d <= count:
        return np.eye(d)
    start = np.random.default_rng(0).normal(size=(d, min(d, 2 * MOST_AXES)))
    basis = subspace_iteration(lambda columns: centred.T @ (centred @ columns), start, rounds=5)
    axes: Floats = basis @ np.linalg.svd(centred @ basis, full_matrices=False)[2][:count].T
    return axes


class RowSample:
    """Some prepared rows on their principal axes, which have a mean variance of 1.

    Parameters
    ----------
    points : (n, d) array
    dithered : (n, d) array
        The same rows with their ties spread out. Every measure looks at these.
    row_codes : (n,) array
        Equal rows have equal codes.
    """

    def __init__(self, points: Floats, dithered: Floats, row_codes: Ints) -> None:
        self.n = len(points)
        self.centre = points.mean(axis=0)
        axes = principal_axes(points - self.centre)
        projected = (points - self.centre) @ axes
        unit = np.sqrt(projected.var(axis=0).mean()) or 1
        self.axes = axes / unit
        self.points = projected / unit
        self.dithered = (dithered - self.centre) @ self.axes
        self.d = self.points.shape[1]
        self.row_codes = np.unique(row_codes, return_inverse=True)[1]
        self.distinct = int(self.row_codes.max()) + 1
        self.ridge = RIDGE * self.d * np.eye(self.d)
        # A Gaussian of the points as they are must not be narrower than their rounding.
        rounding = (self.axes.T * (dithered - points).var(axis=0)) @ self.axes
        self.rounding_ridge = self.ridge + rounding

    def subset(self, rows: Ints) -> "RowSample":
        """Return some of the rows as a sample of their own."""
        return RowSample(self.points[rows], self.dithered[rows], self.row_codes[rows])

    @cached_property
    def graph(self) -> NeighbourGraph:
        """The neighbour graph of the dithered rows."""
        return NeighbourGraph(self.dithered, padding=1e-9)

    @cached_property
    def cuts(self) -> Cuts:
        """The normalised cuts of that graph."""
        return Cuts(self.graph)

    @cached_property
    def valleys(self) -> Valleys:
        """The valleys along that graph."""
        return Valleys(self.graph)

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension, by the estimate of Levina and Bickel (2004)."""
        distances = self.graph.nearest_distances[:, 1 : max(3, self.n // 10)]
        growth = np.log(distances[:, -1:] / distances[:, :-1]).sum() / max(distances[:, 1:].size, 1)
        return float(np.clip(1 / max(growth, 1e-9), 1, self.d))

    @property
    def is_low_dimensional(self) -> bool:
        """Whether the rows lie in few enough dimensions to show shapes."""
        return self.d <= FEW_COLUMNS or self.dimension <= LOW_DIMENSION

    @cached_property
    def log_rounding(self) -> float:
        """The log of the variance that dithering adds, or of 1% if it adds none."""
        return float(np.log(0.01 + np.mean((self.dithered - self.points) ** 2)))

    def gaussians(self, labels: Ints, *, tied: bool) -> Mixture:
        """Return the Gaussian of each cluster, in the units of the prepared rows."""
        members = np.eye(labels.max() + 1)[:, labels]
        means, whiteners, costs = estimate(self.points, members, self.rounding_ridge, tied=tied)
        means = means @ np.linalg.pinv(self.axes) + self.centre
        return Mixture(means, self.axes @ whiteners, costs)
