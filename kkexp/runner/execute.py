"""Cells to runs."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from kkexp.config.settings import Settings
from kkexp.core.problem import batch_size
from kkexp.errors import InputError
from kkexp.parallel.workers import Lost, workers
from kkexp.runner.cache import Cache
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.task import Task, joined

log = logging.getLogger("kkexp")


def _seed_blocks(cell: Cell, n: int, parts: int) -> list[range]:
    """Cut a large cell's seeds between the core's batches, so that no run's arithmetic changes."""
    seeds, batch = cell.seeds, batch_size(n, cell.settings.get("k", 1))
    if n * n * len(seeds) < 2e7:
        return [seeds]
    size = batch * -(-len(seeds) // (batch * parts))
    return [seeds[first : first + size] for first in range(0, len(seeds), size)]


def _progress(items: Iterable[Any], total: int, name: str) -> Any:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, name, total, leave=False, unit="cell", delay=0.5)


def execute(plan: Plan, cells: list[Cell], options: Settings) -> ExperimentResult:
    """Run each of the cells that the cache does not have. `plan.check_data` must have passed.

    The option `cache` is the user's true or false, or else "default" where the command uses it.
    """
    cache = Cache(plan, vouches=options["cache"] is True) if options.get("cache") else None
    results = []
    for cell in cells:
        data = plan.data(cell)
        blank = CellResult(cell, len(data.X), len(data.classes), data.digest)
        results.append(cache.filled(blank) if cache else blank)
    todo = [index for index, one in enumerate(results) if not one.runs]
    if cached := len(cells) - len(todo):
        log.info("%d of %d cells from the cache, %d to compute", cached, len(cells), len(todo))
    if cache and cache.withheld:
        log.info(
            "%d cells of your own method are computed again, since a file that it reads may have "
            "changed. To resume from the cache instead, give cache=true",
            cache.withheld,
        )

    with workers(options.get("jobs", 1), options.get("scheduler")) as pool:
        parts = 1 if not todo or len(todo) >= 4 * pool.count else pool.count
        blocks = {
            (index, block[0]): block
            for index in todo
            for block in _seed_blocks(cells[index], results[index].n_points, parts)
        }
        share = pool.share(plan.experiment.memory, len(blocks))

        def task(key: tuple[int, int]) -> Task:
            blank, data = results[key[0]], plan.data(cells[key[0]])
            algorithm = plan.algorithm(blank.cell)
            return Task(blank, algorithm, data.X, data.y, blocks[key], plan.recorded_scores, share)

        expected = Counter(index for index, _ in blocks)
        arrived: dict[int, dict[int, CellResult]] = {index: {} for index in todo}
        stream = pool.run(list(blocks), task)
        for (index, first), part in _progress(stream, len(blocks), plan.experiment.name):
            arrived[index][first] = (
                replace(results[index], error=part.reason) if isinstance(part, Lost) else part
            )
            if len(arrived[index]) == expected[index]:
                results[index] = joined([one for _, one in sorted(arrived.pop(index).items())])
                if cache:
                    cache.keep(results[index])

    if all(one.bad_input for one in results):
        raise InputError(str(results[0].error))
    result = ExperimentResult(plan.experiment, results)
    _warn(result)
    return result


def _warn(result: ExperimentResult) -> None:
    runs = [(one.cell.settings, run) for one in result.finished for run in one.runs]
    stopped = sum(run["converged"] is False and cell["max_iter"] > 0 for cell, run in runs)
    short = sum(run["clusters"] < cell.get("k", 0) for cell, run in runs)
    over = sum(run["clusters"] > cell.get("k", run["clusters"]) for cell, run in runs)
    messages = [text for one in result.finished for text in one.warnings]
    if stopped:
        messages.append(f"{stopped} of {len(runs)} runs reached max_iter and have not converged")
    if short:
        messages.append(f"{short} of {len(runs)} runs found fewer than k clusters")
    if over:
        messages.append(f"{over} of {len(runs)} runs found more than k clusters: k was ignored")
    for message in dict.fromkeys(messages):
        log.warning("%s: %s", result.experiment.name, message)
    for failure in result.failures:
        log.error("%s: %s", result.experiment.name, failure)
