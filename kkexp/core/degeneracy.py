"""Notice a kernel that tells no points apart. It may be meant, so this is only a warning."""

import numpy as np

from kkexp.core.arrays import blocks
from kkexp.core.kernels import Gaussian
from kkexp.core.normalized import Normalized
from kkexp.core.problem import Problem
from kkexp.core.similarity import spot_check_points
from kkexp.core.spectrum import DISCONNECTED
from kkexp.core.threads import one_blas_thread

NEGLIGIBLE_SHARE = 0.01
"""A kernel is degenerate if its links, or their differences, are under this share of K(x, x).

The value is low enough that no bandwidth which gives useful clusters in the tests draws a warning.
"""


def degeneracy_warning(problem: Problem) -> str | None:
    """Return a warning if the kernel is in effect the identity or a constant."""
    method = problem.method
    if method.family.explicit or not 1 < problem.k < problem.n:
        return None
    with one_blas_thread():
        is_identity, is_constant = _is_identity_or_constant(problem)
    if is_identity:
        finding = "the identity: most points are like no other, so the clusters are arbitrary"
        better_h, better_kernel = "larger", "wider"
    elif is_constant:
        finding = f"a constant: its values differ by under {NEGLIGIBLE_SHARE:.0%}"
        better_h, better_kernel = "smaller", "narrower"
    else:
        return None
    if method.family.has_bandwidth:
        return (
            f"at h={method.h:g} the kernel is in effect {finding}. Scale the features, and use "
            f'h="auto" or a {better_h} h.'
        )
    return (
        f"the kernel is in effect {finding}. Compute it from scaled features, or make it "
        f"{better_kernel}."
    )


def _is_identity_or_constant(problem: Problem) -> tuple[bool, bool]:
    """Judge K by a few of its rows, and stop reading them once it is clearly neither."""
    kernel, rows, negligible = problem.kernel, problem.rows, NEGLIGIBLE_SHARE
    if isinstance(kernel, Normalized):  # a normalised cut can follow far weaker links
        kernel, rows, negligible = kernel.links, rows[:, :-1], DISCONNECTED
    if isinstance(kernel, Gaussian) and kernel.shifted:
        return False, True
    points = spot_check_points(problem.n)
    if kernel.precomputed:  # its rows cannot be read in columns
        diagonal, column_blocks = kernel.diagonal(rows)[points], [slice(0, problem.n)]
    else:
        diagonal, column_blocks = kernel.diagonal(rows[points]), blocks(problem.n, 512)
    least, most = diagonal.min(), diagonal.max()
    link_sums = np.zeros(len(points))
    for columns in column_blocks:
        values = kernel.block(rows[points], rows[columns])
        least, most = min(least, values.min()), max(most, values.max())
        is_other = points[:, None] != np.arange(columns.start, columns.stop)
        link_sums += np.abs(values).sum(axis=1, where=is_other)
        is_identity = np.mean(link_sums < negligible * diagonal) > 0.5
        is_constant = most - least <= NEGLIGIBLE_SHARE * abs(most)
        if not is_identity and not is_constant:
            break
    return bool(is_identity), bool(is_constant)
