"""The kinds of figure. To add one, declare it in `KINDS`, and name it in the settings' `FIGURE`."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from kkexp.core.arrays import blocks
from kkexp.render.language import N_
from kkexp.runner.figures import charts, maps, score
from kkexp.runner.figures.view import Cells, View
from kkexp.runner.results import CellResult, ExperimentResult

Selection = Callable[[ExperimentResult], list[int]]
Pagination = Callable[[ExperimentResult, Cells], list[Cells]]


def _one_page(_result: ExperimentResult, cells: Cells) -> list[Cells]:
    return [cells]


@dataclass(frozen=True)
class FigureKind:
    """How to draw a kind of figure, and which cells it can show."""

    draw: Callable[[View], Figure]
    caption: str
    needs: str  # what a suitable cell has, for the message about those that lack it
    suitable: Selection  # returns the numbers of those cells
    split: Pagination = _one_page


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
    return _cells_where(
        lambda cell_result: all(pd.notna(cell_result.runs[0][name]) for name in scores)
    )


def _has_kernel_matrix(cell_result: CellResult) -> bool:
    is_own_solver = pd.notna(
        cell_result.runs[0]["converged"]
    )  # a registered clusterer does not tell
    return len(cell_result.labels) > 0 and "kernel" in cell_result.cell.settings and is_own_solver


_BEST_LABELS = "the best run's labels, which a folder of format 1 does not keep"
KINDS = {
    "partitions": FigureKind(
        maps.partitions,
        N_(
            "Each setting's best run, beside the true classes if they are known. In two dimensions "
            "a black line marks where the nearest centre changes; above two, the view is by PCA."
        ),
        _BEST_LABELS,
        _cells_where(lambda cell_result: len(cell_result.labels) > 0),
        _pages_of(7),  # two rows of four, with the true classes
    ),
    "kernel": FigureKind(
        maps.kernel_matrices,
        N_(
            "The kernel matrix, with points in the order of their classes and then of their angle. "
            "A small bandwidth links only neighbours, and a large one links everything."
        ),
        f"kernel k-means, and {_BEST_LABELS}",
        _cells_where(_has_kernel_matrix),
        _pages_of(8),
    ),
    "score": FigureKind(
        score.draw,
        N_(
            "The mean score. A band or a bar is one standard deviation either way, cut off at the "
            "lowest and the highest value. A dashed line is a method that does not use the setting."
        ),
        "that score, and a swept setting besides the dataset and the algorithm",
        score.suitable,
        score.split,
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
        _cells_where(lambda cell_result: pd.notna(cell_result.proof.get("objective_bound"))),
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
