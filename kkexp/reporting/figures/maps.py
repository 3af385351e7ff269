"""Pictures of the data: partitions and kernel matrices."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkexp.core.kernels import KERNELS
from kkexp.reporting.figures.style import legible, look, panels, wrapped
from kkexp.reporting.figures.view import View
from kkexp.reporting.formats import fixed
from kkexp.reporting.language import _
from kkexp.runner.scenes import Scene


def _like_the_truth(scene: Scene) -> list[int]:
    """Order the clusters so that each has the colour of the class that it shares most with."""
    clusters = list(range(int(scene.labels.max()) + 1))
    if scene.truth is None:
        return clusters
    from scipy.optimize import linear_sum_assignment

    shared = np.zeros((len(scene.classes), len(clusters)))
    np.add.at(shared, (scene.truth, scene.labels), scene.truth >= 0)
    return list(dict.fromkeys([*linear_sum_assignment(-shared)[1].tolist(), *clusters]))


def scatter(axes: Axes, scene: Scene, title: str, *, truth: bool = False) -> None:
    """Draw the points by their clusters, or by their true classes."""
    labels = scene.truth if truth else scene.labels
    names = dict(enumerate(scene.classes)) if truth else {c: str(c) for c in _like_the_truth(scene)}
    size, dots = np.clip(4000 / len(scene.points), 2, 14), []
    for index, label in enumerate(names):
        x, y = scene.points[labels == label].T
        dots.append(axes.scatter(x, y, size, lw=0, rasterized=size < 8, **look(index)))
    components = [
        _("PC {i} ({share:.0%} of variance)", i=i, share=share)
        for i, share in enumerate(scene.shares, 1)
    ]
    features = (
        [legible(name, f"feature {i}") for i, name in enumerate(scene.features[:2], 1)]
        if not components
        else []
    )
    across, up = map(wrapped, (components or [*features, _("row")])[:2])
    axes.set(xlabel=across, ylabel=up, xlim=scene.grid[0, [0, -1]], ylim=scene.grid[1, [0, -1]])
    axes.set(title=title, box_aspect=1)
    axes.locator_params(nbins=4)
    if len(names) <= (10 if all(map(str.isdecimal, names.values())) else 6):
        texts = [wrapped(legible(name, f"class {i + 1}"), 18) for i, name in names.items()]
        columns = 5 if (longest := max(map(len, texts))) <= 2 else 3 if longest <= 10 else 2
        style = {"bbox_to_anchor": (0.5, -0.22), "ncols": columns, "markerscale": 4.5 / size**0.5}
        style |= {"fontsize": 8, "columnspacing": 0.4, "handletextpad": 0}
        axes.legend(dots, texts, loc="upper center", **style)
    if scene.scores is not None and not truth:
        for cluster in range(scene.scores.shape[2] - 1):
            lead = np.delete(scene.scores, cluster, axis=2).min(axis=2) - scene.scores[..., cluster]
            if lead.min() < 0 < lead.max():
                axes.contour(*scene.grid, lead, [0], colors="black", linewidths=0.7)


def partitions(view: View) -> Figure:
    """Draw each cell's best run, and the true classes before the first cell of each dataset."""
    pictures: dict[object, tuple[int, str, bool]] = {}
    for cell, one in view.cells.items():
        if one.n_classes:
            pictures.setdefault(one.data_digest, (cell, _("true classes"), True))
        score = f"\nARI {fixed(one.runs[one.best]['ari'], 3)}" if one.n_classes else ""
        pictures[cell] = (cell, wrapped(view.label(cell)) + score, False)
    figure, all_axes = panels(len(pictures), 2.5, 3.2)
    for axes, (cell, title, truth) in zip(all_axes, pictures.values(), strict=True):
        scatter(axes, view.scenes[cell], title, truth=truth)
    return figure


def kernel_matrices(view: View) -> Figure:
    """Draw each cell's kernel matrix."""
    figure, all_axes = panels(len(view.scenes), 3.0, 2.6)
    for axes, (cell, scene) in zip(all_axes, view.scenes.items(), strict=True):
        image = axes.imshow(np.asarray(scene.kernel), "cividis")
        if KERNELS[view.cells[cell].cell.settings["kernel"]].non_negative:
            image.set_clim(0, 1)
        figure.colorbar(image, label="K(x, y)", shrink=0.8)
        axes.set(title=wrapped(view.label(cell)), xlabel=_("point y"), ylabel=_("point x"))
    return figure
