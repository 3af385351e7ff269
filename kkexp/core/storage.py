"""Which `Space` a problem gets.

Apart from landmarks, this changes only the speed, and how rounding settles a tie in a run's start.
"""

from kkexp.core.arrays import Floats
from kkexp.core.kernels import Kernel
from kkexp.core.memory_budget import fits
from kkexp.core.method import Method
from kkexp.core.nystrom import Nystrom
from kkexp.core.points import Points, is_sparse
from kkexp.core.spaces import MANY_POINTS, Explicit, Space, Stored, Streamed


def make_space(
    method: Method,
    kernel: Kernel,
    rows: Points,
    sample_weights: Floats | None,
    restarts: int,
    memory: float | None,
) -> Space:
    """Return the cheapest space for the kernel's prepared rows that fits in `memory` GB.

    Landmarks are drawn by `sample_weights` (n,), or uniformly if that is None.
    """
    n, d = rows.shape
    if method.family.precomputed:
        if method.cut == "none":
            return Stored(rows)
        return Stored.build(kernel, rows)  # a second matrix, divided by the degrees

    if kernel.explicit:
        # A cluster's sum is dense: d numbers with explicit features, and n with a kernel matrix.
        matrix_is_cheaper = is_sparse(rows) and n <= min(d, MANY_POINTS)
        if not matrix_is_cheaper:
            return Explicit(rows, kernel.diagonal(rows))
    elif method.n_landmarks:
        return Nystrom(kernel, rows, sample_weights, method.n_landmarks, memory)

    if not is_sparse(rows) and streaming_pays(method, n, d, restarts):
        return Streamed(kernel, rows)
    if not fits(8 * n * n, memory):
        return Streamed(kernel, rows)
    return Stored.build(kernel, rows)


def streaming_pays(method: Method, n: int, d: int, restarts: int) -> bool:
    """Say whether computing dense rows as they are needed costs less than storing the matrix.

    The costs are rough timings, in units of one read of a stored value. Streaming computes half of
    the matrix for the start, and then a row for each point that moves.
    """
    compute_cost = 4 + method.family.cost * d / 10
    write_cost = 6  # to fresh memory
    call_overhead = 5e6 * (restarts + 5)  # streaming makes many more NumPy calls
    passes = restarts * _moves_per_point(method)
    streamed = (0.5 + passes) * compute_cost * n * n + call_overhead
    stored = (compute_cost + write_cost + passes) * n * n
    return streamed < stored


def _moves_per_point(method: Method) -> float:
    """Return about how often a point changes its cluster in one run."""
    from_random_labels = 1 if method.init == "random_labels" else 0
    return max(method.solver_traits.moves_per_point, from_random_labels)
