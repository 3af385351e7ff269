"""Tiny problems, and every one of their partitions scored from the definition."""

from functools import cache

import numpy as np
import oracle
from methods import method_of
from scipy.spatial.distance import cdist


@cache
def partitions(n, k):
    """Every labelling of n rows with exactly k clusters, numbered by first appearance."""
    labellings = [(0,)]
    for _ in range(n - 1):
        labellings = [
            (*labels, new) for labels in labellings for new in range(min(max(labels) + 2, k))
        ]
    return np.array([labels for labels in labellings if max(labels) == k - 1])


def kernel_matrix(X, method):
    if method.kernel == "precomputed":
        return X
    if (method.kernel, method.cut) == ("linear", "none"):  # the same objective, from any origin
        return -((X.astype(np.longdouble)[:, None] - X) ** 2).sum(axis=2) / 2
    if method.kernel != "local":
        return oracle.kernel_matrix(X, method.kernel, **method.kernel_parameters)
    scales = np.sort(cdist(X, np.unique(X, axis=0)))[:, :8].max(axis=1)
    scales[scales == 0] = 1
    return np.exp(-cdist(X, X, "sqeuclidean") / (2 * method.h**2 * np.outer(scales, scales)))


def scores(X, method, labellings):
    """The objective of each labelling, in extended precision where the machine has it."""
    K = kernel_matrix(X, method).astype(np.longdouble)
    members = np.eye(method.k, dtype=np.longdouble)[labellings].transpose(0, 2, 1)
    inside = (members @ K * members).sum(axis=2)
    if method.cut == "normalized":
        return (1 - inside / (members @ K.sum(axis=1))).sum(axis=1)
    return K.trace() - (inside / members.sum(axis=2)).sum(axis=1)


def tiny(seed):
    """Data and a method. The normalised cut brings weights, and coef0 < 0 an indefinite kernel."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(3, 9), rng.integers(1, 4)
    X = rng.normal(size=(n, d))
    match seed % 6:
        case 0:  # duplicates
            X = X[rng.integers(rng.integers(1, n), size=n)]
        case 1:  # a grid, full of ties
            X = rng.integers(3, size=(n, d)).astype(float)
        case 2:  # a regular polygon: ties, or nearly
            turn = 2 * np.pi * np.arange(n) / n
            X = np.column_stack([np.cos(turn), np.sin(turn)])
            X[0] += rng.choice([0, 1e-15, 1e-12, 1e-8, 1e-4])
        case 3:  # badly scaled
            X = X * 10.0 ** rng.integers(-8, 9, size=d) + rng.choice([0, 1e3, 1e8])
    kernel = str(rng.choice(["gaussian", "laplacian", "local", "polynomial", "linear"]))
    radial = kernel not in ("polynomial", "linear")
    return X, method_of(
        k=int(rng.choice([1, 2, 2, 2, 2, 3, 3, 3, min(4, n), n])),
        kernel=kernel,
        cut="normalized" if radial and rng.random() < 0.5 else "none",
        h=float(rng.choice([0.02, 0.3, 0.5, 1, 1, 2, 1e4])),
        gamma=0.5,
        degree=int(rng.integers(2, 4)),
        coef0=float(rng.choice([-2, -0.5, 1])),
    )
