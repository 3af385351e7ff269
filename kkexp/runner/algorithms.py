"""The algorithms as the runner sees them: which settings each uses, and how it runs a seed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import partial

import numpy as np

from kkexp.bandwidth.choice import with_chosen_h
from kkexp.config.settings import Settings
from kkexp.core import machine
from kkexp.core.arrays import Floats, Ints
from kkexp.core.kernels import KERNELS, Radial
from kkexp.core.method import Method
from kkexp.core.minibatch import minibatch
from kkexp.core.problem import Problem, Run
from kkexp.errors import InputError

MAX_STREAMED = 100_000
"""Past this many points an exact kernel that does not fit in memory must be asked for."""


@dataclass
class Solver:
    """What the seeds of a cell share: the runs, any partition's objective, and a chosen h."""

    solve: Callable[[Sequence[int]], Iterator[Run]]
    objective: Callable[[Ints], float] = lambda labels: np.nan
    chosen: Settings = field(default_factory=dict)


class Algorithm(ABC):
    """A way to cluster."""

    needs_k = True  # if it uses k; otherwise it has one of its own to fall back on

    @abstractmethod
    def uses(self, settings: Settings) -> list[str]:
        """Name the settings that matter, given `kernel` and `affinity`. "h" includes gamma."""

    @abstractmethod
    def solver(self, X: Floats, settings: Settings, memory: float | None) -> Solver:
        """Do the work that all seeds share."""

    def refuse(self, n: int, settings: Settings, memory: float | None) -> None:  # noqa: B027
        """Raise, before any allocation, if n points are too many."""


def method_of(settings: Settings) -> Method:
    """Return the core's options for a cell, or for a run. Without a kernel, that is k-means."""
    settings = settings | {"h": settings.get("h_chosen") or settings.get("h")}
    given = {f.name: settings[f.name] for f in fields(Method) if settings.get(f.name) is not None}
    return Method(**{"kernel": "linear", **given})


def with_bandwidth(settings: Settings) -> Settings:
    """Return a cell's settings with both h and gamma, where one stands for the other."""
    family = KERNELS[settings.get("kernel", "gaussian")]
    if not issubclass(family, Radial) or settings.get("h") == "auto":
        return settings
    if "h" in settings:
        return settings | {"gamma": family.gamma_of(settings["h"])}
    return settings | ({"h": family.h_of(settings["gamma"])} if "gamma" in settings else {})


class KMeans(Algorithm):
    """Plain k-means: the shared core on the points themselves."""

    def uses(self, settings: Settings) -> list[str]:
        return ["k", "init", "solver", "max_iter"]

    def solver(self, X: Floats, settings: Settings, memory: float | None) -> Solver:
        method, chosen = method_of(settings), {}
        if settings.get("h") == "auto":
            method = with_chosen_h(X, method, settings["first_seed"], None, memory)
            chosen = {"h_chosen": method.h}
        problem = Problem(X, method, restarts=settings["seeds"], memory=memory)
        return Solver(problem.solve, problem.objective, chosen)


class KernelKMeans(KMeans):
    """Kernel k-means."""

    def uses(self, settings: Settings) -> list[str]:
        family = KERNELS[settings["kernel"]]
        more = ["cut"] * family.non_negative + ["n_landmarks"] * (not family.explicit)
        return [*super().uses(settings), "kernel", *family.parameters, *more]

    def refuse(self, n: int, settings: Settings, memory: float | None) -> None:
        exact = not KERNELS[settings["kernel"]].explicit and not settings.get("n_landmarks")
        if exact and n > MAX_STREAMED and memory is None and not machine.fits(8 * n * n, None):
            raise InputError(
                f"the kernel matrix of {n:,} points would take {8 * n * n / machine.GB:,.0f} GB of "
                "memory. Approximate it with n_landmarks=300, or give memory= (in GB) to compute "
                "it exactly in blocks, which is slow at this size."
            )


class MiniBatch(Algorithm):
    """Mini-batch k-means, scored by the k-means objective of its final partition."""

    def uses(self, settings: Settings) -> list[str]:
        return ["k", "max_iter", "batch_size"]

    def solver(self, X: Floats, settings: Settings, memory: float | None) -> Solver:
        k, steps, size = settings["k"], settings["max_iter"], settings["batch_size"]
        objective = Problem(X, Method(k=k, kernel="linear")).objective

        def run(seed: int) -> Run:
            labels = minibatch(X, k, seed, steps=steps, batch_size=size)
            return Run(labels, objective(labels), steps)

        return Solver(partial(map, run), objective)


class Spectral(Algorithm):
    """scikit-learn's spectral clustering, scored by the normalised cut that it relaxes."""

    def uses(self, settings: Settings) -> list[str]:
        return ["k", "affinity", "h" if settings["affinity"] == "rbf" else "n_neighbors"]

    def refuse(self, n: int, settings: Settings, memory: float | None) -> None:
        if settings.get("h") == "auto":
            raise InputError("h=auto is for kernel k-means. Give spectral clustering a number.")
        if settings["affinity"] == "rbf" and not machine.fits(32 * n * n, memory):
            raise InputError(
                f"spectral clustering of {n:,} points needs {32 * n * n / machine.GB:,.1f} GB, "
                "over the memory budget. Use affinity=nearest_neighbors, or raise memory=."
            )
        for key in ("k", "n_neighbors"):
            if (settings.get(key) or 0) >= n:
                raise InputError(f"{key}={settings[key]} must be under the {n} points of the data.")

    def solver(self, X: Floats, settings: Settings, memory: float | None) -> Solver:
        from sklearn.cluster import spectral_clustering
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.neighbors import kneighbors_graph

        X = X - X.mean(axis=0)
        if settings["affinity"] == "rbf":
            graph = rbf_kernel(X, gamma=settings["gamma"])
        else:
            graph = kneighbors_graph(X, settings["n_neighbors"], include_self=True)
            graph = (graph + graph.T) / 2

        def cut(labels: Ints) -> float:
            members = np.unique(labels) == labels[:, None]
            links = members.T @ (graph @ members.astype(float))
            return round(float((1 - links.diagonal() / links.sum(axis=1)).sum()), 12)

        def run(seed: int) -> Run:
            labels = spectral_clustering(graph, n_clusters=settings["k"], random_state=seed)
            return Run(labels, cut(labels))

        return Solver(partial(map, run), cut)
