"""Generate sets, fit the default rule's weights on them, and write those into the package.

Then print the table for README.md here, of what is lost without each candidate and measure.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from tabulate import tabulate

from kkexp.clustering.rule.score import FILE, Weights
from kkexp.core.threads import load_scipy_blas, one_blas_thread
from rule_fitting.ablation import ablation_table
from rule_fitting.evidence import fit_evidence, fit_structure, searched
from rule_fitting.examples import FAMILIES, Example, SetName, by_regime, example
from rule_fitting.score import fit_score

SETS = 900
"""Of each group: tables, shapes, and sets with no clusters. Far more would take over an hour."""

PLAIN_SHARE = 0.1
"""The plain sets are only this share as many, since they are rare in use and much alike."""

Item = TypeVar("Item")
Output = TypeVar("Output")


def in_parallel(work: Callable[[Item], Output], items: list[Item], jobs: int) -> list[Output]:
    """Map on so many processes, and count the items on stderr."""
    if jobs == 1:
        return _counted(map(work, items), len(items))
    with ProcessPoolExecutor(jobs) as processes:
        return _counted(processes.map(work, items), len(items))


def _counted(outputs: Iterable[Output], total: int) -> list[Output]:
    finished = []
    for output in outputs:
        finished.append(output)
        if len(finished) % 100 == 0:
            print(f"{len(finished)} of {total}", file=sys.stderr)
    return finished


def fit_weights(examples: list[Example]) -> dict[str, Weights]:
    """Fit the score on the sets with classes, and then the evidence on its winners in all sets."""
    weights = {}
    for regime, members in by_regime(examples).items():
        clarity, score = fit_score([entry for entry in members if entry.k > 1])
        weights[regime] = Weights(
            clarity=clarity, score=score, evidence={}, structure={}, needed={}
        )
        sets = [searched(entry, weights) for entry in members]
        fitted, needed = weights[regime], weights[regime]["needed"]
        fitted["evidence"], needed["evidence"] = fit_evidence(sets, regime)
        fitted["structure"], needed["structure"] = fit_structure(sets)
    return weights


def main(arguments: list[str] | None = None) -> None:
    """Run the command."""
    parser = argparse.ArgumentParser("python -m rule_fitting", description=__doc__)
    parser.add_argument("--sets", type=int, default=SETS, help="of tables, of shapes and of nulls")
    parser.add_argument("--jobs", type=int, default=2, help="processes that measure the sets")
    parser.add_argument("--out", type=Path, default=FILE, help="where the weights go")
    parser.add_argument(
        "--cache", type=Path, help="a folder for measured sets; empty it if a measure changes"
    )
    parser.add_argument("--no-table", action="store_true", help="skip the table of losses")
    options = parser.parse_args(arguments)
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)

    counts = dict.fromkeys(FAMILIES, options.sets) | {"plain": round(PLAIN_SHARE * options.sets)}
    names = [
        SetName(group, number)
        for number in range(options.sets)
        for group in FAMILIES
        if number < counts[group]
    ]
    examples = in_parallel(partial(example, cache=options.cache), names, options.jobs)
    examples = [entry for entry in examples if entry.candidates]  # all rows may be the same
    load_scipy_blas()
    with one_blas_thread():
        options.out.write_text(json.dumps(fit_weights(examples), indent=2) + "\n")
        print(f"Wrote {options.out}.", flush=True)
        if not options.no_table:
            losses = ablation_table([entry for entry in examples if entry.k > 1])
            print(tabulate(losses, "keys", "pipe", floatfmt="z.3f"))


if __name__ == "__main__":
    main()
