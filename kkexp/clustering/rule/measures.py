"""What is measured of a partition: of each border, of the whole, and of the rows as one cloud."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from kkexp.clustering.rule.mixture import fit_mixture
from kkexp.clustering.rule.sample import RowSample
from kkexp.clustering.rule.valleys import SPACING_RANK
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints

UNIFORM_SEPARATION = 3**0.5
"""The separation of any cut through a uniform. A cut through a Gaussian has 1.3."""

BAND_EDGES = np.array([[0.5], [1.0]]) * np.arange(-16, 17) / 4
"""For bands of half a deviation and of one, places a quarter of a band apart around a border."""


class Borders(NamedTuple):
    """Pairs (b, 2) of neighbouring clusters, and by name each measure's value (b,) for them."""

    pairs: Ints
    measures: dict[str, Floats]


def measure_borders(sample: RowSample, labels: Ints) -> Borders:
    """Measure the borders of a partition into two or more clusters.

    Each measure is clipped where more of it would say nothing new, so that no single one can
    outweigh the rest. docs/clustering/choosing.md defines them.
    """
    sizes = np.bincount(labels)
    k = len(sizes)
    distances, longest_steps = sample.cuts.tree_steps(labels)
    pairs = np.argwhere(np.triu(np.isfinite(distances)))
    first, second = pairs.T
    rows: list[Ints] = [np.flatnonzero(labels == cluster) for cluster in range(k)]

    separations, dips = _along_discriminants(sample.dithered, labels, rows, pairs)
    separations *= max(sample.n - k - sample.d, 1) / sample.n  # a discriminant overfits
    depths = np.zeros(len(pairs))
    if sample.is_low_dimensional:
        depths = np.array([sample.valleys.depth(rows[a], rows[b]) for a, b in pairs])
    clearances = distances[first, second] / (longest_steps[pairs].max(axis=1) + 1e-300)
    spacings = sample.graph.neighbour_distances(SPACING_RANK)
    log_spacings = np.bincount(labels, np.log(spacings)) / sizes

    log_separations = np.log(np.clip(separations, 0.5, 4))
    errors = np.sqrt(1 / sizes[first] + 1 / sizes[second])

    measures = {
        "separation": log_separations,
        "excess": np.maximum(log_separations - np.log(UNIFORM_SEPARATION + errors), 0),
        "dip": np.clip(dips, -1, 3),
        "depth": np.clip(depths, -2, 6),
        "clearance": np.log(np.clip(clearances, 0.2, 5)),
        "conductance": _log_conductances(sample.cuts.between("local", labels), pairs),
        "density_contrast": np.minimum(np.abs(log_spacings[first] - log_spacings[second]), 2),
        "sampling_error": errors,
        "rounding": np.full(len(pairs), sample.log_rounding),
        "inverse_dimension": np.full(len(pairs), 1 / sample.dimension),
        "log_d": np.full(len(pairs), np.log(sample.d)),
        "log_k": np.full(len(pairs), np.log(k)),
    }
    return Borders(pairs, measures)


def _log_conductances(links: Floats, pairs: Ints) -> Floats:
    """Return the log of each pair's conductance, given the weights (k, k) between clusters."""
    volumes = links.sum(axis=1)[pairs].min(axis=1)
    logs: Floats = np.log(links[pairs[:, 0], pairs[:, 1]] / volumes + 1e-4)
    return logs


def _along_discriminants(
    X: Floats, labels: Ints, rows: list[Ints], pairs: Ints
) -> tuple[Floats, Floats]:
    """Project each pair on its linear discriminant, and return the separations and the dips."""
    n, d = X.shape
    means = np.array([X[members].mean(axis=0) for members in rows])
    residuals = X - means[labels]
    pooled = residuals.T @ residuals / n + 0.01 * np.eye(d)  # X has a mean variance of 1
    projections = np.linalg.solve(pooled, means.T).T @ X.T

    separations, dips = np.zeros((2, len(pairs)))
    for place, (a, b) in enumerate(pairs):
        line = projections[b] - projections[a]
        separations[place], dips[place] = separation_and_dip(line[rows[a]], line[rows[b]])
    return separations, dips


def separation_and_dip(lower: Floats, upper: Floats) -> tuple[float, float]:
    """Compare two clusters on a line.

    The separation is the distance between their means over the sum of their deviations. The dip is
    the log of how many times more rows a band on either side holds than the band between them.
    """
    distance = upper.mean() - lower.mean()
    deviations = np.array([lower.std(), upper.std()]) + 1e-3 * abs(distance) + 1e-12
    separation = distance / deviations.sum()
    border = lower.mean() + separation * deviations[0]

    places = np.sort(np.concatenate([lower, upper]))
    rows_before = places.searchsorted(border + deviations.mean() * BAND_EDGES)
    counts = rows_before[:, 4:] - rows_before[:, :-4]  # a band is four quarters wide
    middle = counts.shape[1] // 2
    valley = counts[:, middle - 2 : middle + 3].min(axis=1)
    flanks = np.minimum(counts[:, : middle - 1].max(axis=1), counts[:, middle + 2 :].max(axis=1))
    return float(separation), float(np.log((flanks + 2) / (valley + 2)).mean())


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

    @property
    def agreement(self) -> float:
        """The mean ARI with the partitions of all methods."""
        return sum(self.agreements.values()) / len(self.agreements)

    @property
    def evidence_measures(self) -> dict[str, Floats]:
        """For each border, what its evidence is a weighted sum of."""
        measures = self.borders.measures
        return measures | {
            "island": np.maximum(measures["clearance"], 0),  # the step between is the longest
            "agreement": np.full(len(self.borders.pairs), self.agreement),
        }


def measure(sample: RowSample, partitions: Mapping[str, Ints]) -> list[Measured]:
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


def _measure_partition(sample: RowSample, labels: Ints) -> dict[str, float]:
    n, d = sample.n, sample.d
    sizes = np.bincount(labels)
    k = len(sizes)
    tied = fit_mixture(sample.dithered, labels, sample.ridge, tied=True, rounds=1)
    full = fit_mixture(sample.dithered, labels, sample.ridge, tied=False, rounds=1)
    price = k * np.log(n) / 2 / n  # of one parameter in each cluster, by BIC
    links = sample.cuts.between("gaussian", labels)
    mean_conductance = 1 - np.mean(links.diagonal() / links.sum(axis=1))
    return {
        "certainty": float(full.memberships[labels, np.arange(n)].mean()),
        "cut": np.log(mean_conductance + 1e-4),
        "smallest": np.log(min(sizes.min() / sizes.mean(), 0.5)),
        "tied_bic": (tied.log_likelihood - price * (d + 1)) / np.sqrt(d),
        "full_bic": (full.log_likelihood - price * (d + 1) * (d + 2) / 2) / np.sqrt(d),
    }


LEADERS = 3
"""Mixtures start from the best partitions of so many k, since the winner may be no mixture."""

SKEWNESS_AXES = 8
"""Mardia's skewness has d³ terms, so it looks only at this many principal axes."""


def structure_measures(
    sample: RowSample, ranking: Sequence[Measured], clearest_border: float
) -> dict[str, float]:
    """Measure a sample, given the best candidate of each k and the evidence for the winner.

    Skewed columns may be one Gaussian with warped axes. So a departure from one Gaussian counts in
    full only if the columns' normal scores show it too.
    """
    X, scores = sample.dithered, normal_scores(sample.dithered)
    partitions = [candidate.labels for candidate in ranking[:LEADERS]]
    gain = max(_aic_gain(X, labels, sample.ridge, tied=True) for labels in partitions)
    gain_of_scores = max(
        _aic_gain(scores, labels, sample.ridge, tied=False) for labels in partitions
    )
    skewness = max(0, min(mardia_skewness(X), mardia_skewness(scores)))
    # Independent columns have about this largest eigenvalue (Marchenko and Pastur, 1967).
    by_chance = (1 + np.sqrt(sample.d / sample.n)) ** 2
    dependence = np.linalg.eigvalsh(scores.T @ scores / sample.n)[-1] / by_chance
    return {
        "gain": np.arcsinh(gain / 10),
        "unwarped_gain": np.arcsinh(min(gain, gain_of_scores) / 10),
        "skewness": np.arcsinh(skewness),
        "dependence": np.clip(np.log(dependence), 0, 0.3),
        "clearest_border": np.clip(clearest_border, -8, 8),
        "rounding": sample.log_rounding,
        "log_k": np.log(ranking[0].k),
        "log_n": np.log(sample.n),
        "log_d": np.log(sample.d),
    }


def normal_scores(X: Floats) -> Floats:
    """Replace each column by the standard normal values of the same ranks."""
    from scipy.special import ndtri

    ranks = X.argsort(axis=0, kind="stable").argsort(axis=0)
    scores: Floats = ndtri((ranks + 0.5) / len(X))
    return scores


def _aic_gain(X: Floats, labels: Ints, ridge: Floats, *, tied: bool) -> float:
    """Return the clusters' Gaussians' gain in log likelihood over one, less their parameters."""
    n, d = X.shape
    mixture = fit_mixture(X, labels, ridge, tied=tied, rounds=1)
    single = fit_mixture(X, np.zeros(n, int), ridge, tied=True, rounds=1)
    parameters = d + 1 if tied else (d + 1) * (d + 2) / 2
    gain = n * (mixture.log_likelihood - single.log_likelihood)
    return float(gain - int(labels.max()) * parameters)


def mardia_skewness(X: Floats) -> float:
    """Return by how many standard errors the rows are too skewed for a Gaussian (Mardia, 1970)."""
    n = len(X)
    axes, lengths, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    is_real = lengths >= 0.03 * lengths[0]  # a total beside its parts leaves an axis of no length
    white = np.sqrt(n) * axes[:, is_real][:, :SKEWNESS_AXES]
    d = white.shape[1]
    moments = np.einsum("ri,rj,rk->ijk", white, white, white) / n
    chi_square, freedom = n * (moments**2).sum() / 6, d * (d + 1) * (d + 2) / 6
    variance = 2 / (9 * freedom)  # of the cube root, by Wilson and Hilferty
    return float((np.cbrt(chi_square / freedom) - 1 + variance) / np.sqrt(variance))
