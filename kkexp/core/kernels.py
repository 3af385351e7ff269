"""The kernels. Each declares its parameters and properties here, and all other code reads those.

docs/development.md has the recipe for adding one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np

from kkexp.core.arrays import Floats, blocks, copy_to
from kkexp.core.kinds import POSITIVE, Parameter, number, whole
from kkexp.core.neighbours import NEIGHBOURS, neighbour_distances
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
from kkexp.core.sampling import sample
from kkexp.errors import InputError

MIN_EXPONENT = -300.0
"""exp() is slow where it underflows, so exponents stop here: 5e-131 is as good as 0."""

MAX_PRODUCT_EXTENT = 1e6
"""Past this (|x| / h)², a matrix product would put the Gaussian's exponent off by over 1e-10."""

FLAT_EXTENT = 1e-3
"""Under this (|x| / h)², the Gaussian's values are so near 1 that they lose three digits."""


class Kernel(ABC):
    """A kernel function K(x, y), evaluated for a block of points at a time.

    The constructor takes the training points X (n, d), and then the `parameters` in their order.
    `prepare` turns any points into the prepared rows that the other methods take, so that work such
    as centring and scaling is done once for each point. A subclass needs only `block`.

    Attributes
    ----------
    parameters : dict of Parameter
        Its settings, such as "h". The configs, the help and the estimator's checks read these.
    has_bandwidth : bool
        It has an h, which `gamma` may stand for and a rule such as h=auto may choose.
    in_data_units : bool
        That h is a distance between points.
    definite : bool
        All its matrices are positive semidefinite, as Hamerly's method and block bounds require.
    non_negative : bool
        Its values can serve as a graph's links, so it may be used with the normalised cut.
    explicit : bool
        The prepared rows are the feature vectors themselves, so no kernel matrix is needed.
    precomputed : bool
        The data is itself the kernel matrix.
    takes_sparse : bool
        X may be a sparse matrix.
    cost : float
        The time for one value, relative to a dot product. It helps to choose whether K is stored.
    """

    parameters: ClassVar[dict[str, Parameter]] = {}
    has_bandwidth = False
    in_data_units = True
    definite = False
    non_negative = False
    explicit = False
    precomputed = False
    takes_sparse = False
    cost = 1.0

    @classmethod
    def with_h_and_gamma(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings with both h and gamma, if one stands for the other in this kernel."""
        return dict(settings)

    def allow_shift(self) -> None:  # noqa: B027
        """Let the kernel move the origin of feature space from now on, if that keeps more digits.

        That changes K, but no distance, and so no plain k-means objective.
        """

    def prepare(self, X: Points) -> Points:
        """Return one prepared row for each point."""
        return X

    @abstractmethod
    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        """Return K (len(a), len(b)) between two sets of prepared rows.

        If `out` is given, the values must be written to it.
        """

    def diagonal(self, rows: Points) -> Floats:
        """Return K(x, x) for each prepared row."""
        groups = [rows[block] for block in blocks(rows.shape[0], 64)]
        return np.concatenate([self.block(group, group).diagonal() for group in groups])

    def support(self, rows: Points) -> Points:
        """Return what a fitted model must keep of its training rows, to pass as `b`."""
        return deepcopy(rows)


class Radial(Kernel):
    """A kernel that falls from 1 to 0 with distance, over a bandwidth h."""

    parameters: ClassVar = {"h": Parameter(POSITIVE.also("auto", "median"), 1.0)}
    has_bandwidth = True
    non_negative = True
    norm = 2  # the p of the p-norm that measures the distance: 2 is Euclidean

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
        h, gamma = settings.get("h"), settings.get("gamma")
        if not cls.in_data_units and (h == "median" or gamma == "scale"):
            raise InputError(
                "h=median and gamma=scale are in the data's unit, and the local kernel's h has no "
                "unit. Give it h=auto or a number, or use kernel=gaussian."
            )
        if isinstance(h, float | int):
            return {**settings, "gamma": cls.gamma_of(h)}
        if h is None and isinstance(gamma, float | int):
            return {**settings, "h": cls.h_of(gamma)}
        return dict(settings)  # a rule's number is not known yet

    def diagonal(self, rows: Points) -> Floats:
        return np.ones(rows.shape[0])


class Gaussian(Radial):
    """exp(-|x - y|² / 2h²).

    One matrix product gives the exponent, with an error of about 1e-16 (|x| / h)². So the points
    are centred, and the greatest (|x| / h)² among them, the `extent`, decides the arithmetic:

    - If it is huge, differences are taken one by one in place of the product.
    - If it is tiny, all values are close to 1. Given `allow_shift`, the kernel is then `shifted`
      to K - 1 + extent, which keeps their digits.
    """

    definite = True
    takes_sparse = True

    def __init__(self, X: Points, h: float) -> None:
        self.h = h
        self.centre = centre_of(X)
        self.shifted = False
        with np.errstate(over="ignore"):
            self.extent = float(squared_lengths(self._scaled(X)).max())
        if not np.isfinite(self.extent):
            raise InputError(f"h={h:g} is too small for data of this size. Use a larger h.")

    def allow_shift(self) -> None:
        self.shifted = self.extent < FLAT_EXTENT

    def _scaled(self, X: Points) -> Points:
        return subtract(X, self.centre) / self.h

    def prepare(self, X: Points) -> Points:
        """Return x / h. A dense row has two more columns for `exponent`: -|x / h|² / 2, and 1."""
        scaled = self._scaled(X)
        if is_sparse(scaled):
            return scaled
        return np.column_stack([scaled, -0.5 * squared_lengths(scaled), np.ones(len(X))])

    def exponent(self, a: Points, b: Points, out: Floats | None, gain: float = 1.0) -> Floats:
        """Return -|x - y|² / 2h², which the caller will multiply by at most `gain`."""
        if is_sparse(a):
            return np.multiply(squared_distances(a, b), -0.5, out=out)
        if self.extent * gain > MAX_PRODUCT_EXTENT:
            return np.multiply(squared_distances(a[:, :-2], b[:, :-2]), -0.5, out=out)
        # [x, 1, -|x|² / 2] · [y, -|y|² / 2, 1] = -|x - y|² / 2
        swapped = a.copy()
        swapped[:, -2] = 1.0
        swapped[:, -1] = a[:, -2]
        return products(swapped, b, out)

    def block(self, a: Points, b: Points, out: Floats | None = None) -> Floats:
        values = self.exponent(a, b, out)
        if -2 * self.extent < MIN_EXPONENT:
            np.maximum(values, MIN_EXPONENT, out=values)
        if not self.shifted:
            return np.exp(values, out=values)
        np.expm1(values, out=values)
        values += self.extent  # K(x, x) sets the width of a tie, so it must not be 0
        return values

    def diagonal(self, rows: Points) -> Floats:
        return np.full(rows.shape[0], self.extent if self.shifted else 1.0)


class Local(Radial):
    """exp(-|x - y|² / 2h² s(x) s(y)), where s is the distance to a point's 7th neighbour.

    Zelnik-Manor and Perona (2004). h has no unit, and the kernel is wide where points are sparse.
    Neighbours are the distinct points of the sample, so more rows do not narrow the kernel.
    """

    in_data_units = False

    def __init__(self, X: Floats, h: float) -> None:
        self.neighbours = np.unique(X[sample(len(X))], axis=0)
        # The exponent is that of one Gaussian at about the least scale, times two scale ratios.
        self.least_scale = self._scales(self.neighbours[::16]).min() or 1.0
        self.gaussian = Gaussian(X, h * self.least_scale)

    def _scales(self, X: Floats) -> Floats:
        return neighbour_distances(X, self.neighbours, NEIGHBOURS)

    def prepare(self, X: Floats) -> Floats:
        """Return the Gaussian's rows with one more column, the ratio of the least scale to s(x)."""
        scales = np.maximum(self._scales(X), 1e-9 * self.least_scale)
        return np.column_stack([self.gaussian.prepare(X), self.least_scale / scales])

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        a_ratios, b_ratios = a[:, -1], b[:, -1]
        gain = max(1.0, a_ratios.max() * b_ratios.max())
        values = self.gaussian.exponent(a[:, :-1], b[:, :-1], out, gain)
        values *= a_ratios[:, None]
        values *= np.ascontiguousarray(b_ratios)
        np.maximum(values, MIN_EXPONENT, out=values)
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
        np.maximum(values, MIN_EXPONENT, out=values)
        return np.exp(values, out=values)


class Polynomial(Kernel):
    """(gamma x·y + coef0)^degree. A shift would change it, so the data is never centred."""

    parameters: ClassVar = {
        "gamma": Parameter(POSITIVE.also("scale"), 1.0),
        "degree": Parameter(whole(1, 1000), 3),
        "coef0": Parameter(number("a number", lambda value: True), 1.0),
    }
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
    """x·y, which gives plain k-means. Centring saves the digits that a far origin would cost."""

    definite = True
    explicit = True
    takes_sparse = True

    def __init__(self, X: Points) -> None:
        self.centre = centre_of(X)
        self.centred = False

    def allow_shift(self) -> None:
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

    precomputed = True
    non_negative = True  # `checked_kernel_matrix` checks this under the normalised cut

    def __init__(self, matrix: Floats) -> None:
        self.training_diagonal = matrix.diagonal().copy()

    def block(self, a: Floats, b: Floats, out: Floats | None = None) -> Floats:
        """Return `a`, which holds the values already. `b` must be all the training points."""
        if out is None:
            return a
        out[...] = a
        return out

    def diagonal(self, rows: Floats) -> Floats:
        diagonal = self.training_diagonal
        is_training_matrix = np.array_equal(rows.diagonal(), diagonal)
        if is_training_matrix:
            return diagonal
        is_constant = np.ptp(diagonal) <= 1e-6 * np.abs(diagonal).max()
        if is_constant:
            return np.full(len(rows), diagonal.mean())
        raise InputError(
            "distances need K(x, x) of the new points, which a precomputed matrix with a varying "
            "diagonal does not give. Use predict, or pass the kernel as a function."
        )

    def support(self, rows: Floats) -> Floats:
        return np.empty((len(rows), 0))


class Custom(Kernel):
    """The user's function of two matrices, as in SVC, or of two points, as in KernelPCA."""

    non_negative = True  # `Normalized` checks this
    cost = np.inf

    def __init__(self, X: Floats, function: Callable[[Floats, Floats], Floats]) -> None:
        self.function = function
        two_points, three_points = X[[0, -1]], X[[0, -1, 0]]
        try:
            self.takes_matrices = np.shape(function(two_points, three_points)) == (2, 3)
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
        return copy_to(values, out)


KERNELS: dict[str, type[Kernel]] = {
    "gaussian": Gaussian,
    "laplacian": Laplacian,
    "local": Local,
    "polynomial": Polynomial,
    "linear": Linear,
    "cosine": Cosine,
}
"""The kernels that have a formula, by the name that users give them."""
