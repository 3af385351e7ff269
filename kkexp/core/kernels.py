"""Kernel functions, evaluated a block at a time. Each declares its parameters and properties.

A kernel is made from the training points X (n, d) and its parameters. `prepare` turns any points
into the rows that `block` takes, so that centring, scaling and norms are worked out once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from kkexp.core.arrays import Floats, blocks, squared_norms
from kkexp.core.neighbours import NEIGHBOURS, neighbour_distances, sample
from kkexp.errors import InputError

LEAST_EXPONENT = -300.0
"""exp() is slow where it underflows, so exponents stop here: 5e-131 is as good as 0."""


class Kernel(ABC):
    """K(x, y) for blocks of points."""

    parameters: tuple[str, ...] = ()
    definite = False  # whether every matrix of it is positive semidefinite
    non_negative = False  # whether its values are always links, so that it has a normalised cut
    explicit = False  # whether the prepared rows are themselves the feature vectors
    given = False  # whether the rows are themselves the kernel matrix
    in_data_units = True  # whether its bandwidth, if any, is a distance between points
    cost = 1.0  # of one value, for each column of the data, against a matrix product

    def less_a_constant(self) -> None:  # noqa: B027
        """Allow K less a constant from now on, for a user that needs only its distances."""

    def prepare(self, X: Floats) -> Floats:
        """Return one prepared row for each point."""
        return X

    @abstractmethod
    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        """Return K between the prepared rows `a` and `b`, as (len(a), len(b)), maybe in `out`."""

    def diagonal(self, rows: Floats) -> Floats:
        """Return K(x, x) for each prepared row."""
        parts = [self.block(rows[part], rows[part]).diagonal() for part in blocks(len(rows), 64)]
        return np.concatenate(parts)

    def support(self, rows: Floats) -> Floats:
        """Return what a fitted model must keep of its training rows, to pass as `b`."""
        return np.array(rows)


class Radial(Kernel):
    """A kernel that falls from 1 to 0 with distance, over a bandwidth h."""

    parameters = ("h",)
    non_negative = True
    norm = 2  # of that distance

    @classmethod
    def gamma_of(cls, h: float) -> float:
        """Return scikit-learn's gamma for a bandwidth."""
        return 1 / h if cls.norm == 1 else 0.5 / h / h

    @classmethod
    def h_of(cls, gamma: float) -> float:
        """Return the bandwidth that scikit-learn's gamma stands for."""
        return 1 / gamma if cls.norm == 1 else float((2 * gamma) ** -0.5)

    def diagonal(self, rows: Floats) -> Floats:
        return np.ones(len(rows))


class Gaussian(Radial):
    """exp(-|x - y|² / 2h²): one matrix product gives the exponent, and exp runs in place.

    The product loses about 1e-16 (|x| / h)² of the exponent, so points are centred first, and
    where that is not enough the differences are taken one by one. When h dwarfs the data every
    value would round to 1, and K less a constant keeps the digits.
    """

    definite = True

    def __init__(self, X: Floats, h: float) -> None:
        self.centre, self.h, self.shifted = X.mean(axis=0), h, False
        with np.errstate(over="ignore"):
            self.reach = float(squared_norms((X - self.centre) / h).max())
        if not np.isfinite(self.reach):
            raise InputError(f"h={h:g} is too small for data of this size. Use a larger h.")

    def less_a_constant(self) -> None:
        self.shifted = self.reach < 1e-3

    def prepare(self, X: Floats) -> Floats:
        scaled = (X - self.centre) / self.h
        return np.column_stack([scaled, -0.5 * squared_norms(scaled), np.ones(len(X))])

    def exponent(self, a: Floats, b: Floats, out: Floats | None, gain: float = 1.0) -> Floats:
        """Return -|x - y|² / 2h², which the caller will multiply by at most `gain`."""
        if self.reach * gain > 1e6:
            from scipy.spatial.distance import cdist

            squares: Floats = cdist(a[:, :-2], b[:, :-2], "sqeuclidean")
            return np.multiply(squares, -0.5, out=out)
        left = a.copy()
        left[:, -2], left[:, -1] = 1.0, a[:, -2]
        return np.matmul(left, b.T, out=out)

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        values = self.exponent(a, b, out)
        if -2 * self.reach < LEAST_EXPONENT:
            np.maximum(values, LEAST_EXPONENT, out=values)
        if self.shifted:
            return np.add(np.expm1(values, out=values), self.reach, out=values)
        return np.exp(values, out=values)

    def diagonal(self, rows: Floats) -> Floats:
        return np.full(len(rows), self.reach if self.shifted else 1.0)


class Local(Radial):
    """exp(-|x - y|² / 2h² s(x) s(y)), where s is the distance to a point's 7th neighbour.

    Zelnik-Manor and Perona (2004). h has no unit, and the kernel is wide where points are sparse.
    Neighbours are the distinct points of the sample, so more rows do not narrow the kernel.
    """

    in_data_units = False

    def __init__(self, X: Floats, h: float) -> None:
        self.others = np.unique(X[sample(len(X))], axis=0)
        self.unit = neighbour_distances(self.others[::16], self.others, NEIGHBOURS).min() or 1.0
        self.narrowest = Gaussian(X, h * self.unit)

    def prepare(self, X: Floats) -> Floats:
        scales = np.maximum(neighbour_distances(X, self.others, NEIGHBOURS), 1e-9 * self.unit)
        return np.column_stack([self.narrowest.prepare(X), self.unit / scales])

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        gain = max(1.0, a[:, -1].max() * b[:, -1].max())
        values = self.narrowest.exponent(a[:, :-1], b[:, :-1], out, gain)
        values *= a[:, -1:]
        values *= np.ascontiguousarray(b[:, -1])
        return np.exp(np.maximum(values, LEAST_EXPONENT, out=values), out=values)


class Laplacian(Radial):
    """exp(-|x - y|₁ / h)."""

    definite, norm = True, 1
    cost = 8.0

    def __init__(self, X: Floats, h: float) -> None:
        self.h = h

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        from scipy.spatial.distance import cdist

        values: Floats = np.divide(cdist(a, b, "cityblock"), -self.h, out=out)
        return np.exp(np.maximum(values, LEAST_EXPONENT, out=values), out=values)


class Polynomial(Kernel):
    """(gamma x·y + coef0)^degree. A shift would change it, so the data is never centred."""

    parameters = ("gamma", "degree", "coef0")

    def __init__(self, X: Floats, gamma: float, degree: int, coef0: float) -> None:
        self.gamma, self.degree, self.coef0, self.definite = gamma, degree, coef0, coef0 >= 0

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        values: Floats = np.matmul(a * self.gamma, b.T, out=out)
        values += self.coef0
        with np.errstate(over="ignore"):
            values **= self.degree
        return values


class Linear(Kernel):
    """x·y, of centred points: that keeps the digits which a far origin would cost."""

    definite = explicit = True

    def __init__(self, X: Floats) -> None:
        self.centre = X.mean(axis=0)

    def prepare(self, X: Floats) -> Floats:
        centred: Floats = X - self.centre
        return centred

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        return np.matmul(a, b.T, out=out)

    def diagonal(self, rows: Floats) -> Floats:
        return squared_norms(rows)


class Precomputed(Kernel):
    """A matrix from the user: a point is its row of kernel values with the training points."""

    given = True

    def __init__(self, matrix: Floats) -> None:
        self.own = matrix.diagonal().copy()

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        return a

    def diagonal(self, rows: Floats) -> Floats:
        if np.array_equal(rows.diagonal(), self.own):
            return self.own
        if np.ptp(self.own) <= 1e-6 * np.abs(self.own).max():
            return np.full(len(rows), self.own.mean())
        raise InputError(
            "distances need K(x, x) of the new points, which a precomputed matrix with a varying "
            "diagonal does not give. Use predict, or pass the kernel as a function."
        )

    def support(self, rows: Floats) -> Floats:
        return np.empty((len(rows), 0))


class Custom(Kernel):
    """The user's function of two matrices, as in SVC, or of two points, as in KernelPCA."""

    cost = np.inf

    def __init__(self, X: Floats, function: Callable[[Floats, Floats], Floats]) -> None:
        self.function = function
        try:
            self.of_matrices = np.shape(function(X[[0, -1]], X[[0, -1, 0]])) == (2, 3)
        except (ValueError, TypeError, IndexError):
            self.of_matrices = False

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        if self.of_matrices:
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
}
"""The kernels that have a formula, by the name that users give them."""
