"""The kinds of figure, and which cells go on which page of each.

To add a kind, declare it in `KINDS`, and name it in the settings' `FIGURE`.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kkexp.config.settings import Settings
from kkexp.core.arrays import blocks
from kkexp.data.scene import Scene
from kkexp.errors import InputError, UserResultError
from kkexp.render.language import N_, _
from kkexp.render.style import Drawing
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.experiment import FigureSpec
from kkexp.runner.figures import charts, maps, progress, rounds, score
from kkexp.runner.figures.view import Cells, View
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.tables.samples import score_values

log = logging.getLogger("kkexp")

MOST_PAGES = 12
"""Of one figure. Each takes a second or two to draw, and nobody looks through more."""

Selection = Callable[[ExperimentResult], list[int]]
Pagination = Callable[[ExperimentResult, Cells], list[Cells]]


@dataclass(frozen=True)
class FigureKind:
    """How to draw a kind of figure, and which cells it can show."""

    draw: Callable[[View], Figure]
    caption: str
    needs: str  # what a suitable cell has, for the message about those that lack it
    suitable: Selection  # returns the numbers of those cells
    split: Pagination | None = None  # into pages, if one may not hold them all
    scene: Callable[[Plan, CellResult], Scene] | None = None  # if it is a picture of the data


def _pages_of(size: int) -> Pagination:
    def split(_result: ExperimentResult, cells: Cells) -> list[Cells]:
        items = list(cells.items())
        return [dict(items[page]) for page in blocks(len(items), size)]

    return split


def _cells_where(suits: Callable[[CellResult], bool]) -> Selection:
    return lambda result: [
        number for number, cell_result in enumerate(result.finished) if suits(cell_result)
    ]


def _cells_with(*scores: str) -> Selection:
    def has_scores(cell_result: CellResult) -> bool:
        return not any(np.isnan(score_values(cell_result, name)[0]) for name in scores)

    return _cells_where(has_scores)


def _has_labels(cell_result: CellResult) -> bool:
    return len(cell_result.labels) > 0


def _is_own_solver(cell_result: CellResult) -> bool:
    return cell_result.runs[0].converged is not None  # a user's clusterer does not tell


def _has_kernel_matrix(cell_result: CellResult) -> bool:
    has_kernel = "kernel" in cell_result.cell.settings
    return _has_labels(cell_result) and has_kernel and _is_own_solver(cell_result)


def _is_lloyd(cell_result: CellResult) -> bool:
    return cell_result.cell.settings.get("solver") == "lloyd" and _is_own_solver(cell_result)


def _has_bound(cell_result: CellResult) -> bool:
    return cell_result.proof is not None and pd.notna(cell_result.proof.objective_bound)


KINDS = {
    "partitions": FigureKind(
        maps.partitions,
        N_(
            "Each setting's best run, beside the true classes if they are known. In two dimensions "
            "a black line marks where the nearest centre changes; above two, the view is by PCA."
        ),
        "the best run's labels",
        _cells_where(_has_labels),
        _pages_of(7),  # two rows of four, with the true classes
        maps.partition_scene,
    ),
    "kernel": FigureKind(
        maps.kernel_matrices,
        N_(
            "The kernel matrix, with points in the order of their classes and then of their angle. "
            "A small bandwidth links only neighbours, and a large one links everything."
        ),
        "kernel k-means, and the best run's labels",
        _cells_where(_has_kernel_matrix),
        _pages_of(8),
        maps.kernel_scene,
    ),
    "score": FigureKind(
        score.draw,
        N_(
            "The score. Around a mean, a band or a bar is one standard deviation either way, cut "
            "off at the lowest and the highest value. A dashed line is a method that does not use "
            "the setting."
        ),
        "that score, and a swept setting besides the dataset",
        score.suitable,
        score.split,
    ),
    "time": FigureKind(
        progress.draw,
        N_(
            "The least objective so far, as a method's runs follow one another in the order of "
            "their seeds. A mark is a run that lowers it, and a line ends with the last run. Each "
            "panel has one objective function."
        ),
        "an objective and the runs' times",
        _cells_with("objective", "time"),
        progress.split,
    ),
    "success": FigureKind(
        charts.success,
        N_("The share of single runs that succeed, with Wilson's 95% interval."),
        "true labels",
        _cells_with("ari"),
    ),
    "objective": FigureKind(
        charts.objective,
        N_(
            "The best run's objective against that of the true labels. Below zero the true labels "
            "are not the optimum; above zero the search has missed a better partition."
        ),
        "an objective of the true labels",
        _cells_with("objective_true"),
    ),
    "runs": FigureKind(
        charts.runs,
        N_(
            "A dot for each run. The star is the run with the least objective, and the dashed line "
            "is the objective of the true labels."
        ),
        "true labels and an objective",
        _cells_with("ari", "objective"),
        _pages_of(8),
    ),
    "rounds": FigureKind(
        rounds.draw,
        N_(
            "The runs with the least and the greatest objective, from the start until no point "
            "moves or max_iter is reached. A dot marks each round that has a picture, and the "
            "dashed line is where the best run ends."
        ),
        "solver=lloyd",
        _cells_where(_is_lloyd),
        _pages_of(1),
        rounds.scene_of,
    ),
    "box": FigureKind(
        charts.box,
        N_("The ARI of each run, as dots, with the quartiles and the range."),
        "true labels",
        _cells_with("ari"),
        _pages_of(24),
    ),
    "optimum": FigureKind(
        charts.optimum,
        N_(
            "No partition scores under the lower bound. Where the true labels lie above the best "
            "partition, they are not the optimum."
        ),
        "a lower bound, from prove=true",
        _cells_where(_has_bound),
    ),
    "choose_k": FigureKind(
        charts.choose_k,
        N_(
            "The best run for each k. Look for an elbow in the objective and a peak in the "
            "silhouette."
        ),
        "a k",
        _cells_where(lambda cell_result: "k" in cell_result.cell.settings),
    ),
}


def drawings(
    result: ExperimentResult, get_plan: Callable[[], Plan], kinds: Sequence[str] = ()
) -> Iterator[Drawing]:
    """Yield each page of the figures of some `kinds`, or else of the experiment's own.

    They are named by their kind: box, box-2 and so on. Only a picture of the data calls `get_plan`.
    """
    if not result.finished:
        return
    specs = [FigureSpec(kind) for kind in dict.fromkeys(kinds)]
    page_counts: Counter[str] = Counter()
    for spec in specs or result.experiment.figures or [FigureSpec("partitions")]:
        for cells in _pages(result, spec):
            page_counts[spec.kind] += 1
            number = page_counts[spec.kind]
            name = spec.kind if number == 1 else f"{spec.kind}-{number}"
            try:
                drawing = _drawing(name, KINDS[spec.kind], View(result, cells), get_plan)
            except (InputError, UserResultError) as error:
                log.warning("%s cannot be drawn: %s", name, error)
            else:
                yield drawing


def _pages(result: ExperimentResult, spec: FigureSpec) -> list[Cells]:
    """Return the cells of each page of a figure, and log why any are left out."""
    kind, all_cells = KINDS[spec.kind], dict(enumerate(result.finished))
    suitable = kind.suitable(result)
    matching = {
        number for number, cell_result in all_cells.items() if _fits(cell_result.cell, spec.where)
    }
    asked_for = matching or all_cells  # overrides may have replaced every value of `where`
    cells = {number: all_cells[number] for number in suitable if number in asked_for}
    if not cells:
        log.warning("%s cannot be drawn: it needs %s", spec.kind, kind.needs)
        return []

    reasons = []
    if len(suitable) < len(all_cells):
        reasons.append(f"{len(all_cells) - len(suitable)} lack {kind.needs}")
    if len(cells) < len(suitable):
        where = " ".join(f"{key}={value}" for key, value in spec.where.items())
        reasons.append(f"the experiment asks only for {where}")
    pages = kind.split(result, cells) if kind.split else [cells]
    if len(pages) > MOST_PAGES:
        pages = pages[:MOST_PAGES]
        reasons.append(f"it stops at {MOST_PAGES} pages, so sweep fewer at a time")
    if reasons:
        shown = sum(map(len, pages))
        log.info(
            "%s shows %d of %d cells: %s", spec.kind, shown, len(all_cells), "; ".join(reasons)
        )
    return pages


def _fits(cell: Cell, where: Settings) -> bool:
    """Say whether a cell matches. One that does not use a setting fits any value of it."""
    return cell.matches({key: value for key, value in where.items() if key in cell.settings})


def _drawing(name: str, kind: FigureKind, view: View, get_plan: Callable[[], Plan]) -> Drawing:
    """Return one page of a figure. A picture of the data is given its scenes first."""
    if kind.scene:
        plan = get_plan()
        for number, cell_result in view.cells.items():
            if plan.data(cell_result.cell).digest != cell_result.data_digest:
                raise InputError("the data has changed since the runs. Run them again.")
            view.scenes[number] = kind.scene(plan, cell_result)

    caption = _(kind.caption)
    sample_sizes = [
        len(scene.points)
        for number, scene in view.scenes.items()
        if len(scene.points) < view.cells[number].n_points
    ]
    if sample_sizes:
        caption += _(" It shows a sample of {n:,} points.", n=max(sample_sizes))
        log.info("%s shows a sample of %s points", name, f"{max(sample_sizes):,}")
    return Drawing(name, partial(kind.draw, view), caption)
