"""What the estimator refuses, or warns of, in its weights and its kernel."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from kkexp.core.arrays import Floats, blocks
from kkexp.core.kernels import Gaussian, Radial
from kkexp.core.machine import all_cores
from kkexp.core.method import Method
from kkexp.core.normalized import Normalized
from kkexp.core.problem import Problem
from kkexp.core.spectrum import DISCONNECTED
from kkexp.errors import InputError

LOOKED_AT = 32
"""So many points stand for all, in a test that would otherwise take a pass over the kernel."""

SLIGHT = 0.01
"""Links, or differences between them, under this share of K(x, x) are in effect none."""


def checked_weights(given: Any, n: int) -> Floats:
    """Return `sample_weight` as n weights."""
    weights: Floats = np.asarray(1.0 if given is None else given, dtype=float)
    weights = check_array(weights if weights.ndim else np.full(n, weights), ensure_2d=False)
    if weights.shape != (n,) or weights.min() < 0 or not weights.any():
        raise InputError(
            f"sample_weight has shape {weights.shape} and least value {weights.min():g}. It needs "
            f"{n} weights, none of them negative and not all zero."
        )
    return weights


def _some(n: int) -> Any:
    return np.sort(np.random.default_rng(0).choice(n, min(n, LOOKED_AT), replace=False))


def check_similarity(X: Floats, method: Method) -> None:
    """Refuse a precomputed matrix X, or a function of the points X, that is no similarity."""
    if method.family.given:
        if X.shape[0] != X.shape[1]:
            raise InputError(
                f"a precomputed kernel must be a square matrix, not of shape {X.shape}."
            )
        K, subject = X, "the precomputed kernel"
    elif callable(method.kernel):
        points = X[_some(len(X))]
        K, subject = method.make_kernel(points).block(points, points), "the kernel function"
    else:
        return
    least, most = K.min(axis=1), K.max(axis=1)
    noise = 1e-5 * max(most.max(), -least.min())
    bands = blocks(len(K), 256) if method.family.given else []
    if any(np.abs(K[band] - K[:, band].T).max() > noise for band in bands):
        raise InputError("a precomputed kernel must be symmetric. Pass (K + K.T) / 2.")
    if (most - least).max() <= noise or (K.diagonal() - least > 1e-3 * (most - least)).any():
        return
    plain = method.cut == "none"
    if plain or _measures_distance(K):
        raise InputError(
            f"{subject} looks like distances: each point's least value is with itself. A kernel "
            "measures similarity, such as np.exp(-D**2 / (2 * h**2)) for distances D."
            + (' If it is a graph\'s adjacency matrix, use cut="normalized".' if plain else "")
        )


def _measures_distance(K: Floats) -> bool:
    """Tell distances, squared or not, from the links of a graph that has no loops.

    Distances obey the triangle inequality, and are larger between points whose rows differ more.
    """
    from scipy.spatial.distance import cdist

    some = _some(len(K))
    D = K[np.ix_(some, some)]
    D = D - D.min()
    if len(np.unique(D)) < 3:
        return False
    roots = np.sqrt(D)
    has_shortcut = roots[:, :, None] > 1.01 * (roots[:, None, :] + roots[None, :, :])
    if has_shortcut[D > 0].mean() > 0.02:
        return False
    pairs = np.triu_indices(len(D), 1)
    unlike = cdist(D, D, "cityblock") - 2 * D  # over all columns but the pair's own two
    values, unlike = D[pairs] - D[pairs].mean(), unlike[pairs] - unlike[pairs].mean()
    beyond_chance = 0.2 + 3 / len(D)  # a correlation
    return bool(values @ unlike > beyond_chance * np.linalg.norm(values) * np.linalg.norm(unlike))


def degeneracy(problem: Problem) -> str | None:
    """Return a warning if the kernel is in effect the identity or a constant."""
    if problem.method.family.explicit or not 1 < problem.k < problem.n:
        return None
    with all_cores(False):
        isolated, flat = _isolated_and_flat(problem)
    if not isolated and not flat:
        return None
    finding = (
        "in effect the identity: most points are like no other, so the clusters are arbitrary"
        if isolated
        else f"in effect a constant: its values differ by under {SLIGHT:.0%}"
    )
    if issubclass(problem.method.family, Radial):
        return (
            f"at h={problem.method.h:g} the kernel is {finding}. Scale the features, and use "
            f'h="auto" or a {"larger" if isolated else "smaller"} h.'
        )
    return f'the kernel is {finding}. Rescale it, or use kernel="gaussian" with h="auto".'


def _isolated_and_flat(problem: Problem) -> tuple[bool, bool]:
    """Read a few rows of the kernel, only as far as it takes to see that it is neither."""
    kernel, rows, slight = problem.kernel, problem.rows, SLIGHT
    if isinstance(kernel, Normalized):  # a normalised cut can follow far weaker links
        kernel, rows, slight = kernel.links, rows[:, :-1], DISCONNECTED
    if isinstance(kernel, Gaussian) and kernel.shifted:
        return False, True
    some = _some(problem.n)
    own, links = kernel.diagonal(rows)[some] if kernel.given else kernel.diagonal(rows[some]), 0.0
    least, most = own.min(), own.max()
    for part in blocks(problem.n, problem.n if kernel.given else 512):
        values = kernel.block(rows[some], rows[part])
        least, most = min(least, values.min()), max(most, values.max())
        others = some[:, None] != np.arange(part.start, part.stop)
        links += np.abs(values).sum(axis=1, where=others)
        isolated = np.mean(links < slight * own) > 0.5
        flat = most - least <= SLIGHT * abs(most)
        if not isolated and not flat:
            break
    return bool(isolated), bool(flat)
