"""The figures that an experiment declares."""

from collections import Counter
from collections.abc import Callable, Iterator

import pandas as pd
from matplotlib.figure import Figure

from kkexp.reporting.figures import charts, maps
from kkexp.reporting.figures.style import save, styled
from kkexp.reporting.figures.view import View
from kkexp.runner.execute import Results
from kkexp.runner.experiment import FigureSpec

__all__ = ["CAPTIONS", "draw_all", "save"]

KINDS: dict[str, Callable[[View], Figure | None]] = {
    "partitions": maps.partitions,
    "kernel": maps.kernel_matrices,
    "success": charts.success,
    "objective": charts.objective,
    "runs": charts.runs,
    "box": charts.box,
    "choose_k": charts.choose_k,
}
CAPTIONS = {kind: str(draw.__doc__) for kind, draw in KINDS.items()}


def draw_all(results: Results, runs: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """Yield each figure that the cells allow, named by its kind: box, box-2 and so on."""
    seen: Counter[str] = Counter()
    for spec in results.plan.experiment.figures or [FigureSpec("partitions")]:
        cells = dict(enumerate(results.finished))
        cells = {i: done for i, done in cells.items() if done.cell.matches(spec.where)} or cells
        if not cells:
            return
        with styled():
            figure = KINDS[spec.kind](View(results.plan, cells, runs[runs["cell"].isin(cells)]))
        if figure:
            seen[spec.kind] += 1
            yield spec.kind + (f"-{seen[spec.kind]}" if seen[spec.kind] > 1 else ""), figure
