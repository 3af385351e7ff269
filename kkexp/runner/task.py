"""A task: some seeds of one cell. It carries its data, so a worker needs no shared disk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from kkexp.config.settings import Settings
from kkexp.core.points import Points
from kkexp.core.problem import Run
from kkexp.core.scores import Score, measure
from kkexp.core.ties import is_lower
from kkexp.data.dataset import Dataset
from kkexp.errors import NO_MEMORY, InputError
from kkexp.runner.algorithms import Algorithm, KMeans, Setup
from kkexp.runner.results import CellResult
from kkexp.runner.user_functions import UserResultError, require_same_matrix, sketch_of
from kkexp.runner.workers.task_warnings import caught_warnings
from kkexp.runner.workers.transport import described


@dataclass
class Task:
    """The result to fill in, the seeds to run, and the scores to record."""

    blank: CellResult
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

    @property
    def _is_timed(self) -> bool:
        return any(score.name == "time" for score in self.scores)

    def _run(self) -> CellResult:
        settings = self.blank.cell.settings
        began = perf_counter()
        X = self.algorithm.input_of(self.data.X, settings)
        input_seconds = perf_counter() - began
        setup, setup_seconds = self._set_up(X)
        y = self.data.y
        true_objective = np.nan if y is None or y.min() < 0 else setup.objective(y)
        result = replace(self.blank, runs=[])
        if isinstance(self.algorithm, KMeans) and self.algorithm.user_kernel:
            result.kernel_sketch = sketch_of(X)
        least_objective = np.nan
        for seed, (run, seconds) in zip(self.seeds, self._solve(setup), strict=True):
            record = setup.chosen | self._record(seed, run, true_objective)
            if self._is_timed:
                record["time"] = input_seconds + setup_seconds + seconds
            result.runs.append(record)
            if seed == self.seeds[0] or is_lower(run.objective, least_objective):
                result.labels, least_objective = run.labels, run.objective
        return result

    def _set_up(self, X: Points) -> tuple[Setup, float]:
        """Do the work that the seeds share, and return its seconds too."""
        settings = self.blank.cell.settings
        if self._is_timed:  # once untimed, so that imports and first-call costs are not counted
            next(self.algorithm.set_up(X, settings, self.memory).solve(self.seeds[:1]))
        began = perf_counter()
        setup = self.algorithm.set_up(X, settings, self.memory)
        return setup, perf_counter() - began

    def _solve(self, setup: Setup) -> Iterator[tuple[Run, float]]:
        """Yield each run and its seconds. Unless they are timed, seeds advance together."""
        if not self._is_timed:
            yield from ((run, np.nan) for run in setup.solve(self.seeds))
            return
        for seed in self.seeds:
            began = perf_counter()
            run = next(setup.solve([seed]))
            yield run, perf_counter() - began

    def _record(self, seed: int, run: Run, true_objective: float) -> Settings:
        points = None if self.data.is_kernel_matrix else self.data.X
        return {
            "seed": seed,
            "objective": run.objective,
            "objective_true": true_objective,
            **measure(self.scores, points, self.data.y, run.labels, self.blank.cell.settings),
            "iterations": run.rounds,
            "converged": run.converged,
            "clusters": int(np.count_nonzero(np.bincount(run.labels))),
        }


def input_as_run(algorithm: Algorithm, data: Dataset, result: CellResult) -> Points:
    """Return what a finished cell clustered. Raises UserResultError if its kernel gives another."""
    settings = result.settings_as_run
    X = algorithm.input_of(data.X, settings)
    if result.kernel_sketch:
        require_same_matrix(settings["kernel"], result.kernel_sketch, sketch_of(X))
    return X


def joined(parts: list[CellResult]) -> CellResult:
    """Join the results of a cell's tasks, given in the order of their seeds."""
    for part in parts:
        if part.error:
            return part
    result = replace(parts[0], runs=[run for part in parts for run in part.runs])
    part_of_run = [part for part in parts for _ in part.runs]
    result.labels = part_of_run[result.best].labels
    result.warnings = list(dict.fromkeys(text for part in parts for text in part.warnings))
    result.seconds = sum(part.seconds for part in parts)
    return result
