"""`prove=true`: a lower bound for each finished cell, after its runs."""

import io
import logging
import time
import zlib
from dataclasses import asdict, dataclass, replace
from typing import Any
from zipfile import BadZipFile

import numpy as np

from kkexp.config.overrides import Options
from kkexp.core.memory_budget import fits
from kkexp.core.problem import Problem
from kkexp.core.scores import built_in_scores
from kkexp.data.dataset import Dataset
from kkexp.errors import UserResultError, described
from kkexp.files import npz
from kkexp.proof.prove import BYTES, DEFAULT_STEPS, FULL_ROWS, GAP_STEPS, Proof, check, prove
from kkexp.runner.algorithms import Algorithm, KMeans, input_as_run, method_of
from kkexp.runner.cache import Cache
from kkexp.runner.cells import Plan
from kkexp.runner.results import CellResult, ExperimentResult, ProofSummary
from kkexp.runner.workers import Batch, Lost, Pool, run_batches, workers

log = logging.getLogger("kkexp")

PROGRESS_SECONDS = 5
"""The time between two lines about a running proof. A short proof then prints none."""

Proved = tuple[ProofSummary, bytes]
"""A proof's summary, and its certificate as an .npz file, which may be empty."""


def prove_cells(
    plan: Plan, result: ExperimentResult, options: Options, *, centre: bool = True
) -> None:
    """Give each finished cell that has no proof yet its bound, or the reason why it has none."""
    batch = ProofBatch(plan, result, options, centre=centre)
    if batch.keys:
        with workers(options.jobs, options.scheduler) as pool:
            list(run_batches(pool if batch.fits(pool) else Pool(), [batch]))


@dataclass
class ProofTask:
    """One cell's proof, with its data."""

    name: str
    data: Dataset
    algorithm: Algorithm
    result: CellResult
    steps: int
    gap: float | None
    centre: bool
    memory: float | None
    last_report: float = 0.0

    def __call__(self) -> Proved | UserResultError | Lost:
        self.last_report = time.monotonic()
        try:
            proof = prove(
                input_as_run(self.algorithm, self.data, self.result),
                method_of(self.result.settings_as_run),
                self.result.labels,
                steps=self.steps,
                gap=self.gap,
                centre=self.centre,
                memory=self.memory,
                progress=self._report,
            )
        except UserResultError as error:
            return error
        except (MemoryError, ValueError) as error:  # the runs stand without a bound
            return Lost(described(error))
        certificate = npz(proof.certificate) if proof.certificate else b""
        return replace(_summary(proof, self.data, self.gap), centred=self.centre), certificate

    def _report(self, step: int, steps: int, gap: float) -> None:
        if time.monotonic() > self.last_report + PROGRESS_SECONDS:
            self.last_report = time.monotonic()
            so_far = "" if np.isnan(gap) else f", gap about {gap:.2g}"
            log.info("proving %s: step %d of at most %d%s", self.name, step, steps, so_far)


class ProofBatch(Batch[int, Proved | UserResultError]):
    """The proofs that a result lacks. A key is a place in `cells`."""

    def __init__(
        self, plan: Plan, result: ExperimentResult, options: Options, *, centre: bool = True
    ) -> None:
        self.plan, self.result, self.centre = plan, result, centre
        self.gap = plan.experiment.prove_gap
        self.steps = plan.experiment.prove_steps or (GAP_STEPS if self.gap else DEFAULT_STEPS)
        self.memory = plan.experiment.memory
        self.cache = Cache(plan, options, ("proof", self.steps, self.gap, centre, self.memory))
        self.cells = result.finished
        for cell_result in self.cells:
            if not cell_result.proof:
                self._settle_without_proving(cell_result)
        self.keys = [place for place, cell_result in enumerate(self.cells) if not cell_result.proof]
        self._n_collected = 0

    def _settle_without_proving(self, cell_result: CellResult) -> None:
        if not isinstance(self.plan.algorithm(cell_result.cell), KMeans):
            cell_result.proof = ProofSummary("other_method")
        elif cell_result.cell.settings.get("n_landmarks"):
            cell_result.proof = ProofSummary("landmarks")
        elif entry := self.cache.read(cell_result):
            facts, cell_result.certificate = entry
            cell_result.proof = ProofSummary(**facts)

    def fits(self, pool: Pool) -> bool:
        """Say whether the pool's workers have room for a proof each.

        A smaller share of the memory would change the bound, so otherwise proofs must take turns.
        """
        n = max((self.cells[place].n_points for place in self.keys), default=0)
        return fits(BYTES * min(n, FULL_ROWS) ** 2, pool.share(self.memory, len(self.keys)))

    def task(self, key: int) -> ProofTask:
        cell_result = self.cells[key]
        return ProofTask(
            name=self.result.name_of(cell_result.cell),
            data=self.plan.data(cell_result.cell).for_worker(),
            algorithm=self.plan.algorithm(cell_result.cell),
            result=cell_result,
            steps=self.steps,
            gap=self.gap,
            centre=self.centre,
            memory=self.memory,
        )

    def collect(self, key: int, value: Proved | UserResultError | Lost) -> None:
        cell_result = self.cells[key]
        name = self.result.name_of(cell_result.cell)
        self._n_collected += 1
        if isinstance(value, UserResultError):
            log.error("%s: %s failed: %s", self.result.experiment.name, name, value)
            self.result.fail(cell_result, str(value))
            return
        if isinstance(value, Lost):
            log.warning("%s has no bound: %s", name, value.reason)
            cell_result.proof = ProofSummary("stopped")
            return
        summary, certificate = value
        cell_result.proof, cell_result.certificate = summary, certificate
        self.cache.write(cell_result, asdict(summary), certificate)
        state = "proved" if summary.proved else "not proved"
        if self.gap:
            state = "solved to the gap" if summary.solved else "not solved to the gap"
        count = f"{self._n_collected} of {len(self.keys)}"
        log.info("%s: %s in %d steps (%s)", name, state, summary.steps, count)


def verified(plan: Plan, cell_result: CellResult, certificate: bytes, steps: int) -> ProofSummary:
    """Return what a stored certificate proves of a cell. Raises ValueError if none."""
    try:
        with np.load(io.BytesIO(certificate), allow_pickle=False) as file:
            arrays: dict[str, Any] = dict(file)
    except (OSError, EOFError, TypeError, BadZipFile, zlib.error) as error:
        raise ValueError("it is no .npz file of arrays") from error
    data, method = plan.data(cell_result.cell), method_of(cell_result.settings_as_run)
    X = input_as_run(plan.algorithm(cell_result.cell), data, cell_result)
    verdict = check(X, method, arrays)
    labels = arrays["labels"].astype(int)
    objective = Problem(X, method).objective(labels)
    proof = Proof(labels, objective, verdict.bound, verdict.unique, "full", steps, arrays)
    return _summary(proof, data, plan.experiment.prove_gap)


def _summary(proof: Proof, data: Dataset, prove_gap: float | None) -> ProofSummary:
    return ProofSummary(
        bound=proof.kind,
        objective_best=proof.objective,
        ari_best=built_in_scores(data.X, data.y, proof.labels, ())["ari"],
        objective_bound=proof.bound,
        gap=proof.gap,
        proved=proof.proved,
        steps=proof.steps,
        solved=bool(proof.gap <= prove_gap) if prove_gap and not np.isnan(proof.gap) else None,
        leaves=proof.leaves,
    )
