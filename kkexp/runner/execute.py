"""Cells to runs."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from kkexp.core.machine import GB, free_bytes
from kkexp.core.method import Method
from kkexp.core.problem import batch_size
from kkexp.errors import InputError
from kkexp.runner.algorithms import method_of
from kkexp.runner.cache import Cache
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.settings import Settings
from kkexp.runner.task import Outcome, Task
from kkexp.runner.workers import Key, workers

T = TypeVar("T")
log = logging.getLogger("kkexp")


@dataclass
class Finished:
    """A cell that has run."""

    cell: Cell
    outcome: Outcome
    n_points: int
    n_classes: int
    data_digest: str

    @property
    def method(self) -> Method:
        """The core's options, with the bandwidth that h=auto chose."""
        chosen = self.outcome.records[0].get("h_chosen")
        return method_of(self.cell.settings | ({"h": chosen} if chosen else {}))


@dataclass
class Results:
    """A plan's finished cells, in its order, and a message for each that failed."""

    plan: Plan
    finished: list[Finished]
    failures: list[str]


def _seed_blocks(cell: Cell, n: int, parts: int) -> list[range]:
    """Cut a large cell's seeds between the core's batches, so that no run's arithmetic changes."""
    seeds, batch = cell.seeds, batch_size(n, cell.settings.get("k", 1))
    if n * n * len(seeds) < 2e7:
        return [seeds]
    size = batch * -(-len(seeds) // (batch * parts))
    return [seeds[first : first + size] for first in range(0, len(seeds), size)]


def _progress(items: Iterable[T], total: int, name: str) -> Iterator[T]:
    if not sys.stderr.isatty():
        return iter(items)
    from tqdm import tqdm

    return iter(tqdm(items, name, total, leave=False, unit="cell", delay=0.5))


def execute(plan: Plan, scores: tuple[str, ...], options: Settings) -> Results:
    """Run every cell that the cache does not have. `plan.check_data` must have passed."""
    cells, cache = plan.cells, Cache() if options.get("cache") else None
    facts, paths, outcomes = [], {}, {}
    for index, cell in enumerate(cells):
        data = plan.data(cell)
        facts.append((len(data.X), len(data.classes), data.digest))
        if cache and (path := cache.path(cell, data.digest, scores)):
            paths[index] = path
            if found := cache.read(path):
                outcomes[index] = found
    todo = [index for index in range(len(cells)) if index not in outcomes]
    if outcomes:
        log.info(
            "%d of %d cells from the cache, %d to compute", len(outcomes), len(cells), len(todo)
        )

    with workers(options.get("jobs", 1), options.get("scheduler")) as pool:
        parts = 1 if len(todo) >= 4 * pool.count else pool.count
        blocks = {
            (index, block[0]): block
            for index in todo
            for block in _seed_blocks(cells[index], facts[index][0], parts)
        }
        memory = plan.experiment.memory
        if memory is None and pool.count > 1 and "scheduler" not in options:
            memory = free_bytes() / 2 / GB
        share = memory and memory / max(1, min(pool.sharing, len(blocks)))

        def task(key: Key) -> Task:
            cell, data = cells[key[0]], plan.data(cells[key[0]])
            return Task(
                key, cell.algorithm, cell.settings, data.X, data.y, blocks[key], scores, share
            )

        expected = Counter(index for index, _ in blocks)
        arrived: dict[int, dict[int, Outcome]] = {index: {} for index in todo}
        stream = pool.run(list(blocks), task)
        for (index, first), part in _progress(stream, len(blocks), plan.experiment.name):
            arrived[index][first] = part
            if len(arrived[index]) == expected[index]:
                outcomes[index] = Outcome.joined([p for _, p in sorted(arrived.pop(index).items())])
                if cache and index in paths:
                    cache.write(paths[index], outcomes[index])

    if all(outcome.bad_input for outcome in outcomes.values()):
        raise InputError(str(outcomes[0].error))
    keys = plan.keys(cells) or ["algorithm"]
    results = Results(
        plan,
        [Finished(c, outcomes[i], *facts[i]) for i, c in enumerate(cells) if not outcomes[i].error],
        [f"{c.label(keys)} failed: {e}" for i, c in enumerate(cells) if (e := outcomes[i].error)],
    )
    _warn(results)
    return results


def _warn(results: Results) -> None:
    runs = [(done.cell.settings, run) for done in results.finished for run in done.outcome.records]
    stopped = sum(run["converged"] is False and cell["max_iter"] > 0 for cell, run in runs)
    short = sum(run["clusters"] < cell.get("k", 0) for cell, run in runs)
    messages = [text for done in results.finished for text in done.outcome.warnings]
    if stopped:
        messages.append(f"{stopped} of {len(runs)} runs reached max_iter and have not converged")
    if short:
        messages.append(f"{short} of {len(runs)} runs found fewer than k clusters")
    for message in dict.fromkeys(messages):
        log.warning("%s: %s", results.plan.experiment.name, message)
    for failure in results.failures:
        log.error("%s: %s", results.plan.experiment.name, failure)
