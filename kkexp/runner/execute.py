"""Run a plan's cells: take what the cache has, and cut the rest into tasks for the workers."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kkexp.config.settings import Settings, arguments_for
from kkexp.core.problem import restarts_per_batch
from kkexp.errors import InputError
from kkexp.runner.cache import Cache
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.proofs import ProofBatch
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.task import Task, joined
from kkexp.runner.user_functions import UserResultError, require_same_matrix
from kkexp.runner.workers.pool import Batch, Pool, run_batches, workers
from kkexp.runner.workers.transport import Lost

log = logging.getLogger("kkexp")

MIN_WORK_TO_SPLIT = 2e7
"""Under this many points² times seeds, a cell costs less than to set it up on a second worker."""

CELLS_PER_WORKER = 4
"""With so many cells for each worker, whole cells spread evenly enough, and none is split."""


def execute(plan: Plan, cells: list[Cell], options: Settings) -> ExperimentResult:
    """Return the runs of some cells, which must have passed `plan.load_and_check`."""
    with workers(options.get("jobs", 1), options.get("scheduler")) as pool:
        batch = RunBatch(plan, cells, options, pool)
        list(run_batches(pool, [batch], progress_label=plan.experiment.name))
    return batch.finish()


def execute_together(
    plans: Sequence[Plan], options: Settings
) -> Iterator[tuple[Plan, ExperimentResult]]:
    """Run and prove several plans in one queue of tasks, and yield each as soon as it is done.

    No worker waits for the last task of one experiment. Proofs are the longest tasks, so they
    lead the queue, and the runs that they start from come before it.
    """
    with workers(options.get("jobs", 1), options.get("scheduler")) as pool:
        queue: list[RunBatch | ProofBatch] = []
        runs = [RunBatch(plan, plan.cells, options, pool) for plan in plans]
        for batch in run_batches(pool, [batch for batch in runs if batch.plan.experiment.prove]):
            proofs = ProofBatch(batch.plan, batch.finish(), options)
            if proofs.fits(pool):
                queue.append(proofs)
            else:
                list(run_batches(Pool(), [proofs]))
                yield proofs.plan, proofs.finish()
        queue += [batch for batch in runs if not batch.plan.experiment.prove]
        for finished_batch in run_batches(pool, queue):
            yield finished_batch.plan, finished_batch.finish()


class RunBatch(Batch[tuple[int, range], CellResult]):
    """The tasks of the cells that the cache lacks. A key is a cell's place, and some seeds."""

    def __init__(self, plan: Plan, cells: list[Cell], options: Settings, pool: Pool) -> None:
        self.plan = plan
        self.recorded_scores = plan.recorded_scores
        registered = plan.experiment.registered_scores
        score_code = [score.function for score in self.recorded_scores if score.name in registered]
        self.cache = Cache.of(plan, options, plan.requested_scores, score_code)
        self.results = [self._cached_or_blank(cell) for cell in cells]
        places = [place for place, result in enumerate(self.results) if not result.runs]
        self._log_cache_use(len(places))

        n_parts = 1
        if places and len(places) < CELLS_PER_WORKER * pool.count:
            n_parts = pool.count
        self._parts: dict[int, dict[range, CellResult | None]] = {
            place: dict.fromkeys(self._split_seeds(self.results[place], n_parts))
            for place in places
        }
        self.keys = [(place, seeds) for place, parts in self._parts.items() for seeds in parts]
        self.memory = pool.share(plan.experiment.memory, len(self.keys))

    def _cached_or_blank(self, cell: Cell) -> CellResult:
        data = self.plan.data(cell)
        blank = CellResult(cell, data.n_points, len(data.classes), data.digest)
        return self.cache.read_runs(blank) if self.cache else blank

    def _log_cache_use(self, n_to_compute: int) -> None:
        n_cells = len(self.results)
        if n_cached := n_cells - n_to_compute:
            log.info(
                "%d of %d cells from the cache, %d to compute", n_cached, n_cells, n_to_compute
            )
        if self.cache and self.cache.withheld:
            log.info(
                "%d cells of your own code are computed again, since a file that it reads may have "
                "changed. To resume from the cache instead, give cache=true",
                self.cache.withheld,
            )

    def _split_seeds(self, blank: CellResult, n_parts: int) -> list[range]:
        """Cut a large cell's seeds where the core's batches end, so that no run changes."""
        cell, n = blank.cell, blank.n_points
        seeds = cell.seeds
        if n * n * len(seeds) < MIN_WORK_TO_SPLIT or not self.plan.algorithm(cell).splits_seeds:
            return [seeds]
        step = restarts_per_batch(n, cell.settings.get("k", 1))
        size = step * math.ceil(len(seeds) / (step * n_parts))
        return [seeds[first : first + size] for first in range(0, len(seeds), size)]

    def task(self, key: tuple[int, range]) -> Task:
        place, seeds = key
        blank = self.results[place]
        algorithm, data = self.plan.algorithm(blank.cell), self.plan.data(blank.cell)
        return Task(blank, algorithm, data.for_worker(), seeds, self.recorded_scores, self.memory)

    def collect(self, key: tuple[int, range], value: CellResult | Lost) -> None:
        place, seeds = key
        if isinstance(value, Lost):
            value = replace(self.results[place], error=value.reason)
        self._parts[place][seeds] = value
        arrived = [part for part in self._parts[place].values() if part]
        if len(arrived) == len(self._parts[place]):
            del self._parts[place]
            self.results[place] = joined(arrived)
            if self.cache:
                self.cache.write_runs(self.results[place])

    def finish(self) -> ExperimentResult:
        """Return the result, and log its warnings and failures."""
        if all(result.bad_input for result in self.results):
            raise InputError(str(self.results[0].error))
        result = ExperimentResult(self.plan.experiment, self.results)
        _fail_cells_of_unrepeatable_kernels(result)
        for message in _warnings(result):
            log.warning("%s: %s", result.experiment.name, message)
        for failure in result.failures:
            log.error("%s: %s", result.experiment.name, failure)
        return result


def _fail_cells_of_unrepeatable_kernels(result: ExperimentResult) -> None:
    """Fail the cells that should share a registered kernel's matrix, if theirs differ."""
    groups = defaultdict(list)
    for cell_result in result.finished:
        if cell_result.kernel_sketch:
            settings = cell_result.cell.settings
            arguments = repr(sorted(arguments_for("kernel", settings).items()))
            groups[settings["kernel"], arguments, cell_result.data_digest].append(cell_result)
    for (kernel, _, _), group in groups.items():
        try:
            for cell_result in group[1:]:
                require_same_matrix(kernel, group[0].kernel_sketch, cell_result.kernel_sketch)
        except UserResultError as error:
            for cell_result in group:
                result.fail(cell_result, str(error))


def _warnings(result: ExperimentResult) -> list[str]:
    messages = []
    n_runs = n_unconverged = n_fewer = n_more = 0
    for cell_result in result.finished:
        messages += cell_result.warnings
        settings = cell_result.cell.settings
        for run in cell_result.runs:
            k = settings.get("k", run["clusters"])
            n_runs += 1
            if run["converged"] is False and settings.get("max_iter", 0) > 0:
                n_unconverged += 1
            if run["clusters"] < k:
                n_fewer += 1
            if run["clusters"] > k:
                n_more += 1
    if n_unconverged:
        messages.append(f"{n_unconverged} of {n_runs} runs reached max_iter and have not converged")
    if n_fewer:
        messages.append(f"{n_fewer} of {n_runs} runs found fewer than k clusters")
    if n_more:
        messages.append(f"{n_more} of {n_runs} runs found more than k clusters: k was ignored")
    return list(dict.fromkeys(messages))
