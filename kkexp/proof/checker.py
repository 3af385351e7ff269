"""Check a certificate from the data alone. Nothing else needs to be trusted: see docs/proof.md.

With weights w, let s = √w, u = s / ‖s‖ and A = diag(s) K diag(s). A partition into k clusters is
the matrix Z with Z_ij = s_i s_j / (its cluster's weight) inside a cluster, and 0 elsewhere. It is
a projection of rank k with Zu = u, and its objective is J = tr A − ⟨A, Z⟩.

The bound. A certificate describes a matrix N with ⟨N, Z⟩ ≥ 0 for every partition. With M = A + N,

    J ≥ tr A − ⟨M, Z⟩ ≥ tr A − uᵀMu − (M's k − 1 largest eigenvalues on the complement of u) = L(A)

Uniqueness. Any partition but the candidate Z₀ has k − ⟨Z, Z₀⟩ ≥ m, where m is the least weight of
a point over the greatest weight of a cluster of Z₀. So it has J ≥ L(A − τZ₀) + τm for any τ ≥ 0.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
EPSILON, TINY = 2.0**-52, 1e-300


class Verified(NamedTuple):
    """The candidate's objective, a bound on every partition's, and whether all others are worse."""

    objective: float
    bound: float
    unique: bool


@np.errstate(all="ignore")  # an overflow makes the margin infinite, and so proves nothing
def verify(
    X: Array,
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
    """Return what a certificate proves about the partitions of X (n, d) into exactly k clusters.

    Raises ValueError if it is malformed. Given the row numbers of a `block`, the certificate is
    about those rows alone, and the values are the block's share of the whole.
    """
    X = np.asarray(X, dtype=float)
    rows = np.arange(len(X)) if block is None else block
    labels, pairs, triples, multipliers, tau = _read(certificate, len(rows), k)

    if cut == "none":
        A = np.array(list(_kernel_rows(X[rows], kernel, h, gamma, degree, coef0)))
        w, shift = np.ones(len(rows)), 0.0
    elif cut == "normalized":  # w is the degrees, and K is links / wwᵀ
        links = _kernel_rows(X, kernel, h, gamma, degree, coef0, rows)
        A, w = map(np.array, zip(*((row[rows], row.sum()) for row in links), strict=True))
        _require(w.min() > 0, "the normalised cut needs positive degrees")
        A = A / np.sqrt(w) / np.sqrt(w)[:, None]
        shift = k * len(rows) / len(X) - np.trace(A)
    else:
        raise ValueError(f"unknown cut {cut!r}")

    s, sizes = np.sqrt(w), np.bincount(labels, w)
    Z = (labels == labels[:, None]) * np.outer(s, s / sizes[labels])
    objective = np.trace(A) - np.sum(A * Z)
    N, rounding = _triple_terms(triples, multipliers, s)
    N += pairs

    bound, margin = _bound(A, N, s, k, rounding)
    others = _bound(A - tau * Z, N, s, k, rounding)[0] + tau * w.min() / sizes.max()
    unique = others > objective + margin
    return Verified(float(objective + shift), float(bound + shift), bool(unique))


def _kernel_rows(
    X: Array, name: str, h: float, gamma: float, degree: int, coef0: float, rows: Any = None
) -> Iterator[Array]:
    """Yield the rows of the kernel matrix of X, or those that `rows` names."""
    if name == "local":  # a point's scale is the distance to its 7th distinct neighbour
        _require(len(X) <= 3000, "the local kernel is checked on at most 3,000 rows")
        points, which = np.unique(X, axis=0, return_inverse=True)
        reach = np.array([np.sort(np.linalg.norm(points - x, axis=1))[:8][-1] for x in points])
        scale = np.maximum(reach, 1e-9 * (reach[::16].min() or 1))[which.ravel()]  # and never 0
    for i in range(len(X)) if rows is None else rows:
        if name == "gaussian":
            yield np.exp(-np.sum(((X - X[i]) / h) ** 2, axis=1) / 2)
        elif name == "local":
            yield np.exp(-np.sum(((X - X[i]) / h) ** 2, axis=1) / 2 / scale / scale[i])
        elif name == "laplacian":
            yield np.exp(-np.sum(np.abs(X - X[i]), axis=1) / h)
        elif name == "polynomial":
            yield (gamma * np.sum(X * X[i], axis=1) + coef0) ** degree
        elif name == "linear":
            yield np.sum(X * X[i], axis=1)
        else:
            raise ValueError(f"unknown kernel {name!r}")


def _triple_terms(triples: Array, y: Array, s: Array) -> tuple[Array, float]:
    """Return the triples' part of N, and a limit on the norm of its rounding error.

    With T_ab = Z_ab / (s_a s_b), every partition has T_aa + T_bc − T_ab − T_ac ≥ 0.
    """
    a, b, c = triples.T
    added, taken = np.zeros((2, len(s), len(s)))
    for total, place in ((added, (a, a)), (added, (b, c)), (taken, (a, b)), (taken, (a, c))):
        np.add.at(total, place, y / s[place[0]] / s[place[1]])
    longest_sum = np.bincount(triples.ravel(), minlength=1).max()
    N = added - taken
    return (N + N.T) / 2, float(longest_sum * EPSILON * np.linalg.norm(added + taken))


def _bound(A: Array, N: Array, s: Array, k: int, rounding: float) -> tuple[float, float]:
    """Return L(A) less a margin for rounding, and that margin."""
    M, u = A + N, s / np.linalg.norm(s)
    size = np.linalg.norm(M) + np.linalg.norm(A) + np.abs(A.diagonal()).sum()
    margin = 16 * k * len(A) * EPSILON * size + k * rounding + TINY
    if not np.isfinite(margin):
        return -np.inf, np.inf
    along_u = u @ M @ u
    M -= np.outer(u, u @ M)  # project u out of both sides,
    M -= np.outer(M @ u, u)
    M -= size * np.outer(u, u)  # and make its eigenvalue the least
    largest = np.linalg.eigvalsh(M)[::-1][: k - 1]
    return np.trace(A) - along_u - largest.sum() - margin, margin


def _read(certificate: Mapping[str, Any], n: int, k: int) -> tuple[Array, ...]:
    """Return the certificate's five arrays, once they are known to be well formed."""

    def array(name: str, dtype: type, shape: tuple[int, ...] | None = None) -> Array:
        _require(name in certificate, f"{name} is missing")
        values = np.asarray(certificate[name])
        _require(values.dtype.kind in ("iu" if dtype is int else "iuf"), f"{name} has a wrong type")
        _require(shape in (None, values.shape), f"{name} must have the shape {shape}")
        values = values.astype(dtype)
        _require(np.isfinite(values).all(), f"{name} has a value that is not finite")
        _require((values >= 0).all(), f"{name} has a negative value")
        return values

    labels, pairs = array("labels", int, (n,)), array("pairs", float, (n, n))
    t = array("multipliers", float).size
    triples, multipliers = array("triples", int, (t, 3)), array("multipliers", float, (t,))
    _require(np.array_equal(np.unique(labels), np.arange(k)), f"labels must name {k} clusters")
    _require(np.array_equal(pairs, pairs.T), "pairs is not symmetric")
    _require((triples < n).all(), "triples names a row that the data does not have")
    return labels, pairs, triples, multipliers, array("tau", float, ())


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
