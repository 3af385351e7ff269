"""The borders between neighbouring clusters, and what is measured of each."""

from typing import NamedTuple

import numpy as np

from kkexp.clustering.rule.sample import RowSample
from kkexp.clustering.rule.valleys import SPACING_RANK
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
    if sample.is_thin:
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
        "thinness": np.full(len(pairs), 1 / sample.dimension),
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
