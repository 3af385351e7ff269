"""What every workload uses: the contestants, the targets, and a timed command."""

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import psutil

TOLERATED_SLOWDOWN = 1.15
"""Time over the last release's that is taken for noise on a shared machine."""

MEMORY_POLL_SECONDS = 0.02
"""How often a command's memory is read: often enough to see a peak, and too seldom to slow it."""


@dataclass(frozen=True)
class Setup:
    """Where the other contestants and the labelled data are."""

    peers: str  # a Python that has KKMeans, tslearn and CVXPY
    released: Path  # the tree of the last release
    suite: Path | None  # a folder of labelled CSV files
    mssc: Path | None  # a folder of plain k-means problems, with hg_means.csv and optima.csv

    def python(self, contestant: str) -> str:
        """Return the Python that runs a contestant."""
        return self.peers if contestant in ("KKMeans", "tslearn") else sys.executable

    def environment(self, contestant: str) -> dict[str, str]:
        """Return the environment in which `import kkexp` gives the contestant's version."""
        tree = self.released if contestant == "released" else Path(__file__).parents[1]
        return os.environ | {"PYTHONPATH": str(tree.resolve())}


@dataclass(frozen=True)
class Target:
    """A measured value, and the bound that it should keep."""

    measure: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def bound(self) -> str:
        """The bound, as it is printed."""
        return f"<= {self.at_most:.3g}" if self.at_least is None else f">= {self.at_least:.3g}"

    @property
    def is_met(self) -> bool:
        """Whether the value keeps the bound."""
        if self.at_least is not None:
            return self.value >= self.at_least
        return self.at_most is not None and self.value <= self.at_most


def no_slowdown(work: str, seconds: float, released_seconds: float) -> Target:
    """Return the target that a workload is no slower than in the last release."""
    ratio = seconds / released_seconds
    return Target(f"{work}: time over released", ratio, at_most=TOLERATED_SLOWDOWN)


@dataclass(frozen=True)
class Timing:
    """One run of a command."""

    seconds: float
    peak_gb: float
    printed: bytes


def start_command(line: str, folder: Path, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """Start `kkexp LINE` in a folder."""
    return subprocess.Popen(
        [sys.executable, "-m", "kkexp", *line.split()],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def time_command(line: str, folder: Path, environment: dict[str, str]) -> Timing:
    """Run `kkexp LINE` in a folder, from the start of Python to its exit."""
    began = perf_counter()
    process = start_command(line, folder, environment)
    watched = psutil.Process(process.pid)
    peak_bytes = 0
    printed = None
    while printed is None:
        with suppress(psutil.Error):
            peak_bytes = max(peak_bytes, watched.memory_info().rss)
        with suppress(subprocess.TimeoutExpired):
            printed = process.communicate(timeout=MEMORY_POLL_SECONDS)[0]
    if process.returncode:
        raise SystemExit(f"kkexp {line} failed.")
    return Timing(perf_counter() - began, peak_bytes / 1e9, printed)


def print_row(work: str, contestant: str, seconds: float, details: str = "") -> None:
    """Print one measurement as soon as it is made."""
    print(f"{work:22} {contestant:24} {seconds:8.3f} s   {details}".rstrip(), flush=True)
