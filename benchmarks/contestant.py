"""Time one contestant's fit in a process of its own. The peers' Python runs this file too."""

import json
import resource
import sys
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np


def model(name: str, k: int, h: float, options: dict[str, Any]) -> Any:
    """Return Gaussian kernel k-means with 10 restarts, from one of the libraries."""
    gamma = 0.5 / h**2
    if name == "KKMeans":
        from KKMeans import KKMeans

        return KKMeans(k, n_init=10, kernel="rbf", gamma=gamma, rng=0)
    if name == "tslearn":
        from tslearn.clustering import KernelKMeans as Peer

        return Peer(k, kernel="rbf", kernel_params={"gamma": gamma}, n_init=10, random_state=0)
    if name == "Nystroem+KMeans":
        from sklearn.cluster import KMeans
        from sklearn.kernel_approximation import Nystroem
        from sklearn.pipeline import make_pipeline

        features = Nystroem(gamma=gamma, n_components=300, random_state=0)
        return make_pipeline(features, KMeans(k, n_init=10, random_state=0))
    from kkexp import KernelKMeans

    return KernelKMeans(k, h=h, n_init=10, **options)


def peak_gb() -> float:
    """Return this process's peak memory. Linux's rusage would count its parent's too."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def main(folder: Path) -> None:
    """Fit X.npy as the folder's task.json says, and write result.json there."""
    task = json.loads((folder / "task.json").read_text())
    X = np.load(folder / "X.npy")
    model(**task).fit(X[:: len(X) // 400].copy())  # imports and compilation are not timed
    times: list[float] = []
    while len(times) < 9 and sum(times) < 10:
        fitted = model(**task)
        began = perf_counter()
        fitted.fit(X)
        times.append(perf_counter() - began)
    labels = (fitted[-1] if hasattr(fitted, "steps") else fitted).labels_
    result = {"seconds": median(times), "gb": peak_gb(), "labels": np.asarray(labels).tolist()}
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
