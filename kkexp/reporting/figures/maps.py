"""Pictures of the data: partitions and kernel matrices. A docstring here is a caption."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkexp.core.arrays import Floats, Ints
from kkexp.core.neighbours import sample
from kkexp.core.problem import Problem
from kkexp.data.dataset import Dataset
from kkexp.reporting.figures.style import look, panels, wrapped
from kkexp.reporting.figures.view import View, some
from kkexp.reporting.formats import fixed
from kkexp.runner.algorithms import KernelKMeans, KMeans
from kkexp.runner.execute import Finished

MOST_POINTS = 5000
MOST_FOR_BOUNDARY = 20_000


def _plane(data: Dataset) -> tuple[Floats, list[str]]:
    """Return the points in two dimensions, and the names of the axes."""
    if data.X.shape[1] == 1:
        return np.column_stack([data.X, np.arange(len(data.X))]), [*data.features, "row"]
    if data.X.shape[1] == 2:
        return data.X, list(data.features)
    centred = data.X - data.X.mean(axis=0)  # PCA by hand saves a second of imports
    _, spreads, axes = np.linalg.svd(centred[sample(len(centred))], full_matrices=False)
    points, shares = centred @ axes[:2].T, enumerate(spreads[:2] ** 2 / (spreads**2).sum(), 1)
    return points, [f"PC {i} ({share:.0%} of variance)" for i, share in shares]


def scatter(axes: Axes, data: Dataset, labels: Ints, names: dict[int, str]) -> None:
    """Draw the points. `names` are for the legend, in the order of the colours."""
    points, (across, up) = _plane(data)
    shown = sample(len(points), MOST_POINTS)
    points, labels = points[shown], labels[shown]
    size, dots = np.clip(4000 / len(shown), 2, 14), []
    for index, label in enumerate(names):
        x, y = points[labels == label].T
        dots.append(axes.scatter(x, y, size, lw=0, rasterized=len(shown) > 1500, **look(index)))
    axes.set(xlabel=wrapped(across), ylabel=wrapped(up))
    spans = np.ptp(points, axis=0)
    axes.set_box_aspect(1)
    if data.X.shape[1] > 1 and spans.max() < 5 * spans.min():
        for limit, middle in zip(("xlim", "ylim"), points.min(axis=0) + spans / 2, strict=True):
            axes.set(**{limit: middle + 0.55 * spans.max() * np.array([-1, 1])})
    axes.locator_params(nbins=4)
    if len(names) <= (10 if all(map(str.isdecimal, names.values())) else 6):
        texts = [wrapped(name, 18) for name in names.values()]
        columns = 5 if (longest := max(map(len, texts))) <= 2 else 3 if longest <= 10 else 2
        style = {"bbox_to_anchor": (0.5, -0.22), "ncols": columns, "markerscale": 4.5 / size**0.5}
        style |= {"fontsize": 8, "columnspacing": 0.4, "handletextpad": 0}
        axes.legend(dots, texts, loc="upper center", **style)


def like_the_truth(labels: Ints, truth: Ints | None) -> list[int]:
    """Order the clusters so that each has the colour of the class that it shares most with."""
    clusters = list(range(int(labels.max()) + 1))
    if truth is None:
        return clusters
    shared = np.zeros((int(truth.max()) + 1, len(clusters)))
    np.add.at(shared, (truth, labels), truth >= 0)
    matched = {}
    for _ in range(min(shared.shape)):
        row, cluster = divmod(int(shared.argmax()), len(clusters))
        matched[row], shared[row], shared[:, cluster] = cluster, -1, -1
    return list(dict.fromkeys([*(matched[row] for row in sorted(matched)), *clusters]))


def _boundary(axes: Axes, data: Dataset, done: Finished) -> None:
    problem = Problem(data.X, done.method)
    centres = problem.centres(problem.state(done.outcome.labels))
    grid = np.meshgrid(np.linspace(*axes.get_xlim(), 160), np.linspace(*axes.get_ylim(), 160))
    distances = centres.scores(np.column_stack([axis.ravel() for axis in grid]))
    for cluster in range(distances.shape[1] - 1):
        lead = np.delete(distances, cluster, axis=1).min(axis=1) - distances[:, cluster]
        if lead.min() < 0 < lead.max():
            axes.contour(*grid, lead.reshape(160, 160), [0], colors="black", linewidths=0.7)


def partitions(view: View) -> Figure:
    """Each setting's best run, beside the true classes if they are known. In two dimensions a
    black line marks where the nearest centre changes; above two, the view is by PCA."""
    pictures: list[tuple[int, bool]] = []
    seen = set()
    for cell in some(view.cells, 7):
        done = view.cells[cell]
        if done.n_classes and done.data_digest not in seen:
            pictures.append((cell, True))
        seen.add(done.data_digest)
        pictures.append((cell, False))
    figure, all_axes = panels(len(pictures), 2.5, 3.2)
    for axes, (cell, is_truth) in zip(all_axes, pictures, strict=True):
        done, best = view.cells[cell], view.groups.selected.loc[cell]
        data, labels = view.plan.data(done.cell), done.outcome.labels
        if is_truth and data.y is not None:
            scatter(axes, data, data.y, dict(enumerate(data.classes)))
            axes.set_title("true classes")
            continue
        order = like_the_truth(labels, data.y)
        scatter(axes, data, labels, {cluster: str(cluster) for cluster in order})
        score = f"\nARI {fixed(best['ari'], 3)}" if done.n_classes else ""
        axes.set_title(wrapped(view.label(cell)) + score)
        flat = data.X.shape[1] == 2 and len(labels) <= MOST_FOR_BOUNDARY
        if flat and isinstance(done.cell.algorithm, KMeans) and best["converged"]:
            _boundary(axes, data, done)
    return figure


def kernel_matrices(view: View) -> Figure | None:
    """The kernel matrix, with points in the order of their classes and then of their angle.
    A small bandwidth links only neighbours, and a large one links everything."""
    cells = [i for i, done in view.cells.items() if isinstance(done.cell.algorithm, KernelKMeans)]
    if not cells:
        return None
    cells = some(cells, 8)
    figure, all_axes = panels(len(cells), 3.0, 2.6)
    for axes, cell in zip(all_axes, cells, strict=True):
        done = view.cells[cell]
        data = view.plan.data(done.cell)
        shown, plane = sample(len(data.X), 600), _plane(data)[0]
        across, up = (plane[shown] - plane.mean(axis=0)).T
        groups = done.outcome.labels if data.y is None else data.y
        points = data.X[shown[np.lexsort((np.arctan2(up, across), groups[shown]))]]
        method = done.method
        kernel = method.make_kernel(data.X)
        rows = kernel.prepare(points)
        matrix = kernel.block(rows, rows)
        if not kernel.non_negative:
            image = axes.imshow(matrix, "cividis")
        else:
            image = axes.imshow(matrix, "cividis", vmin=0, vmax=1)
        figure.colorbar(image, label="K(x, y)", shrink=0.8)
        axes.set(title=wrapped(view.label(cell)), xlabel="point y", ylabel="point x")
    return figure
