"""The spectral relaxation of the normalised cut (Shi and Malik, 2000), where its runs start."""

from collections.abc import Callable

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.machine import each
from kkexp.core.neighbours import sample
from kkexp.core.spaces import Space

DISCONNECTED = 1e-8
"""An eigenvalue this close to 1 belongs to a piece of the graph that has come apart.

The iteration divides by 1 - λ, and at this distance that already costs half of float64's digits.
"""


def subspace_iteration(multiply: Callable[[Floats], Floats], start: Floats, rounds: int) -> Floats:
    """Return orthonormal columns that nearly span a symmetric matrix's leading eigenvectors.

    `multiply` applies the matrix to columns. `start` (n, m) is usually random, with a few more
    columns than there are vectors to find. Unlike Lanczos's method, this takes a fixed time, and
    is not troubled by equal eigenvalues.
    """
    basis = start
    for _ in range(rounds):
        basis = _orthonormal(multiply(basis))
    return basis


def _orthonormal(columns: Floats) -> Floats:
    from scipy.linalg import qr

    basis: Floats = qr(columns, mode="economic", check_finite=False)[0]
    return basis


def embedding(space: Space, weights: Floats, k: int) -> Floats:
    """Return k coordinates for each point, in which the clusters are compact.

    `space` has a kernel matrix, stored or not. The coordinates are the leading eigenvectors of the
    sample's graph, at O(m³) for m points, and any point lies at the mean of its links there.
    """
    sample_points = sample(space.n)
    sample_weights = weights[sample_points]
    vectors = _eigenvectors(_matrix_among(space, sample_points), sample_weights, k)
    if vectors is None:
        pieces = _single_linkage(_matrix_among(space, sample_points), k)
        vectors = np.eye(k)[pieces] * sample_weights[:, None]
    columns = np.column_stack([vectors, sample_weights])

    def sum_over_links(part: slice) -> Floats:
        return space.vectors(sample_points, part).T @ columns

    sums = np.vstack(each(sum_over_links, blocks(space.n, 128)))
    coordinates: Floats = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-300)
    return coordinates


def _matrix_among(space: Space, points: Ints) -> Floats:
    """Return a copy of the kernel matrix among some points, which are in order."""
    if len(points) == space.n:
        return space.vectors(points)
    is_wanted = np.isin(np.arange(space.n), points)

    def wanted_columns(part: slice) -> Floats:
        return space.vectors(points, part)[:, is_wanted[part]]

    return np.hstack(each(wanted_columns, blocks(space.n, 128)))


def _eigenvectors(matrix: Floats, weights: Floats, k: int) -> Floats | None:
    """Return the cut's k leading eigenvectors, or None if the graph has more than k pieces.

    `matrix` is overwritten. Let M be its normalised form, whose eigenvalues are at most 1. A narrow
    kernel crowds them just under 1, and a wide one just over 0. Iterating with M (1 - M)⁻¹ spreads
    out both ends, for the price of one Cholesky factor.
    """
    from scipy.linalg import cho_factor, cho_solve, eigh

    n = len(matrix)
    matrix += matrix.T  # rounding may have left it asymmetric, and its scale does not matter
    scale = np.sqrt(weights / (matrix @ weights))
    matrix *= -scale
    matrix *= scale[:, None]  # now it is -M
    matrix[matrix > -1e-30] = 0  # products of these would underflow, which is slow
    shift = 1 + DISCONNECTED / 10  # just over 1, so that shift - M is definite
    matrix.flat[:: n + 1] += shift
    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)

    def multiply(columns: Floats) -> Floats:
        product: Floats = shift * cho_solve(factor, columns, check_finite=False) - columns
        return product

    start = np.random.default_rng(0).normal(size=(n, min(n, 2 * k + 8)))
    basis = subspace_iteration(multiply, _orthonormal(start), rounds=4)
    values, rotation = eigh(basis.T @ multiply(basis))
    if n > k and values[-k - 1] > 1 / DISCONNECTED:
        return None
    vectors: Floats = (basis @ rotation[:, -k:]) * scale[:, None]
    return vectors


def _single_linkage(links: Floats, k: int) -> Ints:
    """Join the pieces by their strongest links: the best cut as the bandwidth goes to 0."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    strengths = squareform(links, checks=False) / links.max()
    lengths = -np.log(np.maximum(strengths, 1e-300))
    labels: Ints = fcluster(linkage(lengths, "single"), k, "maxclust") - 1
    return labels
