"""The figures of `kkexp cluster`. A docstring here is a caption."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from kkexp.reporting.figures.maps import like_the_truth, scatter
from kkexp.reporting.figures.style import look, styled
from kkexp.reporting.finding import Finding
from kkexp.selection.choice import CLOSE


def _panels(count: int, height: float, below: float) -> tuple[Figure, list[Axes]]:
    """Lay out a row of axes by hand, in inches: automatic layout would double the time."""
    width, whole = 3.7 * count, height + below + 0.35
    figure = Figure((width, whole))
    boxes = [
        ((0.7 + 3.7 * i) / width, below / whole, 2.9 / width, height / whole) for i in range(count)
    ]
    return figure, [figure.add_axes(box) for box in boxes]


def partition(finding: Finding) -> Figure:
    """The chosen clusters, beside the true classes if they are known. Above two dimensions the
    view is by PCA, and clusters that are apart may overlap in it."""
    data, labels = finding.data, finding.labels
    figure, all_axes = _panels(1 if data.y is None else 2, 2.9, 1.4)
    scatter(all_axes[0], data, labels, {c: str(c) for c in like_the_truth(labels, data.y)})
    all_axes[0].set_title("chosen clusters")
    if data.y is not None:
        scatter(all_axes[1], data, data.y, dict(enumerate(data.classes)))
        all_axes[1].set_title("true classes")
    return figure


def evidence(finding: Finding) -> Figure:
    """The leak of each bandwidth's best run: lower is better. Leaks in the grey band are close to
    the least, and the ring marks the choice."""
    chosen, leaks, lines = finding.chosen.method, finding.decision.leaks, {}
    places = [place for place, done in enumerate(finding.cells) if done.method.k == chosen.k]
    methods = {place: finding.cells[place].method for place in places}
    kernels = list(dict.fromkeys(method.kernel for method in methods.values()))
    figure, all_axes = _panels(len(kernels), 2, 0.85)
    for axes, kernel in zip(all_axes, kernels, strict=True):
        for index, cut in enumerate(("none", "normalized")):
            own = [
                (m.h, leaks[p]) for p, m in methods.items() if (m.kernel, m.cut) == (kernel, cut)
            ]
            if own:
                (lines[f"cut={cut}"],) = axes.loglog(*np.transpose(sorted(own)), **look(index))
        least, most = leaks[places].min(), leaks[places].max()
        axes.axhspan(least, CLOSE * least, color="0.88", zorder=0)
        if kernel == chosen.kernel:
            (lines["chosen"],) = axes.plot(
                chosen.h, leaks[finding.decision.chosen], "ko", ms=13, mfc="none"
            )
        unit = "in distances to the 7th neighbour" if kernel == "local" else "in the data's units"
        axes.set(title=f"kernel={kernel}", xlabel=f"h, {unit}", ylim=(least / 2, most * 2))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(
                LogLocator(subs=(1, 3) if axis is axes.xaxis or most < 100 * least else (1,))
            )
            axis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    all_axes[0].set_ylabel("leak")
    figure.legend(lines.values(), lines, loc="lower center", ncols=3)
    return figure


def draw(finding: Finding) -> Iterator[tuple[str, Figure, str]]:
    """Yield each figure's name, the figure and its caption."""
    for kind in (partition, evidence):
        with styled():
            figure = kind(finding)
        yield kind.__name__, figure, str(kind.__doc__)
