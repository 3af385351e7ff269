"""The default rule beside its peers on folders of labelled CSV files, and on generated sets."""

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
from kkexp.clustering.rule.selecting import select
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from rule_fitting.examples import FITTING_SEED, SetName

GIVEN, UNKNOWN = "k given", "k unknown"

BEHIND = 0.1
"""Sets on which the rule is this far behind scaled k-means are named."""

FRESH_SEED = FITTING_SEED + 1
"""The weights never saw the generated sets of this seed."""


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
    yield UNKNOWN, "mixture, BIC", min(mixtures, key=lambda fit: fit.bic(X)).predict(X)
    for size in (5, 15):
        labels = HDBSCAN(min_cluster_size=size).fit_predict(X)
        yield UNKNOWN, f"HDBSCAN {size}", labels - labels.min()  # noise is one cluster


def scores(X: Floats, y: Ints, shapes: bool, peers: bool) -> dict[tuple[str, str], float]:
    """Return each method's ARI. Peers get shapes as given, and tables standardised."""
    k = int(y.max()) + 1
    results = [(GIVEN, "kkexp", select(_table(X), [k]).labels)]
    results += [(UNKNOWN, "kkexp", select(_table(X)).labels)]
    with warnings.catch_warnings(action="ignore"):
        scaled = KMeans(k, n_init=10, random_state=0).fit_predict(scale(X))
        results += [(GIVEN, "scaled k-means", scaled)]
        if peers:
            results += _peers(X, k, 20) if shapes else _peers(scale(X), k, 12)
    return {(told, name): adjusted_rand_index(y, labels) for told, name, labels in results}


def report(folder: Path, peers: bool) -> None:
    """Print a folder's ARIs. It holds shapes if most of its sets have at most 3 columns."""
    sets = list(labelled_sets(folder))
    shapes = bool(np.median([X.shape[1] for _, X, _ in sets]) <= 3)
    rows = {}
    for name, X, y in sets:
        print(name, file=sys.stderr)
        rows[name] = scores(X, y, shapes, peers)
    table = pd.DataFrame(rows).T
    whole = pd.concat([table, table.mean().to_frame(f"mean of all {len(table)}").T])
    for told in (GIVEN, UNKNOWN):
        title = f"{folder.name}, {told} (peers: {'as given' if shapes else 'standardised'})"
        print(tabulate(whole[told], [title, *whole[told].columns], floatfmt=".3f"), end="\n\n")
    behind = table.index[table[GIVEN, "kkexp"] < table[GIVEN, "scaled k-means"] - BEHIND]
    print(f"More than {BEHIND} behind scaled k-means: {len(behind)}", *behind, end="\n\n")


def calibrate(count: int) -> None:
    """Print how often fresh tables with no clusters get k = 1, and how often good evidence."""
    rows = []
    for number in range(count):
        name = SetName("nulls", number, FRESH_SEED)
        print(name.family.__name__, number, file=sys.stderr)
        values, _ = name.generate()
        free = select(values)
        k = min(2 + number % 3, len(values.drop_duplicates()))
        rows.append(
            {
                "no clusters": name.family.__name__,
                "tables": 1,
                "k = 1": free.k == 1,
                "good or strong": free.is_well_separated,
                "the same, k = 2 to 4": select(values, [k]).is_well_separated,
            }
        )
    counts = pd.DataFrame(rows).groupby("no clusters", sort=False).sum()
    counts.loc["all"] = counts.sum()
    print(tabulate(counts, "keys"), end="\n\n")


def generated_sets(group: str, count: int) -> Iterator[tuple[str, pd.DataFrame, Ints]]:
    """Yield fresh sets of the families that the weights were fitted on."""
    for number in range(count):
        name = SetName(group, number, FRESH_SEED)
        yield name.family.__name__, *name.generate()


def report_generated(count: int) -> None:
    """Print the mean ARI on fresh generated sets, by family. Noise rows are not scored."""
    for group in ("tables", "shapes"):
        rows = []
        for family, values, y in generated_sets(group, count):
            print(family, file=sys.stderr)
            row: dict[str, Any] = {f"generated {group}": family}
            for told, ks in ((GIVEN, [int(y.max()) + 1]), (UNKNOWN, None)):
                row[told] = adjusted_rand_index(y[y >= 0], select(values, ks).labels[y >= 0])
            rows.append(row)
        table = pd.DataFrame(rows).set_index(f"generated {group}")
        means = table.groupby(level=0, sort=False).mean()
        means.loc[f"mean of all {count}"] = table.mean()
        print(tabulate(means, "keys", floatfmt=".3f"), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*", help="of CSV files, or of such folders")
    parser.add_argument("--noise", type=int, default=300, help="how many tables with no clusters")
    parser.add_argument("--generated", type=int, default=0, help="how many of tables and of shapes")
    parser.add_argument("--no-peers", action="store_true", help="all but scaled k-means")
    options = parser.parse_args()
    for folder in [inner for given in options.folders for inner in folders_of(given)]:
        report(folder, not options.no_peers)
    if options.generated:
        report_generated(options.generated)
    if options.noise:
        calibrate(options.noise)


if __name__ == "__main__":
    main()
