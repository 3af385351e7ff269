"""The figures that an experiment declares."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from kkexp.reporting.figures import charts, maps
from kkexp.reporting.figures.style import Drawing, styled
from kkexp.reporting.figures.view import View
from kkexp.runner.experiment import FigureSpec
from kkexp.runner.results import ExperimentResult


@dataclass(frozen=True)
class Kind:
    """How to draw a figure, what to say under it, and the most cells that it has room for."""

    draw: Callable[[View], Figure | None]
    caption: str
    room: int = 100_000


KINDS = {
    "partitions": Kind(
        maps.partitions,
        "Each setting's best run, beside the true classes if they are known. In two dimensions a "
        "black line marks where the nearest centre changes; above two, the view is by PCA.",
        7,
    ),
    "kernel": Kind(
        maps.kernel_matrices,
        "The kernel matrix, with points in the order of their classes and then of their angle. "
        "A small bandwidth links only neighbours, and a large one links everything.",
        8,
    ),
    "success": Kind(
        charts.success, "The share of single runs that succeed, with Wilson's 95% interval."
    ),
    "objective": Kind(
        charts.objective,
        "The best run's objective against that of the true labels. Below zero the objective "
        "prefers a wrong partition; above zero the search has missed a better one.",
    ),
    "runs": Kind(
        charts.runs,
        "A dot for each run. The star is the run with the least objective, and the dashed line is "
        "the objective of the true labels.",
        8,
    ),
    "box": Kind(charts.box, "The ARI of each run, as dots, with the quartiles and the range.", 24),
    "choose_k": Kind(
        charts.choose_k,
        "The best run for each k. Look for an elbow in the objective and a peak in the silhouette.",
    ),
}


def views(result: ExperimentResult) -> Iterator[View]:
    """Yield what each figure is to show, named by its kind: box, box-2 and so on."""
    seen: Counter[str] = Counter()
    every = list(enumerate(result.finished))
    for spec in (result.experiment.figures or [FigureSpec("partitions")]) if every else []:
        cells = [(i, one) for i, one in every if one.cell.matches(spec.where)] or every
        spread = np.linspace(0, len(cells) - 1, min(KINDS[spec.kind].room, len(cells)))
        seen[spec.kind] += 1
        name = spec.kind + (f"-{seen[spec.kind]}" if seen[spec.kind] > 1 else "")
        yield View(name, spec.kind, result, dict(cells[round(i)] for i in spread))


def draw(view: View) -> Drawing | None:
    """Draw a figure, if its cells allow it."""
    with styled():
        figure = KINDS[view.kind].draw(view)
    return Drawing(view.name, figure, KINDS[view.kind].caption) if figure else None
