"""Kernel k-means from the data to the labels: prepare the points once, then run any restarts."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from kkexp.core.arrays import Bools, Floats, Ints, blocks
from kkexp.core.centres import Centres
from kkexp.core.global_kmeans import AnswersByK, every_point, far_points, grow
from kkexp.core.hartigan import hartigan
from kkexp.core.kernels import Kernel
from kkexp.core.lloyd import guarded_lloyd, lloyd
from kkexp.core.memetic import evolve
from kkexp.core.memory_budget import GB, fits
from kkexp.core.method import Method
from kkexp.core.normalized import Normalized
from kkexp.core.nystrom import Nystrom
from kkexp.core.partitions import Partitions, restarts_per_batch
from kkexp.core.points import Points, as_points, distances_to_centres, is_sparse
from kkexp.core.refined import refine
from kkexp.core.repeats import merge_repeats
from kkexp.core.sampling import sample, weighted_sample
from kkexp.core.seeding import initial_labels
from kkexp.core.spaces import MANY_POINTS, Explicit, Space, Stored, Streamed, membership
from kkexp.core.spectrum import connected_components, spectral_embedding
from kkexp.core.storage import make_space
from kkexp.core.threads import THREADED_POINTS, all_cores, parallel_map, thread_count
from kkexp.core.ties import is_lower, typical_scale
from kkexp.errors import InputError

MAX_KERNEL_SUM = 1e150
"""A cluster's sum of kernel values must stay under this, since it is squared in float64."""

MIN_OBJECTIVE_PRECISION = 1e8
"""An objective under this many times its rounding error is computed again, more carefully."""


@dataclass(frozen=True)
class Run:
    """The outcome of one restart.

    Attributes
    ----------
    labels : (rows,) array
    objective : float
    rounds : int or None
        How many rounds the solver took, if it counts them.
    converged : bool or None
        Whether its last round moved no point.
    state : Partitions or None
        The solver's final state, for `Problem.centres`.
    """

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
        How many runs are expected. With `memory` (in GB), it decides whether the matrix is stored.

    Attributes
    ----------
    n, k : int
        The number of points, and of clusters: `method.k`, or n if that is less.
    points : (n, d) array or sparse matrix
    kernel : Kernel
    rows : array or sparse matrix
        The points as `kernel` prepares them.
    space : Space
    point_of_row : (rows,) array, or None if no rows were merged
    degrees : (n,) array
        Under the normalised cut, the sum of each point's links. Otherwise they are 1.
    weights : (n,) array
        The total weight of each point's rows, times its degree.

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
        self.method = method
        self.memory = memory
        self.row_weights = np.ones(X.shape[0]) if weights is None else weights
        self.points, point_weights, self.point_of_row = X, self.row_weights, None
        if not method.family.precomputed:
            self.points, point_weights, self.point_of_row = merge_repeats(X, self.row_weights)
        self.n = len(point_weights)
        self.k = min(method.k, self.n)
        self._point_weights = point_weights
        self._is_weighted = self.row_weights.min() < self.row_weights.max()

        self.kernel = self._make_kernel()
        with self._threads():
            self.rows = self.kernel.prepare(self.points)
        self.degrees = np.ones(self.n) if method.cut == "none" else Normalized.degrees(self.rows)
        self.weights = point_weights * self.degrees

        diagonal = self.kernel.diagonal(self.rows)
        largest_sum = np.abs(diagonal).max() * self.weights.sum()
        if not largest_sum < MAX_KERNEL_SUM:  # NaN fails too
            raise InputError(
                "the kernel's values overflow. Rescale the data, or lower degree or gamma."
            )
        sample_weights = point_weights if self._is_weighted else None
        with self._threads():
            self.space = make_space(
                method, self.kernel, self.rows, sample_weights, restarts, memory
            )
        # The points' squared distances to the span of Nyström's landmarks; 0 without landmarks.
        self._landmark_residual = float((self.weights * (diagonal - self.space.diagonal)).sum())

    def solve(self, seeds: Sequence[int], path: AnswersByK | None = None) -> Iterator[Run]:
        """Yield one run for each seed, in order. A run draws from `default_rng(seed)` alone.

        Problems that differ only in k may share a `path`, on which `solver=global` keeps its steps.
        """
        if self.method.solver == "global":
            with self._threads():
                run = self._grow(every_point, {} if path is None else path)
            yield from [run] * len(seeds)
            return
        sum_length = len(self.row_weights)
        if is_sparse(self.rows):  # sums are dense, and may be far larger than the data
            sum_length = max(sum_length, self.space.width)
        size = restarts_per_batch(sum_length, self.method.k)
        for first in range(0, len(seeds), size):
            rngs = [np.random.default_rng(seed) for seed in seeds[first : first + size]]
            with self._threads():
                runs = self._run_batch(rngs)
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
        """Return a run of the solver's descent that starts from these labels."""
        with self._threads():
            start = self._partitions(self._point_labels(labels))
            return self._runs(start, *self._descend(start, [np.random.default_rng(seed)]))[0]

    def start(self, seed: int) -> Ints:
        """Return the labels that the run with this seed begins with."""
        return self.spread_to_rows(self._start_state(seed).labels[0]).astype(int)

    def lloyd_rounds(self, seed: int) -> Iterator[tuple[Ints, float]]:
        """Yield the labels and the objective at a seed's start, and after each round that moves."""
        state = self._start_state(seed)
        for _ in range(self.method.max_iter + 1):
            yield self.spread_to_rows(state.labels[0]).astype(int), self._objective_of_state(state)
            with self._threads():
                labels = state.nearest()
                if np.array_equal(labels, state.labels):
                    return
                state.move_to(labels)
                state.fill_empty()

    def objective(self, labels: Ints) -> float:
        """Return the objective of any labelling of the rows, with labels from 0."""
        k = int(labels.max()) + 1
        if self.point_of_row is not None:
            return self._objective_of_merged_rows(labels, k)
        with self._threads():
            state = Partitions.from_labels(self.space, self.weights, labels[None], k)
            return self._objective_of_state(state)

    def state(self, labels: Ints) -> Partitions:
        """Return the solver's state for these labels, as `centres` takes it."""
        point_labels = self._point_labels(labels)
        with self._threads():
            return Partitions.from_labels(self.space, self.weights, point_labels, self.k)

    def centres(self, state: Partitions) -> Centres:
        """Return the centres of a run's clusters, leaving out any that is empty."""
        is_occupied = state.counts[0] > 0
        sums, sizes = state.sums[0, is_occupied], state.sizes[0, is_occupied]
        if isinstance(self.space, Nystrom):
            support = self.space.landmarks
            coefficients = sums @ self.space.projection.T
        elif isinstance(self.space, Explicit):
            support = sums
            coefficients = np.eye(len(sizes))
        else:
            support = self.kernel.support(self.rows)
            coefficients = membership(state.labels, self.weights, self.k)[is_occupied]
        return Centres(
            self.kernel,
            support,
            coefficients=coefficients / sizes[:, None],
            norms=state.norms[0, is_occupied] / sizes**2,
            typical_scale=typical_scale(self.space.diagonal),
        )

    def kernel_matrix(self) -> Floats:
        """Return a new matrix of K(x, y) between the rows of X, as the kernel's formula gives it.

        It is exactly symmetric, and is not centred, approximated or divided by degrees.
        """
        row_count = len(self.row_weights)
        n_bytes = 8 * row_count * row_count
        if not fits(n_bytes, self.memory):
            raise InputError(
                f"the kernel matrix of {row_count:,} rows needs {n_bytes / GB:.3g} GB, which is "
                "over the memory budget. Use fewer rows, or raise memory= (in GB)."
            )
        kernel = self.method.make_kernel(self.points)
        with self._threads():
            matrix = Stored.build(kernel, self.spread_to_rows(kernel.prepare(self.points))).matrix
        for band in blocks(row_count, 256):  # in bands, so that no second matrix is needed
            mean = (matrix[band] + matrix[:, band].T) / 2
            matrix[band], matrix[:, band] = mean, mean.T
        return matrix

    def spread_to_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """Turn a value for each point into a value for each row of X."""
        return values if self.point_of_row is None else values[self.point_of_row]

    def _point_labels(self, row_labels: Ints) -> Ints:
        """Return labels (1, n) for the points: each takes that of its first row."""
        if self.point_of_row is None:
            return row_labels[None]
        first_rows = np.unique(self.point_of_row, return_index=True)[1]
        return row_labels[None, first_rows]

    def _make_kernel(self) -> Kernel:
        kernel, weights = self.method.make_kernel(self.points), self._point_weights
        is_exact = kernel.explicit or not self.method.n_landmarks
        if self.method.cut == "none":
            if is_exact:
                kernel.allow_shift()
            return kernel
        if is_exact:
            return Normalized(kernel, self.points, weights)
        chosen, chosen_weights = self._sample()  # so that degrees take time linear in n
        chosen_weights = chosen_weights * (weights.sum() / chosen_weights.sum())
        return Normalized(kernel, self.points[chosen], chosen_weights, min_degree=weights.min())

    def _sample(self) -> tuple[Ints, Floats]:
        """Return a fixed sample of the points, sorted, and their weights in it."""
        if self._is_weighted:
            return weighted_sample(self._point_weights)
        chosen = sample(self.n)
        return chosen, self._point_weights[chosen]

    def _threads(self) -> AbstractContextManager[None]:
        return all_cores(self.n > THREADED_POINTS)

    def _initial_labels(self, rngs: Sequence[Generator]) -> Ints:
        """Return the labels (r, n) that the restarts begin with."""
        init, greedy = self.method.init, self.method.solver_traits.is_greedy
        if self.method.cut == "none":
            return initial_labels(self.space, self.weights, self.k, init, rngs, greedy=greedy)
        if self._component_labels is not None:
            return np.tile(self._component_labels, (len(rngs), 1))
        # A normalised cut gets stuck near any start, so begin with k-means on its eigenvectors.
        space = self._spectral_space
        labels = initial_labels(space, self.weights, self.k, init, rngs, greedy=greedy)
        partitions = Partitions.from_labels(space, self.weights, labels, self.k)
        lloyd(partitions, self.method.max_iter)
        return partitions.labels

    @cached_property
    def _component_labels(self) -> Ints | None:
        """Labels that cut no link, if the graph has k connected components or more.

        The heaviest k - 1 are a cluster each, and the others share the last.
        """
        if isinstance(self.space, Nystrom):  # the search could take n² time
            return None
        components = connected_components(self.space)
        sizes = np.bincount(components, self._point_weights)
        if len(sizes) < self.k:
            return None
        ranks = np.argsort(-sizes, kind="stable").argsort()
        return np.minimum(ranks[components], self.k - 1)

    @cached_property
    def _spectral_space(self) -> Space:
        exact = Streamed(self.kernel, self.rows) if isinstance(self.space, Nystrom) else self.space
        chosen, chosen_weights = self._sample()
        weights = chosen_weights * self.degrees[chosen]
        return Explicit(spectral_embedding(exact, chosen, weights, self.k))

    def _partitions(self, labels: Ints) -> Partitions:
        """Return the solver's state for the points' labels (r, n), with no cluster left empty."""
        partitions = Partitions.from_labels(self.space, self.weights, labels, self.k)
        partitions.fill_empty()
        return partitions

    def _start_state(self, seed: int) -> Partitions:
        with self._threads():
            return self._partitions(self._initial_labels([np.random.default_rng(seed)]))

    def _run_batch(self, rngs: Sequence[Generator]) -> list[Run]:
        """Return a run for each generator."""
        parameters = self.method.solver_parameters
        if self.method.solver == "memetic":
            return parallel_map(partial(self._evolve, **parameters), rngs)
        if self.method.solver == "global++":
            return [self._grow(partial(far_points, rng=rng, **parameters), {}) for rng in rngs]
        partitions = self._partitions(self._initial_labels(rngs))
        return self._runs(partitions, *self._descend(partitions, rngs))

    def _evolve(self, rng: Generator, population: int) -> Run:
        founders = self._partitions(self._initial_labels(rng.spawn(population)))
        return self._run_ending_at(*evolve(founders, self.method.max_iter, rng))

    def _grow(self, choose_candidates: Callable[[Partitions], Ints], path: AnswersByK) -> Run:
        step = grow(self.space, self.weights, self.k, choose_candidates, self._descend, path)
        return self._run_ending_at(*step)

    def _descend(
        self, partitions: Partitions, rngs: Sequence[Generator] = ()
    ) -> tuple[Ints, Bools]:
        """Improve the partitions in place, and return their rounds and whether they converged."""
        descent, max_iter = self.method.solver_traits.stand_in, self.method.max_iter

        def descend_group(group: slice) -> tuple[Ints, Bools]:
            if descent == "refined":
                return refine(partitions[group], max_iter, rngs[group])
            if descent == "hartigan":
                return hartigan(partitions[group], max_iter)
            if self.kernel.definite:
                return lloyd(partitions[group], max_iter)
            return guarded_lloyd(partitions[group], max_iter)

        # With a stored matrix, a restart's rounding does not depend on the others in its group, so
        # each thread can take a group. In other spaces the threads share out the points.
        group_size = len(partitions)
        if isinstance(self.space, Stored) and self.n <= MANY_POINTS:
            group_size = math.ceil(len(partitions) / thread_count())
        outcomes = parallel_map(descend_group, blocks(len(partitions), group_size))
        rounds = np.concatenate([group_rounds for group_rounds, _ in outcomes])
        converged = np.concatenate([group_converged for _, group_converged in outcomes])
        return rounds, converged

    def _runs(self, partitions: Partitions, rounds: Ints, converged: Bools) -> list[Run]:
        runs = []
        for i in range(len(partitions)):
            state = partitions[i : i + 1]
            row_labels = self.spread_to_rows(state.labels[0])
            objective = self._objective_of_state(state)
            runs.append(Run(row_labels, objective, int(rounds[i]), bool(converged[i]), state))
        return runs

    def _run_ending_at(self, labels: Ints, rounds: int, converged: bool) -> Run:
        """Return a search's run. Its sums are made anew, free of the rounding of all its moves."""
        state = Partitions.from_labels(self.space, self.weights, labels[None], self.k)
        return self._runs(state, np.array([rounds]), np.array([converged]))[0]

    def _objective_of_state(self, state: Partitions) -> float:
        objective = float(state.objective()[0])
        # That is a difference of two large sums, which loses its digits if clusters are tight and
        # far apart. Explicit features offer a way that does not.
        if objective < MIN_OBJECTIVE_PRECISION * state.objective_tolerance:
            if isinstance(self.space, Explicit):
                objective = _objective_by_differences(self.space, state.sums[0], state)
            elif self.kernel.explicit:
                space = Explicit(self.rows)
                sums = space.cluster_sums(state.labels, self.weights, state.k)
                objective = _objective_by_differences(space, sums, state)
        return self._reported_objective(objective, int(np.count_nonzero(state.counts)))

    def _objective_of_merged_rows(self, labels: Ints, k: int) -> float:
        """Rows that were merged may have different labels, so a cluster holds parts of points."""
        assert self.point_of_row is not None
        cluster_weights = np.zeros((k, self.n))
        np.add.at(cluster_weights, (labels, self.point_of_row), self.row_weights)
        cluster_weights *= self.degrees
        cluster_weights = cluster_weights[cluster_weights.any(axis=1)]
        sums = np.zeros((len(cluster_weights), self.space.width))
        with self._threads():
            self.space.add(sums, cluster_weights, np.arange(self.n))
        norms = (self.space.inner(sums) * cluster_weights).sum(axis=1)
        explained = (norms / cluster_weights.sum(axis=1)).sum()
        objective = float(self.weights @ self.space.diagonal - explained)
        return self._reported_objective(objective, len(cluster_weights))

    def _reported_objective(self, objective: float, cluster_count: int) -> float:
        """Add what the landmarks leave out, or turn the objective into the normalised cut."""
        if self.method.cut == "none":
            return objective + self._landmark_residual
        cut = objective - float(self.weights @ self.space.diagonal) + cluster_count
        return max(0.0, round(cut, 10))


def _objective_by_differences(space: Explicit, sums: Floats, state: Partitions) -> float:
    """Return one partition's objective from the differences between its points and centres."""
    centres = sums * state.inverse_sizes[0, :, None]
    return float(distances_to_centres(space.features, centres, state.labels[0]) @ state.weights)
