"""The figures that an experiment declares."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from kkexp.config.experiment import FigureSpec
from kkexp.config.settings import Settings
from kkexp.core.arrays import blocks
from kkexp.reporting.figures import charts, maps, score
from kkexp.reporting.figures.style import Drawing
from kkexp.reporting.figures.view import View
from kkexp.reporting.language import N_, _
from kkexp.runner.cells import Cell
from kkexp.runner.results import CellResult, ExperimentResult

log = logging.getLogger("kkexp")
MOST_PAGES = 12


@dataclass(frozen=True)
class Kind:
    """How to draw a figure, what to say under it, which cells it can show, and how many a page."""

    draw: Callable[[View], Figure]
    caption: str
    needs: str
    suits: Callable[[CellResult], bool]
    room: int = 100_000


def _has(*scores: str) -> Callable[[CellResult], bool]:
    return lambda one: all(pd.notna(one.runs[0][score]) for score in scores)


BEST_RUN = "the best run's labels, which a folder of format 1 does not keep"
KINDS = {
    "partitions": Kind(
        maps.partitions,
        N_(
            "Each setting's best run, beside the true classes if they are known. In two dimensions "
            "a black line marks where the nearest centre changes; above two, the view is by PCA."
        ),
        BEST_RUN,
        lambda one: bool(len(one.labels)),
        7,
    ),
    "kernel": Kind(
        maps.kernel_matrices,
        N_(
            "The kernel matrix, with points in the order of their classes and then of their angle. "
            "A small bandwidth links only neighbours, and a large one links everything."
        ),
        f"kernel k-means, and {BEST_RUN}",
        lambda one: (
            bool(len(one.labels)) and "kernel" in one.cell.settings and _has("converged")(one)
        ),
        8,
    ),
    "score": Kind(
        score.score,
        N_(
            "The mean score, in a band of one standard deviation. A dashed level line is a "
            "method that does not use the setting."
        ),
        "that score, and a swept setting besides the dataset and the algorithm",
        _has("ari"),  # or the score that score= names
    ),
    "success": Kind(
        charts.success,
        N_("The share of single runs that succeed, with Wilson's 95% interval."),
        "true labels",
        _has("ari"),
    ),
    "objective": Kind(
        charts.objective,
        N_(
            "The best run's objective against that of the true labels. Below zero the "
            "objective prefers a wrong partition; above zero the search has missed a better one."
        ),
        "an objective of the true labels",
        _has("objective_true"),
    ),
    "runs": Kind(
        charts.runs,
        N_(
            "A dot for each run. The star is the run with the least objective, and the dashed line "
            "is the objective of the true labels."
        ),
        "true labels and an objective",
        _has("ari", "objective"),
        8,
    ),
    "box": Kind(
        charts.box,
        N_("The ARI of each run, as dots, with the quartiles and the range."),
        "true labels",
        _has("ari"),
        24,
    ),
    "optimum": Kind(
        charts.optimum,
        N_(
            "No partition scores under the lower bound. Where the true labels lie above the best "
            "partition, the objective prefers a wrong answer."
        ),
        "a lower bound, from prove=true",
        lambda one: pd.notna(one.proof.get("objective_bound")),
    ),
    "choose_k": Kind(
        charts.choose_k,
        N_(
            "The best run for each k. Look for an elbow in the objective and a peak in the "
            "silhouette."
        ),
        "a k",
        lambda one: "k" in one.cell.settings,
    ),
}


def views(result: ExperimentResult, kinds: Sequence[str] = ()) -> Iterator[View]:
    """Yield what each page of each figure is to show, named by its kind: box, box-2 and so on.

    The figures are those of `kinds`, or else the experiment's own.
    """
    specs = [FigureSpec(kind) for kind in dict.fromkeys(kinds)] or result.experiment.figures
    seen: Counter[str] = Counter()
    every = list(enumerate(result.finished))
    for spec in (specs or [FigureSpec("partitions")]) if every else []:
        kind, cells = KINDS[spec.kind], [pair for pair in every if _fits(pair[1].cell, spec.where)]
        suits = _has(result.experiment.score or "ari") if spec.kind == "score" else kind.suits
        cells = [(i, one) for i, one in cells or every if suits(one)]
        if not cells or (spec.kind == "score" and not score.across(result)):
            log.warning("%s cannot be drawn: it needs %s", spec.kind, kind.needs)
            continue
        unfit = sum(not suits(one) for _place, one in every)
        reasons = [f"{unfit} lack {kind.needs}"] * bool(unfit)
        if len(cells) < len(every) - unfit:
            reasons.append(
                "the experiment asks only for "
                + " ".join(f"{k}={v}" for k, v in spec.where.items())
            )
        if len(cells) > MOST_PAGES * kind.room:
            cells = cells[: MOST_PAGES * kind.room]
            reasons.append(f"it stops at {MOST_PAGES} pages, so sweep fewer at a time")
        if reasons:
            log.info(
                "%s shows %d of %d cells: %s", spec.kind, len(cells), len(every), "; ".join(reasons)
            )
        for page in blocks(len(cells), kind.room):
            seen[spec.kind] += 1
            name = spec.kind + (f"-{seen[spec.kind]}" if seen[spec.kind] > 1 else "")
            yield View(name, spec.kind, result, dict(cells[page]))


def _fits(cell: Cell, where: Settings) -> bool:
    """A cell that does not use a setting fits any value of it."""
    return cell.matches({key: value for key, value in where.items() if key in cell.settings})


def draw(view: View) -> Drawing:
    """Return a figure, ready to be drawn for a file or a page."""
    caption = _(KINDS[view.kind].caption)
    shown = {
        len(scene.points)
        for cell, scene in view.scenes.items()
        if len(scene.points) < view.cells[cell].n_points
    }
    if shown:
        caption += _(" It shows a sample of {n:,} points.", n=max(shown))
        log.info("%s shows a sample of %s points", view.name, f"{max(shown):,}")
    return Drawing(view.name, partial(KINDS[view.kind].draw, view), caption)
