"""Check a certificate from the data alone. Nothing else needs to be trusted.

With weights w, let s = √w, u = s / ‖s‖ and A = diag(s) K diag(s). A partition into k clusters is
the matrix Z with Z_ij = s_i s_j / (its cluster's weight) inside a cluster, and 0 elsewhere. It is
a projection of rank k with Zu = u, and its objective is J = tr A − ⟨A, Z⟩.

The bound. A certificate describes a matrix N with ⟨N, Z⟩ ≥ 0 for every partition. With M = A + N,

    J ≥ tr A − ⟨M, Z⟩ ≥ tr A − uᵀMu − (M's k − 1 largest eigenvalues on the complement of u) = L(A)

Uniqueness. Any partition but the candidate Z₀ has k − ⟨Z, Z₀⟩ ≥ m, where m is the least weight of
a point over the greatest weight of a cluster of Z₀. So it has J ≥ L(A − τZ₀) + τm for any τ ≥ 0.

Branching. A split divides some partitions into those that keep two points together and those that
keep them apart. So the leaves that any splits make cover every partition. Each has an N of its own,
and the least of their bounds holds for all. Apart, Z_ab = 0, and N_ab may be negative. Together,
Z's columns lie in a smaller space, and only M's eigenvalues on that space count.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pair = tuple[int, int]

EPSILON = 2.0**-52
"""The relative rounding error of float64."""

TINY = 1e-300
"""The least margin. It covers numbers so small that they underflow."""


class Verified(NamedTuple):
    """The candidate's objective, a bound on every partition's, and whether all others are worse."""

    objective: float
    bound: float
    unique: bool


class _Formula(NamedTuple):
    """A kernel's name and parameters."""

    name: str
    h: float
    gamma: float
    degree: int
    coef0: float

    def values(self, x: Array, Y: Array) -> Any:
        """Return K(x, y) for each row y of Y."""
        if self.name == "gaussian":
            return np.exp(-np.sum(((Y - x) / self.h) ** 2, axis=1) / 2)
        if self.name == "laplacian":
            return np.exp(-np.sum(np.abs(Y - x), axis=1) / self.h)
        if self.name == "polynomial":
            return (self.gamma * np.sum(Y * x, axis=1) + self.coef0) ** self.degree
        if self.name in ("linear", "cosine"):  # the cosine's rows have been scaled to length 1
            return np.sum(Y * x, axis=1)
        raise ValueError(f"unknown kernel {self.name!r}")


@np.errstate(all="ignore")  # an overflow makes the margin infinite, and so proves nothing
def verify(
    X: Any,
    k: int,
    certificate: Mapping[str, Any],
    *,
    kernel: str,
    cut: str = "none",
    h: float = 1.0,
    gamma: float = 1.0,
    degree: int = 3,
    coef0: float = 1.0,
    block: Array | None = None,
) -> Verified:
    """Return what a certificate proves about the partitions of X into exactly k clusters.

    X is an array or a SciPy sparse matrix (n, d), or with `kernel="precomputed"` the matrix K.
    Raises ValueError if the certificate is malformed. Given the row numbers of a `block`, it is
    about those rows alone, and the values are the block's share of the whole. Takes O(n²d),
    and O(n³) for each leaf.
    """
    X = _as_floats(X)
    n = X.shape[0]
    rows = np.arange(n) if block is None else block
    labels = _array(certificate, "labels", int, (len(rows),))
    _require(np.array_equal(np.unique(labels), np.arange(k)), f"labels must name {k} clusters")
    tau = _array(certificate, "tau", float, ())
    if "centre" in certificate:
        _require((kernel, cut) == ("linear", "none"), "only plain k-means can have a centre")
        X = _centred(X, _array(certificate, "centre", float, (X.shape[1],), signed=True))
    A, w = _weighted_kernel(X, rows, _Formula(kernel, h, gamma, degree, coef0), cut)
    # The normalised cut is J plus this constant.
    shift = k * len(rows) / n - np.trace(A) if cut == "normalized" else 0.0

    s = np.sqrt(w)
    sizes = np.bincount(labels, w)
    Z = (labels == labels[:, None]) * np.outer(s, s / sizes[labels])
    objective = np.trace(A) - np.sum(A * Z)

    bounds, unique = [], True
    for place, (groups, apart) in enumerate(_leaves(certificate, len(rows))):
        N, rounding = _leaf_terms(certificate, leaf_suffix(place), apart, s)
        bound, margin = _bound(A, N, s, groups, k, rounding)
        bounds.append(bound)
        if unique:
            handicapped_bound, _ = _bound(A - tau * Z, N, s, groups, k, rounding)
            bound_on_others = handicapped_bound + tau * w.min() / sizes.max()
            unique = bound_on_others > objective + margin
    return Verified(float(objective + shift), float(np.min(bounds) + shift), bool(unique))


def leaf_suffix(place: int) -> str:
    """Return what ends the names of a leaf's arrays. Without branching, the first is the only."""
    return f"_{place}" if place else ""


def _leaves(certificate: Mapping[str, Any], n: int) -> list[tuple[Array, list[Pair]]]:
    """Return, for each leaf, the groups (n,) that it keeps together and the pairs it keeps apart.

    A split (place, a, b) joins a and b in the leaf at that place, and appends one that parts them.
    """
    leaves: list[tuple[Array, list[Pair]]] = [(np.arange(n), [])]
    if "splits" not in certificate:
        return leaves
    count = _array(certificate, "splits", int).size // 3
    for place, a, b in _array(certificate, "splits", int, (count, 3)):
        _require(place < len(leaves) and max(a, b) < n, "splits names an unknown leaf or row")
        groups, apart = leaves[place]
        leaves[place] = np.where(groups == groups[b], groups[a], groups), apart
        leaves.append((groups, [*apart, (a, b)]))
    return leaves


def _leaf_terms(
    certificate: Mapping[str, Any], suffix: str, apart: list[Pair], s: Array
) -> tuple[Array, float]:
    """Return a leaf's N, once it is known to be valid, and a limit on its rounding error."""
    n = len(s)
    pairs = _array(certificate, f"pairs{suffix}", float, (n, n), signed=True)
    _require(np.array_equal(pairs, pairs.T), f"pairs{suffix} is not symmetric")
    is_allowed = pairs >= 0
    for a, b in apart:
        is_allowed[a, b] = is_allowed[b, a] = True
    _require(is_allowed.all(), f"pairs{suffix} has a negative value")

    count = _array(certificate, f"multipliers{suffix}", float).size
    triples = _array(certificate, f"triples{suffix}", int, (count, 3))
    multipliers = _array(certificate, f"multipliers{suffix}", float, (count,))
    _require((triples < n).all(), f"triples{suffix} names a row that the data does not have")
    N, rounding = _triple_terms(triples, multipliers, s)
    return N + pairs, rounding


def _triple_terms(triples: Array, y: Array, s: Array) -> tuple[Array, float]:
    """Return the triples' part of N, and a limit on the norm of its rounding error.

    With T_ab = Z_ab / (s_a s_b), every partition has T_aa + T_bc − T_ab − T_ac ≥ 0.
    """
    a, b, c = triples.T
    added, subtracted = np.zeros((2, len(s), len(s)))
    for total, i, j in ((added, a, a), (added, b, c), (subtracted, a, b), (subtracted, a, c)):
        np.add.at(total, (i, j), y / s[i] / s[j])
    longest_sum = np.bincount(triples.ravel(), minlength=1).max()
    N = added - subtracted
    return (N + N.T) / 2, float(longest_sum * EPSILON * np.linalg.norm(added + subtracted))


def _bound(
    A: Array, N: Array, s: Array, groups: Array, k: int, rounding: float
) -> tuple[float, float]:
    """Return L(A) for the partitions that keep each group together, less a margin; and that."""
    M = A + N
    u = s / np.linalg.norm(s)
    size = np.linalg.norm(M) + np.linalg.norm(A) + np.abs(A.diagonal()).sum()
    margin = 16 * k * len(A) * EPSILON * size + k * rounding + TINY
    if not np.isfinite(margin):
        return -np.inf, np.inf
    names = np.unique(groups)
    if len(names) < len(groups):  # Z's columns are then combinations of these orthonormal ones
        basis = (groups[:, None] == names) * s[:, None]
        basis /= np.linalg.norm(basis, axis=0)
        M, u = basis.T @ M @ basis, u @ basis
    along_u = u @ M @ u
    M -= np.outer(u, u @ M)  # project u out of both sides,
    M -= np.outer(M @ u, u)
    M -= size * np.outer(u, u)  # and make its eigenvalue the least
    largest = np.linalg.eigvalsh(M)[::-1][: k - 1]
    return np.trace(A) - along_u - largest.sum() - margin, margin


def _weighted_kernel(X: Any, rows: Array, formula: _Formula, cut: str) -> tuple[Array, Array]:
    """Return A and w for some rows of the data."""
    _require(cut in ("none", "normalized"), f"unknown cut {cut!r}")
    if cut == "none" and formula.name != "precomputed":  # the other rows play no part
        X, rows = X[rows], np.arange(len(rows))
    A, degrees = np.empty((len(rows), len(rows))), np.empty(len(rows))
    for place, kernel_row in enumerate(_kernel_rows(X, rows, formula)):
        A[place], degrees[place] = kernel_row[rows], kernel_row.sum()
    if formula.name == "precomputed":  # J depends on its symmetric part alone
        A = (A + A.T) / 2
    if cut == "none":
        return A, np.ones(len(rows))
    # The weights are the degrees, and K is the links over the product of their ends' degrees.
    _require(degrees.min() > 0, "the normalised cut needs positive degrees")
    return A / np.sqrt(degrees) / np.sqrt(degrees)[:, None], degrees


def _kernel_rows(X: Any, rows: Array, formula: _Formula) -> Iterator[Array]:
    """Return these rows of the kernel matrix of X, one at a time."""
    if formula.name == "cosine":
        X = _unit_rows(X)
    if _is_sparse(X):
        return (_sparse_kernel_row(X, i, formula) for i in rows)
    if formula.name == "precomputed":
        _require(X.shape[0] == X.shape[1], "a precomputed kernel must be square")
        return (X[i] for i in rows)
    if formula.name == "local":
        return _local_kernel_rows(X, rows, formula.h)
    return (formula.values(X[i], X) for i in rows)


def _local_kernel_rows(X: Array, rows: Array, h: float) -> Iterator[Array]:
    """A point's scale is the distance to its 7th distinct neighbour, and is never 0."""
    _require(len(X) <= 3000, "the local kernel is checked on at most 3,000 rows")
    points, point_of_row = np.unique(X, axis=0, return_inverse=True)
    scales = np.array([np.sort(np.linalg.norm(points - x, axis=1))[:8][-1] for x in points])
    least_scale = 1e-9 * (scales[::16].min() or 1)
    scales = np.maximum(scales, least_scale)[point_of_row.ravel()]
    for i in rows:
        yield np.exp(-np.sum(((X - X[i]) / h) ** 2, axis=1) / 2 / scales / scales[i])


def _sparse_kernel_row(X: Any, i: int, formula: _Formula) -> Array:
    """Return row i of K, for a kernel that depends on x·y, |x| and |y| alone.

    Those stay the same if all the columns where x is 0 are replaced by one, with their length.
    """
    known = formula.name in ("gaussian", "polynomial", "linear", "cosine")
    _require(known, f"the {formula.name} kernel is not checked on sparse data")
    x = X[[i]]
    is_elsewhere = ~np.isin(X.indices, x.indices)
    length_elsewhere = _sparse_lengths(X, X.data * is_elsewhere)
    shared = X[:, x.indices]
    part_rows = 1 + 1_000_000 // (1 + x.nnz)  # so that a dense part stays small
    values = []
    for first in range(0, X.shape[0], part_rows):
        part = slice(first, first + part_rows)
        Y = np.column_stack([shared[part].toarray(), length_elsewhere[part]])
        values.append(formula.values(np.append(x.data, 0), Y))
    return np.concatenate(values)


def _unit_rows(X: Any) -> Any:
    """Return each row divided by its length. A row of zeros stays as it is."""
    if not _is_sparse(X):
        lengths = np.hypot.reduce(X, axis=1, initial=0)  # hypot neither overflows nor underflows
        return X / np.where(lengths > 0, lengths, 1)[:, None]
    unit = X.copy()
    unit.data /= np.repeat(_sparse_lengths(X, X.data), np.diff(X.indptr))
    return unit


def _sparse_lengths(X: Any, values: Array) -> Array:
    """Return the length of each row of a CSR matrix, if it held these values."""
    lengths = np.zeros(X.shape[0])
    np.hypot.at(lengths, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), values)
    return lengths


def _is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def _as_floats(X: Any) -> Any:
    """Return a float64 array, or a CSR matrix that stores each nonzero once and nothing else."""
    if not _is_sparse(X):
        return np.asarray(X, dtype=float)
    X = X.astype(float, copy=True).tocsr()
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


def _centred(X: Any, centre: Array) -> Any:
    """Return each row less the centre, which changes no objective of plain k-means.

    Each difference is rounded by at most EPSILON / 2 of itself. That moves an objective by at most
    about EPSILON × tr A, which is under a sixteenth of the margin. Sparse rows stay sparse
    wherever the centre is 0.
    """
    if not _is_sparse(X):
        return X - centre
    centre_in_each_row = type(X)(centre[None])[np.zeros(X.shape[0], int)]
    return _as_floats(X - centre_in_each_row)


def _array(
    certificate: Mapping[str, Any],
    name: str,
    dtype: type,
    shape: tuple[int, ...] | None = None,
    *,
    signed: bool = False,
) -> Array:
    """Return one of the certificate's arrays, once it is known to be well formed."""
    _require(name in certificate, f"{name} is missing")
    values = np.asarray(certificate[name])
    _require(values.dtype.kind in ("iu" if dtype is int else "iuf"), f"{name} has a wrong type")
    _require(shape in (None, values.shape), f"{name} must have the shape {shape}")
    values = values.astype(dtype)
    _require(np.isfinite(values).all(), f"{name} has a value that is not finite")
    _require(signed or (values >= 0).all(), f"{name} has a negative value")
    return values


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
