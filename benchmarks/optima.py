"""The workload for branching: each problem of a folder, solved to the gap by the command line.

The folder's optima.csv has the columns `file`, `k` and `best_found`.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measure import Setup, Target, print_row, start_command
from benchmarks.proof import ONE_THREAD

GAP = 1e-4
"""What Piccialli, Sudoso and Wiegele (2022) call solved."""


def solve_optima(setup: Setup) -> Iterator[Target]:
    """Each problem of optima.csv, as its file stands, on one thread."""
    if setup.mssc is None:
        print("optima: skipped. Give mssc=DIR.")
        return
    gaps, times, peaks = [], [], []
    for file, k, best_found in pd.read_csv(setup.mssc / "optima.csv").itertuples(index=False):
        row, seconds, peak_gb = _solve(setup, setup.mssc / file, k)
        details = (
            f"{peak_gb:.2f} GB, gap {row['gap']:.2e}, {row['leaves']} leaves, "
            f"objective {row['objective_best']:.7g} against {best_found:.7g}"
        )
        print_row(f"{file} k={k}", "prove_gap", seconds, details)
        gaps.append(row["gap"])
        times.append(seconds)
        peaks.append(peak_gb)
    yield Target("problems not solved", sum(not gap <= GAP for gap in gaps), at_most=1)
    yield Target("most CPU seconds", max(times), at_most=180)
    yield Target("most GB", max(peaks), at_most=2)


def _solve(setup: Setup, file: Path, k: int) -> tuple[pd.Series, float, float]:
    """Return the row of the command's table, its CPU seconds, and its peak memory in GB."""
    line = (
        f"dataset=file dataset.path=points.txt kernel=linear k={k} prove_gap={GAP} "
        "columns=gap:9,objective_best:6,leaves out=proof"
    )
    environment = setup.environment("kkexp") | ONE_THREAD
    with TemporaryDirectory() as scratch:
        shutil.copyfile(file, Path(scratch, "points.txt"))
        with start_command(line, Path(scratch), environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"kkexp {line} failed.")
        row = pd.read_csv(Path(scratch, "proof", "bandwidth.csv")).iloc[0]
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return row, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9
