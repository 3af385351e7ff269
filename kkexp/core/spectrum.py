"""The spectral relaxation of the normalised cut (Shi and Malik, 2000): where it starts."""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.machine import each
from kkexp.core.neighbours import sample
from kkexp.core.spaces import Space

APART = 1e-8
"""An eigenvalue this close to 1 belongs to a piece of the graph that has come apart."""


def embedding(space: Space, weights: Floats, k: int) -> Floats:
    """Return k coordinates for each point, in which the clusters are compact.

    `space` has a kernel matrix, stored or not. The coordinates are the leading eigenvectors of the
    sample's graph, at O(m³) for m points, and any point lies at the mean of its links there.
    """
    some, parts = sample(space.n), blocks(space.n, 128)

    def among_sample() -> Floats:
        if len(some) == space.n:
            return space.vectors(some)
        inside = np.isin(np.arange(space.n), some)
        return np.hstack(each(lambda part: space.vectors(some, part)[:, inside[part]], parts))

    matrix = among_sample()
    matrix += matrix.T  # rounding may have left it lopsided, and its scale does not matter
    scale = np.sqrt(weights[some] / (matrix @ weights[some]))
    matrix *= -scale
    matrix *= scale[:, None]
    vectors = _leading(matrix, k)
    if vectors is None:
        vectors = np.eye(k)[_single_linkage(among_sample(), k)] * weights[some, None]
    else:
        vectors *= scale[:, None]
    columns = np.column_stack([vectors, weights[some]])
    sums = np.vstack(each(lambda part: space.vectors(some, part).T @ columns, parts))
    points: Floats = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-300)
    return points


def _leading(negated: Floats, k: int) -> Floats | None:
    """Return the k leading eigenvectors of M, given -M, or None if over k pieces are apart.

    A narrow kernel crowds the eigenvalues just under 1, and a wide one just over 0. Iterating
    with M (1 - M)⁻¹ spreads out both ends, for the price of one Cholesky factor.
    """
    from scipy.linalg import cho_factor, cho_solve, eigh, qr

    n, top = len(negated), 1 + APART / 10
    negated[negated > -1e-30] = 0  # products of these would underflow, which is slow
    negated.flat[:: n + 1] += top
    factor = cho_factor(negated.T, overwrite_a=True, check_finite=False)
    vectors = np.random.default_rng(0).normal(size=(n, min(n, 2 * k + 8)))
    for _ in range(5):
        basis = qr(vectors, mode="economic")[0]
        vectors = top * cho_solve(factor, basis, check_finite=False) - basis
    values, turn = eigh(basis.T @ vectors)
    return None if n > k and values[-k - 1] > 1 / APART else basis @ turn[:, -k:]


def _single_linkage(links: Floats, k: int) -> Ints:
    """Join the pieces by their strongest links: the best cut as the bandwidth goes to 0."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    lengths = -np.log(np.maximum(squareform(links, checks=False) / links.max(), 1e-300))
    labels: Ints = fcluster(linkage(lengths, "single"), k, "maxclust") - 1
    return labels
