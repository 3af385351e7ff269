"""Kernel k-means from end to end: one feature space, shared by any number of restarts."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from kkexp.core import machine
from kkexp.core.arrays import Bools, Floats, Ints, blocks
from kkexp.core.centres import Centres
from kkexp.core.kernels import Kernel
from kkexp.core.lloyd import lloyd
from kkexp.core.method import Method
from kkexp.core.normalized import Normalized
from kkexp.core.partitions import Partitions
from kkexp.core.points import Points, as_points, distances_to_centres, is_sparse
from kkexp.core.refined import refine
from kkexp.core.repeats import merge_repeats
from kkexp.core.seeding import start
from kkexp.core.spaces import MANY_POINTS, Explicit, Space, Stored, Streamed, membership
from kkexp.core.spectrum import embedding
from kkexp.core.storage import Nystrom, make_space
from kkexp.errors import InputError

SAME_OBJECTIVE = 1e-10
"""Objectives closer than this share of their size are tied: sums in another order differ less."""


def is_lower(objective: float, than: float) -> bool:
    """Say whether `objective` is lower by more than rounding."""
    return objective < than - SAME_OBJECTIVE * abs(than)


def earliest_least(objectives: Sequence[float]) -> int:
    """Return the place of the least objective, the earliest on a tie or if none is a number."""
    best = 0
    for place, objective in enumerate(objectives):
        if is_lower(objective, objectives[best]):
            best = place
    return best


def batch_size(n: int, k: int) -> int:
    """Return how many restarts advance together: tens of them, while their sums stay small."""
    if n * k <= 25_000_000:
        return 10 * int(np.clip(10_000 // (n * k), 1, 10))
    return max(1, 100_000_000 // (n * k))


@dataclass(frozen=True)
class Run:
    """The outcome of one restart. `state` is what `Problem.centres` needs."""

    labels: Ints
    objective: float
    rounds: int | None = None
    converged: bool | None = None
    state: Partitions | None = None


class Problem:
    """The rows of X in the feature space of `method` (Schölkopf, Smola and Müller, 1998).

    Equal rows may be merged into one heavier point. Labels, in and out, are always those of rows.
    An exact kernel costs O(n²d) time. Its matrix is stored, in 8n² bytes, if that fits and pays.

    Parameters
    ----------
    X : (rows, d) array or sparse matrix
        With `kernel="precomputed"`, a matrix that has passed `checked_kernel_matrix`.
    method : Method
    weights : (rows,) array, optional
        All positive.
    restarts : int
        How many runs are expected. Like `memory` (in GB), it changes the speed and no answer.

    Attributes
    ----------
    n, k : int
        The number of points, and of clusters: `method.k`, or n if that is less.
    points, rows, weights : one for each point
        The points, as given and as `kernel` prepares them, and their weights times `degrees`.
    point_of_row : (rows,) array, or None if no rows were merged
    degrees : (n,) array
        Under the normalised cut, the sum of each point's links. Otherwise they are 1.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> run = Problem(X, Method(k=2, kernel="linear")).best(range(10))
    >>> run.labels.tolist(), run.objective
    ([1, 1, 0, 0], 1.0)
    """

    def __init__(
        self,
        X: Points,
        method: Method,
        *,
        weights: Floats | None = None,
        restarts: int = 1,
        memory: float | None = None,
    ) -> None:
        method.check_data(X)
        X = as_points(X)
        self.method, self.memory = method, memory
        self.row_weights = np.ones(X.shape[0]) if weights is None else weights
        self.points, point_weights, self.point_of_row = X, self.row_weights, None
        if not method.family.given:
            self.points, point_weights, self.point_of_row = merge_repeats(X, self.row_weights)
        self.n = len(point_weights)
        self.k = min(method.k, self.n)

        self.kernel = self._make_kernel(point_weights)
        with self._cores():
            self.rows = self.kernel.prepare(self.points)
        self.degrees = np.ones(self.n) if method.cut == "none" else Normalized.degrees(self.rows)
        self.weights = point_weights * self.degrees
        diagonal = self.kernel.diagonal(self.rows)
        if not np.abs(diagonal).max() * self.weights.sum() < 1e150:  # it will be squared
            raise InputError(
                "the kernel's values overflow. Rescale the data, or lower degree or gamma."
            )
        with self._cores():
            self.space = make_space(method, self.kernel, self.rows, restarts, memory)
        self._lost_to_landmarks = float((self.weights * (diagonal - self.space.diagonal)).sum())

    def _make_kernel(self, weights: Floats) -> Kernel:
        kernel = self.method.make_kernel(self.points)
        exact = kernel.explicit or not self.method.n_landmarks
        if self.method.cut == "normalized":
            return Normalized(kernel, self.points, weights, exact=exact)
        if exact:
            kernel.keep_only_distances()
        return kernel

    def _cores(self) -> AbstractContextManager[None]:
        return machine.all_cores(self.n > machine.THREADED_POINTS)

    def solve(self, seeds: Sequence[int]) -> Iterator[Run]:
        """Yield one run for each seed, in order. A run draws from `default_rng(seed)` alone."""
        sum_length = len(self.row_weights)
        if is_sparse(self.rows):  # sums are dense, and may be far larger than the data
            sum_length = max(sum_length, self.space.width)
        size = batch_size(sum_length, self.method.k)
        for first in range(0, len(seeds), size):
            rngs = [np.random.default_rng(seed) for seed in seeds[first : first + size]]
            with self._cores():
                runs = self._descend(self._start(rngs), rngs)
            yield from runs

    def best(self, seeds: Sequence[int]) -> Run:
        """Return the run with the least objective, the earliest on a tie."""
        runs = self.solve(seeds)
        best = next(runs)
        for run in runs:
            if is_lower(run.objective, best.objective):
                best = run
        return best

    def improve(self, labels: Ints, seed: int) -> Run:
        """Return a run that starts from these labels."""
        with self._cores():
            return self._descend(self._of_points(labels), [np.random.default_rng(seed)])[0]

    def _start(self, rngs: Sequence[Generator]) -> Ints:
        """Return the first labels (r, n). A normalised cut gets stuck without a spectral start."""
        method = self.method
        greedy = method.solver == "refined"
        if method.cut == "none":
            return start(self.space, self.weights, self.k, method.init, rngs, greedy=greedy)
        labels = start(self._spectral_space, self.weights, self.k, method.init, rngs, greedy=greedy)
        partitions = Partitions.of(self._spectral_space, self.weights, labels, self.k)
        lloyd(partitions, method.max_iter)
        return partitions.labels

    @cached_property
    def _spectral_space(self) -> Space:
        exact = Streamed(self.kernel, self.rows) if isinstance(self.space, Nystrom) else self.space
        return Explicit(embedding(exact, self.weights, self.k))

    def _descend(self, labels: Ints, rngs: Sequence[Generator]) -> list[Run]:
        """Run the solver from labels (r, n)."""
        partitions = Partitions.of(self.space, self.weights, labels, self.k)
        partitions.fill_empty()

        def descend_group(group: slice) -> tuple[Ints, Bools]:
            if self.method.solver == "refined":
                return refine(partitions[group], self.method.max_iter, rngs[group])
            return lloyd(partitions[group], self.method.max_iter)

        # With a stored matrix no restart's arithmetic depends on its companions, so threads can
        # take a group each. Explicit features are read once a round for all restarts together.
        group_size = len(rngs)
        if isinstance(self.space, Stored) and self.n <= MANY_POINTS:
            group_size = math.ceil(len(rngs) / machine.threads())
        outcomes = machine.each(descend_group, blocks(len(rngs), group_size))
        rounds, converged = map(np.concatenate, zip(*outcomes, strict=True))

        runs = []
        for i in range(len(rngs)):
            state = partitions[i : i + 1]
            row_labels = self.of_rows(state.labels[0])
            objective = self._objective_of(state)
            runs.append(Run(row_labels, objective, int(rounds[i]), bool(converged[i]), state))
        return runs

    def objective(self, labels: Ints) -> float:
        """Return the objective of any labelling of the rows, with labels from 0."""
        k = int(labels.max()) + 1
        with self._cores():
            if self.point_of_row is None:
                return self._objective_of(Partitions.of(self.space, self.weights, labels[None], k))
            # Copies of one point may have different labels, so clusters hold shares of points.
            shares = np.zeros((k, self.n))
            np.add.at(shares, (labels, self.point_of_row), self.row_weights)
            shares *= self.degrees
            shares = shares[shares.any(axis=1)]
            sums = np.zeros((len(shares), self.space.width))
            self.space.add(sums, shares, np.arange(self.n))
        norms = (self.space.inner(sums) * shares).sum(axis=1)
        explained = (norms / shares.sum(axis=1)).sum()
        return self._as_reported(float(self.weights @ self.space.diagonal - explained), len(shares))

    def _objective_of(self, state: Partitions) -> float:
        objective = float(state.objective()[0])
        # Of tight, distant clusters, that difference of two large sums has lost its digits.
        if objective < 1e8 * (state.slack @ self.weights):
            if isinstance(self.space, Explicit):
                objective = _direct_objective(self.space, state.sums[0], state)
            elif self.kernel.explicit:
                features = Explicit(self.rows)
                sums = features.cluster_sums(state.labels, self.weights, state.sizes.shape[1])
                objective = _direct_objective(features, sums, state)
        return self._as_reported(objective, int(np.count_nonzero(state.counts)))

    def _as_reported(self, objective: float, clusters: int) -> float:
        """Add what an approximation left out, or take off the normalised cut's constant."""
        if self.method.cut == "none":
            return objective + self._lost_to_landmarks
        cut = objective - float(self.weights @ self.space.diagonal) + clusters
        return max(0.0, round(cut, 10))

    def kernel_matrix(self) -> Floats:
        """Return a new matrix of K(x, y) between the rows of X, as the kernel's formula gives it.

        It is exactly symmetric, and is not centred, approximated or divided by degrees.
        """
        count = len(self.row_weights)
        if not machine.fits(8 * count * count, self.memory):
            raise InputError(
                f"the kernel matrix of {count:,} rows needs {8 * count * count / machine.GB:.3g} "
                "GB, which is over the memory budget. Use fewer rows, or raise memory= (in GB)."
            )
        kernel = self.method.make_kernel(self.points)
        with self._cores():
            matrix = Stored.build(kernel, self.of_rows(kernel.prepare(self.points))).matrix
        for band in blocks(count, 256):  # so that no second matrix is needed
            mean = (matrix[band] + matrix[:, band].T) / 2
            matrix[band], matrix[:, band] = mean, mean.T
        return matrix

    def of_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """Spread a value for each point to a value for each row of X."""
        return values if self.point_of_row is None else values[self.point_of_row]

    def _of_points(self, labels: Ints) -> Ints:
        """Return labels (1, n) for the points: each takes that of its first row."""
        if self.point_of_row is None:
            return labels[None]
        first_rows = np.unique(self.point_of_row, return_index=True)[1]
        return labels[None, first_rows]

    def state(self, labels: Ints) -> Partitions:
        """Return the state of the run that gave these labels."""
        with self._cores():
            return Partitions.of(self.space, self.weights, self._of_points(labels), self.k)

    def centres(self, state: Partitions) -> Centres:
        """Return the centres of a run's clusters, leaving out any that is empty."""
        occupied = state.counts[0] > 0
        sums, sizes = state.sums[0, occupied], state.sizes[0, occupied]
        if isinstance(self.space, Nystrom):
            support, shares = self.space.landmarks, sums @ self.space.projection.T
        elif isinstance(self.space, Explicit):
            support, shares = sums, np.eye(len(sizes))
        else:
            support = self.kernel.support(self.rows)
            shares = membership(state.labels, self.weights, self.k)[occupied]
        norms = state.norms[0, occupied] / sizes**2
        tie_width = float(np.median(state.slack)) / 2  # the half that is not a point's own
        return Centres(self.kernel, support, shares / sizes[:, None], norms, tie_width)


def _direct_objective(space: Explicit, sums: Floats, state: Partitions) -> float:
    """Return one partition's objective from the differences between its points and centres."""
    centres = sums * state.inverse_sizes[0, :, None]
    return float(distances_to_centres(space.features, centres, state.labels[0]) @ state.weights)
