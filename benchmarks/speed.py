"""kkexp beside its peers: time, peak memory, objective and ARI. Run by `make bench`."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import numpy as np
import pandas as pd
import psutil
from scipy.spatial.distance import pdist
from tabulate import tabulate

from benchmarks.labelled import labelled_sets
from benchmarks.proof import against_cvxpy
from kkexp import KernelKMeans
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.method import Method
from kkexp.core.problem import Problem, is_lower
from kkexp.data import generators
from kkexp.data.dataset import Dataset

Target = tuple[str, float, str, float]
"""What was measured, its value, and ">=" or "<=" some bound."""

Timed = dict[str, Any]
"""A task of fit.py, with its result."""


@dataclass
class Fit:
    seconds: float
    gb: float
    objective: float
    ari: float


@dataclass
class Bench:
    """Each public method is one piece of work, and yields its targets."""

    peers: str
    released: Path
    folder: Path | None
    slowdowns: dict[str, float] = field(default_factory=dict)

    def _python(self, name: str) -> tuple[str, dict[str, str]]:
        """Return a contestant's Python, and what it needs in its environment."""
        python = self.peers if name in ("KKMeans", "tslearn") else sys.executable
        return python, {"PYTHONPATH": str(self.released.resolve())} if name == "released" else {}

    def _ours(self, work: str, data: Dataset, h: float, **options: Any) -> Fit:
        """Run kkexp and the released version in turn, since a shared machine's speed drifts."""
        pairs: list[list[Timed]] = []
        while len(pairs) < 3 and sum(pair[0]["seconds"] for pair in pairs) < 20:
            pairs.append([self._time(data, h, name, options) for name in ("released", "kkexp")])
        pairs.sort(key=lambda pair: pair[1]["seconds"] / pair[0]["seconds"])
        before, fit = (self._scored(work, data, one) for one in pairs[len(pairs) // 2])
        self.slowdowns[" ".join([work, *map(str, options.values())])] = fit.seconds / before.seconds
        return fit

    def _fit(self, work: str, data: Dataset, h: float, name: str) -> Fit:
        return self._scored(work, data, self._time(data, h, name, {}))

    def _time(self, data: Dataset, h: float, name: str, options: dict[str, Any]) -> Timed:
        python, env = self._python(name)
        with TemporaryDirectory() as scratch:
            np.save(Path(scratch, "X.npy"), data.X)
            task = {"name": name, "k": len(data.classes), "h": h, "options": options}
            Path(scratch, "task.json").write_text(json.dumps(task))
            command = [python, "-W", "ignore", str(Path(__file__).with_name("fit.py")), scratch]
            subprocess.run(command, check=True, stdout=DEVNULL, env=os.environ | env)
            return {**task, **json.loads(Path(scratch, "result.json").read_text())}

    def _scored(self, work: str, data: Dataset, result: Timed) -> Fit:
        """Score a contestant's labels by kkexp's objective, the same for all, and print its row."""
        name, k, h, options = (result[key] for key in ("name", "k", "h", "options"))
        labels = np.array(result["labels"])
        yardstick = Method(k=k, h=h, n_landmarks=300 if len(labels) > 60_000 else None)
        objective = Problem(data.X, yardstick, memory=1).objective(labels)
        ari = np.nan if data.y is None else adjusted_rand_index(data.y, labels)
        fit = Fit(result["seconds"], result["gb"], objective, ari)
        who = " ".join([name, *(f"{key}={value}" for key, value in options.items())])
        print(
            f"{work:16} {who:22} {fit.seconds:8.3f} s {fit.gb:6.2f} GB"
            f"   objective {objective:11.3f}   ARI {ari:.3f}",
            flush=True,
        )
        return fit

    def digits(self) -> Iterator[Target]:
        work = ("digits", generators.digits(), 24.55)
        lloyd, refined = self._ours(*work), self._ours(*work, solver="refined")
        for peer, bound in (("KKMeans", 10), ("tslearn", 30)):
            yield f"speed over {peer}", self._fit(*work, peer).seconds / lloyd.seconds, ">=", bound
        yield "time of refined over lloyd", refined.seconds / lloyd.seconds, "<=", 4
        models = (
            KernelKMeans(10, h=24.55, solver="refined", random_state=s) for s in range(0, 100, 10)
        )
        reached = sum(model.fit(work[1].X).inertia_ <= 1109.92 for model in models)
        yield "refined fits, of 10, that reach 1109.92", reached, ">=", 9

    def blobs(self) -> Iterator[Target]:
        work = ("blobs 10,000", generators.blobs(10_000, 0, 1.0, 16, 10), 15.8)
        ours = self._ours(*work)
        for peer, bound in (("Nystroem+KMeans", 1), ("KKMeans", 80)):
            yield f"speed over {peer}", self._fit(*work, peer).seconds / ours.seconds, ">=", bound
        yield "peak memory over the matrix", ours.gb / 0.8, "<=", 1.25

    def suite(self) -> Iterator[Target]:
        if self.folder is None:
            print("suite: skipped. Give a folder of labelled CSV files: make bench suite=DIR")
            return
        seconds, as_good = {"refined": 0.0, "lloyd": 0.0}, []
        for _, X, y in labelled_sets(self.folder):
            h, found = np.median(pdist(X)) / 2, {}
            for solver, restarts in (("refined", 10), ("lloyd", 100)):
                began = perf_counter()
                model = KernelKMeans(int(y.max()) + 1, h=h, solver=solver, n_init=restarts)
                found[solver] = model.fit(X).inertia_
                seconds[solver] += perf_counter() - began
            as_good.append(not is_lower(found["lloyd"], found["refined"]))
        print(
            f"suite: refined x 10 {seconds['refined']:.1f} s, lloyd x 100 {seconds['lloyd']:.1f} s"
        )
        wanted = np.ceil(len(as_good) * 25 / 27)
        yield f"sets, of {len(as_good)}, where refined is as low", sum(as_good), ">=", wanted
        yield "time of refined over lloyd", seconds["refined"] / seconds["lloyd"], "<=", 1

    def streamed(self) -> Iterator[Target]:
        ours = self._ours("rings 60,000", generators.circles(60_000, 5, 0, 3), 1, memory=1)
        yield "ARI", ours.ari, ">=", 1
        yield "peak GB", ours.gb, "<=", 1.5

    def million(self) -> Iterator[Target]:
        work = ("rings 1,000,000", generators.circles(1_000_000, 5, 0, 3), 1.0)
        ours, peer = self._ours(*work, n_landmarks=300), self._fit(*work, "Nystroem+KMeans")
        yield "ARI", ours.ari, ">=", 1
        yield "peak GB", ours.gb, "<=", 1.5
        yield "speed over Nystroem+KMeans", peer.seconds / ours.seconds, ">=", 10

    def growth(self) -> Iterator[Target]:
        for n in (2500, 5000, 20_000, 40_000):
            self._ours(f"blobs {n:,}", generators.blobs(n, 0, 1.0, 16, 10), 15.8)
        for n in (10_000, 100_000):
            self._ours(f"rings {n:,}", generators.circles(n, 5, 0, 3), 1, n_landmarks=300)
        yield from ()

    def _cluster(
        self, work: str, data: Dataset, *ways: tuple[str, str]
    ) -> list[tuple[float, float]]:
        """Return the whole command's seconds and peak GB, for each version and its words."""
        found = []
        with TemporaryDirectory() as scratch:
            np.savetxt(Path(scratch, "points.csv"), data.X, "%.6f", ",")

            def timed(number: int, name: str, words: str) -> tuple[float, bytes, float]:
                line = f"cluster points.csv {words} cache=false out={number}"
                return _timed(scratch, line, **self._python(name)[1])

            turns = [[timed(number, *way) for number, way in enumerate(ways)] for _ in range(3)]
            for number, (name, words) in enumerate(ways):
                runs = [turn[number] for turn in turns]
                labels = pd.read_csv(Path(scratch, str(number), "labels.csv"))["cluster"].to_numpy()
                seconds, gb = (
                    float(np.median([run[0] for run in runs])),
                    max(run[2] for run in runs),
                )
                ari = np.nan if data.y is None else adjusted_rand_index(data.y, labels)
                who = f"{name} cluster {words}"
                print(
                    f"{work:16} {who:22} {seconds:8.3f} s {gb:6.2f} GB   ARI {ari:.3f}", flush=True
                )
                found.append((seconds, gb))
        return found

    def cluster(self) -> Iterator[Target]:
        ways = ("released", "k=2"), ("kkexp", "k=2")
        before, now = self._cluster("moons 1,000", generators.moons(1000, 0, 0.1), *ways)
        self.slowdowns["moons 1,000"] = now[0] / before[0]
        for n in (200_000, 2000):
            work, data = f"blobs {n:,}", generators.blobs(n, 0, 2.0, 10, 5)
            before, given, auto = self._cluster(
                work, data, ("released", "k=5"), ("kkexp", "k=5"), ("kkexp", "")
            )
            yield f"{work}: speed with k, over released", before[0] / given[0], ">=", 1.5
            yield f"{work}: time without k, over released with", auto[0] / before[0], "<=", 2
            yield f"{work}: peak GB", max(given[1], auto[1]), "<=", 1.5
        data = generators.blobs(2000, 0, 2.0, 1000, 5)
        wide = self._cluster("1,000 columns", data, ("kkexp", "k=5"), ("kkexp", ""))
        for what, (seconds, gb), narrow in zip(
            ("with k", "without"), wide, (given, auto), strict=True
        ):
            yield f"1,000 columns, {what}: time over 10 columns", seconds / narrow[0], "<=", 2
            yield f"1,000 columns, {what}: peak GB", gb, "<=", 1.5

    def proof(self) -> Iterator[Target]:
        for (work, ratio), bound in zip(against_cvxpy(self.peers), (100, 20), strict=True):
            yield f"{work}: speed over CVXPY with SCS", ratio, ">=", bound

    def sweep(self) -> Iterator[Target]:
        line = "dataset=digits h=range(12,36,1) seeds=150"
        with TemporaryDirectory() as scratch:
            one, table, _ = _timed(scratch, f"{line} cache=false", OMP_NUM_THREADS="1")
            two, same, _ = _timed(scratch, f"{line} cache=false jobs=2")
            released = self._python("released")[1]
            self.slowdowns["jobs=2"] = (
                two / _timed(scratch, f"{line} cache=false jobs=2", **released)[0]
            )
            with _start(scratch, f"{line} jobs=2") as killed:
                sleep(two / 2)
                killed.kill()
            kept = {f: f.stat().st_ino for f in Path(scratch, "outputs", ".cache").glob("[!.]*")}
            rest, resumed, _ = _timed(scratch, f"{line} jobs=2")
            repeated = sum(file.stat().st_ino != inode for file, inode in kept.items())
        print(
            f"sweep: {one:.1f} s on one thread, {two:.1f} s with jobs=2; killed after "
            f"{len(kept)} of 24 cells, it ends in {rest:.1f} s"
        )
        yield "seconds on one thread", one, ">=", 20
        yield "speed with jobs=2", one / two, ">=", 1.7
        yield "tables that differ", (same != table) + (resumed != table), "<=", 0
        yield "finished cells that were repeated", repeated, "<=", 0


def _start(folder: str, line: str, **env: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "kkexp", *line.split()]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | env, stdout=subprocess.PIPE, stderr=DEVNULL
    )


def _timed(folder: str, line: str, **env: str) -> tuple[float, bytes, float]:
    """Return a command's seconds, what it printed, and its peak GB, looked at every 20 ms."""
    began, process, peak = perf_counter(), _start(folder, line, **env), 0
    watched = psutil.Process(process.pid)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, watched.memory_info().rss)
        with suppress(subprocess.TimeoutExpired):
            printed = process.communicate(timeout=0.02)[0]
            break
    if process.returncode:
        raise SystemExit(f"kkexp {line} failed.")
    return perf_counter() - began, printed, peak / 1e9


def main() -> None:
    works = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has KKMeans and tslearn")
    parser.add_argument("--released", type=Path, required=True, help="an earlier kkexp's tree")
    parser.add_argument("--suite", type=Path, help="a folder of labelled CSV files")
    parser.add_argument("--only", nargs="+", choices=works, default=works)
    arguments = parser.parse_args()
    bench, rows = Bench(arguments.peers, arguments.released, arguments.suite), []
    for work in arguments.only:
        bench.slowdowns = {}
        targets = list(getattr(bench, work)())
        targets += [(f"{n}: time over released", v, "<=", 1.15) for n, v in bench.slowdowns.items()]
        for what, value, side, bound in targets:
            met = value >= bound if side == ">=" else value <= bound
            rows.append([work, what, f"{value:.3g}", f"{side} {bound:g}", "yes" if met else "NO"])
    print(
        "\n" + tabulate(rows, ["work", "measure", "value", "target", "met"], disable_numparse=True)
    )


if __name__ == "__main__":
    main()
