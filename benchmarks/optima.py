"""The workload for branching: each problem of a folder, solved to the gap by the command line.

The folder's optima.csv has the columns `file`, `k` and `best_found`. A file's first line gives its
size, and each other line is a point. To run some alone: python -m benchmarks.optima DIR glass.txt:6
"""

import os
import sys
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measure import Target, start_command
from benchmarks.proof import ONE_THREAD
from kkexp.core.arrays import Floats

GAP = 1e-4
"""What Piccialli, Sudoso and Wiegele (2022) call solved."""


def solve_optima(folder: Path, only: Collection[str] = ()) -> list[Target]:
    """Print a line for each problem, or for `only` those written FILE:K. Returns the targets."""
    print(
        "file                       n  k    objective   best_found      gap leaves  steps", end=""
    )
    print("  CPU s    GB")
    gaps, times, peaks = [], [], []
    for file, k, best_found in pd.read_csv(folder / "optima.csv").itertuples(index=False):
        if only and f"{file}:{k}" not in only:
            continue
        X = np.loadtxt(folder / file, skiprows=1)
        row, seconds, peak_gb = _solve(X, k)
        print(
            f"{file:23} {len(X):4} {k:2} {row['objective_best']:12.7g} {best_found:12.7g} "
            f"{row['gap']:8.2e} {row['leaves']:6} {row['steps']:6} {seconds:6.1f} {peak_gb:5.2f}",
            flush=True,
        )
        gaps.append(row["gap"])
        times.append(seconds)
        peaks.append(peak_gb)
    return [
        Target("optima: problems not solved", sum(not gap <= GAP for gap in gaps), at_most=1),
        Target("optima: most CPU seconds", max(times), at_most=180),
        Target("optima: most GB", max(peaks), at_most=2),
    ]


def _solve(X: Floats, k: int) -> tuple[pd.Series, float, float]:
    """Return the row of the command's table, its CPU seconds, and its peak memory in GB."""
    line = (
        f"dataset=file dataset.path=points.npy kernel=linear k={k} prove_gap={GAP} "
        "columns=gap:9,objective_best:6,leaves,steps out=proof"
    )
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    with TemporaryDirectory() as scratch:
        np.save(Path(scratch, "points.npy"), X)
        with start_command(line, Path(scratch), environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"kkexp {line} failed.")
        row = pd.read_csv(Path(scratch, "proof", "bandwidth.csv")).iloc[0]
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return row, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9


if __name__ == "__main__":
    solve_optima(Path(sys.argv[1]), sys.argv[2:])
