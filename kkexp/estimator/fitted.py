"""What the estimator keeps of its best run: the centres, and labels that agree with them.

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
from kkexp.core.normalized import Normalized
from kkexp.core.points import Points, as_points, is_sparse, last_column
from kkexp.core.problem import Problem, Run
from kkexp.core.spaces import Streamed
from kkexp.core.threads import one_blas_thread

DOUBTFUL_TIE_WIDTHS = 1e4
"""A point within this many tie widths of a second centre is labelled again, as `predict` would.

The solver and the centres round differently. The value is generous, since few points are so close.
"""

DENSE_BLOCK_FLOATS = 4_000_000
"""A model of dense points reads sparse ones in dense blocks of this many values (32 MB)."""


@dataclass
class Fitted:
    """The centres of a fit, each of which is the nearest to some training point."""

    centres: Centres
    labels: Ints  # (n,): each training point's nearest centre
    order: Ints  # (n,): the training points, from the nearest to its centre to the farthest
    objective: float
    total_weight: float  # of the training points
    trained_on_sparse: bool

    @classmethod
    def from_run(cls, problem: Problem, run: Run, X: Points) -> Self:
        """Keep a run of the problem, which was made from X."""
        assert run.state is not None
        centres = problem.centres(run.state)
        is_occupied = run.state.counts[0] > 0
        labels = (np.cumsum(is_occupied) - 1)[run.labels]  # numbered without the empty clusters
        landmark_residuals = problem.kernel.diagonal(problem.rows) - problem.space.diagonal
        distances = problem.spread_to_rows(run.state.own_distances()[0] + landmark_residuals)
        objective = run.objective

        doubtful = np.flatnonzero(_is_doubtful(problem, run))
        if len(doubtful):
            labels[doubtful], changes = _relabel(centres, X[doubtful], labels[doubtful])
            distances[doubtful] += changes
            weights = problem.row_weights * problem.spread_to_rows(problem.degrees)
            objective += float(changes @ weights[doubtful])

            # That may have left a centre with no points.
            kept, labels = np.unique(labels, return_inverse=True)
            if problem.method.cut == "normalized":  # the cut counts 1 for each cluster
                objective = max(0.0, objective - (len(centres.norms) - len(kept)))
            centres = replace(
                centres, coefficients=centres.coefficients[kept], norms=centres.norms[kept]
            )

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
        """Return what each point adds to the objective, for each unit of its weight."""
        kernel = self.centres.kernel
        rows = self.centres.prepare(X)
        scores = self.centres.scores_of_rows(rows).min(axis=1)
        if isinstance(kernel, Normalized):  # the cut counts 1 for each cluster, shared by weight
            cuts: Floats = scores / last_column(rows) + len(self.centres.norms) / self.total_weight
            return cuts
        squares: Floats = scores + kernel.diagonal(rows)
        return np.maximum(squares, 0) if kernel.definite else squares

    def _in_training_form(
        self, function: Callable[[Points], NDArray[Any]], X: Points
    ) -> NDArray[Any]:
        """Return `function` of the points, made sparse or dense as the training points were."""
        if self.trained_on_sparse:
            from scipy.sparse import csr_array

            return function(as_points(csr_array(X)))
        if not is_sparse(X):
            return function(X)
        row_blocks = blocks(X.shape[0], DENSE_BLOCK_FLOATS // X.shape[1])
        return np.concatenate([function(X[block].toarray()) for block in row_blocks])


def _relabel(centres: Centres, X: Points, labels: Ints) -> tuple[Ints, Floats]:
    """Return the points' nearest centres, and the change in each squared distance from `labels`."""
    scores = centres.scores(X)
    nearest = centres.nearest_by_scores(scores)
    points = np.arange(len(labels))
    return nearest, scores[points, nearest] - scores[points, labels]


def _is_doubtful(problem: Problem, run: Run) -> Bools:
    """Say of each row whether another centre may be as near as its own, without a pass over K."""
    state = run.state
    assert state is not None
    # Under a streamed kernel, Hamerly's method leaves the scores of skipped points out of date.
    is_stale = isinstance(state.space, Streamed) and problem.method.solver == "lloyd"
    if is_stale and not run.converged:
        return np.ones(len(run.labels), bool)
    is_doubtful = []
    with one_blas_thread():
        for block in state.point_blocks():
            scores = state.scores(block)[0]
            margins = scores - np.take_along_axis(scores, state.labels[:, block], axis=0)
            if is_stale:  # the run has converged, so a score well under a point's own is stale
                margins = np.abs(margins)
            is_close = margins <= DOUBTFUL_TIE_WIDTHS * state.tie_widths[block]
            is_doubtful.append(is_close.sum(axis=0) > 1)  # its own centre is always close
    return problem.spread_to_rows(np.concatenate(is_doubtful))
