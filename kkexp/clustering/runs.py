"""The runs of `cluster`: the default rule's candidates, and cells of kernel k-means."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kkexp.bandwidth.choice import bandwidths, choose
from kkexp.bandwidth.evidence import Evidence
from kkexp.clustering.rule.result import Candidate
from kkexp.config.settings import METHOD, Settings
from kkexp.data.dataset import Dataset
from kkexp.errors import InputError
from kkexp.runner.algorithms import method_of, with_bandwidth
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.execute import execute
from kkexp.runner.results import CellResult, ExperimentResult, frame_of
from kkexp.runner.scores import score

CHOICE, LIKE, JUDGED, INIT = "choice", "like", "judged", "init"
"""The cases of a cell, as folders store them.

It is a candidate; it differs from the judged cell at most in its bandwidth; it is the cell whose
verdict is given; or it is the judged cell from some start.
"""


def candidate_runs(
    candidates: Sequence[Candidate], plan: Plan, searched: Dataset, n_rows: int
) -> list[Settings]:
    """Return a row of runs.csv for each candidate of the default rule. It has no objective."""
    settings = plan.cells[0].settings
    shared = {key: None if key in METHOD else value for key, value in settings.items()}
    shared["sample"] = len(searched.X) if len(searched.X) < n_rows else None
    shared |= {"seeds": 1, "gamma": None, "best_of": None}
    rows = []
    for number, candidate in enumerate(candidates):
        row: Settings = {"cell": number, **shared, "algorithm": candidate.method}
        row |= {key: getattr(candidate, key) for key in ("k", "kernel", "cut", "h")}
        row["classes"] = len(searched.classes) or None
        row |= {"seed": settings["first_seed"], "objective": None, "objective_true": None}
        row |= score(searched.X, searched.y, candidate.labels, plan.scores)
        row |= {"iterations": None, "converged": None, "clusters": len(np.unique(candidate.labels))}
        if "time" in plan.scores:
            row["time"] = None
        row["success"] = None if np.isnan(row["ari"]) else bool(row["ari"] > row["success_ari"])
        rows.append(row | {"selected": True})
    return rows


def all_runs(candidate_rows: Sequence[Settings], sweep: ExperimentResult) -> pd.DataFrame:
    """Return runs.csv. The sweep's cells are numbered on from the candidates."""
    if not candidate_rows:
        return sweep.runs
    candidates = frame_of(candidate_rows)
    if not sweep.finished:
        return candidates
    renumbered = sweep.runs.assign(cell=sweep.runs["cell"] + len(candidates))
    return pd.concat([candidates.astype(object), renumbered.astype(object)], ignore_index=True)


def run_cells(plan: Plan, cells: list[Cell], options: Settings) -> list[CellResult]:
    """Run cells of kernel k-means. One with h=auto becomes a cell for each likely bandwidth."""
    plan.check_data(cells)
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
    """Mark the cells for the chapter's tables, and add those that compare `judged`'s starts."""
    for result in results:
        if differs_only_in_bandwidth(result.cell, judged):
            result.cell.cases = result.cell.cases | {LIKE}
        if result.cell == judged:
            result.cell.cases = result.cell.cases | {JUDGED}
    starts = dict.fromkeys(["random_labels", "k-means++", judged.settings["init"]])
    cells = [Cell(judged.settings | {"init": start}, {INIT}) for start in starts]
    return results + execute(plan, cells, {}).cells


def differs_only_in_bandwidth(cell: Cell, other: Cell) -> bool:
    """Say whether a cell has all of the other's settings, h and gamma aside."""
    return cell.matches(
        {key: value for key, value in other.settings.items() if key not in ("h", "gamma")}
    )
