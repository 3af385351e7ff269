"""Checks that a kernel from the user, a matrix or a function, measures similarity."""

from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.points import is_sparse
from kkexp.core.sampling import unsorted_sample
from kkexp.errors import InputError

SPOT_CHECK_POINTS = 32
"""How many points a quick check of a kernel looks at. A fault of the whole kernel shows in few."""

ROUNDING = 1e-5
"""Values closer than this share of the largest count as equal. It allows for float32."""


def spot_check_points(n: int) -> Ints:
    """Return the few of n points, sorted, that a quick check of a kernel looks at."""
    return np.sort(unsorted_sample(n, SPOT_CHECK_POINTS))


def checked_kernel_matrix(K: Any, subject: str, cut: str = "none", n: int | None = None) -> Floats:
    """Return K as a dense float64 matrix, once it is known to be fit for `kernel="precomputed"`.

    Parameters
    ----------
    K : array or sparse matrix
    subject : str
        What to call K in an error, such as "the precomputed kernel".
    cut : "none" or "normalized"
    n : int, optional
        The number of points that K must be about.

    Raises
    ------
    InputError
        If K is not square, finite and symmetric, or looks like distances. Under the normalised
        cut, also if it has a negative value, or a row with no link. This takes O(n²) time.

    Examples
    --------
    >>> checked_kernel_matrix([[2, 1], [1, 2]], "my kernel").dtype
    dtype('float64')
    """
    matrix = _square_matrix(K, subject, n)
    if not np.isfinite(matrix).all():
        entry = _describe_entry(matrix, *np.argwhere(~np.isfinite(matrix))[0])
        raise InputError(f"{subject} must be finite, but {entry}. Give a number for each pair.")
    _check_symmetric(matrix, subject)
    refuse_distances(matrix, subject, cut)
    if cut == "normalized":
        _check_links(matrix, subject)
    return matrix


def _square_matrix(K: Any, subject: str, n: int | None) -> Floats:
    try:
        matrix: Any = K if is_sparse(K) else np.asarray(K)
    except ValueError as error:
        raise InputError(f"{subject} must be a square matrix, but its rows differ.") from error
    if matrix.dtype.kind not in "biuf":
        kind = matrix.dtype if matrix.ndim else type(K).__name__
        raise InputError(f"{subject} must be a matrix of real numbers, not of {kind}.")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise InputError(f"{subject} must be a square matrix, not of shape {matrix.shape}.")
    if n is not None and matrix.shape[0] != n:
        raise InputError(
            f"{subject} has shape {matrix.shape}. It needs a row and a column for each of the "
            f"{n} points."
        )
    return np.ascontiguousarray(matrix.toarray() if is_sparse(matrix) else matrix, dtype=float)


def _describe_entry(K: Floats, row: int, column: int) -> str:
    return f"K[{row}, {column}] is {K[row, column]:g}"


def _check_symmetric(K: Floats, subject: str) -> None:
    noise = ROUNDING * max(K.max(), -K.min())
    for band in blocks(len(K), 256):
        differs = np.abs(K[band] - K[:, band].T) > noise
        if differs.any():
            row, column = np.argwhere(differs)[0]
            row += band.start
            raise InputError(
                f"{subject} must be symmetric, but {_describe_entry(K, row, column)} and "
                f"{_describe_entry(K, column, row)}. Use (K + K.T) / 2."
            )


def _check_links(K: Floats, subject: str) -> None:
    if K.min() < 0:
        entry = _describe_entry(K, *divmod(int(K.argmin()), len(K)))
        raise InputError(
            f"{subject} must not be negative under cut=normalized, but {entry}. Use cut=none, or a "
            "kernel such as the gaussian one."
        )
    has_link = K.any(axis=1)
    if not has_link.all():
        raise InputError(
            f"{subject} needs a link for each point under cut=normalized, but K[{has_link.argmin()}"
            ", :] is all 0. Leave that point out, or give it a link to itself."
        )


def refuse_distances(K: Floats, subject: str, cut: str) -> None:
    """Raise InputError if the least value in each row of the square matrix K is on the diagonal.

    Distances look like that. So does a graph with no loops, which the normalised cut can use.
    """
    least, most = K.min(axis=1), K.max(axis=1)
    ranges = most - least
    is_constant = ranges.max() <= ROUNDING * max(most.max(), -least.min())
    diagonal_is_least = (K.diagonal() - least <= 1e-3 * ranges).all()
    if is_constant or not diagonal_is_least:
        return
    message = (
        f"{subject} looks like distances: each point's least value is with itself. A kernel "
        "measures similarity, such as np.exp(-D**2 / (2 * h**2)) for distances D."
    )
    if cut == "none":
        raise InputError(f'{message} If it is a graph\'s adjacency matrix, use cut="normalized".')
    if _measures_distance(K):
        raise InputError(message)


def _measures_distance(K: Floats) -> bool:
    """Tell distances, squared or not, from the links of a graph that has no loops.

    Distances obey the triangle inequality, and are larger between points whose rows differ more.
    """
    points = spot_check_points(len(K))
    D = K[np.ix_(points, points)]
    D = D - D.min()
    if len(np.unique(D)) < 3:  # an unweighted graph
        return False
    return _obeys_triangle_inequality(D) and _grows_with_row_difference(D)


def _obeys_triangle_inequality(D: Floats) -> bool:
    """Test the square roots of D, which obey it whether or not the distances were squared."""
    roots = np.sqrt(D)
    detours = roots[:, None, :] + roots[None, :, :]  # from i to j by way of l, at [i, j, l]
    is_violated = roots[:, :, None] > 1.01 * detours
    return bool(is_violated[D > 0].mean() <= 0.02)  # the cosine distance and its like bend it


def _grows_with_row_difference(D: Floats) -> bool:
    """Say whether D[i, j] is correlated with how much rows i and j of D differ."""
    from scipy.spatial.distance import cdist

    pairs = np.triu_indices(len(D), 1)
    row_differences = cdist(D, D, "cityblock") - 2 * D  # over all columns but the pair's own two
    values = D[pairs] - D[pairs].mean()
    differences = row_differences[pairs] - row_differences[pairs].mean()
    min_correlation = 0.2 + 3 / len(D)  # more than chance gives
    scale = np.linalg.norm(values) * np.linalg.norm(differences)
    return bool(values @ differences > min_correlation * scale)
