"""The candidates of `cluster` as cells, so that they share runs.csv and the chapter's tables."""

import numpy as np

from kkexp.bandwidth.choice import bandwidths, choose
from kkexp.bandwidth.evidence import Evidence
from kkexp.clustering.rule.result import Candidate
from kkexp.config.settings import METHOD, Settings
from kkexp.data.dataset import Dataset
from kkexp.errors import InputError
from kkexp.runner.algorithms import method_of, with_bandwidth
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.execute import execute
from kkexp.runner.results import CellResult
from kkexp.runner.scores import score


def as_result(
    one: Candidate, settings: Settings, seen: Dataset, scores: tuple[str, ...]
) -> CellResult:
    """Return a candidate of the default rule as a cell with one run, which has no objective."""
    blank = dict.fromkeys([*(key for key in settings if key in METHOD), "gamma"])
    own = {key: getattr(one, key) for key in ("k", "kernel", "cut", "h")}
    own |= {"algorithm": one.method, "seeds": 1, "best_of": None}
    run: Settings = {"seed": settings["first_seed"], "objective": np.nan, "objective_true": np.nan}
    run |= score(seen.X, seen.y, one.labels, scores)
    run |= {"iterations": None, "converged": None, "clusters": len(np.unique(one.labels))}
    run |= {"time": np.nan} if "time" in scores else {}
    cell = Cell(settings | blank | own, {"choice"})
    return CellResult(cell, len(seen.X), len(seen.classes), seen.digest, [run], one.labels)


def run_cells(plan: Plan, cells: list[Cell], options: Settings) -> list[CellResult]:
    """Run cells of kernel k-means. One with h=auto becomes a cell for each likely bandwidth."""
    plan.check_data(cells)
    evidence, spread = Evidence(plan.data(cells[0]).X), []
    for cell in cells:
        is_auto = cell.settings.get("h") == "auto"
        ladder = bandwidths(evidence, method_of(cell.settings)) if is_auto else []
        spread += [Cell(with_bandwidth(cell.settings | {"h": h}), cell.cases) for h in ladder] or [
            cell
        ]
    if not (result := execute(plan, spread, options)).finished:
        raise InputError(result.failures[0])
    return result.cells


def with_chapter(plan: Plan, cells: list[CellResult], judged: Cell | None) -> list[CellResult]:
    """Return the cells, marked for the chapter's tables, and some more that compare starts.

    The tables vary the bandwidth and the start of `judged`, which by default is chosen here.
    """
    if judged is None:
        finished = [one for one in cells if not one.error]
        evidence = Evidence(plan.data(cells[0].cell).X)
        judged = finished[choose(evidence, [one.labels for one in finished]).chosen].cell
    alike = {key: value for key, value in judged.settings.items() if key not in ("h", "gamma")}
    for cell in (one.cell for one in cells if one.cell.matches(alike)):
        cell.cases = cell.cases | ({"like", "judged"} if cell == judged else {"like"})
    inits = dict.fromkeys(["random_labels", "k-means++", judged.settings["init"]])
    starts = [Cell(judged.settings | {"init": init}, {"init"}) for init in inits]
    return cells + execute(plan, starts, {}).cells
