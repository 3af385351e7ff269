"""Gaussian mixtures that start from a partition, with covariances shrunk to the pooled one.

scikit-learn's have no such shrinkage, without which a small cluster in many columns is singular.
"""

from typing import NamedTuple

import numpy as np

from kkexp.core.arrays import Floats, Ints, squared_norms


class Mixture(NamedTuple):
    """k Gaussians. Each row x belongs to the one with the least |(x - mean) whitener|² + cost."""

    means: Floats  # (k, d)
    whiteners: Floats  # (k, d, d), or (1, d, d) if they are tied
    costs: Floats  # (k,)

    def log_densities(self, X: Floats) -> Floats:
        """Return each Gaussian's weighted log density (k, n), less a constant."""
        centres, points = self.means[:, None] @ self.whiteners, X @ self.whiteners
        products = (points @ centres.transpose(0, 2, 1))[..., 0]
        squares = squared_norms(points) - 2 * products + squared_norms(centres)
        densities: Floats = -0.5 * (squares + self.costs[:, None])
        return densities

    def labels(self, X: Floats) -> Ints:
        """Return each row's likeliest Gaussian."""
        labels: Ints = self.log_densities(X).argmax(axis=0)
        return labels


def estimate(X: Floats, members: Floats, ridge: Floats, form: str) -> Mixture:
    """Return the mixture for memberships (k, n). `form` is tied, diagonal or full.

    A cluster's own covariance gets d imagined rows of the pooled one, and all get `ridge` (d, d).
    """
    (n, d), sizes = X.shape, members.sum(axis=1) + 1e-9
    means = members @ X / sizes[:, None]
    pooled = (X.T @ X - (means.T * sizes) @ means) / n
    if form == "tied":
        covariances = pooled[None]
    else:
        scatters = (X.T * members[:, None]) @ X
        scatters -= sizes[:, None, None] * means[:, :, None] * means[:, None]
        covariances = (scatters + d * pooled) / (sizes + d)[:, None, None]
    covariances = covariances + ridge
    roots = np.linalg.cholesky(covariances * np.eye(d) if form == "diagonal" else covariances)
    volumes = np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
    return Mixture(
        means, np.linalg.inv(roots).transpose(0, 2, 1), 2 * (volumes - np.log(sizes / n))
    )


def fit(X: Floats, labels: Ints, ridge: Floats, form: str, rounds: int = 30) -> tuple[Ints, float]:
    """Run EM from a partition. Returns the labels, from 0 with none unused, and the likelihood."""
    members, likelihood = np.eye(labels.max() + 1)[:, labels], -np.inf
    for _ in range(rounds):
        densities = estimate(X, members, ridge, form).log_densities(X)
        top = densities.max(axis=0)
        members = np.exp(np.maximum(densities - top, -60))
        totals = members.sum(axis=0)
        members /= totals
        before, likelihood = likelihood, float((np.log(totals) + top).sum())
        if abs(likelihood - before) < 1e-4 * len(X):
            break
    return np.unique(members.argmax(axis=0), return_inverse=True)[1], likelihood
