"""The measures that tell a single cloud, for which k is 1, from rows that are worth dividing."""

from collections.abc import Sequence

import numpy as np

from kkexp.clustering.rule.measures import Measured
from kkexp.clustering.rule.mixture import fit_mixture
from kkexp.clustering.rule.sample import RowSample
from kkexp.core.arrays import Floats, Ints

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
