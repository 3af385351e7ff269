"""The figures of `kkexp cluster`."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from kkexp.core.kernels import KERNELS
from kkexp.reporting.clusters import Selection
from kkexp.reporting.figures.maps import scatter
from kkexp.reporting.figures.style import Drawing, look, panels, styled
from kkexp.runner.scenes import Scene
from kkexp.selection.choice import CLOSE

PARTITION = (
    "The chosen clusters, beside the true classes if they are known. Above two dimensions the "
    "view is by PCA, and clusters that are apart may overlap in it."
)
EVIDENCE = (
    "The leak of each bandwidth's best run: lower is better. Leaks in the grey band are close to "
    "the least, and the ring marks the choice."
)


def _partition(scene: Scene) -> Figure:
    figure, all_axes = panels(1 if scene.truth is None else 2, 3.7, 4.4)
    for place, title in enumerate(("chosen clusters", "true classes")[: len(all_axes)]):
        scatter(all_axes[place], scene, title, truth=bool(place))
    return figure


def _evidence(selection: Selection) -> Figure:
    chosen, leaks, lines = (
        selection.methods[selection.decision.chosen],
        selection.decision.leaks,
        {},
    )
    methods = {place: one for place, one in enumerate(selection.methods) if one.k == chosen.k}
    kernels = list(dict.fromkeys(method.kernel for method in methods.values()))
    figure, all_axes = panels(len(kernels), 3.7, 3.2)
    for axes, kernel in zip(all_axes, kernels, strict=True):
        for index, cut in enumerate(("none", "normalized")):
            own = [
                (m.h, leaks[p]) for p, m in methods.items() if (m.kernel, m.cut) == (kernel, cut)
            ]
            if own:
                (lines[f"cut={cut}"],) = axes.loglog(*np.transpose(sorted(own)), **look(index))
        least, most = leaks[list(methods)].min(), leaks[list(methods)].max()
        axes.axhspan(least, CLOSE * least, color="0.88", zorder=0)
        if kernel == chosen.kernel:
            (lines["chosen"],) = axes.plot(
                chosen.h, leaks[selection.decision.chosen], "ko", ms=13, mfc="none"
            )
        unit = (
            "in the data's units"
            if KERNELS[str(kernel)].in_data_units
            else "in distances to the 7th neighbour"
        )
        axes.set(title=f"kernel={kernel}", xlabel=f"h, {unit}", ylim=(least / 2, most * 2))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(
                LogLocator(subs=(1, 3) if axis is axes.xaxis or most < 100 * least else (1,))
            )
            axis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    all_axes[0].set_ylabel("leak")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=3)
    return figure


def draw(selection: Selection, scene: Scene) -> list[Drawing]:
    """Return the map of the clusters, and the evidence for them."""
    with styled():
        first = Drawing("partition", _partition(scene), PARTITION)
        return [first, Drawing("evidence", _evidence(selection), EVIDENCE)]
