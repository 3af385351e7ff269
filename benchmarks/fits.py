"""Workloads for the estimator: one fit with 10 restarts, beside the peers and the last release."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.labelled import labelled_sets
from benchmarks.measure import Setup, Target, no_slowdown, print_row
from kkexp import KernelKMeans
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Ints
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.core.ties import is_lower
from kkexp.data import generators
from kkexp.data.dataset import Dataset

CONTESTANT_SCRIPT = Path(__file__).with_name("contestant.py")

MOST_POINTS_SCORED_EXACTLY = 60_000
"""Above this, the exact objective takes longer than all the fits, so it is approximated."""

BEST_KNOWN_ON_DIGITS = 1109.92
"""The least objective that any search has found at h = 24.55, rounded up."""


@dataclass(frozen=True)
class Work:
    """A dataset, and the bandwidth of its Gaussian kernel."""

    name: str
    data: Dataset
    h: float


@dataclass(frozen=True)
class Fit:
    """What one contestant made of a piece of work."""

    seconds: float
    peak_gb: float
    labels: Ints


def digits(setup: Setup) -> Iterator[Target]:
    """1,797 real points in 64 dimensions, where the solvers differ."""
    work = Work("digits", generators.digits(), 24.55)
    lloyd, lloyd_target = _fit_beside_released(setup, work)
    refined, refined_target = _fit_beside_released(setup, work, solver="refined")
    yield lloyd_target
    yield refined_target
    yield _speed_over(setup, work, lloyd, "KKMeans", at_least=10)
    yield _speed_over(setup, work, lloyd, "tslearn", at_least=30)
    yield Target("time of refined over lloyd", refined.seconds / lloyd.seconds, at_most=4)

    reached = 0
    for seed in range(0, 100, 10):
        model = KernelKMeans(10, h=work.h, solver="refined", random_state=seed)
        if model.fit(work.data.X).inertia_ <= BEST_KNOWN_ON_DIGITS:
            reached += 1
    yield Target(f"refined fits, of 10, that reach {BEST_KNOWN_ON_DIGITS}", reached, at_least=9)


def blobs(setup: Setup) -> Iterator[Target]:
    """10,000 points, whose kernel matrix takes 0.8 GB."""
    work = _blobs(10_000)
    fit, target = _fit_beside_released(setup, work)
    yield target
    yield _speed_over(setup, work, fit, "Nystroem+KMeans", at_least=1)
    yield _speed_over(setup, work, fit, "KKMeans", at_least=80)
    yield Target("peak memory over the matrix", fit.peak_gb / 0.8, at_most=1.25)


def suite(setup: Setup) -> Iterator[Target]:
    """10 restarts of the refined solver against 100 of Lloyd's, on a folder of sets."""
    if setup.suite is None:
        print("suite: skipped. Give a folder of labelled CSV files: make bench suite=DIR")
        return
    seconds = {"refined": 0.0, "lloyd": 0.0}
    is_as_low = []
    for _, X, y in labelled_sets(setup.suite):
        h = np.median(pdist(X)) / 2
        objectives = {}
        for solver, restarts in (("refined", 10), ("lloyd", 100)):
            began = perf_counter()
            model = KernelKMeans(int(y.max()) + 1, h=h, solver=solver, n_init=restarts)
            objectives[solver] = model.fit(X).inertia_
            seconds[solver] += perf_counter() - began
        is_as_low.append(not is_lower(objectives["lloyd"], objectives["refined"]))
    print_row("suite", "refined x 10", seconds["refined"])
    print_row("suite", "lloyd x 100", seconds["lloyd"])
    yield Target("share of sets where refined is as low", float(np.mean(is_as_low)), at_least=0.92)
    yield Target("time of refined over lloyd", seconds["refined"] / seconds["lloyd"], at_most=1)


def streamed(setup: Setup) -> Iterator[Target]:
    """An exact fit whose matrix would take 29 GB, in a budget of 1 GB."""
    work = _rings(60_000)
    fit, target = _fit_beside_released(setup, work, memory=1)
    yield target
    yield Target("ARI", _ari(work, fit), at_least=1)
    yield Target("peak GB", fit.peak_gb, at_most=1.5)


def million(setup: Setup) -> Iterator[Target]:
    """A million points, with 300 landmarks."""
    work = _rings(1_000_000)
    fit, target = _fit_beside_released(setup, work, n_landmarks=300)
    yield target
    yield Target("ARI", _ari(work, fit), at_least=1)
    yield Target("peak GB", fit.peak_gb, at_most=1.5)
    yield _speed_over(setup, work, fit, "Nystroem+KMeans", at_least=10)


def growth(setup: Setup) -> Iterator[Target]:
    """How the time of exact and approximate fits grows with the number of points."""
    for n in (2500, 5000, 20_000, 40_000):
        yield _fit_beside_released(setup, _blobs(n))[1]
    for n in (10_000, 100_000):
        yield _fit_beside_released(setup, _rings(n), n_landmarks=300)[1]


def _blobs(n: int) -> Work:
    data = generators.blobs(n, seed=0, noise=1.0, n_features=16, centers=10)
    return Work(f"blobs {n:,}", data, 15.8)


def _rings(n: int) -> Work:
    return Work(f"rings {n:,}", generators.circles(n, 5, 0, 3), 1.0)


def _fit_beside_released(setup: Setup, work: Work, **options: Any) -> tuple[Fit, Target]:
    """Run the last release and kkexp in turn, since a shared machine's speed drifts.

    Up to three pairs run, within about 20 seconds. The pair with the median ratio is reported.
    """
    pairs: list[tuple[Fit, Fit]] = []
    while len(pairs) < 3 and sum(released.seconds for released, _ in pairs) < 20:
        pairs.append((_fit(setup, work, "released", options), _fit(setup, work, "kkexp", options)))
    pairs.sort(key=lambda pair: pair[1].seconds / pair[0].seconds)
    released, ours = pairs[len(pairs) // 2]
    overrides = "".join(f" {key}={value}" for key, value in options.items())
    _report(work, f"released{overrides}", released)
    _report(work, f"kkexp{overrides}", ours)
    return ours, no_slowdown(f"{work.name}{overrides}", ours.seconds, released.seconds)


def _speed_over(setup: Setup, work: Work, ours: Fit, peer: str, at_least: float) -> Target:
    theirs = _fit(setup, work, peer, {})
    _report(work, peer, theirs)
    return Target(f"speed over {peer}", theirs.seconds / ours.seconds, at_least=at_least)


def _fit(setup: Setup, work: Work, contestant: str, options: dict[str, Any]) -> Fit:
    """Time a contestant in a process of its own, so that its peak memory is its own."""
    task = {"name": contestant, "k": len(work.data.classes), "h": work.h, "options": options}
    with TemporaryDirectory() as scratch:
        np.save(Path(scratch, "X.npy"), work.data.X)
        Path(scratch, "task.json").write_text(json.dumps(task))
        subprocess.run(
            [setup.python(contestant), "-W", "ignore", CONTESTANT_SCRIPT, scratch],
            check=True,
            stdout=subprocess.DEVNULL,
            env=setup.environment(contestant),
        )
        result = json.loads(Path(scratch, "result.json").read_text())
    return Fit(result["seconds"], result["gb"], np.array(result["labels"]))


def _report(work: Work, contestant: str, fit: Fit) -> None:
    """Print a fit's row. One formula, kkexp's, gives the objective of everyone's labels."""
    n_landmarks = 300 if len(fit.labels) > MOST_POINTS_SCORED_EXACTLY else None
    method = Method(k=len(work.data.classes), n_landmarks=n_landmarks).with_h(work.h)
    objective = Problem(work.data.X, method, memory=1).objective(fit.labels)
    details = f"{fit.peak_gb:5.2f} GB   objective {objective:11.3f}   ARI {_ari(work, fit):.3f}"
    print_row(work.name, contestant, fit.seconds, details)


def _ari(work: Work, fit: Fit) -> float:
    assert work.data.y is not None
    return adjusted_rand_index(work.data.y, fit.labels)
