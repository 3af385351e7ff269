"""The scikit-learn face of the core."""

import warnings
from collections.abc import Callable
from dataclasses import replace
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
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kkexp.bandwidth.choice import with_chosen_h
from kkexp.config.settings import METHOD, OPTIONS, checked, one_of, whole
from kkexp.core.arrays import Floats, Ints
from kkexp.core.kernels import KERNELS, Radial
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.errors import InputError
from kkexp.estimator.checks import check_similarity, checked_weights, degeneracy
from kkexp.estimator.fitted import Fitted


class KernelKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Kernel k-means (Schölkopf, Smola and Müller, 1998).

    An exact fit of X (n, d) takes O(n²d) time, and O(n²) memory if the budget allows it. With
    `n_landmarks` both are linear in n.

    Parameters
    ----------
    n_clusters : int
    kernel : "gaussian", "laplacian", "local", "polynomial", "linear", "precomputed" or a function
        The function takes two matrices, as for SVC, or two points, as for KernelPCA. It, or a
        precomputed matrix, must measure similarity: distances are refused.
    cut : "none" or "normalized"
        "normalized" reads the kernel as a graph's links and minimises its normalised cut, which
        can follow long, thin clusters. The kernel must not be negative.
    h : float or "auto", optional
        The bandwidth; 1.0 if neither it nor `gamma` is given. For "local" it is a multiple of each
        point's distance to its 7th neighbour. "auto" tries up to 10, and chooses without labels.
    gamma, degree, coef0 : as in scikit-learn's kernels
        `gamma` is 1 / 2h² for the Gaussian and 1 / h for the Laplacian; for the polynomial
        kernel it is 1.0 unless given.
    init : "k-means++", "random_labels" or "random_points"
    n_init : int
        Restarts. The one with the least objective is kept.
    max_iter : int
    solver : "lloyd" or "refined"
        "refined" finds lower objectives, in two to four times as long.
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
    inertia_ : float
        The objective, measured to those centres. Those of different kernels or bandwidths cannot
        be compared.
    central_indices_ : list of arrays
        Each cluster's rows of positive weight, the nearest to its centre first. There are no
        explicit centres.
    n_iter_ : int
    converged_ : bool
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: str | Callable[[Floats, Floats], Any] = "gaussian",
        cut: str = "none",
        h: float | str | None = None,
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        init: str = "k-means++",
        n_init: int = 10,
        max_iter: int = 60,
        solver: str = "lloyd",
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
        self.n_landmarks = n_landmarks
        self.memory = memory
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _method(self) -> Method:
        """Check the parameters by the runner's rules."""
        given = {key: value for key, value in self.get_params(deep=False).items() if key in METHOD}
        given = {key: METHOD[key].check(key, v) for key, v in given.items() if _needs_check(key, v)}
        options = checked(given)
        if not callable(self.kernel):
            one_of(*KERNELS, "precomputed").check("kernel", self.kernel)
        k = whole(1).check("n_clusters", self.n_clusters)
        method = Method(k=k, kernel=self.kernel, **options)
        family = method.family
        if not issubclass(family, Radial) and self.h == "auto":
            raise InputError('h="auto" needs a kernel with a bandwidth, such as the gaussian one.')
        if family in KERNELS.values() and not family.non_negative and self.cut != "none":
            raise InputError(
                f"the {self.kernel} kernel has no normalised cut. Use the gaussian one."
            )
        if family.given and self.n_landmarks is not None:
            raise InputError("n_landmarks has no effect on a precomputed kernel. Leave it out.")
        if issubclass(family, Radial) and "gamma" in options:
            return replace(method, h=family.h_of(options["gamma"]))
        return method

    def _seeds(self) -> range:
        state = self.random_state
        first = state if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        first = whole(0, 2**63).check("random_state", first)
        return range(first, first + whole(1).check("n_init", self.n_init))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster X (n, d), or a precomputed kernel matrix (n, n). `y` is ignored.

        A point of weight 0 shapes no cluster, and gets the label of the nearest one.
        """
        method, seeds = self._method(), self._seeds()
        memory = OPTIONS["memory"].also(None).check("memory", self.memory)
        X = validate_data(self, X, dtype=np.float64, order="C")
        if len(X) < method.k:
            raise InputError(f"n_samples={len(X)} is under n_clusters={method.k}. Ask for fewer.")
        weights = checked_weights(sample_weight, len(X))
        kept = slice(None) if weights.all() else np.flatnonzero(weights)
        self._columns = kept if method.family.given else slice(None)
        check_similarity(X, method)
        points = X[kept][:, self._columns]
        if self.h == "auto":
            method = with_chosen_h(points, method, seeds[0], weights[kept], memory)
        self.h_ = method.h if issubclass(method.family, Radial) else None
        problem = Problem(points, method, weights=weights[kept], restarts=len(seeds), memory=memory)
        if self.h != "auto" and (fault := degeneracy(problem)):
            _warn(fault, UserWarning)
        run = problem.best(seeds)
        self._fitted = fitted = Fitted.of(problem, run, points)
        self._n_features_out = found = len(fitted.centres.norms)
        self.labels_ = np.full(len(X), -1)
        self.labels_[kept] = fitted.labels
        if (weightless := weights == 0).any():
            self.labels_[weightless] = fitted.nearest(X[weightless][:, self._columns])
        rows = np.arange(len(X))[kept][fitted.order]
        self.central_indices_ = [rows[self.labels_[rows] == c] for c in range(found)]
        self.inertia_, self.n_iter_, self.converged_ = fitted.objective, run.rounds, run.converged
        if found < self.n_clusters:
            _warn(
                f"found {found} clusters, not n_clusters={self.n_clusters}: there are too few "
                "distinct points, or no point is nearest to the other centres."
            )
        if not run.converged and self.max_iter:
            _warn(
                f"the best run has not converged after max_iter={self.max_iter} rounds. Raise "
                'max_iter, or use solver="refined", which also stops on an indefinite kernel.'
            )
        return self

    def _new_points(self, X: Any) -> Floats:
        check_is_fitted(self)
        points: Floats = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return points[:, self._columns]

    def predict(self, X: Any) -> Ints:
        """Return the nearest cluster (m,). A precomputed X is K(new, training), (m, n)."""
        points = self._new_points(X)
        return self._fitted.nearest(points)

    def transform(self, X: Any) -> Floats:
        """Return the distances (m, n_clusters) to the centres, in feature space."""
        points = self._new_points(X)
        return self._fitted.centres.distances(points)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the objective of X. It favours a wide kernel, so it cannot choose h."""
        points = self._new_points(X)
        weights = checked_weights(sample_weight, len(points))
        return -self._fitted.objective_of(points[weights > 0], weights[weights > 0])


def _needs_check(key: str, value: Any) -> bool:
    return key != "kernel" and not (value is None and key in ("h", "gamma"))


def _warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    warnings.warn(f"KernelKMeans: {message}", category, stacklevel=3)
