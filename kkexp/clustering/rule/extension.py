"""From a sample's partition to all the rows."""

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.core.sampling import sample

MOST_EXACT = 20_000
"""Past this many rows, the n² of an exact fit outweighs the whole search."""


def extend(X: Floats, labels: Ints, method: Method, memory: float | None) -> tuple[Ints, bool]:
    """Return labels for all of X, given its sample's, and whether the solver has seen all rows.

    Each row joins the nearest of the sample's centres in feature space, at O(nm) for m sampled
    rows. The solver then goes on from there, unless that would cost too much.
    """
    some = sample(len(X), len(labels))
    problem = Problem(X[some], method, memory=memory)
    placed = np.unique(labels)[problem.centres(problem.state(labels)).nearest(X)]
    if len(X) > MOST_EXACT and not method.family.explicit and not method.n_landmarks:
        return placed, False
    # One run reads few rows twice, so a stored matrix would only cost memory.
    budget = memory if method.n_landmarks else min(memory or 0.5, 0.5)
    return Problem(X, method, memory=budget).improve(placed, 0).labels, True
