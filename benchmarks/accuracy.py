"""The default rule beside its peers on folders of labelled CSV files, and on noise."""

import argparse
import sys
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, KMeans, SpectralClustering
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale
from tabulate import tabulate

from benchmarks.labelled import folders_of, labelled_sets
from kkexp.clustering.rule.search import select
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints

GIVEN, UNKNOWN = "k given", "k unknown"
BEHIND = 0.1
NOISES = ("uniform", "normal", "skewed", "rounded")


def _table(X: Floats) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def _peers(X: Floats, k: int, most: int) -> Iterator[tuple[str, str, Ints]]:
    """Yield what each peer is told, its name and its labels. All keep their defaults."""
    yield GIVEN, "k-means", KMeans(k, n_init=10, random_state=0).fit_predict(X)
    spectral = SpectralClustering(k, affinity="nearest_neighbors", random_state=0)
    yield GIVEN, "spectral", spectral.fit_predict(X)
    yield GIVEN, "mixture", GaussianMixture(k, random_state=0).fit_predict(X)
    if find_spec("genieclust"):
        from genieclust import Genie

        yield GIVEN, "Genie", Genie(n_clusters=k).fit_predict(X)
    cuts = [KMeans(j, random_state=0).fit_predict(X) for j in range(2, most + 1)]
    yield UNKNOWN, "k-means, silhouette", max(cuts, key=lambda a: silhouette_score(X, a))
    mixtures = [GaussianMixture(j, random_state=0).fit(X) for j in range(1, most + 1)]
    yield UNKNOWN, "mixture, BIC", min(mixtures, key=lambda one: one.bic(X)).predict(X)
    for size in (5, 15):
        labels = HDBSCAN(min_cluster_size=size).fit_predict(X)
        yield UNKNOWN, f"HDBSCAN {size}", labels - labels.min()  # noise is one cluster


def scores(X: Floats, y: Ints, shapes: bool, peers: bool) -> dict[tuple[str, str], float]:
    """Return each method's ARI. Peers get shapes as given, and tables standardised."""
    k = int(y.max()) + 1
    found = [(GIVEN, "kkexp", select(_table(X), [k]).labels)]
    found += [(UNKNOWN, "kkexp", select(_table(X)).labels)]
    with warnings.catch_warnings(action="ignore"):
        scaled = KMeans(k, n_init=10, random_state=0).fit_predict(scale(X))
        found += [(GIVEN, "scaled k-means", scaled)]
        if peers:
            found += _peers(X, k, 20) if shapes else _peers(scale(X), k, 12)
    return {(told, name): adjusted_rand_index(y, labels) for told, name, labels in found}


def report(folder: Path, peers: bool) -> None:
    """Print a folder's ARIs. It holds shapes if most of its sets have at most 3 columns."""
    sets = list(labelled_sets(folder))
    shapes = bool(np.median([X.shape[1] for _, X, _ in sets]) <= 3)
    rows = {}
    for name, X, y in sets:
        print(name, file=sys.stderr)
        rows[name] = scores(X, y, shapes, peers)
    table = pd.DataFrame(rows).T
    held_out = table.index[2::3]
    means = {
        f"mean of all {len(table)}": table.mean(),
        f"mean of {len(held_out)} held out (every third)": table.loc[held_out].mean(),
        f"mean of the other {len(table) - len(held_out)}": table.drop(held_out).mean(),
    }
    whole = pd.concat([table, pd.DataFrame(means).T])
    for told in (GIVEN, UNKNOWN):
        title = f"{folder.name}, {told} (peers: {'as given' if shapes else 'standardised'})"
        print(tabulate(whole[told], [title, *whole[told].columns], floatfmt=".3f"), end="\n\n")
    behind = table.index[table[GIVEN, "kkexp"] < table[GIVEN, "scaled k-means"] - BEHIND]
    print(f"More than {BEHIND} behind scaled k-means: {len(behind)}", *behind, end="\n\n")


def noise(kind: str, seed: int) -> Floats:
    """Return 30 to 1,000 rows of 1 to 10 independent columns, each in a unit of its own or not."""
    rng = np.random.default_rng([NOISES.index(kind), seed])
    shape = int(np.exp(rng.uniform(np.log(30), np.log(1000)))), 1 + seed % 10
    X = {
        "uniform": rng.uniform(size=shape),
        "normal": rng.normal(size=shape),
        "skewed": rng.lognormal(size=shape) if seed % 4 < 2 else rng.exponential(size=shape),
        "rounded": np.round(rng.normal(size=shape) * rng.uniform(0.5, 3, shape[1])),
    }[kind]
    units: Floats = 10 ** rng.uniform(0, 3 * (seed // 10 % 2), shape[1])
    return X * units


def calibrate(each: int) -> None:
    """Print how often tables with no clusters get k = 1, and how often good evidence."""
    rows: list[list[Any]] = []
    for kind in NOISES:
        print(kind, "noise", file=sys.stderr)
        tables = [_table(noise(kind, seed)) for seed in range(each)]
        free = [select(table) for table in tables]
        forced = [select(table, [2 + seed % 3]) for seed, table in enumerate(tables)]
        ones = sum(found.k == 1 for found in free)
        rows.append([kind, each, ones, *(sum(s.valleys for s in side) for side in (free, forced))])
    rows.append(["all", *np.sum([row[1:] for row in rows], axis=0)])
    print(tabulate(rows, ["noise", "tables", "k = 1", "good or strong", "the same, k = 2 to 4"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="of CSV files, or of such folders")
    parser.add_argument("--noise", type=int, default=200, help="how many tables of noise")
    parser.add_argument("--no-peers", action="store_true", help="all but scaled k-means")
    options = parser.parse_args()
    for folder in [one for given in options.folders for one in folders_of(given)]:
        report(folder, not options.no_peers)
    if options.noise:
        calibrate(-(-options.noise // len(NOISES)))


if __name__ == "__main__":
    main()
