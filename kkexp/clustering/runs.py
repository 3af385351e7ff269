"""The runs of `cluster`: the default rule's candidates, and cells of kernel k-means."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kkexp.clustering.rule.result import Candidate
from kkexp.config.settings import BANDWIDTH, METHOD, Settings, with_bandwidth, without
from kkexp.core.arrays import Ints
from kkexp.core.bandwidth import Evidence, bandwidths, choose
from kkexp.core.scores import built_in_scores
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError
from kkexp.runner.algorithms import method_of
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.datasets import Datasets
from kkexp.runner.execute import execute
from kkexp.runner.results import CellResult, ExperimentResult, frame_of

# The roles of a cell of kernel k-means. Folders store these words, as the cell's `cases`.
CHOICE = "choice"  # it is a candidate
JUDGED = "judged"  # it gets the verdict against the true labels
LIKE = "like"  # it differs from the judged cell at most in its bandwidth
INIT = "init"  # it differs from the judged cell at most in its start


def prepared(
    reading: Reading, preparation: Preparation, rows: slice | Ints = slice(None)
) -> Dataset:
    """Return some of a table's rows as the points that are clustered."""
    X = preparation.transform(reading.values.iloc[rows])
    y = None if reading.y is None else reading.y[rows]
    names = tuple(f"x{number}" for number in range(1, X.shape[1] + 1))
    return Dataset(X, y, names, reading.classes)


def plan_on(plan: Plan, reading: Reading, preparation: Preparation) -> Plan:
    """Return a plan whose cells run on the prepared table."""
    return Plan(
        plan.experiment, plan.requested_scores, Datasets(given=prepared(reading, preparation))
    )


def candidate_runs(
    candidates: Sequence[Candidate], plan: Plan, searched: Dataset, n_rows: int
) -> list[Settings]:
    """Return a row of runs.csv for each candidate of the default rule.

    It has the columns of a run of kernel k-means, and those that do not apply to it are blank.
    """
    settings = plan.cells[0].settings
    shared = {key: None if key in METHOD else value for key, value in settings.items()}
    shared["sample"] = len(searched.X) if len(searched.X) < n_rows else None
    shared |= {"seeds": 1, **dict.fromkeys(BANDWIDTH), "best_of": None}
    rows = []
    for number, candidate in enumerate(candidates):
        row: Settings = {"cell": number, **shared, "algorithm": candidate.method}
        row |= {key: getattr(candidate, key) for key in ("k", "kernel", "cut", "h")}
        rows.append(row | _measures(candidate.labels, searched, settings, plan.requested_scores))
    return rows


def _measures(labels: Ints, data: Dataset, settings: Settings, scores: tuple[str, ...]) -> Settings:
    """Return the columns of runs.csv that follow a run's settings, in their order."""
    measures: Settings = {"classes": len(data.classes) or None, "seed": settings["first_seed"]}
    measures |= {"objective": None, "objective_true": None}
    measures |= built_in_scores(data.X, data.y, labels, scores, settings)
    measures |= {"iterations": None, "converged": None, "clusters": len(np.unique(labels))}
    if "time" in scores:
        measures["time"] = None
    ari = measures["ari"]
    measures["success"] = None if np.isnan(ari) else bool(ari > settings["success_ari"])
    return measures | {"selected": True}


def all_runs(rule_runs: Sequence[Settings], sweep: ExperimentResult) -> pd.DataFrame:
    """Return runs.csv. The sweep's cells are numbered on from the candidates."""
    if not rule_runs:
        return sweep.runs
    candidates = frame_of(rule_runs)
    if not sweep.finished:
        return candidates
    renumbered = sweep.runs.assign(cell=sweep.runs["cell"] + len(candidates))
    return pd.concat([candidates.astype(object), renumbered.astype(object)], ignore_index=True)


def run_cells(plan: Plan, cells: list[Cell], options: Settings) -> list[CellResult]:
    """Run cells of kernel k-means. One with h=auto becomes a cell for each likely bandwidth."""
    plan.load_and_check(cells)
    evidence = Evidence(plan.data(cells[0]).X)
    expanded = []
    for cell in cells:
        if cell.settings.get("h") != "auto":
            expanded.append(cell)
            continue
        for h in bandwidths(evidence, method_of(cell.settings)):
            expanded.append(Cell(with_bandwidth(cell.settings | {"h": h}), cell.cases))
    result = execute(plan, expanded, options)
    if not result.finished:
        raise InputError(result.failures[0])
    return result.cells


def best_cell(plan: Plan, results: list[CellResult]) -> Cell:
    """Return the cell that h=auto would choose, without the true labels."""
    finished = [result for result in results if not result.error]
    evidence = Evidence(plan.data(finished[0].cell).X)
    choice = choose(evidence, [result.labels for result in finished])
    return finished[choice.chosen].cell


def with_chapter_cases(plan: Plan, results: list[CellResult], judged: Cell) -> list[CellResult]:
    """Give the cells their roles in the chapter's tables, and run `judged` from each start."""
    for result in results:
        if differs_only_in_bandwidth(result.cell, judged):
            result.cell.cases = result.cell.cases | {LIKE}
        if result.cell == judged:
            result.cell.cases = result.cell.cases | {JUDGED}
    starts = dict.fromkeys(["random_labels", "k-means++", judged.settings["init"]])
    cells = [Cell(judged.settings | {"init": start}, {INIT}) for start in starts]
    return results + execute(plan, cells, {}).cells


def differs_only_in_bandwidth(cell: Cell, other: Cell) -> bool:
    """Say whether a cell has all of the other's settings, the bandwidth aside."""
    return cell.matches(without(other.settings, BANDWIDTH))
