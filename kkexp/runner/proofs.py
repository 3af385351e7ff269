"""`prove=true`: a lower bound for each finished cell, after its runs."""

import io
import logging
import time
import zlib
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile

import numpy as np

from kkexp.config.settings import Settings
from kkexp.core.arrays import Ints
from kkexp.core.machine import fits
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.data.dataset import Dataset
from kkexp.files import npz
from kkexp.parallel.workers import Lost, Pool, workers
from kkexp.proof.prove import BYTES, DEFAULT_STEPS, FULL_ROWS, Proof, check, prove
from kkexp.runner.algorithms import KMeans, method_of
from kkexp.runner.cache import Cache
from kkexp.runner.cells import Plan
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.scores import score

log = logging.getLogger("kkexp")
QUIET_SECONDS = 5


def _facts(proof: Proof, data: Dataset) -> Settings:
    return {
        "objective_best": proof.objective,
        "ari_best": score(data.X, data.y, proof.labels, ())["ari"],
        "objective_bound": proof.bound,
        "gap": proof.gap,
        "proved": proof.proved,
        "bound": proof.kind,
        "steps": proof.steps,
    }


def _method(one: CellResult) -> Method:
    return method_of(one.cell.settings | one.runs[0])


@dataclass
class ProofTask:
    """One cell's proof, with its data. It gives the facts, and the certificate's file."""

    name: str
    data: Dataset
    method: Method
    labels: Ints
    steps: int
    memory: float | None
    said: float = 0.0

    def _progress(self, step: int, steps: int, gap: float) -> None:
        if time.monotonic() > self.said + QUIET_SECONDS:
            self.said, so_far = time.monotonic(), "" if np.isnan(gap) else f", gap about {gap:.2g}"
            log.info("proving %s: step %d of at most %d%s", self.name, step, steps, so_far)

    def __call__(self) -> tuple[Settings, bytes] | Lost:
        self.said = time.monotonic()
        try:
            proof = prove(
                self.data.X,
                self.method,
                self.labels,
                steps=self.steps,
                memory=self.memory,
                progress=self._progress,
            )
        except (MemoryError, ValueError) as error:  # an unproved cell is never an error
            return Lost(f"{type(error).__name__} {error}")
        return _facts(proof, self.data), npz(proof.certificate) if proof.certificate else b""


def prove_cells(plan: Plan, result: ExperimentResult, options: Settings) -> None:
    """Give each finished cell that has no proof yet its bound, or the reason why it has none."""
    experiment, cache = (
        plan.experiment,
        Cache(plan, vouches=False) if options.get("cache") else None,
    )
    budget = (experiment.prove_steps or DEFAULT_STEPS, experiment.memory)
    keys = experiment.keys([one.cell.settings for one in result.cells]) or ["algorithm"]
    for one in (one for one in result.finished if not one.proof):
        if not isinstance(plan.algorithm(one.cell), KMeans):
            one.proof = {"bound": "other_method"}
        elif one.cell.settings.get("n_landmarks"):
            one.proof = {"bound": "landmarks"}
        elif cache and (entry := cache.read(one, budget)):
            one.proof, one.certificate = entry
    if not (todo := [one for one in result.finished if not one.proof]):
        return

    def task(place: int) -> ProofTask:
        one, data = todo[place], plan.data(todo[place].cell)
        bare = Dataset(data.X, data.y, ())
        return ProofTask(one.cell.label(keys), bare, _method(one), one.labels, *budget)

    with workers(options.get("jobs", 1), options.get("scheduler")) as pool:
        # A share of the memory would change the bound, so proofs that do not fit take turns here.
        need = BYTES * min(max(one.n_points for one in todo), FULL_ROWS) ** 2
        pool = pool if fits(need, pool.share(experiment.memory, len(todo))) else Pool()
        for count, (place, found) in enumerate(pool.run(range(len(todo)), task), 1):
            one, name = todo[place], todo[place].cell.label(keys)
            if isinstance(found, Lost):
                log.warning("%s has no bound: %s", name, found.reason)
                one.proof = {"bound": "stopped"}
                continue
            one.proof, one.certificate = found
            if cache:
                cache.write(one, budget, *found)
            state = "proved" if one.proof["proved"] else "not proved"
            log.info(
                "%s: %s in %d steps (%d of %d)", name, state, one.proof["steps"], count, len(todo)
            )


def verified(plan: Plan, one: CellResult, certificate: bytes, steps: int) -> Settings:
    """Return the facts that a stored certificate proves of a cell. Raises ValueError if none."""
    data, method = plan.data(one.cell), _method(one)
    try:
        with np.load(io.BytesIO(certificate), allow_pickle=False) as file:
            arrays: dict[str, Any] = dict(file)
    except (OSError, EOFError, TypeError, BadZipFile, zlib.error) as error:
        raise ValueError("it is no .npz file of arrays") from error
    found, labels = check(data.X, method, arrays), arrays["labels"].astype(int)
    objective = Problem(data.X, method).objective(labels)
    return _facts(Proof(labels, objective, found.bound, found.unique, "full", steps, None), data)
