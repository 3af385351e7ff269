"""Entry points for an experiment's figures: `views` says what each shows, and `draw` draws one."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from kkexp.config.settings import Settings
from kkexp.render.language import _
from kkexp.render.style import Drawing
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import FigureSpec
from kkexp.runner.figures.kinds import KINDS
from kkexp.runner.figures.view import Cells, View
from kkexp.runner.results import ExperimentResult

__all__ = ["KINDS", "draw", "views"]

log = logging.getLogger("kkexp")

MOST_PAGES = 12
"""Of one figure. Each takes a second or two to draw, and nobody looks through more."""


def views(result: ExperimentResult, kinds: Sequence[str] = ()) -> Iterator[View]:
    """Yield what each page of each figure is to show, named by its kind: box, box-2 and so on.

    The figures are those of `kinds`, or else the experiment's own.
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
            yield View(name, spec.kind, result, cells)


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
    pages = kind.split(result, cells)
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


def draw(view: View) -> Drawing:
    """Return a figure, ready to be drawn for a file or a page."""
    kind = KINDS[view.kind]
    caption = _(kind.caption)
    sample_sizes = [
        len(scene.points)
        for number, scene in view.scenes.items()
        if len(scene.points) < view.cells[number].n_points
    ]
    if sample_sizes:
        caption += _(" It shows a sample of {n:,} points.", n=max(sample_sizes))
        log.info("%s shows a sample of %s points", view.name, f"{max(sample_sizes):,}")
    return Drawing(view.name, partial(kind.draw, view), caption)
