"""The scores of a run. To add one, write its function and declare it in `_BUILT_IN`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Ints
from kkexp.core.method import Method
from kkexp.core.points import Points, is_sparse
from kkexp.core.problem import Problem
from kkexp.core.sampling import unsorted_sample
from kkexp.errors import UserResultError

SILHOUETTE_SAMPLE = 5000
"""The silhouette costs n², so on more points than this it uses a fixed sample of this size."""

DEFAULT_NMI_NORM = "arithmetic"
"""What NMI is divided by unless nmi_norm= says otherwise. It is scikit-learn's choice too."""


@dataclass(frozen=True)
class Score:
    """A number that a run records. The defaults are those of a registered score.

    `function` takes (truth, labels) if the score needs true labels, and otherwise (X, labels). It
    is None for what the algorithm itself reports, such as its objective.
    """

    name: str
    title: str
    function: Callable[..., Any] | None = None
    needs_truth: bool = True
    higher_is_better: bool = True
    on_request: bool = True  # whether the runs record it only if a table asks for it
    decimals: int = 3
    settings: tuple[str, ...] = ()  # those that `function` takes as keywords, if a cell has them
    bounds: tuple[float, float] | None = None  # the least and the greatest value that it can have


def accuracy(truth: Ints, labels: Ints) -> float:
    """Return the share of points that the best one-to-one matching of clusters gets right."""
    from scipy.optimize import linear_sum_assignment

    counts = _contingency(truth, labels)
    classes, clusters = linear_sum_assignment(counts, maximize=True)
    return float(counts[classes, clusters].sum() / len(truth))


def purity(truth: Ints, labels: Ints) -> float:
    """Return the share of points that belong to their cluster's commonest class."""
    return float(_contingency(truth, labels).max(axis=0).sum() / len(truth))


def _contingency(truth: Ints, labels: Ints) -> Ints:
    """Count the points of each class (a row) in each cluster (a column)."""
    counts = np.zeros((truth.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (truth, labels), 1)
    return counts


def nmi(truth: Ints, labels: Ints, nmi_norm: str = DEFAULT_NMI_NORM) -> float:
    """Return the mutual information, divided by a mean of the two entropies, or by one of them."""
    from sklearn.metrics import normalized_mutual_info_score

    return float(normalized_mutual_info_score(truth, labels, average_method=nmi_norm))


def silhouette(X: Points, labels: Ints) -> float:
    """Return the mean silhouette (Rousseeuw, 1987)."""
    from sklearn.metrics import silhouette_score

    if len(labels) > SILHOUETTE_SAMPLE:
        sample_rows = unsorted_sample(len(labels), SILHOUETTE_SAMPLE)
        X, labels = X[sample_rows], labels[sample_rows]
    if _is_trivial(labels):
        return np.nan
    if not is_sparse(X):  # distances come from dot products, which a far origin would swamp
        X = X - X.mean(axis=0)
    return float(silhouette_score(X, labels))


def calinski_harabasz(X: Points, labels: Ints) -> float:
    """Return the variance between clusters over that within them, per degree of freedom."""
    from sklearn.metrics import calinski_harabasz_score

    if _is_trivial(labels):
        return np.nan
    if not is_sparse(X):
        return float(calinski_harabasz_score(X - X.mean(axis=0), labels))
    n, k = len(labels), len(np.unique(labels))  # scikit-learn's takes no sparse data
    sum_of_squares = Problem(X, Method(k=k, kernel="linear")).objective
    within, total = sum_of_squares(labels), sum_of_squares(np.zeros(n, int))
    return float((total - within) * (n - k) / (within * (k - 1))) if within else 1.0


def _is_trivial(labels: Ints) -> bool:
    """Say whether all points are together, or each is alone."""
    return len(np.unique(labels)) in (1, len(labels))


_BUILT_IN = (
    Score("ari", "ARI", adjusted_rand_index, on_request=False, bounds=(-0.5, 1)),
    Score("nmi", "NMI", nmi, settings=("nmi_norm",), bounds=(0, 1)),
    Score("acc", "accuracy", accuracy, bounds=(0, 1)),
    Score("purity", "purity", purity, bounds=(0, 1)),
    Score(
        "calinski_harabasz", "Calinski-Harabasz", calinski_harabasz, needs_truth=False, decimals=1
    ),
    Score("silhouette", "silhouette", silhouette, needs_truth=False, bounds=(-1, 1)),
    Score(
        "objective",
        "objective",
        needs_truth=False,
        higher_is_better=False,
        on_request=False,
        decimals=2,
    ),
    Score(
        "iterations",
        "rounds",
        needs_truth=False,
        higher_is_better=False,
        on_request=False,
        decimals=1,
    ),
    Score("time", "seconds", needs_truth=False, higher_is_better=False, decimals=4),
)
SCORES = {score.name: score for score in _BUILT_IN}
"""The built-in scores, in the order of their columns in runs.csv."""


def measure(
    scores: Iterable[Score],
    X: Points | None,
    y: Ints | None,
    labels: Ints,
    settings: Mapping[str, Any],
) -> dict[str, float]:
    """Return the scores of a partition, by name. One is NaN if the X or y that it needs is None."""
    values = {}
    for score in scores:
        if score.function is None:
            continue
        keywords = {key: settings[key] for key in score.settings if key in settings}
        if not score.needs_truth:
            values[score.name] = np.nan if X is None else score.function(X, labels, **keywords)
        elif y is None or y.max() < 0:
            values[score.name] = np.nan
        else:
            is_known = y >= 0
            value = score.function(y[is_known], labels[is_known], **keywords)
            values[score.name] = checked_number(value, f"the score '{score.name}'")
    return values


def checked_number(value: Any, subject: str) -> float:
    """Return one finite number. A NaN would drop its run out of every mean."""
    if not isinstance(value, Real | np.bool_) or not np.isfinite(float(value)):
        raise UserResultError(f"{subject} must be one finite number, not {value!r}.")
    return float(value)


def built_in_scores(
    X: Points,
    y: Ints | None,
    labels: Ints,
    wanted: Collection[str],
    settings: Mapping[str, Any] | None = None,
) -> dict[str, float]:
    """Return ARI and the `wanted` built-in scores, as `settings` such as nmi_norm define them."""
    scores = [score for name, score in SCORES.items() if name in wanted or not score.on_request]
    return measure(scores, X, y, labels, settings or {})
