"""How a problem's feature space is held: stored, streamed, explicit, or by Nyström's landmarks."""

import numpy as np

from kkexp.core.arrays import cache_blocks
from kkexp.core.kernels import Kernel
from kkexp.core.machine import GB, each, fits
from kkexp.core.method import Method
from kkexp.core.neighbours import drawn
from kkexp.core.points import Points, is_sparse
from kkexp.core.spaces import MANY_POINTS, Explicit, Space, Stored, Streamed
from kkexp.errors import InputError

NEGLIGIBLE_EIGENVALUE = 1e-7
"""Nyström drops eigenvalues under this share of the second. The first is mostly the mean of K."""


def make_space(
    method: Method, kernel: Kernel, rows: Points, restarts: int, memory: float | None
) -> Space:
    """Return the cheapest space for the kernel's prepared rows that fits in `memory` GB."""
    n, d = rows.shape
    if kernel.given:
        return Stored(rows)
    if method.family.given:  # it is divided by its degrees
        return Stored.build(kernel, rows)
    if kernel.explicit:
        # A cluster's sum is dense. Of wide, sparse rows, its n products are the shorter form.
        if not is_sparse(rows) or n > min(d, MANY_POINTS):
            return Explicit(rows, kernel.diagonal(rows))
    elif method.n_landmarks:
        return Nystrom(kernel, rows, method.n_landmarks, memory)
    if not is_sparse(rows) and streaming_pays(method, n, d, restarts):
        return Streamed(kernel, rows)
    if not fits(8 * n * n, memory):
        return Streamed(kernel, rows)
    return Stored.build(kernel, rows)


def streaming_pays(method: Method, n: int, d: int, restarts: int) -> bool:
    """Say whether computing dense rows as they are needed costs less than storing the matrix.

    Costs are in reads of a stored value. Writing one to fresh memory takes about 6. Streaming
    computes half of the matrix for the start, and then a row for each point that moves.
    """
    cost_of_value = 4 + method.family.cost * d / 10
    passes = restarts * _moves_per_point(method)
    cost_of_calls = 5e6 * (restarts + 5)
    streamed = (0.5 + passes) * cost_of_value * n * n + cost_of_calls
    stored = (cost_of_value + 6 + passes) * n * n
    return streamed < stored


def _moves_per_point(method: Method) -> float:
    """Return about how often a point changes its cluster in one run."""
    if method.solver == "refined":
        return 5
    if method.init == "random_labels":
        return 1
    return 0.1


class Nystrom(Explicit):
    """Points projected on the span of M landmarks (Williams and Seeger, 2001).

    This takes O(nM) memory and O(nM²) time, at most. The landmarks are the same uniform draw for
    every seed, so all restarts share the features.
    """

    def __init__(self, kernel: Kernel, rows: Points, count: int, memory: float | None) -> None:
        n = rows.shape[0]
        self.landmarks = rows[drawn(n, count)]
        _require_memory(4 * min(n, count) ** 2, count, memory)  # for the eigendecomposition
        values, vectors = np.linalg.eigh(kernel.block(self.landmarks, self.landmarks))
        second = values[-2] if len(values) > 1 else values[-1]
        kept = values > max(NEGLIGIBLE_EIGENVALUE * second, 1e-13 * values[-1], 0)
        if not kept.any():
            raise InputError("this kernel has no positive eigenvalue. Leave out n_landmarks.")
        self.projection = vectors[:, kept] / np.sqrt(values[kept])
        width = int(kept.sum())
        _require_memory(n * width, count, memory)
        features = np.empty((n, width))

        def project(part: slice) -> None:
            np.matmul(kernel.block(rows[part], self.landmarks), self.projection, out=features[part])

        each(project, cache_blocks(n, count, least=256))
        super().__init__(features)


def _require_memory(floats: int, landmarks: int, memory: float | None) -> None:
    if not fits(8 * floats, memory):
        raise InputError(
            f"n_landmarks={landmarks} needs {8 * floats / GB:.3g} GB, which is over the memory "
            "budget. Use fewer landmarks, or raise memory= (in GB)."
        )
