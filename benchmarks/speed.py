"""kkexp beside its peers and its last release: time, memory and result. Run by `make bench`."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from tabulate import tabulate

from benchmarks import commands, fits
from benchmarks.measure import Setup, Target
from benchmarks.optima import solve_optima
from benchmarks.proof import against_cvxpy
from benchmarks.search import against_hg_means

WORKLOADS: dict[str, Callable[[Setup], Iterator[Target]]] = {
    "digits": fits.digits,
    "blobs": fits.blobs,
    "suite": fits.suite,
    "streamed": fits.streamed,
    "million": fits.million,
    "growth": fits.growth,
    "proof": against_cvxpy,
    "search": against_hg_means,
    "optima": solve_optima,
    "tables": commands.tables,
    "cluster": commands.cluster,
    "pivot": commands.pivot,
    "sweep": commands.sweep,
}


def main() -> None:
    """Run the workloads, and end with a table of their targets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has KKMeans and tslearn")
    parser.add_argument("--released", type=Path, required=True, help="an earlier kkexp's tree")
    parser.add_argument("--suite", type=Path, help="a folder of labelled CSV files")
    parser.add_argument("--mssc", type=Path, help="a folder of plain k-means problems")
    parser.add_argument("--only", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    arguments = parser.parse_args()
    if not (arguments.released / "kkexp" / "__init__.py").is_file():  # Python would import this one
        parser.error(f"{arguments.released} holds no kkexp. Delete it, and run `make bench` again.")
    setup = Setup(arguments.peers, arguments.released, arguments.suite, arguments.mssc)

    rows = []
    for name in arguments.only:
        for target in WORKLOADS[name](setup):
            verdict = "yes" if target.is_met else "NO"
            rows.append([name, target.measure, f"{target.value:.3g}", target.bound, verdict])
    headings = ["work", "measure", "value", "target", "met"]
    print("\n" + tabulate(rows, headings, disable_numparse=True))


if __name__ == "__main__":
    main()
