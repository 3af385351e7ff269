"""The built-in algorithms: which settings each uses, and how it runs a seed.

To add one, subclass `Algorithm`, name it in `ALGORITHMS`, and give its default settings in
conf/algorithm/NAME.yaml. A key `tol` there is the setting `algorithm.tol`, which `uses` must name.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kkexp.config.settings import Settings, values_of, with_bandwidth
from kkexp.config.user_functions import UserKernel, UserSolver, require_same_matrix, sketch_of
from kkexp.core.arrays import Ints
from kkexp.core.bandwidth import width_by_rule
from kkexp.core.degeneracy import degeneracy_warning
from kkexp.core.global_kmeans import AnswersByK
from kkexp.core.memory_budget import GB, fits
from kkexp.core.method import Method, settings_used_by
from kkexp.core.minibatch import minibatch
from kkexp.core.points import Points, is_sparse
from kkexp.core.problem import Problem, Run
from kkexp.core.similarity import checked_kernel_matrix
from kkexp.core.solvers import SOLVERS
from kkexp.data.dataset import Dataset
from kkexp.errors import InputError

if TYPE_CHECKING:
    from kkexp.runner.results import CellResult


@dataclass
class Setup:
    """What the seeds of a cell share."""

    solve: Callable[[Sequence[int]], Iterator[Run]]  # yields a run for each seed
    objective: Callable[[Ints], float] = lambda labels: np.nan  # of any partition
    chosen: dict[str, float] = field(default_factory=dict)  # the h or gamma that a rule gave
    shared_run: Callable[[], Run] | None = None  # of solver=global: it draws on other cells' work


class Algorithm(ABC):
    """A way to cluster. A subclass needs only `uses` and `set_up`."""

    needs_k = True  # False if it has a number of clusters of its own to fall back on

    @abstractmethod
    def uses(self, settings: Settings) -> list[str]:
        """Name the settings that matter, given one `kernel` and one `affinity`."""

    @abstractmethod
    def set_up(self, X: Points, settings: Settings, memory: float | None) -> Setup:
        """Do the work that all seeds share. X is what `input_of` returned."""

    def ignores(self, settings: Settings) -> tuple[str, ...]:
        """Name those of `uses` that a cell's other settings make pointless."""
        return ()

    def for_cell(self, settings: Settings) -> "Algorithm":
        """Return this algorithm with the registered functions that a cell names."""
        return self

    @property
    def user_code(self) -> list[Any]:
        """The user's functions, classes and instances that its runs depend on."""
        return []

    def splits_seeds(self, settings: Settings) -> bool:
        """Say whether several workers may each take some of a cell's seeds."""
        return True

    def check_size(self, n: int, settings: Settings, memory: float | None) -> None:  # noqa: B027
        """Raise InputError, before any allocation, if it cannot take n points."""

    def check_data(self, X: Points, settings: Settings) -> None:  # noqa: B027
        """Raise InputError if it cannot take data of this kind."""

    def input_of(self, X: Points, settings: Settings) -> Points:
        """Return what is clustered: the data itself, or a kernel matrix made of it."""
        return X


def _core_kernel(settings: Settings) -> str:
    """Name a cell's kernel for the core, to which a registered one is a precomputed matrix."""
    if UserKernel.is_named_in(settings):
        return "precomputed"
    return settings.get("kernel") or "linear"


def _used_by_solver(settings: Settings) -> list[str]:
    """Name the settings that a cell's solver uses, among those that not every solver does."""
    if user_solver := UserSolver.named_in(settings):  # it gets the exact matrix, and no max_iter
        keys, takes_init = user_solver.uses(settings), user_solver.takes_start
    else:
        solver = SOLVERS[settings.get("solver") or Method.solver]
        keys = ["max_iter", "n_landmarks", *(f"solver.{name}" for name in solver.parameters)]
        takes_init = solver.takes_init
    return [*keys, "init"] if takes_init else keys


def _swept_solver_keys(settings: Settings) -> list[str]:
    """Name the parameters of all the solvers that are swept."""
    names = values_of("solver", settings.get("solver"))
    keys = [key for name in names for key in _used_by_solver(settings | {"solver": name})]
    return [key for key in keys if key.startswith("solver.")]


def method_of(settings: Settings) -> Method:
    """Return the core's options for a cell, or for a run. Without a kernel, that is k-means."""
    return Method.of(settings | {"kernel": _core_kernel(settings)})


def input_as_run(algorithm: Algorithm, data: Dataset, result: "CellResult") -> Points:
    """Return what a finished cell clustered. Raises UserResultError if its kernel gives another."""
    settings = result.settings_as_run
    X = algorithm.input_of(data.X, settings)
    if result.kernel_sketch:
        require_same_matrix(settings["kernel"], result.kernel_sketch, sketch_of(X))
    return X


@dataclass(frozen=True)
class KMeans(Algorithm):
    """Plain k-means: the core with the linear kernel."""

    user_solver: UserSolver | None = None
    user_kernel: UserKernel | None = None

    def uses(self, settings: Settings) -> list[str]:
        return ["k", "init", "solver", "max_iter", *_swept_solver_keys(settings)]

    def ignores(self, settings: Settings) -> tuple[str, ...]:
        depend_on_solver = ["init", "max_iter", "n_landmarks"]
        depend_on_solver += [key for key in settings if key.startswith("solver.")]
        used = _used_by_solver(settings)
        return tuple(key for key in depend_on_solver if key not in used)

    def for_cell(self, settings: Settings) -> "KMeans":
        solver, kernel = UserSolver.named_in(settings), UserKernel.named_in(settings)
        return replace(self, user_solver=solver, user_kernel=kernel)

    @property
    def user_code(self) -> list[Any]:
        return [part.function for part in (self.user_kernel, self.user_solver) if part]

    def splits_seeds(self, settings: Settings) -> bool:
        # All of them share one call of a registered kernel, and one run of solver=global.
        return self.user_kernel is None and settings.get("solver") != "global"

    def check_size(self, n: int, settings: Settings, memory: float | None) -> None:
        matrix_bytes = 8 * n * n
        if not self.user_code:
            method_of(settings | {"k": 1}).check_size(n, memory)  # k may not be known yet
        elif not fits(matrix_bytes, memory):
            raise InputError(
                f"the kernel matrix of {n:,} points would take {matrix_bytes / GB:,.1f} GB of "
                "memory, and a registered kernel or solver needs all of it. Use fewer points with "
                "sample=, or raise memory= (in GB)."
            )

    def check_data(self, X: Points, settings: Settings) -> None:
        if self.user_solver:
            self.user_solver.check_arguments(settings)
        if self.user_kernel:
            self.user_kernel.check_arguments(settings)
        elif _core_kernel(settings) != "precomputed":
            method_of(settings).check_data(X)

    def input_of(self, X: Points, settings: Settings) -> Points:
        if self.user_kernel:
            return self.user_kernel.matrix(X, settings)
        if _core_kernel(settings) == "precomputed":
            return checked_kernel_matrix(X, "the precomputed kernel", settings["cut"])
        return X

    def set_up(self, X: Points, settings: Settings, memory: float | None) -> Setup:
        chosen = width_by_rule(X, method_of(settings), settings, memory=memory)
        method = method_of(settings | chosen)
        problem = Problem(X, method, restarts=settings["seeds"], memory=memory)
        if settings.get("h") != "auto" and (warning := degeneracy_warning(problem)):
            warnings.warn(warning, stacklevel=1)
        if self.user_solver:
            return Setup(self.user_solver.bound_to(problem), problem.objective, chosen)
        shared_run = partial(_run_on_shared_path, X, problem) if method.solver == "global" else None
        return Setup(problem.solve, problem.objective, chosen, shared_run)


def _run_on_shared_path(X: Points, problem: Problem) -> Run:
    """Run solver=global from as far as cells with another k have come in this process."""
    path = _path_of(Dataset(X, None, ()).digest, repr(replace(problem.method, k=1)))
    return next(problem.solve([0], path))


@lru_cache(maxsize=256)
def _path_of(data_digest: str, method: str) -> AnswersByK:
    """Return the one dict that this process keeps for some data and a method. It starts empty."""
    return {}


class KMeansWithKernel(KMeans):
    """Kernel k-means. The kernel declares which further settings matter."""

    def uses(self, settings: Settings) -> list[str]:
        keys = [*super().uses(settings), *settings_used_by(_core_kernel(settings))]
        if user_kernel := UserKernel.named_in(settings):
            keys += user_kernel.uses(settings)
        return keys


class MiniBatch(Algorithm):
    """Mini-batch k-means, scored by the k-means objective of its final partition."""

    def uses(self, settings: Settings) -> list[str]:
        return ["k", "max_iter", "batch_size"]

    def set_up(self, X: Points, settings: Settings, memory: float | None) -> Setup:
        k, steps = settings["k"], settings["max_iter"]
        objective = Problem(X, Method(k=k, kernel="linear")).objective

        def run(seed: int) -> Run:
            labels = minibatch(X, k, seed, steps=steps, batch_size=settings["batch_size"])
            return Run(labels, objective(labels), steps)

        return Setup(partial(map, run), objective)


class Spectral(Algorithm):
    """scikit-learn's spectral clustering, scored by the normalised cut that it relaxes."""

    def uses(self, settings: Settings) -> list[str]:
        return ["k", "affinity", "h" if settings["affinity"] == "rbf" else "n_neighbors"]

    def check_size(self, n: int, settings: Settings, memory: float | None) -> None:
        if settings.get("h") == "auto":
            raise InputError(
                "h=auto is for kernel k-means. For spectral, give a number or h=median."
            )
        peak_bytes = 32 * n * n  # scikit-learn holds four copies of the matrix
        if settings["affinity"] == "rbf" and not fits(peak_bytes, memory):
            raise InputError(
                f"spectral clustering of {n:,} points needs {peak_bytes / GB:,.1f} GB, "
                "over the memory budget. Use affinity=nearest_neighbors, or raise memory=."
            )
        for key in ("k", "n_neighbors"):
            if (settings.get(key) or 0) >= n:
                raise InputError(f"{key}={settings[key]} must be under the {n} points of the data.")

    def set_up(self, X: Points, settings: Settings, memory: float | None) -> Setup:
        from scipy.sparse.csgraph import connected_components
        from sklearn.cluster import spectral_clustering
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.neighbors import kneighbors_graph

        gaussian = Method(k=settings["k"])
        chosen = width_by_rule(X, gaussian, settings)
        settings = with_bandwidth(settings | chosen)
        if not is_sparse(X):  # distances come from dot products, which a far origin would swamp
            X = X - X.mean(axis=0)
        if settings["affinity"] == "rbf":
            graph = rbf_kernel(X, gamma=settings["gamma"])
        else:
            graph = kneighbors_graph(X, settings["n_neighbors"], include_self=True)
            graph = (graph + graph.T) / 2
            if connected_components(graph)[0] == settings["k"]:  # its parts are the clusters
                warnings.filterwarnings("ignore", "Graph is not fully connected")

        def normalised_cut(labels: Ints) -> float:
            members = np.unique(labels) == labels[:, None]
            links = members.T @ (graph @ members.astype(float))
            return round(float((1 - links.diagonal() / links.sum(axis=1)).sum()), 12)

        def run(seed: int) -> Run:
            labels = spectral_clustering(graph, n_clusters=settings["k"], random_state=seed)
            return Run(labels, normalised_cut(labels))

        return Setup(partial(map, run), normalised_cut, chosen)


ALGORITHMS: dict[str, Algorithm] = {
    "kernel_kmeans": KMeansWithKernel(),
    "kmeans": KMeans(),
    "minibatch": MiniBatch(),
    "spectral": Spectral(),
}
