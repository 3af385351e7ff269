"""What is measured of a whole partition, and of the rows before any partition."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kkexp.clustering.rule.borders import Borders, measure_borders
from kkexp.clustering.rule.mixture import fit_mixture
from kkexp.clustering.rule.sample import Sample
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints

SILHOUETTE_ROWS = 300
"""The mean silhouette of so many rows is within about 0.01 of that of all."""

SKEWNESS_AXES = 8
"""Mardia's skewness has d³ terms, so it looks only at this many principal axes."""


@dataclass(frozen=True)
class Measured:
    """A partition of a sample into k clusters, with all that needs no weights to measure."""

    method: str
    labels: Ints
    sizes: Ints
    borders: Borders
    measures: dict[str, float]
    agreements: dict[str, float]  # the ARI with each method's partition into k, its own included

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.sizes)


def measure(sample: Sample, partitions: Mapping[str, Ints]) -> list[Measured]:
    """Measure partitions into one number of clusters, and equal ones only once."""
    keys = {method: labels.tobytes() for method, labels in partitions.items()}
    distinct = {keys[method]: labels for method, labels in partitions.items()}
    borders = {key: measure_borders(sample, labels) for key, labels in distinct.items()}
    measures = {key: _measure_partition(sample, labels) for key, labels in distinct.items()}
    aris = {(key, key): 1.0 for key in distinct}
    for a, b in combinations(distinct, 2):
        aris[a, b] = aris[b, a] = adjusted_rand_index(distinct[a], distinct[b])

    measured = []
    for method, key in keys.items():
        labels = distinct[key]
        agreements = {other: aris[key, keys[other]] for other in keys}
        sizes = np.bincount(labels)
        measured.append(Measured(method, labels, sizes, borders[key], measures[key], agreements))
    return measured


def _measure_partition(sample: Sample, labels: Ints) -> dict[str, float]:
    n, d, k = sample.n, sample.d, int(labels.max()) + 1
    tied = fit_mixture(sample.dithered, labels, sample.ridge, tied=True, rounds=1)
    full = fit_mixture(sample.dithered, labels, sample.ridge, tied=False, rounds=1)
    price = k * np.log(n) / 2 / n  # of one parameter in each cluster, by BIC
    eigenvalues = sample.cuts.spectrum("plain", k + 1).values
    return {
        "silhouette": _silhouette(sample, labels),
        "certainty": float(full.memberships[labels, np.arange(n)].mean()),
        "plain_cut": np.log(_conductance(sample.cuts.between("plain", labels)) + 1e-3),
        "gaussian_cut": np.log(_conductance(sample.cuts.between("gaussian", labels)) + 1e-4),
        "next_eigenvalue": np.log(max(eigenvalues[: k + 1][-1], 0) + 1e-4),
        "eigengap": np.log(
            (max(eigenvalues[: k + 1][-1], 0) + 1e-3) / (max(eigenvalues[k - 1], 0) + 1e-3)
        ),
        "local_cut": np.log(_conductance(sample.cuts.between("local", labels)) + 1e-4),
        "smallest": np.log(min(np.bincount(labels).min() * k / n, 0.5)),
        "tied_bic": (tied.log_likelihood - price * (d + 1)) / np.sqrt(d),
        "full_bic": (full.log_likelihood - price * (d + 1) * (d + 2) / 2) / np.sqrt(d),
        "tied_gain": (tied.log_likelihood - sample.log_likelihood) * n - (k - 1) * (d + 1),
    }


def _conductance(links: Floats) -> float:
    """Return the mean share of a cluster's links that leave it."""
    return float(1 - np.mean(links.diagonal() / links.sum(axis=1)))


def _silhouette(sample: Sample, labels: Ints) -> float:
    """Return the mean silhouette (Rousseeuw, 1987) of evenly spaced rows."""
    stride = 1 + sample.n // SILHOUETTE_ROWS
    sizes = np.bincount(labels)
    sums = sample.graph.distances[::stride] @ np.eye(len(sizes))[labels]
    clusters = labels[::stride]
    own_cells = np.arange(len(clusters)), clusters
    within = sums[own_cells] / np.maximum(sizes[clusters] - 1, 1)
    sums[own_cells] = np.inf
    between = (sums / sizes).min(axis=1)
    return float(np.mean((between - within) / np.maximum(within, between)))


def skewness(X: Floats) -> float:
    """Return by how many standard errors the rows are too skewed for one Gaussian.

    Two skewed columns may be one Gaussian with warped axes, so their normal scores are tried too.
    """
    from scipy.special import ndtri

    normal_scores = ndtri((X.argsort(axis=0).argsort(axis=0) + 0.5) / len(X))
    return max(0.0, min(_mardia_skewness(X), _mardia_skewness(normal_scores)))


def _mardia_skewness(X: Floats) -> float:
    """Return Mardia's (1970) skewness as a standard normal deviate."""
    n = len(X)
    axes, lengths, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    white = np.sqrt(n) * axes[:, lengths >= 0.03 * lengths[0]][:, :SKEWNESS_AXES]
    d = white.shape[1]
    moments = np.einsum("ri,rj,rk->ijk", white, white, white) / n
    chi_square, freedom = n * (moments**2).sum() / 6, d * (d + 1) * (d + 2) / 6
    variance = 2 / (9 * freedom)  # of the cube root, by Wilson and Hilferty
    return float((np.cbrt(chi_square / freedom) - 1 + variance) / np.sqrt(variance))
