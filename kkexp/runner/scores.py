"""Scores of a partition. Only ARI is always computed; the rest cost an import of scikit-learn."""

from collections.abc import Collection

import numpy as np

from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import drawn

SILHOUETTE_SAMPLE = 5000
"""The silhouette costs n², so on more points than this it uses a fixed sample of this size."""

ON_REQUEST = ("nmi", "silhouette", "calinski_harabasz", "time")


def score(X: Floats, y: Ints | None, labels: Ints, wanted: Collection[str]) -> dict[str, float]:
    """Return ARI and the `wanted` scores. One that is not defined here is NaN."""
    pair = (y[y >= 0], labels[y >= 0]) if y is not None and y.max() >= 0 else None
    scores = {"ari": adjusted_rand_index(*pair) if pair else np.nan}
    if "nmi" in wanted:
        from sklearn.metrics import normalized_mutual_info_score

        scores["nmi"] = float(normalized_mutual_info_score(*pair)) if pair else np.nan
    if "calinski_harabasz" in wanted:
        scores["calinski_harabasz"] = _geometric("calinski_harabasz_score", X, labels)
    if "silhouette" in wanted:
        some = drawn(len(X), SILHOUETTE_SAMPLE) if len(X) > SILHOUETTE_SAMPLE else slice(None)
        scores["silhouette"] = _geometric("silhouette_score", X[some], labels[some])
    return scores


def _geometric(name: str, X: Floats, labels: Ints) -> float:
    from sklearn import metrics

    if not 1 < len(np.unique(labels)) < len(X):
        return np.nan
    # scikit-learn takes distances from dot products, which a far origin would swamp.
    return float(getattr(metrics, name)(X - X.mean(axis=0), labels))
