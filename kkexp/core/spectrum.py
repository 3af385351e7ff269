"""The spectral relaxation of the normalised cut (Shi and Malik, 2000), where its runs start."""

from collections.abc import Callable

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.spaces import Space
from kkexp.core.threads import parallel_map

DISCONNECTED = 1e-8
"""An eigenvalue this close to 1 belongs to a piece of the graph that has come apart.

The iteration divides by 1 - λ, and at this distance that already costs half of float64's digits.
"""


def connected_components(space: Space) -> Ints:
    """Return each point's component (n,), from 0, in the graph whose links are the kernel matrix.

    The search reads each row at most once, and only one if that point is linked to all the others.
    """
    components = np.full(space.n, -1)
    count = 0
    for first in range(space.n):
        if components[first] >= 0:
            continue
        components[first] = count
        unread = np.array([first])
        while len(unread) and components.min() < 0:
            is_linked = space.vectors(unread[:64]).any(axis=0)
            reached = np.flatnonzero(is_linked & (components < 0))
            components[reached] = count
            unread = np.concatenate([unread[64:], reached])
        count += 1
    return components


def spectral_embedding(space: Space, sample_points: Ints, sample_weights: Floats, k: int) -> Floats:
    """Return k coordinates for each point, in which the graph's clusters are compact.

    `space` has the graph's kernel matrix, stored or streamed. A sample of m points gets the leading
    eigenvectors of its own graph, in O(m³) time. Then every point is put at the mean of the
    sample's coordinates, weighted by its links to them.
    """
    vectors = _leading_eigenvectors(_submatrix(space, sample_points), sample_weights, k)
    if vectors is None:
        pieces = _single_linkage(_submatrix(space, sample_points), k)
        vectors = np.eye(k)[pieces] * sample_weights[:, None]
    vectors_and_weights = np.column_stack([vectors, sample_weights])

    def sum_over_links(block: slice) -> Floats:
        block_sums: Floats = space.vectors(sample_points, block).T @ vectors_and_weights
        return block_sums

    sums = np.vstack(parallel_map(sum_over_links, blocks(space.n, 128)))
    total_links = np.maximum(sums[:, -1:], 1e-300)
    coordinates: Floats = sums[:, :-1] / total_links
    return coordinates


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


def _submatrix(space: Space, points: Ints) -> Floats:
    """Return a copy of the kernel matrix among some points, which must be sorted."""
    if len(points) == space.n:
        return space.vectors(points)
    is_wanted = np.isin(np.arange(space.n), points)

    def wanted_columns(block: slice) -> Floats:
        return space.vectors(points, block)[:, is_wanted[block]]

    return np.hstack(parallel_map(wanted_columns, blocks(space.n, 128)))


def _leading_eigenvectors(matrix: Floats, weights: Floats, k: int) -> Floats | None:
    """Return the cut's k leading eigenvectors, or None if the graph has more than k pieces.

    `matrix` is overwritten. Let M be its normalised form, whose eigenvalues are at most 1. A narrow
    kernel crowds them just under 1, and a wide one just over 0. Iterating with M (1 - M)⁻¹ spreads
    out both ends, for the price of one Cholesky factor.
    """
    from scipy.linalg import cho_factor, cho_solve, eigh

    n = len(matrix)
    matrix += matrix.T  # rounding may have left it asymmetric, and its scale does not matter
    degrees = matrix @ weights  # 0 for a point that has all its links outside the sample
    scale = np.sqrt(np.divide(weights, degrees, out=np.zeros(n), where=degrees > 0))
    matrix *= -scale
    matrix *= scale[:, None]  # now it is -M
    matrix[matrix > -1e-30] = 0  # products of these would underflow, which is slow
    shift = 1 + DISCONNECTED / 10  # just over 1, so that shift - M is definite
    matrix.flat[:: n + 1] += shift  # the diagonal
    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)

    def multiply(columns: Floats) -> Floats:
        """Apply M (shift - M)⁻¹, which is shift (shift - M)⁻¹ - 1."""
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
    """Join the pieces by their strongest links, which is the best cut as h goes to 0."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    strengths = squareform(links, checks=False) / links.max()
    lengths = -np.log(np.maximum(strengths, 1e-300))
    tree = linkage(lengths, "single")
    tree[:, 2] = np.arange(len(tree))  # joins of equal height would be made together, past k
    labels: Ints = fcluster(tree, k, "maxclust") - 1
    return labels
