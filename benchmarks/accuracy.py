"""`kkexp cluster` beside Genie, k-means and spectral clustering, on a folder of labelled CSVs."""

import argparse
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from genieclust import Genie
from sklearn.cluster import KMeans, SpectralClustering
from tabulate import tabulate

from benchmarks.labelled import labelled_sets
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints


def cluster(X: Floats, k: int) -> tuple[Ints, str]:
    """Run the real command, on a file without labels. Returns its labels and what it chose."""
    with TemporaryDirectory() as scratch:
        pd.DataFrame(X).add_prefix("f").to_csv(Path(scratch, "points.csv"), index=False)
        command = [sys.executable, "-m", "kkexp", "cluster", "points.csv", f"k={k}", "out=out"]
        ran = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if ran.returncode:
            raise SystemExit(ran.stderr)
        chosen = pd.read_csv(Path(scratch, "out", "choice.csv")).dropna(subset="chosen").iloc[0]
        labels = pd.read_csv(Path(scratch, "out", "labels.csv"))["cluster"].to_numpy()
    return labels, f"{chosen['kernel']}, {chosen['cut']}"


def scores(X: Floats, y: Ints) -> dict[str, float | str]:
    """Every method gets the true k, unscaled data and its default settings."""
    k = int(y.max()) + 1
    peers = {
        "Genie": Genie(n_clusters=k),
        "k-means": KMeans(k, n_init=10, random_state=0),
        "spectral": SpectralClustering(k, affinity="nearest_neighbors", random_state=0),
    }
    labels, chosen = cluster(X, k)
    with warnings.catch_warnings(action="ignore"):
        found = {"kkexp": labels} | {name: peer.fit_predict(X) for name, peer in peers.items()}
    return {**{name: adjusted_rand_index(y, own) for name, own in found.items()}, "chose": chosen}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CSV files with a `label` column, or labels last")
    rows = {}
    for name, X, y in labelled_sets(parser.parse_args().folder):
        print(name, file=sys.stderr)
        rows[name] = scores(X, y)
    table = pd.DataFrame(rows).T
    aris, held_out = table.drop(columns="chose").astype(float), table.index[2::3]
    table["held out"] = ["yes" if name in held_out else "" for name in table.index]
    means = {
        f"mean of all {len(aris)}": aris.mean(),
        f"mean of {len(held_out)} held out (every third)": aris.loc[held_out].mean(),
        f"mean of the other {len(aris) - len(held_out)}": aris.drop(held_out).mean(),
    }
    for frame in (table, pd.DataFrame(means).T):
        print(tabulate(frame, ["ARI", *frame.columns], floatfmt=".3f"), end="\n\n")


if __name__ == "__main__":
    main()
