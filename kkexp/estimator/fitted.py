"""What the estimator keeps of its best run: centres, and labels that agree with them.

A run that stops early, or Hartigan's moves on an indefinite kernel, can leave a point nearer to
another centre than to its own. As in scikit-learn's KMeans, the centres stay and the point moves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Bools, Floats, Ints, blocks
from kkexp.core.centres import Centres
from kkexp.core.machine import all_cores
from kkexp.core.normalized import Normalized
from kkexp.core.points import Points, as_points, is_sparse, last_column
from kkexp.core.problem import Problem, Run
from kkexp.core.spaces import Streamed

DOUBTFUL_TIE_WIDTHS = 1e4
"""Within this many widths of a tie, a fit's sums and the centres may round to different labels."""

DENSE_BLOCK_FLOATS = 4_000_000
"""A model of dense points reads sparse ones in dense blocks of this many values (32 MB)."""


@dataclass
class Fitted:
    """Centres, each the nearest to some training point."""

    centres: Centres
    labels: Ints  # (n,): each training point's nearest centre
    order: Ints  # (n,): the training points, from the nearest to its centre to the farthest
    objective: float
    total_weight: float  # of the training points
    was_sparse: bool  # whether they were

    @classmethod
    def of(cls, problem: Problem, run: Run, X: Points) -> Self:
        """Keep a run of the problem, which was made from X."""
        assert run.state is not None
        centres = problem.centres(run.state)
        occupied = run.state.counts[0] > 0
        labels = (np.cumsum(occupied) - 1)[run.labels]
        lost_to_landmarks = problem.kernel.diagonal(problem.rows) - problem.space.diagonal
        distances = problem.of_rows(run.state.own_distances()[0] + lost_to_landmarks)
        objective = run.objective

        doubtful = np.flatnonzero(_is_doubtful(problem, run))
        if len(doubtful):
            scores = centres.scores(X[doubtful])
            nearest = centres.least_of(scores)
            places = np.arange(len(doubtful))
            changes = scores[places, nearest] - scores[places, labels[doubtful]]
            labels[doubtful] = nearest
            distances[doubtful] += changes
            weights = problem.row_weights * problem.of_rows(problem.degrees)
            objective += float(changes @ weights[doubtful])

            used, labels = np.unique(labels, return_inverse=True)
            if problem.method.cut == "normalized":  # the cut counts 1 for each cluster
                objective = max(0.0, objective - (len(centres.norms) - len(used)))
            centres = replace(centres, shares=centres.shares[used], norms=centres.norms[used])

        order = np.argsort(distances, kind="stable")
        total_weight = float(problem.row_weights.sum())
        return cls(centres, labels, order, objective, total_weight, is_sparse(X))

    def nearest(self, X: Points) -> Ints:
        """Return each point's nearest centre (m,), the earliest on a tie."""
        return self._in_training_form(self.centres.nearest, X)

    def distances(self, X: Points) -> Floats:
        """Return the distances (m, k) from points to centres."""
        return self._in_training_form(self.centres.distances, X)

    def objective_of(self, X: Points, weights: Floats) -> float:
        """Return the objective of any points (m, d), each with its nearest centre."""
        objective = float(self._in_training_form(self._objective_terms, X) @ weights)
        if isinstance(self.centres.kernel, Normalized):
            return max(0.0, objective)
        return objective

    def _objective_terms(self, X: Points) -> Floats:
        kernel = self.centres.kernel
        rows = self.centres.prepare(X)
        scores = self.centres.scores_of_rows(rows).min(axis=1)
        if isinstance(kernel, Normalized):  # each point bears its share of the cut's constant
            cuts: Floats = scores / last_column(rows) + len(self.centres.norms) / self.total_weight
            return cuts
        squares: Floats = scores + kernel.diagonal(rows)
        return np.maximum(squares, 0) if kernel.definite else squares

    def _in_training_form(
        self, function: Callable[[Points], NDArray[Any]], X: Points
    ) -> NDArray[Any]:
        """Return `function` of the points, made sparse or dense as the training points were."""
        if self.was_sparse:
            from scipy.sparse import csr_array

            return function(as_points(csr_array(X)))
        if not is_sparse(X):
            return function(X)
        parts = blocks(X.shape[0], DENSE_BLOCK_FLOATS // X.shape[1])
        return np.concatenate([function(X[part].toarray()) for part in parts])


def _is_doubtful(problem: Problem, run: Run) -> Bools:
    """Say of each row whether another centre may be as near as its own, without a pass over K."""
    state = run.state
    assert state is not None
    # A streamed run of Lloyd's does not update the sums of points that are far from a boundary.
    is_stale = isinstance(state.space, Streamed) and problem.method.solver == "lloyd"
    if is_stale and not run.converged:
        return np.ones(len(run.labels), bool)
    flags = []
    with all_cores(False):
        for part in state.point_blocks():
            scores = state.scores(part)[0]
            margins = scores - np.take_along_axis(scores, state.labels[:, part], axis=0)
            if is_stale:  # the run has converged, so a score well under a point's own is stale
                margins = np.abs(margins)
            is_close = margins <= DOUBTFUL_TIE_WIDTHS * state.slack[part]
            flags.append(is_close.sum(axis=0) > 1)  # its own centre is always close
    return problem.of_rows(np.concatenate(flags))
