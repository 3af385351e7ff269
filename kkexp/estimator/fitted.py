"""What the estimator keeps of its best run: centres, and labels that agree with them.

A run that stops early, or Hartigan's moves on an indefinite kernel, can leave a point nearer to
another centre than to its own. As in scikit-learn's KMeans, the centres stay and the point moves.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kkexp.core.arrays import Floats, Ints
from kkexp.core.centres import Centres
from kkexp.core.machine import all_cores
from kkexp.core.normalized import Normalized
from kkexp.core.partitions import TIE, first_least
from kkexp.core.problem import Problem, Run
from kkexp.core.spaces import Streamed

CLOSE = 1e4
"""Within this many widths of a tie, a fit's sums and the centres may round to different labels."""


@dataclass
class Fitted:
    """Centres, each the nearest to some training point."""

    centres: Centres
    labels: Ints  # (n,): each training point's nearest centre
    order: Ints  # (n,): the training points, from the nearest to its centre to the farthest
    objective: float
    weight: float  # of all training points
    tie: float  # the least width of a tie

    @classmethod
    def of(cls, problem: Problem, run: Run, points: Floats) -> Self:
        """Keep a run of the problem, which was made from `points`."""
        assert run.state is not None
        centres = problem.centres(run.state)
        labels = (np.cumsum(run.state.counts[0] > 0) - 1)[run.labels]
        left_out = problem.kernel.diagonal(problem.rows) - problem.space.diagonal  # by landmarks
        squares = problem.of_rows(run.state.own_distances()[0] + left_out)
        objective, tie = run.objective, float(np.median(run.state.slack)) / 2
        if len(rows := np.flatnonzero(_doubtful(problem, run))):
            scores, each = centres.scores(points[rows]), np.arange(len(rows))
            before, labels[rows] = labels[rows], _nearest(scores, tie)
            change = scores[each, labels[rows]] - scores[each, before]
            squares[rows] += change
            degrees = problem.of_rows(problem.degrees * np.ones(problem.n))
            objective += float(change @ (problem.row_weights * degrees)[rows])
            used, labels = np.unique(labels, return_inverse=True)
            if problem.method.cut == "normalized":  # the cut counts 1 for each cluster
                objective = max(0.0, objective - (len(centres.norms) - len(used)))
            centres = replace(centres, shares=centres.shares[used], norms=centres.norms[used])
        order = np.argsort(squares, kind="stable")
        return cls(centres, labels, order, objective, float(problem.row_weights.sum()), tie)

    def nearest(self, points: Floats) -> Ints:
        """Return each point's nearest centre (m,), the earliest on a tie."""
        return _nearest(self.centres.scores(points), self.tie)

    def objective_of(self, points: Floats, weights: Floats) -> float:
        """Return the objective of any points (m, d), each with its nearest centre."""
        kernel, scores = self.centres.kernel, self.centres.scores(points).min(axis=1)
        with all_cores(len(points) > 1200):
            rows = kernel.prepare(points)
        if isinstance(kernel, Normalized):  # each point bears its share of the cut's constant
            cuts = scores / rows[:, -1] + len(self.centres.norms) / self.weight
            return max(0.0, float(cuts @ weights))
        squares = scores + kernel.diagonal(rows)
        return float((np.maximum(squares, 0) if kernel.definite else squares) @ weights)


def _nearest(scores: Floats, tie: float) -> Ints:
    """Return the least of scores (m, k). As in a fit, a point's own size sets its ties' width."""
    labels: Ints = first_least(scores.T[None], tie + TIE * np.abs(scores.min(axis=1)))[0]
    return labels.astype(int)


def _doubtful(problem: Problem, run: Run) -> NDArray[np.bool_]:
    """Say of each row whether another centre may be as near as its own, without a pass over K."""
    state = run.state
    assert state is not None
    # A streamed run of Lloyd's does not update the sums of points that are far from a boundary.
    stale = isinstance(state.space, Streamed) and problem.method.solver == "lloyd"
    if stale and not run.converged:
        return np.ones(len(run.labels), bool)
    doubtful = []
    with all_cores(False):
        for part in state.point_blocks():
            scores = state.scores(part)[0]
            leads = scores - np.take_along_axis(scores, state.labels[:, part], axis=0)
            close = (np.abs(leads) if stale else leads) <= CLOSE * state.slack[part]
            doubtful.append(close.sum(axis=0) > 1)
    return problem.of_rows(np.concatenate(doubtful))
