"""Run an experiment: plan its cells, run their seeds, and print and write its tables."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import repeat
from pathlib import Path
from time import perf_counter

import numpy as np

from kkexp.config import registry
from kkexp.config.configs import Config, Configs
from kkexp.config.overrides import Options, Overrides
from kkexp.config.settings import Settings
from kkexp.config.user_functions import sketch_of
from kkexp.core.partitions import restarts_per_batch
from kkexp.core.problem import Run
from kkexp.core.scores import Score, measure
from kkexp.core.ties import is_lower
from kkexp.data.account import log_readings
from kkexp.data.dataset import Dataset
from kkexp.errors import NO_MEMORY, InputError, UserResultError, described
from kkexp.render.table import Table
from kkexp.runner.algorithms import Algorithm, KMeans, Setup
from kkexp.runner.cache import Cache
from kkexp.runner.cells import Cell, Plan, refuse_or_drop_unused
from kkexp.runner.clusterer import Clusterer
from kkexp.runner.datasets import Datasets
from kkexp.runner.experiment import load, with_proving
from kkexp.runner.folder import RUNS, write_result
from kkexp.runner.paper.comparison import terminal_text
from kkexp.runner.paper.published import read_published, scores_needed
from kkexp.runner.paper.sweep_page import page_and_figures
from kkexp.runner.proofs import ProofBatch, prove_cells
from kkexp.runner.results import CellResult, ExperimentResult, RunRecord, joined
from kkexp.runner.tables.build import tables_of
from kkexp.runner.tables.options import (
    check_pivot,
    wanted_scores,
    warn_of_blank_columns,
    with_options,
    without_idle_keys,
)
from kkexp.runner.workers import Batch, Lost, Pool, caught_warnings, run_batches, workers
from kkexp.store.folder import Folder
from kkexp.store.manifest import CONFIG, Manifest, new_manifest
from kkexp.store.stored import folder_of

log = logging.getLogger("kkexp")

MIN_WORK_TO_SPLIT = 2e7
"""Under this many points² times seeds, a cell costs less than to set it up on a second worker."""

CELLS_PER_WORKER = 4
"""With so many cells for each worker, whole cells spread evenly enough, and none is split."""


def plan_experiments(
    configs: Configs, chosen: Sequence[Config], overrides: Overrides
) -> list[Plan]:
    """Plan experiments, and refuse bad input before any cell runs or any file is written."""
    if overrides.globs:
        overrides = _with_globs_as_sweeps(configs, chosen[0], overrides)
    plans = [make_plan(configs, config, overrides) for config in chosen]
    refuse_or_drop_unused(plans, chosen, overrides.settings)
    if overrides.options.prove_steps and not any(plan.experiment.prove for plan in plans):
        raise InputError("prove_steps= has no effect without prove=true. Give both.")
    for plan in plans:
        check_input(plan)
    return plans


def make_plan(configs: Configs, config: Config, overrides: Overrides) -> Plan:
    """Return a config's cells, with the scores that its tables need. No data is loaded."""
    options = overrides.options
    experiment = with_options(load(configs, config, overrides.settings), options)
    experiment = with_proving(experiment, options.prove, options.prove_gap)
    scores = wanted_scores(experiment)
    if options.published:
        scores += scores_needed(read_published(options.published), experiment)
    plan = Plan(experiment, tuple(dict.fromkeys(scores)))
    plan.experiment = without_idle_keys(experiment, [cell.settings for cell in plan.cells], options)

    files = plan.inputs()
    absent = sorted(str(file) for file in files if not file.exists())
    if absent and "dataset.path" not in overrides.settings:
        remedy = "Say where it is now, with dataset.path=FILE."
        if len(files) > 1 and "dataset.path" not in experiment.settings:
            remedy = "Put each file in its place."  # one dataset.path= would replace them all
        raise InputError(
            f"{config.file} reads {' and '.join(absent)}, and there is no such file. {remedy}"
        )
    if files and (stored := folder_of(config.file)):  # a folder's files are read as they were then
        entries = {file: stored.manifest.input_for(file) for file in files}
        plan.datasets.recorded = {file: entry for file, entry in entries.items() if entry}
    return plan


def check_input(plan: Plan) -> None:
    """Load the data, and refuse a cell or a pivot that cannot be made of it."""
    plan.load_and_check()
    is_labelled = any(plan.data(cell).y is not None for cell in plan.cells)
    check_pivot(plan.experiment, [cell.settings for cell in plan.cells], labelled=is_labelled)
    for name in sorted(plan.without_k):
        log.warning("'%s' takes no number of clusters, so k has no effect on it", name)
    of_files = plan.datasets.readings.values()
    log_readings([reading for readings in of_files for reading in readings.values()])


def folder_for(plan: Plan, out: Path | None, *, committed: bool = False) -> Folder:
    """Return a plan's folder, or refuse before any work one that cannot take its files."""
    tables = list(plan.experiment.tables)
    if plan.experiment.pivot:
        tables.append("pivot")
    names = [f"{name}.{ending}" for name in tables for ending in ("csv", "md", "tex")]
    folder = Folder(out, plan.experiment.name, committed)
    folder.check([CONFIG, RUNS, *names], plan.inputs())
    return folder


def run_experiment(
    plan: Plan,
    options: Options,
    command: str,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> ExperimentResult:
    """Compute a plan, write its folder if it has one, and `echo` its tables.

    The cache is a folder too, so by default only a run that writes files of its own uses it.
    """
    if options.cache is None and folder and not folder.committed:
        options = replace(options, cache="built-in only")
    result = compute(plan, options, command)
    present(result, lambda: plan, options, folder, echo)
    return result


def compute(plan: Plan, options: Options, command: str = "") -> ExperimentResult:
    """Run a plan's cells, and prove them if it says so. The result records the `command`."""
    result = run_cells(plan, options, command)
    if plan.experiment.prove:
        prove_cells(plan, result, options)
    return result


def run_cells(plan: Plan, options: Options, command: str = "") -> ExperimentResult:
    """Take what the cache has of a loaded plan's cells, and run the rest as `Task`s."""
    with workers(options.jobs, options.scheduler) as pool:
        batch = RunBatch(plan, options, command, pool)
        list(run_batches(pool, [batch], progress_label=plan.experiment.name))
    return batch.finish()


def present(
    result: ExperimentResult,
    get_plan: Callable[[], Plan],
    options: Options,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> None:
    """Make a result's tables, write its folder if it has one, and `echo` the tables.

    Only a figure of the data calls `get_plan`.
    """
    tables = tables_of(result)
    warn_of_blank_columns(result, tables, options)
    files = {}
    if folder:
        files = page_and_figures(result, get_plan, options, folder.place)
        files |= table_files(tables_of(result, repeatable=True) if folder.committed else tables)
        path = write_result(result, folder, files)
    if echo:
        echo(terminal_text(result.experiment.name, tables))
    if "report.html" in files:
        log.info("wrote report.html in %s", path)
    elif folder and not folder.committed:  # `kkexp tables` gives its own progress
        log.info("wrote %s", path)


def table_files(tables: Mapping[str, Table]) -> dict[str, bytes]:
    """Return each table as CSV, Markdown and LaTeX."""
    return {name: content for table in tables.values() for name, content in table.files().items()}


@dataclass
class Task:
    """Some seeds of one cell. It carries its data, so a worker needs no shared disk."""

    blank: CellResult  # the result to fill in
    algorithm: Algorithm
    data: Dataset
    seeds: range
    scores: list[Score]
    memory: float | None

    def __call__(self) -> CellResult:
        """Run. An error becomes a result, so that it cannot take the other cells with it."""
        began = perf_counter()
        try:
            with caught_warnings() as warnings:
                result = self._run()
        except InputError as error:
            return replace(self.blank, error=str(error), bad_input=True)
        except UserResultError as error:
            return replace(self.blank, error=str(error))
        except MemoryError:
            return replace(self.blank, error=NO_MEMORY)
        except (Exception, SystemExit) as error:
            return replace(self.blank, error=described(error))
        return replace(result, warnings=warnings, seconds=perf_counter() - began)

    def _run(self) -> CellResult:
        settings = self.blank.cell.settings
        is_timed = any(score.name == "time" for score in self.scores)
        began = perf_counter()
        X = self.algorithm.input_of(self.data.X, settings)
        shared_seconds = perf_counter() - began
        if is_timed:  # once untimed, so that imports and first-call costs are not counted
            next(self.algorithm.set_up(X, settings, self.memory).solve(self.seeds[:1]))
        began = perf_counter()
        setup = self.algorithm.set_up(X, settings, self.memory)
        shared_seconds += perf_counter() - began

        result = replace(self.blank, runs=[])
        if isinstance(self.algorithm, KMeans) and self.algorithm.user_kernel:
            result.kernel_sketch = sketch_of(X)
        points = None if self.data.is_kernel_matrix else self.data.X
        y = self.data.y
        true_objective = np.nan if y is None or y.min() < 0 else setup.objective(y)
        least_objective = np.nan
        runs = _solve(setup, self.seeds, is_timed=is_timed)
        for seed, (run, seconds) in zip(self.seeds, runs, strict=True):
            record = RunRecord(
                seed=seed,
                objective=run.objective,
                objective_true=true_objective,
                scores=measure(self.scores, points, y, run.labels, settings),
                iterations=run.rounds,
                converged=run.converged,
                clusters=int(np.count_nonzero(np.bincount(run.labels))),
                time=shared_seconds + seconds if is_timed else None,
                time_setup=shared_seconds if is_timed else None,
                chosen=setup.chosen,
            )
            result.runs.append(record)
            if seed == self.seeds[0] or is_lower(run.objective, least_objective):
                result.labels, least_objective = run.labels, run.objective
        return result


def _solve(setup: Setup, seeds: range, *, is_timed: bool) -> Iterator[tuple[Run, float]]:
    """Yield each run and its seconds. Unless they are timed, seeds advance together."""
    if setup.shared_run:
        outcome = _timed_run(setup, seeds[0]) if is_timed else (setup.shared_run(), np.nan)
        return repeat(outcome, len(seeds))
    if is_timed:
        return (_timed_run(setup, seed) for seed in seeds)
    return ((run, np.nan) for run in setup.solve(seeds))


def _timed_run(setup: Setup, seed: int) -> tuple[Run, float]:
    began = perf_counter()
    run = next(setup.solve([seed]))
    return run, perf_counter() - began


class RunBatch(Batch[tuple[int, range], CellResult]):
    """The tasks of the cells that the cache lacks. A key is a cell's place, and some seeds."""

    def __init__(self, plan: Plan, options: Options, command: str, pool: Pool) -> None:
        self.plan = plan
        self.manifest = _manifest(plan, command)
        self.recorded_scores = plan.recorded_scores
        score_code = [registry.find("score", name) for name in plan.experiment.registered_scores]
        self.cache = Cache(plan, options, plan.requested_scores, score_code)
        self.results = [self._cached_or_blank(cell) for cell in plan.cells]
        places = [place for place, result in enumerate(self.results) if not result.runs]
        self.cache.log_use(len(self.results) - len(places), len(self.results))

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
        return self.cache.read_runs(blank)

    def _split_seeds(self, blank: CellResult, n_parts: int) -> list[range]:
        """Cut a large cell's seeds where the core's batches end, so that no run changes."""
        cell, n = blank.cell, blank.n_points
        seeds = cell.seeds
        is_large = n * n * len(seeds) >= MIN_WORK_TO_SPLIT
        if not (is_large and self.plan.algorithm(cell).splits_seeds(cell.settings)):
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
            self.cache.write_runs(self.results[place])

    def finish(self) -> ExperimentResult:
        """Return the result, and log its warnings and failures."""
        if all(result.bad_input for result in self.results):
            raise InputError(str(self.results[0].error))
        result = ExperimentResult(self.plan.experiment, self.results, self.manifest)
        result.fail_unrepeatable_kernels()
        for message in result.warnings:
            log.warning("%s: %s", result.experiment.name, message)
        for failure in result.failures:
            log.error("%s: %s", result.experiment.name, failure)
        return result


def _manifest(plan: Plan, command: str) -> Manifest:
    """Record what is about to make a result: the code, the files, and how each was read."""
    manifest = new_manifest(command, plan.inputs(), registered=bool(plan.experiment.registered))
    inputs = []
    for entry in manifest.inputs:
        readings = plan.datasets.readings[Path(entry.path)]
        stored_form = {key: asdict(reading) for key, reading in readings.items()}
        inputs.append(replace(entry, readings=stored_form))
    return replace(manifest, inputs=tuple(inputs))


def compute_together(
    plans: Sequence[Plan], options: Options, command: str
) -> Iterator[tuple[Plan, ExperimentResult]]:
    """Run and prove several plans in one queue of tasks, and yield each as soon as it is done.

    No worker waits for the last task of one experiment. Proofs are the longest tasks, so they
    lead the queue, and the runs that they start from come before it.
    """
    with workers(options.jobs, options.scheduler) as pool:
        queue: list[RunBatch | ProofBatch] = []
        runs = [RunBatch(plan, options, command, pool) for plan in plans]
        for batch in run_batches(pool, [batch for batch in runs if batch.plan.experiment.prove]):
            proofs = ProofBatch(batch.plan, batch.finish(), options)
            if proofs.fits(pool):
                queue.append(proofs)
            else:
                list(run_batches(Pool(), [proofs]))
                yield proofs.plan, proofs.result
        queue += [batch for batch in runs if not batch.plan.experiment.prove]
        for ended in run_batches(pool, queue):
            yield ended.plan, ended.finish() if isinstance(ended, RunBatch) else ended.result


def run_on(data: Dataset, values: Settings, options: Options) -> ExperimentResult:
    """Run an experiment on prepared data in memory, and write nothing.

    `values` is what the experiment's YAML file would hold, but for a dataset. Of the settings that
    prepare data, only sample= applies.
    """
    config = Config(values.get("name", "data"), Path("<memory>"), values | {"dataset": "file"})
    experiment = load(Configs(), config, {})
    experiment.memory = options.memory or experiment.memory
    plan = Plan(experiment, wanted_scores(experiment), Datasets(given=data))
    plan.load_and_check()
    return run_cells(plan, options)


def _with_globs_as_sweeps(configs: Configs, config: Config, overrides: Overrides) -> Overrides:
    """Return the overrides with each glob as a sweep of what can run, and say what cannot."""
    sweeps: Settings = {}
    for group, glob in overrides.globs.items():
        sweeps[group] = []
        for name in glob.filter(sorted({*configs.files(group), *registry.names(group)})):
            try:
                _check_can_run(Plan(load(configs, config, overrides.settings | {group: name})))
            except InputError as error:
                log.info("skipped %s=%s: %s", group, name, error)
            else:
                sweeps[group].append(name)
        if not sweeps[group]:
            raise InputError(
                f"{group}={overrides.typed[group]} matches nothing that can run. See `kkexp list`."
            )
    return replace(overrides, settings=sweeps | overrides.settings, globs={})


def _check_can_run(plan: Plan) -> None:
    cell = plan.cells[0]
    algorithm = plan.algorithm(cell)
    if isinstance(algorithm, Clusterer):
        for name in algorithm.required:
            if name not in cell.settings and f"algorithm.{name}" not in cell.settings:
                raise InputError(f"it needs algorithm.{name}=.")
    plan.load_and_check()
