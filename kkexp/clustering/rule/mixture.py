"""Gaussian mixtures that start from a partition, with covariances shrunk to the pooled one.

scikit-learn's have no such shrinkage, without which a small cluster in many columns is singular.
"""

from typing import NamedTuple

import numpy as np

from kkexp.core.arrays import Floats, Ints, squared_norms

TOLERANCE = 1e-3
"""EM stops once a round gains less log likelihood for each row, as scikit-learn's does."""


class Mixture(NamedTuple):
    """k Gaussians. Each row x belongs to the one with the least |(x - mean) whitener|² + cost."""

    means: Floats  # (k, d)
    whiteners: Floats  # (k, d, d), or (1, d, d) if they are tied
    costs: Floats  # (k,)

    def log_densities(self, X: Floats) -> Floats:
        """Return each Gaussian's weighted log density (k, n), less a constant."""
        centres = self.means[:, None] @ self.whiteners
        points = X @ self.whiteners
        if len(points) == 1:  # one matrix product is much faster than k thin ones
            products = centres[:, 0] @ points[0].T
        else:
            products = (points @ centres.transpose(0, 2, 1))[..., 0]
        squares = squared_norms(points) - 2 * products + squared_norms(centres)
        densities: Floats = -0.5 * (squares + self.costs[:, None])
        return densities

    def labels(self, X: Floats) -> Ints:
        """Return each row's likeliest Gaussian."""
        labels: Ints = self.log_densities(X).argmax(axis=0)
        return labels


class MixtureFit(NamedTuple):
    """The result of EM."""

    memberships: Floats  # (k, n)
    log_likelihood: float  # for each row, less a constant

    @property
    def labels(self) -> Ints:
        """Each row's likeliest Gaussian."""
        labels: Ints = self.memberships.argmax(axis=0)
        return labels


def estimate(X: Floats, memberships: Floats, ridge: Floats, *, tied: bool) -> Mixture:
    """Return the mixture for memberships (k, n): the M step.

    Unless they are tied, each cluster's covariance is its own, with d imagined rows of the pooled
    one. All get `ridge` (d, d) added.
    """
    n, d = X.shape
    sizes = memberships.sum(axis=1) + 1e-9
    means = memberships @ X / sizes[:, None]
    pooled = (X.T @ X - (means.T * sizes) @ means) / n
    if tied:
        covariances = pooled[None]
    else:
        scatters = (np.ascontiguousarray(X.T) * memberships[:, None]) @ X
        scatters -= sizes[:, None, None] * means[:, :, None] * means[:, None]
        covariances = (scatters + d * pooled) / (sizes + d)[:, None, None]
    roots = np.linalg.cholesky(covariances + ridge)
    log_volumes = np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
    whiteners = np.ascontiguousarray(np.linalg.inv(roots).transpose(0, 2, 1))
    return Mixture(means, whiteners, 2 * (log_volumes - np.log(sizes / n)))


def fit_mixture(X: Floats, labels: Ints, ridge: Floats, *, tied: bool, rounds: int) -> MixtureFit:
    """Run at most so many rounds of EM, from a partition."""
    memberships = np.eye(labels.max() + 1)[:, labels]
    log_likelihood = -np.inf
    for _ in range(rounds):
        densities = estimate(X, memberships, ridge, tied=tied).log_densities(X)
        highest = densities.max(axis=0)
        memberships = np.exp(np.maximum(densities - highest, -60))  # underflow is slow
        totals = memberships.sum(axis=0)
        memberships /= totals
        previous, log_likelihood = log_likelihood, float((np.log(totals) + highest).mean())
        if abs(log_likelihood - previous) < TOLERANCE:
            break
    return MixtureFit(memberships, log_likelihood)


def agglomerate(X: Floats, pieces: Ints, ridge: Floats) -> dict[int, Ints]:
    """Join the two pieces that one Gaussian fits best, again and again. The keys are k.

    This is model-based agglomeration (Fraley, 1998). It can join the two arms of a cluster that
    another one crosses, which EM from a compact start seldom does.
    """
    with_ones = np.column_stack([np.ones(len(X)), X])
    parts = [with_ones[pieces == piece] for piece in range(pieces.max() + 1)]
    moments = np.array([part.T @ part for part in parts])  # a piece's size, sums and products
    prior = _scatters(moments).sum(axis=0) / len(X) + ridge
    partitions = {len(moments): pieces}
    while len(moments) > 2:
        first, second = np.triu_indices(len(moments), 1)
        costs = _costs(moments, prior, ridge)
        joint_costs = _costs(moments[first] + moments[second], prior, ridge)
        losses = joint_costs - costs[first] - costs[second]
        kept, joined = first[losses.argmin()], second[losses.argmin()]
        moments[kept] += moments[joined]
        moments = np.delete(moments, joined, axis=0)
        pieces = np.where(pieces == joined, kept, pieces - (pieces > joined))
        partitions[len(moments)] = pieces
    return partitions


def _scatters(moments: Floats) -> Floats:
    sizes, sums = moments[:, :1, :1], moments[:, 1:, :1]
    scatters: Floats = moments[:, 1:, 1:] - sums * sums.transpose(0, 2, 1) / sizes
    return scatters


def _costs(moments: Floats, prior: Floats, ridge: Floats) -> Floats:
    """Return minus the log likelihood of each piece's rows under its own Gaussian and share."""
    sizes, d = moments[:, 0, 0], len(prior)
    covariances = (_scatters(moments) + d * prior) / (sizes + d)[:, None, None] + ridge
    costs: Floats = sizes * (np.linalg.slogdet(covariances)[1] / 2 - np.log(sizes))
    return costs
