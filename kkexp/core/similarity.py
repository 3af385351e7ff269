"""Checks that a kernel from the user, a matrix or a function, measures similarity."""

from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks
from kkexp.core.method import Method
from kkexp.core.points import Points, is_sparse
from kkexp.core.sampling import unsorted_sample
from kkexp.errors import InputError

SPOT_CHECK_POINTS = 32
"""How many points a quick check of a kernel looks at. A fault of the whole kernel shows in few."""

ROUNDING = 1e-5
"""Values closer than this share of the largest count as equal. It allows for float32."""

MIN_PAIRWISE_ROWS = 5
"""A table of fewer points could be square and symmetric by chance."""


def spot_check_points(n: int) -> Ints:
    """Return the few of n points, sorted, that a quick check of a kernel looks at."""
    return np.sort(unsorted_sample(n, SPOT_CHECK_POINTS))


def is_pairwise(X: Points) -> bool:
    """Say whether X is square and symmetric, as a matrix of similarities or distances is."""
    n_rows, n_columns = X.shape
    if n_rows != n_columns or n_rows < MIN_PAIRWISE_ROWS:
        return False
    return bool(np.isfinite(X.max())) and _asymmetric_entry(X) is None


def matrix_as_points_warning(X: Points) -> str | None:
    """Return a warning if data that will be taken for points looks like a kernel matrix."""
    if not is_pairwise(X):
        return None
    return (
        "the data is square and symmetric, so it looks like a table of distances or similarities, "
        "but each row is taken as a point. For a kernel matrix, use kernel=precomputed."
    )


def check_kernel(X: Points, method: Method) -> None:
    """Raise InputError if the user's own kernel, the matrix X or a function of X, is unfit.

    A function is judged by its diagonal, and by its matrix among a few points.
    """
    if method.family.precomputed:
        checked_kernel_matrix(X, "the precomputed kernel", method.cut)
    elif callable(method.kernel):
        kernel, subject = method.make_kernel(X), "the kernel function"
        points = X[spot_check_points(len(X))]
        K = kernel.block(points, points)
        _check_symmetric(K, f"{subject}, on a sample of the points,")
        _check_diagonal(kernel.diagonal(X), _rounding_error(K), subject)
        _refuse_distances(K, subject, method.cut)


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
        If K is not square, finite and symmetric, has a negative diagonal, or looks like distances.
        Under the normalised cut, also if it has any negative value, or a row with no link. This
        takes O(n²) time.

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
    _check_diagonal(matrix.diagonal(), _rounding_error(matrix), subject)
    _refuse_distances(matrix, subject, cut)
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


def _rounding_error(K: Points) -> float:
    return ROUNDING * max(float(K.max()), -float(K.min()))


def _asymmetric_entry(K: Points) -> tuple[int, int] | None:
    """Return a row and column where K, dense or sparse, differs from its transpose."""
    tolerance = _rounding_error(K)
    for band in blocks(K.shape[0], 256):
        rows, columns = (abs(K[band] - K[:, band].T) > tolerance).nonzero()
        if len(rows):
            return band.start + rows[0], columns[0]
    return None


def _check_symmetric(K: Floats, subject: str) -> None:
    if entry := _asymmetric_entry(K):
        row, column = entry
        raise InputError(
            f"{subject} must be symmetric, but {_describe_entry(K, row, column)} and "
            f"{_describe_entry(K, column, row)}. Use (K + K.T) / 2."
        )


def _check_diagonal(diagonal: Floats, tolerance: float, subject: str) -> None:
    point = diagonal.argmin()
    if diagonal[point] < -tolerance:
        raise InputError(
            f"{subject} has a negative diagonal: K[{point}, {point}] is {diagonal[point]:g}, but "
            "K(x, x) is a squared length. Check how it was computed. If it is meant, add one "
            "constant to all of K."
        )


def _check_links(K: Floats, subject: str) -> None:
    if K.min() < 0:
        entry = _describe_entry(K, *divmod(int(K.argmin()), len(K)))
        raise InputError(
            f"{subject} must not be negative under cut=normalized, but {entry}. Use cut=none, or "
            "set its negative values to 0."
        )
    has_link = K.any(axis=1)
    if not has_link.all():
        raise InputError(
            f"{subject} needs a link for each point under cut=normalized, but K[{has_link.argmin()}"
            ", :] is all 0. Leave that point out, or give it a link to itself."
        )


def _refuse_distances(K: Floats, subject: str, cut: str) -> None:
    """Raise InputError if the least value in each row of the square matrix K is on the diagonal.

    Distances look like that. So does a graph with no loops, which the normalised cut can use.
    """
    least = K.min(axis=1)
    ranges = K.max(axis=1) - least
    is_constant = ranges.max() <= _rounding_error(K)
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
