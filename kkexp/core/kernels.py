"""Kernel functions, evaluated a block at a time. Each declares its parameters and properties.

To add a kernel, subclass `Kernel` or `Radial` and name it in `KERNELS`. Then write its formula
once more in proof/checker.py, which shares no code with this file on purpose.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, blocks
from kkexp.core.neighbours import NEIGHBOURS, neighbour_distances, sample
from kkexp.core.points import (
    Points,
    centre_of,
    is_sparse,
    products,
    squared_distances,
    squared_lengths,
    subtract,
    unit_vectors,
)
from kkexp.errors import InputError

LEAST_EXPONENT = -300.0
"""exp() is slow where it underflows, so exponents stop here: 5e-131 is as good as 0."""


class Kernel(ABC):
    """K(x, y) for blocks of points.

    A kernel is made from the training points X (n, d) and then its `parameters`, in that order.
    `prepare` turns any points into the rows that `block` takes, so that centring, scaling and
    norms are worked out once.
    """

    parameters: tuple[str, ...] = ()  # the fields of `Method` that it reads
    has_bandwidth = False  # whether it has an h, which gamma may stand for and h=auto may choose
    in_data_units = True  # whether that h is a distance between points
    definite = False  # whether every matrix of it is positive semidefinite
    non_negative = False  # whether its values can be a graph's links, for the normalised cut
    explicit = False  # whether the prepared rows are themselves the feature vectors
    given = False  # whether the data is itself the kernel matrix
    takes_sparse = False  # whether X may be a sparse matrix
    cost = 1.0  # of one value, for each column of the data, against a matrix product

    @classmethod
    def with_h_and_gamma(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings with both h and gamma, if one stands for the other in this kernel."""
        return dict(settings)

    def keep_only_distances(self) -> None:  # noqa: B027
        """Allow, from now on, any more accurate K with the same distances in feature space."""

    def prepare(self, X: Points) -> Points:
        """Return one prepared row for each point."""
        return X

    @abstractmethod
    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        """Return K between the prepared rows `a` and `b`, a row for each of `a`, in any `out`."""

    def diagonal(self, rows: Points) -> Floats:
        """Return K(x, x) for each prepared row."""
        parts = [rows[part] for part in blocks(rows.shape[0], 64)]
        return np.concatenate([self.block(part, part).diagonal() for part in parts])

    def support(self, rows: Points) -> Points:
        """Return what a fitted model must keep of its training rows, to pass as `b`."""
        return deepcopy(rows)


class Radial(Kernel):
    """A kernel that falls from 1 to 0 with distance, over a bandwidth h."""

    parameters = ("h",)
    has_bandwidth = True
    non_negative = True
    norm = 2  # of that distance: 2 is Euclidean

    @classmethod
    def gamma_of(cls, h: float) -> float:
        """Return scikit-learn's gamma for a bandwidth."""
        return 0.5 / h / h

    @classmethod
    def h_of(cls, gamma: float) -> float:
        """Return the bandwidth that scikit-learn's gamma stands for."""
        return float((2 * gamma) ** -0.5)

    @classmethod
    def with_h_and_gamma(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        if "h" in settings and settings["h"] != "auto":
            return {**settings, "gamma": cls.gamma_of(settings["h"])}
        if "gamma" in settings and "h" not in settings:
            return {**settings, "h": cls.h_of(settings["gamma"])}
        return dict(settings)

    def diagonal(self, rows: Points) -> Floats:
        return np.ones(rows.shape[0])


class Gaussian(Radial):
    """exp(-|x - y|² / 2h²): one matrix product gives the exponent, and exp runs in place.

    The product loses about 1e-16 (|x| / h)² of the exponent, so points are centred first, and
    where that is not enough the differences are taken one by one. When h dwarfs the data every
    value would round to 1, and K less a constant keeps the digits.
    """

    definite = True
    takes_sparse = True

    def __init__(self, X: Points, h: float) -> None:
        self.h = h
        self.centre = centre_of(X)
        self.less_constant = False
        with np.errstate(over="ignore"):
            self.extent = float(squared_lengths(self._scaled(X)).max())  # the greatest (|x| / h)²
        if not np.isfinite(self.extent):
            raise InputError(f"h={h:g} is too small for data of this size. Use a larger h.")

    def keep_only_distances(self) -> None:
        self.less_constant = self.extent < 1e-3

    def _scaled(self, X: Points) -> Points:
        return subtract(X, self.centre) / self.h

    def prepare(self, X: Points) -> Points:
        """Return x / h. A dense row goes on with -|x / h|² / 2 and 1, for `exponent`'s product."""
        scaled = self._scaled(X)
        if is_sparse(scaled):
            return scaled
        return np.column_stack([scaled, -0.5 * squared_lengths(scaled), np.ones(len(X))])

    def exponent(self, a: Points, b: Points, out: Floats | None, gain: float = 1.0) -> Floats:
        """Return -|x - y|² / 2h², which the caller will multiply by at most `gain`."""
        if is_sparse(a):
            return np.multiply(squared_distances(a, b), -0.5, out=out)
        if self.extent * gain > 1e6:  # the product would be off by over 1e-10
            return np.multiply(squared_distances(a[:, :-2], b[:, :-2]), -0.5, out=out)
        swapped = a.copy()
        swapped[:, -2] = 1.0
        swapped[:, -1] = a[:, -2]
        return products(swapped, b, out)

    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        values = self.exponent(a, b, out)
        if -2 * self.extent < LEAST_EXPONENT:
            np.maximum(values, LEAST_EXPONENT, out=values)
        if not self.less_constant:
            return np.exp(values, out=values)
        np.expm1(values, out=values)
        values += self.extent  # K(x, x) sets the width of a tie, so it must not be 0
        return values

    def diagonal(self, rows: Points) -> Floats:
        return np.full(rows.shape[0], self.extent if self.less_constant else 1.0)


class Local(Radial):
    """exp(-|x - y|² / 2h² s(x) s(y)), where s is the distance to a point's 7th neighbour.

    Zelnik-Manor and Perona (2004). h has no unit, and the kernel is wide where points are sparse.
    Neighbours are the distinct points of the sample, so more rows do not narrow the kernel.
    """

    in_data_units = False

    def __init__(self, X: Floats, h: float) -> None:
        self.neighbours = np.unique(X[sample(len(X))], axis=0)
        self.unit = self._scales(self.neighbours[::16]).min() or 1.0  # about the least scale
        self.narrowest = Gaussian(X, h * self.unit)

    def _scales(self, X: Floats) -> Floats:
        return neighbour_distances(X, self.neighbours, NEIGHBOURS)

    def prepare(self, X: Floats) -> Floats:
        """Return the narrowest Gaussian's rows, each followed by unit / s(x)."""
        scales = np.maximum(self._scales(X), 1e-9 * self.unit)
        return np.column_stack([self.narrowest.prepare(X), self.unit / scales])

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        gain = max(1.0, a[:, -1].max() * b[:, -1].max())
        values = self.narrowest.exponent(a[:, :-1], b[:, :-1], out, gain)
        values *= a[:, -1:]
        values *= np.ascontiguousarray(b[:, -1])
        np.maximum(values, LEAST_EXPONENT, out=values)
        return np.exp(values, out=values)


class Laplacian(Radial):
    """exp(-|x - y|₁ / h)."""

    definite = True
    norm = 1
    cost = 8.0

    def __init__(self, X: Floats, h: float) -> None:
        self.h = h

    @classmethod
    def gamma_of(cls, h: float) -> float:
        return 1 / h

    @classmethod
    def h_of(cls, gamma: float) -> float:
        return 1 / gamma

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        from scipy.spatial.distance import cdist

        values: Floats = np.divide(cdist(a, b, "cityblock"), -self.h, out=out)
        np.maximum(values, LEAST_EXPONENT, out=values)
        return np.exp(values, out=values)


class Polynomial(Kernel):
    """(gamma x·y + coef0)^degree. A shift would change it, so the data is never centred."""

    parameters = ("gamma", "degree", "coef0")
    takes_sparse = True

    def __init__(self, X: Points, gamma: float, degree: int, coef0: float) -> None:
        self.gamma, self.degree, self.coef0 = gamma, degree, coef0
        self.definite = coef0 >= 0

    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        values = products(a * self.gamma, b, out)
        values += self.coef0
        with np.errstate(over="ignore"):
            values **= self.degree
        return values


class Linear(Kernel):
    """x·y, which gives plain k-means. Centring keeps the digits that a far origin would cost."""

    definite = True
    explicit = True
    takes_sparse = True

    def __init__(self, X: Points) -> None:
        self.centre = centre_of(X)
        self.centred = False

    def keep_only_distances(self) -> None:
        self.centred = True

    def prepare(self, X: Points) -> Points:
        return subtract(X, self.centre) if self.centred else X

    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        return products(a, b, out)

    def diagonal(self, rows: Points) -> Floats:
        return squared_lengths(rows)


class Cosine(Kernel):
    """x·y / |x| |y|. A row of zeros has no direction, and gives 0 with any row, even itself.

    Documents often share no term. So that rounding does not choose among such equally distant
    points, the rows are not centred, and K(x, x) is exactly 1.
    """

    definite = True
    explicit = True
    takes_sparse = True

    def __init__(self, X: Points) -> None:
        pass

    def prepare(self, X: Points) -> Points:
        return unit_vectors(X)

    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        return products(a, b, out)

    def diagonal(self, rows: Points) -> Floats:
        return squared_lengths(rows).round()


class Precomputed(Kernel):
    """A matrix from the user: a point is its row of kernel values with the training points."""

    given = True
    non_negative = True  # it may be, and `checked_kernel_matrix` sees whether it is

    def __init__(self, matrix: Floats) -> None:
        self.training_diagonal = matrix.diagonal().copy()

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        if out is None:
            return a
        out[...] = a
        return out

    def diagonal(self, rows: Floats) -> Floats:
        known = self.training_diagonal
        if np.array_equal(rows.diagonal(), known):
            return known
        if np.ptp(known) <= 1e-6 * np.abs(known).max():
            return np.full(len(rows), known.mean())
        raise InputError(
            "distances need K(x, x) of the new points, which a precomputed matrix with a varying "
            "diagonal does not give. Use predict, or pass the kernel as a function."
        )

    def support(self, rows: Floats) -> Floats:
        return np.empty((len(rows), 0))


class Custom(Kernel):
    """The user's function of two matrices, as in SVC, or of two points, as in KernelPCA."""

    non_negative = True  # it may be, and the normalised cut sees whether it is
    cost = np.inf

    def __init__(self, X: Floats, function: Callable[[Floats, Floats], Floats]) -> None:
        self.function = function
        try:
            self.takes_matrices = np.shape(function(X[[0, -1]], X[[0, -1, 0]])) == (2, 3)
        except (ValueError, TypeError, IndexError):
            self.takes_matrices = False

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        if self.takes_matrices:
            values = np.asarray(self.function(a, b), dtype=float)
        else:
            values = np.array([[self.function(x, y) for y in b] for x in a], dtype=float)
        if values.shape != (len(a), len(b)) or not np.isfinite(values).all():
            raise InputError(
                f"the kernel function gave shape {values.shape} for {len(a)} and {len(b)} points, "
                "or a value that is not finite. It must give one finite number for each pair."
            )
        copied: Floats = np.positive(values, out=out)
        return copied


KERNELS: dict[str, type[Kernel]] = {
    "gaussian": Gaussian,
    "laplacian": Laplacian,
    "local": Local,
    "polynomial": Polynomial,
    "linear": Linear,
    "cosine": Cosine,
}
"""The kernels that have a formula, by the name that users give them."""
