"""A task: some seeds of one cell. It carries its data, so a worker needs no shared disk."""

import warnings
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.problem import Problem, earliest_least, is_lower
from kkexp.errors import InputError
from kkexp.runner.algorithms import Algorithm
from kkexp.runner.scores import score
from kkexp.runner.settings import Settings


@dataclass
class Outcome:
    """A record for each seed and the selected run's labels, or else an error."""

    records: list[Settings] = field(default_factory=list)
    labels: Ints = field(default_factory=lambda: np.zeros(0, int))
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0
    error: str | None = None
    bad_input: bool = False

    @classmethod
    def joined(cls, parts: list["Outcome"]) -> "Outcome":
        """Join the outcomes of a cell's tasks, given in the order of their seeds."""
        if failed := [part for part in parts if part.error]:
            return failed[0]
        records = [record for part in parts for record in part.records]
        best = earliest_least([record["objective"] for record in records])
        owners = [part for part in parts for _ in part.records]
        said = list(dict.fromkeys(text for part in parts for text in part.warnings))
        return cls(records, owners[best].labels, said, sum(part.seconds for part in parts))


@dataclass
class Task:
    """The seeds to run, and the scores that some table wants."""

    key: tuple[int, int]  # the cell, and the first seed
    algorithm: Algorithm
    settings: Settings
    X: Floats
    y: Ints | None
    seeds: range
    scores: tuple[str, ...]
    memory: float | None

    def __call__(self) -> tuple[tuple[int, int], Outcome]:
        """Run. An error becomes an outcome, so that it cannot take the other cells with it."""
        began = perf_counter()
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                outcome = self._run()
        except InputError as error:
            return self.key, Outcome(error=str(error), bad_input=True)
        except Exception as error:
            return self.key, Outcome(error=f"{type(error).__name__}: {error}")
        outcome.warnings = list(dict.fromkeys(str(warning.message) for warning in caught))
        outcome.seconds = perf_counter() - began
        return self.key, outcome

    def _run(self) -> Outcome:
        timed = "time" in self.scores
        if timed:  # once untimed, so that imports and first-call costs are not counted
            next(self.algorithm.solver(self.X, self.settings, self.memory).solve(self.seeds[:1]))
        began = perf_counter()
        solver = self.algorithm.solver(self.X, self.settings, self.memory)
        set_up = perf_counter() - began
        truth = np.nan if self.y is None or self.y.min() < 0 else solver.objective(self.y)
        is_auto = self.settings.get("h") == "auto"
        chosen = {"h_chosen": solver.method.h} if is_auto and isinstance(solver, Problem) else {}
        runs = (next(solver.solve([s])) for s in self.seeds) if timed else solver.solve(self.seeds)
        outcome, least = Outcome(), np.nan
        for seed in self.seeds:
            began = perf_counter()
            run = next(runs)
            seconds = set_up + perf_counter() - began
            outcome.records.append(
                {
                    **chosen,
                    "seed": seed,
                    "objective": run.objective,
                    "objective_true": truth,
                    **score(self.X, self.y, run.labels, self.scores),
                    "iterations": run.rounds,
                    "converged": run.converged,
                    "clusters": int(np.count_nonzero(np.bincount(run.labels))),
                    **({"time": seconds} if timed else {}),
                }
            )
            if seed == self.seeds[0] or is_lower(run.objective, least):
                outcome.labels, least = run.labels, run.objective
        return outcome
