"""Workloads for whole commands, timed as a user waits for them."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import sleep

import numpy as np

from benchmarks.measure import (
    Setup,
    Target,
    Timing,
    no_slowdown,
    print_row,
    start_command,
    time_command,
)
from kkexp.core.arrays import Floats
from kkexp.data import generators

REPEATS = 3
"""A short command is timed this often, in turn with its rival, and the median is reported."""


def tables(setup: Setup) -> Iterator[Target]:
    """`make tables`, without the install."""
    seconds = {}
    for contestant in ("released", "kkexp"):
        with TemporaryDirectory() as scratch:
            timing = time_command("tables", Path(scratch), setup.environment(contestant))
        print_row("tables", contestant, timing.seconds)
        seconds[contestant] = timing.seconds
    yield no_slowdown("tables", seconds["kkexp"], seconds["released"])


def cluster(setup: Setup) -> Iterator[Target]:
    """`kkexp cluster` on a CSV file: tall, wide, and with no clusters to find."""
    for n_rows, n_columns in ((2000, 10), (2000, 1000), (200_000, 10)):
        X = generators.blobs(n_rows, seed=0, noise=2.0, n_features=n_columns, centers=5).X
        work = f"blobs {n_rows:,} x {n_columns:,}"
        yield from _cluster_beside_released(setup, work, X, "k=5")
        yield from _cluster_beside_released(setup, work, X, "k=auto")
    skewed = np.random.default_rng(0).lognormal(size=(2500, 3))
    yield from _cluster_beside_released(setup, "skewed 2,500 x 3", skewed, "k=auto")


def _cluster_beside_released(setup: Setup, work: str, X: Floats, k: str) -> Iterator[Target]:
    timings: dict[str, list[Timing]] = {"released": [], "kkexp": []}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.savetxt(folder / "points.csv", X, "%.6f", ",")
        for _ in range(REPEATS):
            for contestant, runs in timings.items():
                line = f"cluster points.csv {k} cache=false out={contestant}-output"
                runs.append(time_command(line, folder, setup.environment(contestant)))
    seconds = {name: median(run.seconds for run in runs) for name, runs in timings.items()}
    peak_gb = {name: max(run.peak_gb for run in runs) for name, runs in timings.items()}
    for contestant in timings:
        print_row(work, f"{contestant} {k}", seconds[contestant], f"{peak_gb[contestant]:5.2f} GB")
    yield no_slowdown(f"{work} {k}", seconds["kkexp"], seconds["released"])
    yield Target(f"{work} {k}: peak GB", peak_gb["kkexp"], at_most=1.5)


def pivot(setup: Setup) -> Iterator[Target]:
    """`show` on a stored sweep of 2,000 cells, with and without a pivot."""
    sweep_line = (
        "dataset.n_samples=20 dataset.seed=range(0,100) h=range(1,11) "
        "init=k-means++,random_labels seeds=3 cache=false out=sweep"
    )
    environment = setup.environment("kkexp")
    timings: dict[str, list[float]] = {"show sweep": [], "show sweep pivot=init": []}
    with TemporaryDirectory() as scratch:
        time_command(sweep_line, Path(scratch), environment)
        for _ in range(REPEATS):
            for line, runs in timings.items():
                runs.append(time_command(line, Path(scratch), environment).seconds)
    for line, runs in timings.items():
        print_row("2,000 cells", line, median(runs))
    plain, pivoted = map(median, timings.values())
    yield Target("time with a pivot over time without", pivoted / plain, at_most=2)


def sweep(setup: Setup) -> Iterator[Target]:
    """A sweep of 24 cells: on one thread, on two workers, and resumed after being killed."""
    line = "dataset=digits h=range(12,36,1) seeds=150"
    environment = setup.environment("kkexp")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        serial = time_command(f"{line} cache=false", folder, environment | {"OMP_NUM_THREADS": "1"})
        parallel = time_command(f"{line} cache=false jobs=2", folder, environment)
        released = time_command(f"{line} cache=false jobs=2", folder, setup.environment("released"))

        with start_command(f"{line} jobs=2", folder, environment) as killed:
            sleep(parallel.seconds / 2)
            killed.kill()
        # A cell that is computed again gets a new file, and so a new inode.
        inodes = {file: file.stat().st_ino for file in folder.glob("outputs/.cache/[!.]*")}
        resumed = time_command(f"{line} jobs=2", folder, environment)
        n_repeated = sum(file.stat().st_ino != inode for file, inode in inodes.items())

    print_row("sweep", "one thread", serial.seconds)
    print_row("sweep", "jobs=2", parallel.seconds)
    print_row("sweep", f"resumed after {len(inodes)} cells", resumed.seconds)
    n_tables = len({serial.printed, parallel.printed, resumed.printed})
    yield no_slowdown("jobs=2", parallel.seconds, released.seconds)
    yield Target("speed with jobs=2", serial.seconds / parallel.seconds, at_least=1.7)
    yield Target("different tables among the three", n_tables, at_most=1)
    yield Target("finished cells that were repeated", n_repeated, at_most=0)
