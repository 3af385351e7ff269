"""`KernelKMeans`: scikit-learn's interface to the solvers in core/."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kkexp.config.settings import METHOD, OPTIONS, checked
from kkexp.core.arrays import Floats, Ints
from kkexp.core.bandwidth import width_by_rule
from kkexp.core.degeneracy import degeneracy_warning
from kkexp.core.kernels import KERNELS
from kkexp.core.kinds import one_of, whole
from kkexp.core.method import KernelFunction, Method, kernel_family
from kkexp.core.points import Points, as_points
from kkexp.core.problem import Problem
from kkexp.core.similarity import check_kernel, matrix_as_points_warning
from kkexp.core.solvers import SOLVERS
from kkexp.errors import InputError
from kkexp.estimator.fitted import Fitted


class KernelKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Kernel k-means (Schölkopf, Smola and Müller, 1998).

    An exact fit of X (n, d) takes O(n²d) time, and O(n²) memory if the budget allows it. With
    `n_landmarks` both are linear in n. X may be a SciPy sparse matrix with the Gaussian,
    polynomial, linear and cosine kernels, and is never made dense. docs/estimator.md is the guide.

    Parameters
    ----------
    n_clusters : int, default 8
    kernel : str or function, default "gaussian"
        "gaussian", "laplacian", "local", "polynomial", "linear", "cosine" or "precomputed".
        A function takes two matrices, as for SVC, or two points, as for KernelPCA. It, or a
        precomputed matrix, must measure similarity: distances are refused.
    cut : "none" or "normalized"
        "normalized" reads the kernel as a graph's links and minimises its normalised cut, which
        can follow long, thin clusters. The kernel must not be negative.
    h : float, "auto" or "median", optional
        The bandwidth; 1.0 if neither it nor `gamma` is given. For "local" it is a multiple of each
        point's distance to its 7th neighbour. "auto" tries up to 10, and chooses without labels.
        "median" is the median distance between two points.
    gamma, degree, coef0 : as in scikit-learn's kernels
        `gamma` is 1 / 2h² for the Gaussian and 1 / h for the Laplacian; for the polynomial
        kernel it is 1.0 unless given. "scale" is 1 / (d × X.var()), as in SVC.
    init : "k-means++", "random_labels" or "random_points"
        How a restart gets its first labels.
    n_init : int, default 10
        Restarts. The one with the least objective is kept.
    max_iter : int, default 60
        The most rounds in one descent.
    solver : "lloyd", "hartigan", "refined", "memetic", "global" or "global++"
        "refined" finds lower objectives than "lloyd", in two to four times as long. "memetic"
        finds the lowest, and needs no restarts: give it `n_init=1`. See docs/runner/solvers.md.
    solver_params : dict, optional
        The solver's own parameters, such as `{"population": 20}` for "memetic".
    n_landmarks : int, optional
        Use Nyström's approximation with this many landmarks.
    memory : float, optional
        A budget in GB, by default half of what is free. It never changes the answer.
    random_state : int, RandomState or None
        Restart r uses the seed `random_state + r`, as the runner's seeds do.

    Attributes
    ----------
    labels_ : (n,) array
        Each row's nearest centre, as `predict` gives it, even if the run has not converged.
    h_ : float or None
        The bandwidth that was used, if the kernel has one.
    gamma_ : float or None
        The gamma that was used, likewise.
    inertia_ : float
        The objective, measured to those centres. Those of different kernels or bandwidths cannot
        be compared.
    central_indices_ : list of arrays
        Each cluster's rows of positive weight, the nearest to its centre first. There are no
        explicit centres.
    n_iter_ : int
        The rounds that the best restart took.
    converged_ : bool
        Whether its last round moved no point.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.metrics import adjusted_rand_score
    >>> X, y = make_circles(200, factor=0.3, noise=0.05, random_state=0)
    >>> model = KernelKMeans(2, h="auto", cut="normalized").fit(X)
    >>> adjusted_rand_score(y, model.labels_)
    1.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: str | KernelFunction = "gaussian",
        cut: str = "none",
        h: float | str | None = None,
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        init: str = "k-means++",
        n_init: int = 10,
        max_iter: int = 60,
        solver: str = "lloyd",
        solver_params: dict[str, Any] | None = None,
        n_landmarks: int | None = None,
        memory: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.cut = cut
        self.h = h
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.solver = solver
        self.solver_params = solver_params
        self.n_landmarks = n_landmarks
        self.memory = memory
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        if isinstance(self.kernel, str) and self.kernel in KERNELS:
            tags.input_tags.sparse = KERNELS[self.kernel].takes_sparse
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster X (n, d), or a precomputed kernel matrix (n, n). `y` is ignored.

        A point of weight 0 shapes no cluster, and gets the label of the nearest one.
        """
        method, seeds = self._method(), self._seeds()
        memory = OPTIONS["memory"].also(None).check("memory", self.memory)
        X = self._validated(X, reset=True)
        method.check_data(X)
        n = X.shape[0]
        if n < method.k:
            raise InputError(f"n_samples={n} is under n_clusters={method.k}. Ask for fewer.")
        weights = _checked_weights(sample_weight, n)
        check_kernel(X, method)
        if not method.family.precomputed and (warning := matrix_as_points_warning(X)):
            warnings.warn(f"KernelKMeans: {warning}", stacklevel=2)

        # Leave out the rows of weight 0, and in a precomputed kernel their columns too.
        self._columns: slice | Ints = slice(None)
        points = X
        if not weights.all():
            if method.family.precomputed:
                self._columns = np.flatnonzero(weights)
            points = X[weights > 0][:, self._columns]
        self._fit_points(points, weights[weights > 0], method, seeds, memory)
        self._label_rows(X, weights)
        self._warn_if_incomplete()
        return self

    def predict(self, X: Any) -> Ints:
        """Return the nearest cluster (m,). A precomputed X is K(new, training), (m, n)."""
        points = self._new_points(X)
        return self._fitted.nearest(points)

    def transform(self, X: Any) -> Floats:
        """Return the distances (m, n_clusters) to the centres, in feature space."""
        points = self._new_points(X)
        return self._fitted.distances(points)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the objective of X. It favours a wide kernel, so it cannot choose h."""
        points = self._new_points(X)
        weights = _checked_weights(sample_weight, points.shape[0])
        return -self._fitted.objective_of(points[weights > 0], weights[weights > 0])

    def _method(self) -> Method:
        """Return the parameters as a `Method`, checked as the command line checks them."""
        options = {}
        for name, value in self.get_params(deep=False).items():
            is_unset = value is None and name in ("h", "gamma")
            if name in METHOD and name != "kernel" and not is_unset:
                options[name] = METHOD[name].check(name, value)  # one value, not a list
        options = checked(options)  # and not both h and gamma
        if not callable(self.kernel):
            one_of(*KERNELS, "precomputed").check("kernel", self.kernel)
        k = whole(1).check("n_clusters", self.n_clusters)
        family = kernel_family(self.kernel)
        if isinstance(self.h, str) and not family.has_bandwidth:
            raise InputError(f'h="{self.h}" needs a kernel with a bandwidth, such as the gaussian.')
        if self.cut != "none" and not family.non_negative:
            raise InputError(
                f"the {self.kernel} kernel has no normalised cut. Use the gaussian one."
            )
        return Method.of(options | self._solver_settings() | {"k": k, "kernel": self.kernel})

    def _solver_settings(self) -> dict[str, Any]:
        """Return `solver_params` as the settings solver.NAME."""
        given = {} if self.solver_params is None else self.solver_params
        names = SOLVERS[self.solver].parameters
        if not isinstance(given, Mapping) or not given.keys() <= names.keys():
            remedy = f"Give a dict with the keys {list(names)}." if names else "Leave it out."
            raise InputError(f"solver={self.solver} cannot take solver_params={given}. {remedy}")
        return {f"solver.{name}": value for name, value in given.items()}

    def _seeds(self) -> range:
        """Return a seed for each restart."""
        first = self.random_state
        if not isinstance(first, Integral):
            first = check_random_state(first).randint(2**31)
        first_seed = whole(0, 2**63).check("random_state", first)
        return range(first_seed, first_seed + whole(1).check("n_init", self.n_init))

    def _validated(self, X: Any, *, reset: bool) -> Points:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, order="C", reset=reset)
        return as_points(X)

    def _new_points(self, X: Any) -> Points:
        check_is_fitted(self)
        return self._validated(X, reset=False)[:, self._columns]

    def _fit_points(
        self, points: Points, weights: Floats, method: Method, seeds: range, memory: float | None
    ) -> None:
        """Keep the best run on the points of positive weight."""
        given = {"h": self.h, "gamma": self.gamma, "first_seed": seeds[0]}
        chosen = width_by_rule(points, method, given, weights, memory)
        method = method.with_width(chosen)
        problem = Problem(points, method, weights=weights, restarts=len(seeds), memory=memory)
        warning = None if self.h == "auto" else degeneracy_warning(problem)
        if warning:
            _warn(warning, UserWarning)
        run = problem.best(seeds)
        self._fitted = Fitted.from_run(problem, run, points)
        self._n_features_out = len(self._fitted.centres.norms)
        widths = method.family.with_h_and_gamma(method.kernel_parameters) | chosen
        self.h_, self.gamma_ = widths.get("h"), widths.get("gamma")
        self.inertia_ = self._fitted.objective
        self.n_iter_ = run.rounds
        self.converged_ = run.converged

    def _label_rows(self, X: Points, weights: Floats) -> None:
        """Label all the rows, those of weight 0 too."""
        fitted_rows = np.flatnonzero(weights)
        self.labels_ = np.full(len(weights), -1)
        self.labels_[fitted_rows] = self._fitted.labels
        if not weights.all():
            self.labels_[weights == 0] = self._fitted.nearest(X[weights == 0][:, self._columns])
        by_distance = fitted_rows[self._fitted.order]
        self.central_indices_ = [
            by_distance[self.labels_[by_distance] == cluster]
            for cluster in range(self._n_features_out)
        ]

    def _warn_if_incomplete(self) -> None:
        """Warn if the fit has too few clusters, or has not converged."""
        if self._n_features_out < self.n_clusters:
            _warn(
                f"found {self._n_features_out} clusters, not n_clusters={self.n_clusters}: there "
                "are too few distinct points, or no point is nearest to the other centres."
            )
        if not self.converged_ and self.max_iter:
            _warn(
                f"the best run has not converged after max_iter={self.max_iter} rounds. Raise "
                'max_iter, or use solver="refined", which also stops on an indefinite kernel.'
            )


def _checked_weights(sample_weight: Any, n: int) -> Floats:
    """Return `sample_weight` as n weights, none negative and not all 0."""
    if sample_weight is None:
        return np.ones(n)
    weights: Floats = np.asarray(sample_weight, dtype=float)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    weights = check_array(weights, ensure_2d=False)
    if weights.shape != (n,) or weights.min() < 0 or not weights.any():
        raise InputError(
            f"sample_weight has shape {weights.shape} and least value {weights.min():g}. It needs "
            f"{n} weights, none of them negative and not all zero."
        )
    return weights


def _warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    warnings.warn(f"KernelKMeans: {message}", category, stacklevel=4)  # at the caller of `fit`
