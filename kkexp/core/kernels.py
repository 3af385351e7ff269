"""Kernel functions, evaluated a block at a time.

A kernel is made from the training points X (n, d). `prepare` turns any points into the rows that
`block` takes, so that centring, scaling and norms are worked out once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from kkexp.core.arrays import Floats, blocks, squared_norms
from kkexp.core.neighbours import reaches, sample
from kkexp.errors import InputError

LEAST_EXPONENT = -300.0
"""exp() is slow where it underflows, so exponents stop here: 5e-131 is as good as 0."""


class Kernel(ABC):
    """K(x, y) for blocks of points."""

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


class Gaussian(Kernel):
    """exp(-|x - y|² / 2h²): one matrix product gives the exponent, and exp runs in place.

    The product loses about 1e-16 (|x| / h)² of the exponent, so points are centred first, and
    where that is not enough the differences are taken one by one. When h dwarfs the data every
    value would round to 1; `shift` then allows K less a constant, which has the same distances.
    """

    def __init__(self, X: Floats, h: float, *, shift: bool = False) -> None:
        self.centre, self.h = X.mean(axis=0), h
        with np.errstate(over="ignore"):
            self.reach = float(squared_norms((X - self.centre) / h).max())
        if not np.isfinite(self.reach):
            raise InputError(f"h={h:g} is too small for data of this size. Use a larger h.")
        self.shifted = shift and self.reach < 1e-3

    def prepare(self, X: Floats) -> Floats:
        scaled = (X - self.centre) / self.h
        return np.column_stack([scaled, -0.5 * squared_norms(scaled), np.ones(len(X))])

    def exponent(self, a: Floats, b: Floats, out: Floats | None) -> Floats:
        """Return -|x - y|² / 2h²."""
        if self.reach > 1e6:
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


class Local(Kernel):
    """exp(-|x - y|² / 2h² s(x) s(y)), where s is the distance to a point's 7th neighbour.

    Zelnik-Manor and Perona (2004). h has no unit, and the kernel is wide where points are sparse.
    Neighbours are the distinct points of the sample, so more rows do not narrow the kernel.
    """

    def __init__(self, X: Floats, h: float) -> None:
        self.others = np.unique(X[sample(len(X))], axis=0)
        self.unit = reaches(self.others[::16], self.others).min() or 1.0  # about the least scale
        self.narrowest = Gaussian(X, h * self.unit)

    def prepare(self, X: Floats) -> Floats:
        scales = np.maximum(reaches(X, self.others), 1e-9 * self.unit)
        return np.column_stack([self.narrowest.prepare(X), self.unit / scales])

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        values = self.narrowest.exponent(a[:, :-1], b[:, :-1], out)
        values *= a[:, -1:]
        values *= np.ascontiguousarray(b[:, -1])
        return np.exp(np.maximum(values, LEAST_EXPONENT, out=values), out=values)

    def diagonal(self, rows: Floats) -> Floats:
        return np.ones(len(rows))


class Laplacian(Kernel):
    """exp(-|x - y|₁ / h)."""

    def __init__(self, h: float) -> None:
        self.h = h

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        from scipy.spatial.distance import cdist

        values: Floats = np.divide(cdist(a, b, "cityblock"), -self.h, out=out)
        return np.exp(np.maximum(values, LEAST_EXPONENT, out=values), out=values)

    def diagonal(self, rows: Floats) -> Floats:
        return np.ones(len(rows))


class Polynomial(Kernel):
    """(gamma x·y + coef0)^degree. A shift would change it, so the data is never centred."""

    def __init__(self, gamma: float, degree: int, coef0: float) -> None:
        self.gamma, self.degree, self.coef0 = gamma, degree, coef0

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        values: Floats = np.matmul(a * self.gamma, b.T, out=out)
        values += self.coef0
        with np.errstate(over="ignore"):
            values **= self.degree
        return values


class Linear(Kernel):
    """x·y, of centred points: that keeps the digits which a far origin would cost."""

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
