"""What a picture of the data needs, worked out here so that reporting loads and fits nothing."""

from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import all_cores
from kkexp.core.neighbours import sample
from kkexp.core.problem import Problem
from kkexp.data.dataset import Dataset
from kkexp.runner.algorithms import KMeans, method_of
from kkexp.runner.cells import Plan
from kkexp.runner.results import CellResult

MOST_POINTS = 5000
MOST_FOR_BOUNDARY = 20_000
MOST_IN_MATRIX = 600
GRID = 160


@dataclass
class Scene:
    """A sample of the points in a plane (m, 2), with their clusters and true classes."""

    points: Floats
    features: tuple[str, ...]
    shares: list[float]  # of the variance, if the plane is by PCA
    labels: Ints
    truth: Ints | None
    classes: tuple[str, ...]
    scores: Floats | None = None  # (GRID, GRID, k) on the grid: the least is the nearest centre
    kernel: Floats | None = None

    @classmethod
    def of(cls, data: Dataset, labels: Ints, most: int = MOST_POINTS) -> "Scene":
        """Project at most so many of the points."""
        from sklearn.decomposition import PCA

        shown = sample(len(data.X), most)
        points, shares = data.X[shown], []
        if points.shape[1] > 2:
            pca = PCA(2, random_state=0)
            with all_cores(False):  # NumPy's and SciPy's threads would wait for each other
                points = pca.fit_transform(points - points.mean(axis=0))
            shares = pca.explained_variance_ratio_.tolist()
        truth = None if data.y is None else data.y[shown]
        points = np.column_stack([points, shown])[:, :2]
        return cls(points, data.features, shares, labels[shown], truth, data.classes)

    @property
    def grid(self) -> Floats:
        """Steps along each axis (2, GRID). They have one scale, unless that flattens a plot."""
        low, spans = self.points.min(axis=0), np.ptp(self.points, axis=0)
        square = len(self.features) > 1 and spans.max() < 5 * spans.min()
        widths = np.full(2, spans.max()) if square else np.where(spans > 0, spans, 1)
        grid: Floats = (low + spans / 2)[:, None] + np.outer(widths, np.linspace(-0.55, 0.55, GRID))
        return grid


def partition_scene(plan: Plan, result: CellResult) -> Scene:
    """Return a cell's best run, with its decision boundary where it has one in the plane."""
    data, best = plan.data(result.cell), result.runs[result.best]
    scene, flat = Scene.of(data, result.labels), data.X.shape[1] == 2
    has_centres = isinstance(plan.algorithm(result.cell), KMeans) and best["converged"]
    if flat and has_centres and len(data.X) <= MOST_FOR_BOUNDARY:
        problem = Problem(data.X, method_of(result.cell.settings | best))
        grid = np.dstack(np.meshgrid(*scene.grid)).reshape(-1, 2)
        scores = problem.centres(problem.state(result.labels)).scores(grid)
        scene.scores = scores.reshape(GRID, GRID, -1)
    return scene


def kernel_scene(plan: Plan, result: CellResult) -> Scene:
    """Return a cell's kernel matrix, in the order of the classes and the angle."""
    data = plan.data(result.cell)
    scene = Scene.of(data, result.labels, MOST_IN_MATRIX)
    across, up = (scene.points - scene.points.mean(axis=0)).T
    groups = scene.labels if scene.truth is None else scene.truth
    order = sample(len(data.X), MOST_IN_MATRIX)[np.lexsort((np.arctan2(up, across), groups))]
    kernel = method_of(result.cell.settings | result.runs[0]).make_kernel(data.X)
    rows = kernel.prepare(data.X[order])
    scene.kernel = kernel.block(rows, rows)
    return scene


SCENES = {"partitions": partition_scene, "kernel": kernel_scene}
"""How to make the scene for each kind of figure that needs one."""
