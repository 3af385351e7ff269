"""Kernel k-means from end to end: one feature space, shared by any number of restarts."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kkexp.core import machine
from kkexp.core.arrays import Floats, Ints, blocks, squared_norms
from kkexp.core.centres import Centres
from kkexp.core.lloyd import lloyd
from kkexp.core.method import Method
from kkexp.core.normalized import Normalized
from kkexp.core.nystrom import Nystrom
from kkexp.core.partitions import Partitions
from kkexp.core.refined import refine
from kkexp.core.repeats import merge_repeats
from kkexp.core.seeding import start
from kkexp.core.spaces import ALL, LONG, Explicit, Space, Stored, Streamed, membership
from kkexp.core.spectrum import embedding
from kkexp.errors import InputError

SAME_OBJECTIVE = 1e-10
"""Objectives closer than this share of their size are tied."""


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


def streaming_pays(method: Method, n: int, d: int, restarts: int) -> bool:
    """Say whether computing rows as they are needed costs less than storing the matrix.

    Costs are in reads of a stored value. Writing one to fresh memory takes about 6. Streaming
    computes half of the matrix for the start, and then a row for each point that moves.
    """
    value = 4 + method.family.cost * d / 10
    moves = 5 if method.solver == "refined" else 1 if method.init == "random_labels" else 0.1
    rows, calls = restarts * moves, 5e6 * (restarts + 5)
    return (0.5 + rows) * value * n * n + calls < (value + 6 + rows) * n * n


@dataclass(frozen=True)
class Run:
    """The outcome of one restart. `state` is what `Problem.centres` needs."""

    labels: Ints
    objective: float
    rounds: int | None = None
    converged: bool | None = None
    state: Partitions | None = None


class Problem:
    """Points X (n, d) with positive weights (n,), in the feature space of `method`.

    Exact kernels cost O(n²d) time. The matrix is stored (8n² bytes) if it fits in `memory` GB
    and `restarts` would reuse it enough; otherwise its tiles are computed when they are needed.
    """

    def __init__(
        self,
        X: Floats,
        method: Method,
        *,
        weights: Floats | None = None,
        restarts: int = 1,
        memory: float | None = None,
    ) -> None:
        self.method, self.row_weights = method, np.ones(len(X)) if weights is None else weights
        self.weights, self.became = self.row_weights, None
        if not method.family.given:
            X, self.weights, self.became = merge_repeats(X, self.row_weights)
        self.k = min(method.k, len(X))
        self.kernel, self.n = method.make_kernel(X), len(X)
        if method.cut == "normalized":
            self.kernel = Normalized(self.kernel, X, self.weights, exact=not method.n_landmarks)
        elif not method.n_landmarks:
            self.kernel.less_a_constant()
        with self._cores():
            self.rows = self.kernel.prepare(X)
        self.degrees = 1 / self.rows[:, -1] if method.cut == "normalized" else 1.0
        self.weights = self.weights * self.degrees
        diagonal = self.kernel.diagonal(self.rows)
        if not np.abs(diagonal).max() * self.weights.sum() < 1e150:
            raise InputError(
                "the kernel's values overflow. Rescale the data, or lower degree or gamma."
            )
        with self._cores():
            self.space = self._make_space(restarts, memory)
        self.residual = float((self.weights * (diagonal - self.space.diagonal)).sum())

    def _cores(self) -> AbstractContextManager[None]:
        return machine.all_cores(self.n > 1200)

    def _make_space(self, restarts: int, memory: float | None) -> Space:
        method, (n, d) = self.method, self.rows.shape
        if method.family.given:
            return (
                Stored(self.rows) if method.cut == "none" else Stored.build(self.kernel, self.rows)
            )
        if method.family.explicit:
            return Explicit(self.rows)
        if method.n_landmarks:
            return Nystrom(self.kernel, self.rows, method.n_landmarks, memory)
        if streaming_pays(method, n, d, restarts) or not machine.fits(8 * n * n, memory):
            return Streamed(self.kernel, self.rows)
        return Stored.build(self.kernel, self.rows)

    def solve(self, seeds: Sequence[int]) -> Iterator[Run]:
        """Yield one run for each seed, in order. A run draws from `default_rng(seed)` alone."""
        size = batch_size(len(self.row_weights), self.method.k)
        for first in range(0, len(seeds), size):
            with self._cores():
                runs = self._solve_batch(seeds[first : first + size])
            yield from runs

    @cached_property
    def _relaxed(self) -> Space:
        """Where starts are drawn. A normalised cut gets stuck unless they use its spectrum."""
        if self.method.cut == "none":
            return self.space
        exact = Streamed(self.kernel, self.rows) if isinstance(self.space, Nystrom) else self.space
        return Explicit(embedding(exact, self.weights, self.k))

    def _solve_batch(self, seeds: Sequence[int]) -> list[Run]:
        method, rngs = self.method, [np.random.default_rng(seed) for seed in seeds]
        greedy = method.solver == "refined"
        labels = start(self._relaxed, self.weights, self.k, method.init, rngs, greedy=greedy)
        if self._relaxed is not self.space:
            relaxed = Partitions.of(self._relaxed, self.weights, labels, self.k)
            lloyd(relaxed, method.max_iter)
            labels = relaxed.labels
        return self._descend(labels, rngs)

    def _descend(self, labels: Ints, rngs: Sequence[np.random.Generator]) -> list[Run]:
        method, partitions = self.method, Partitions.of(self.space, self.weights, labels, self.k)
        partitions.fill_empty()

        def descend(group: slice) -> tuple[Ints, NDArray[np.bool_]]:
            if method.solver == "refined":
                return refine(partitions[group], method.max_iter, rngs[group])
            return lloyd(partitions[group], method.max_iter)

        # With a stored matrix no restart's arithmetic depends on its companions, so threads can
        # take a group each. Explicit features are read once a round for all restarts together.
        alone = not isinstance(self.space, Stored) or self.space.n > LONG
        size = -(-len(rngs) // (1 if alone else machine.threads()))
        groups = blocks(len(rngs), size)
        ends = list(map(descend, groups)) if alone else machine.each(descend, groups)
        rounds, converged = map(np.concatenate, zip(*ends, strict=True))
        states = [partitions[i : i + 1] for i in range(len(rngs))]
        return [
            Run(self.of_rows(one.labels[0]), self._objective(one), int(count), bool(done), one)
            for one, count, done in zip(states, rounds, converged, strict=True)
        ]

    def best(self, seeds: Sequence[int]) -> Run:
        """Return the run with the least objective, the earliest on a tie."""
        runs = self.solve(seeds)
        best = next(runs)
        for run in runs:
            best = run if is_lower(run.objective, best.objective) else best
        return best

    def of_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """Spread a value for each point to a value for each row of X."""
        return values if self.became is None else values[self.became]

    def _objective(self, one: Partitions) -> float:
        objective = float(one.objective()[0])
        if isinstance(one.space, Explicit) and objective < 1e8 * (one.slack @ one.weights):
            # Tight, distant clusters: the difference of two large sums has lost its digits.
            centres = one.sums[0] * one.inverse_sizes[0, :, None]
            objective = float(
                squared_norms(one.space.features - centres[one.labels[0]]) @ one.weights
            )
        return self._reported(objective, int(np.count_nonzero(one.counts)))

    def _reported(self, objective: float, clusters: int) -> float:
        """Add what an approximation left out, or take off the normalised cut's constant."""
        if self.method.cut == "none":
            return objective + self.residual
        return max(0.0, round(objective - float(self.weights @ self.space.diagonal) + clusters, 10))

    def objective(self, labels: Ints) -> float:
        """Return the objective of any labelling of the rows, with labels from 0."""
        k = int(labels.max()) + 1
        with self._cores():
            if self.became is None:
                return self._objective(Partitions.of(self.space, self.weights, labels[None], k))
            # Copies of one point may have different labels, so clusters hold shares of points.
            shares = np.zeros((k, self.space.n))
            np.add.at(shares, (labels, self.became), self.row_weights)
            shares *= self.degrees
            shares = shares[shares.any(axis=1)]
            sums = np.zeros((len(shares), self.space.width))
            self.space.add(sums, shares, np.arange(self.space.n))
        explained = ((self.space.inner(sums) * shares).sum(axis=1) / shares.sum(axis=1)).sum()
        return self._reported(float(self.weights @ self.space.diagonal - explained), len(shares))

    def _of_points(self, labels: Ints) -> Ints:
        first = ALL if self.became is None else np.unique(self.became, return_index=True)[1]
        return labels[None, first]

    def state(self, labels: Ints) -> Partitions:
        """Return the state of the run that gave these labels."""
        with self._cores():
            return Partitions.of(self.space, self.weights, self._of_points(labels), self.k)

    def improve(self, labels: Ints, seed: int) -> Run:
        """Return a run that starts from these labels."""
        with self._cores():
            return self._descend(self._of_points(labels), [np.random.default_rng(seed)])[0]

    def centres(self, state: Partitions) -> Centres:
        """Return the centres of a run's clusters, leaving out any that is empty."""
        full = state.counts[0] > 0
        sizes, space = state.sizes[0, full, None], self.space
        if isinstance(space, Nystrom):
            support, shares = space.landmarks, state.sums[0, full] @ space.projection.T
        elif isinstance(space, Explicit):
            support, shares = state.sums[0, full], np.eye(len(sizes))
        else:
            support = self.kernel.support(self.rows)
            shares = membership(state.labels, self.weights, self.k)[full]
        return Centres(
            self.kernel, support, shares / sizes, state.norms[0, full] / sizes[:, 0] ** 2
        )
