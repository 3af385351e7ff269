"""Pictures of the data: partitions and kernel matrices."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkexp.core.arrays import Floats, Ints
from kkexp.core.points import is_sparse
from kkexp.core.problem import Problem
from kkexp.core.sampling import sample
from kkexp.data.scene import GRID, Scene
from kkexp.render.language import _
from kkexp.render.style import legible, look, panels, wrapped
from kkexp.render.table import fixed
from kkexp.runner.algorithms import KMeans, input_as_run, method_of
from kkexp.runner.cells import Plan
from kkexp.runner.figures.view import View
from kkexp.runner.results import CellResult

MOST_NUMBERS_IN_LEGEND, MOST_NAMES_IN_LEGEND = 10, 6
"""A longer legend would not fit under its panel, and is left out."""

LEAST_VECTOR_DOT = 8
"""Dots of a smaller area are many, and are drawn as pixels to keep a PDF small."""

MOST_FOR_BOUNDARY = 20_000
"""A decision boundary costs GRID² kernel values for each point, so larger data gets none."""

MOST_IN_MATRIX = 600
"""The rows of a pictured kernel matrix: about one for each pixel."""


def partition_scene(plan: Plan, result: CellResult) -> Scene:
    """Return a cell's best run, with its decision boundary where it has one in the plane."""
    data, algorithm = plan.data(result.cell), plan.algorithm(result.cell)
    scene = Scene.of(data, result.labels)
    if not isinstance(algorithm, KMeans) or not result.runs[result.best].converged:
        return scene
    method = method_of(result.settings_as_run)
    if (
        data.X.shape[1] == 2
        and data.n_points <= MOST_FOR_BOUNDARY
        and not method.family.precomputed
    ):
        X = data.X.toarray() if is_sparse(data.X) else data.X
        problem = Problem(X, method)
        grid_points = np.dstack(np.meshgrid(*scene.grid)).reshape(-1, 2)
        scores = problem.centres(problem.state(result.labels)).scores(grid_points)
        scene.scores = scores.reshape(GRID, GRID, -1)
    return scene


def kernel_scene(plan: Plan, result: CellResult) -> Scene:
    """Return a cell's kernel matrix, in the order of the classes and then of the angle."""
    data, settings = plan.data(result.cell), result.settings_as_run
    scene = Scene.of(data, result.labels, MOST_IN_MATRIX)
    across, up = (scene.points - scene.points.mean(axis=0)).T
    groups = scene.labels if scene.truth is None else scene.truth
    rows = sample(data.n_points, MOST_IN_MATRIX)[np.lexsort((np.arctan2(up, across), groups))]
    X, method = input_as_run(plan.algorithm(result.cell), data, result), method_of(settings)
    if method.family.precomputed:
        scene.kernel = X[np.ix_(rows, rows)]
    else:
        kernel = method.make_kernel(X)
        prepared = kernel.prepare(X[rows])
        scene.kernel = kernel.block(prepared, prepared)
    return scene


def partitions(view: View) -> Figure:
    """Draw each cell's best run, and the true classes before the first cell of each dataset."""
    labelled = {
        cell_result.data_digest for cell_result in view.cells.values() if cell_result.n_classes
    }
    figure, all_axes = panels(len(view.cells) + len(labelled), 2.5, 3.2)
    free_axes = iter(all_axes)
    for number, cell_result in view.cells.items():
        scene = view.scenes[number]
        if cell_result.data_digest in labelled:
            labelled.remove(cell_result.data_digest)
            _draw_classes(next(free_axes), scene)
        title = wrapped(view.label(number))
        if cell_result.n_classes:
            title += f"\nARI {fixed(cell_result.runs[cell_result.best].scores['ari'], 3)}"
        _draw_clusters(next(free_axes), scene, title)
    return figure


def thumbnail(scene: Scene, *, of_truth: bool = False) -> Figure:
    """Draw a best run, or the true classes, with no axes or text: it stays legible at any size."""
    figure, (axes,) = panels(1, 2, 2)
    if of_truth:
        assert scene.truth is not None
        draw_points(axes, scene, scene.truth, range(len(scene.classes)))
    else:
        draw_points(axes, scene, scene.labels, clusters_in_colour_order(scene))
    axes.set_axis_off()
    return figure


def _draw_classes(axes: Axes, scene: Scene) -> None:
    assert scene.truth is not None
    names = {
        label: wrapped(legible(name, f"class {label + 1}"), 18)
        for label, name in enumerate(scene.classes)
    }
    _scatter(axes, scene, scene.truth, names)
    axes.set_title(_("true classes"))


def _draw_clusters(axes: Axes, scene: Scene, title: str) -> None:
    names = {cluster: str(cluster) for cluster in clusters_in_colour_order(scene)}
    _scatter(axes, scene, scene.labels, names)
    axes.set_title(title)
    if scene.scores is not None:
        _draw_boundaries(axes, scene.grid, scene.scores)


def clusters_in_colour_order(scene: Scene) -> list[int]:
    """Order the clusters so that each has the colour of the class that it shares most with."""
    clusters = list(range(int(scene.labels.max()) + 1))
    if scene.truth is None:
        return clusters
    from scipy.optimize import linear_sum_assignment

    shared_points = np.zeros((len(scene.classes), len(clusters)))
    np.add.at(shared_points, (scene.truth, scene.labels), scene.truth >= 0)
    _classes, partners = linear_sum_assignment(shared_points, maximize=True)
    return list(dict.fromkeys([*partners.tolist(), *clusters]))


def _scatter(axes: Axes, scene: Scene, labels: Ints, names: dict[int, str]) -> None:
    """Draw the points, with the axes' titles and a legend of the labels' names."""
    draw_points(axes, scene, labels, names)
    x_title, y_title = _axis_titles(scene)
    axes.set(xlabel=wrapped(x_title), ylabel=wrapped(y_title))
    axes.locator_params(nbins=4)
    _add_legend(axes, list(names.values()), _dot_area(scene))


def draw_points(axes: Axes, scene: Scene, labels: Ints, order: Iterable[int]) -> None:
    """Draw the points of each label, in the colour of its place in `order`."""
    area = _dot_area(scene)
    for index, label in enumerate(order):
        x, y = scene.points[labels == label].T
        axes.scatter(x, y, area, linewidths=0, rasterized=area < LEAST_VECTOR_DOT, **look(index))
    x_limits, y_limits = scene.grid[:, [0, -1]]
    axes.set(xlim=x_limits, ylim=y_limits)
    axes.set_box_aspect(1)


def _dot_area(scene: Scene) -> float:
    return float(np.clip(4000 / len(scene.points), 2, 14))  # more dots must be smaller


def _axis_titles(scene: Scene) -> list[str]:
    if scene.shares:
        return [
            _("PC {i} ({share:.0%} of variance)", i=number, share=share)
            for number, share in enumerate(scene.shares, 1)
        ]
    titles = [legible(name, f"feature {i}") for i, name in enumerate(scene.features[:2], 1)]
    if len(titles) == 1:
        titles.append(_("row"))
    return titles


def _add_legend(axes: Axes, names: Sequence[str], dot_area: float) -> None:
    are_numbers = all(name.isdecimal() for name in names)
    if len(names) > (MOST_NUMBERS_IN_LEGEND if are_numbers else MOST_NAMES_IN_LEGEND):
        return
    axes.legend(
        axes.collections,
        names,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.22),
        ncols=5 if are_numbers else 2,
        markerscale=4.5 / dot_area**0.5,
        fontsize=8,
        columnspacing=0.4,
        handletextpad=0,
    )


def _draw_boundaries(axes: Axes, grid: Floats, scores: Floats) -> None:
    """Outline where each centre is the nearest. The last one's outline is part of the others'."""
    for cluster in range(scores.shape[2] - 1):
        margin = np.delete(scores, cluster, axis=2).min(axis=2) - scores[..., cluster]
        if margin.min() < 0 < margin.max():
            axes.contour(*grid, margin, [0], colors="black", linewidths=0.7)


def kernel_matrices(view: View) -> Figure:
    """Draw each cell's kernel matrix. Those with values from 0 to 1 share that scale."""
    figure, all_axes = panels(len(view.scenes), 3.0, 2.6)
    for axes, (number, scene) in zip(all_axes, view.scenes.items(), strict=True):
        matrix = np.asarray(scene.kernel)
        image = axes.imshow(matrix, "cividis")
        if matrix.min() >= 0 and np.isclose(matrix.max(), 1):
            image.set_clim(0, 1)
        figure.colorbar(image, label="K(x, y)", shrink=0.8)
        axes.set(title=wrapped(view.label(number)), xlabel=_("point y"), ylabel=_("point x"))
    return figure
