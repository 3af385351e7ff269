"""What is measured of a whole partition."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kkexp.clustering.rule.borders import Borders, measure_borders
from kkexp.clustering.rule.mixture import fit_mixture
from kkexp.clustering.rule.sample import RowSample
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints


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
