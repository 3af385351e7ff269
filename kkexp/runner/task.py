"""A task: some seeds of one cell. It carries its data, so a worker needs no shared disk."""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.problem import is_lower
from kkexp.errors import NO_MEMORY, InputError
from kkexp.parallel.workers import caught_warnings, described
from kkexp.runner.algorithms import Algorithm
from kkexp.runner.results import CellResult
from kkexp.runner.scores import Score, measure


@dataclass
class Task:
    """The result to fill in, the seeds to run, and the scores that some table wants."""

    blank: CellResult
    algorithm: Algorithm
    X: Floats
    y: Ints | None
    seeds: range
    scores: list[Score]
    memory: float | None

    def __call__(self) -> CellResult:
        """Run. An error becomes a result, so that it cannot take the other cells with it."""
        began = perf_counter()
        try:
            with caught_warnings() as caught:
                result = self._run()
        except InputError as error:
            return replace(self.blank, error=str(error), bad_input=True)
        except MemoryError:
            return replace(self.blank, error=NO_MEMORY)
        except (Exception, SystemExit) as error:
            return replace(self.blank, error=described(error))
        return replace(result, warnings=caught, seconds=perf_counter() - began)

    def _run(self) -> CellResult:
        settings, timed = (
            self.blank.cell.settings,
            any(score.name == "time" for score in self.scores),
        )
        if timed:  # once untimed, so that imports and first-call costs are not counted
            next(self.algorithm.solver(self.X, settings, self.memory).solve(self.seeds[:1]))
        began = perf_counter()
        solver = self.algorithm.solver(self.X, settings, self.memory)
        set_up = perf_counter() - began
        truth = np.nan if self.y is None or self.y.min() < 0 else solver.objective(self.y)
        runs = (next(solver.solve([s])) for s in self.seeds) if timed else solver.solve(self.seeds)
        result, least = replace(self.blank, runs=[]), np.nan
        for seed in self.seeds:
            began = perf_counter()
            run = next(runs)
            seconds = set_up + perf_counter() - began
            result.runs.append(
                {
                    **solver.chosen,
                    "seed": seed,
                    "objective": run.objective,
                    "objective_true": truth,
                    **measure(self.scores, self.X, self.y, run.labels, settings),
                    "iterations": run.rounds,
                    "converged": run.converged,
                    "clusters": int(np.count_nonzero(np.bincount(run.labels))),
                    **({"time": seconds} if timed else {}),
                }
            )
            if seed == self.seeds[0] or is_lower(run.objective, least):
                result.labels, least = run.labels, run.objective
        return result


def joined(parts: list[CellResult]) -> CellResult:
    """Join the results of a cell's tasks, given in the order of their seeds."""
    if failed := [part for part in parts if part.error]:
        return failed[0]
    whole = replace(parts[0], runs=[run for part in parts for run in part.runs])
    whole.labels = [part for part in parts for _ in part.runs][whole.best].labels
    whole.warnings = list(dict.fromkeys(text for part in parts for text in part.warnings))
    whole.seconds = sum(part.seconds for part in parts)
    return whole
