"""What a picture of the data needs, worked out here so that reporting loads and fits nothing."""

import numpy as np

from kkexp.core.neighbours import sample
from kkexp.core.problem import Problem
from kkexp.data.scene import GRID, Scene, _dense
from kkexp.runner.algorithms import KMeans, method_of
from kkexp.runner.cells import Plan
from kkexp.runner.results import CellResult
from kkexp.runner.task import input_as_run

MOST_FOR_BOUNDARY = 20_000
"""A decision boundary costs GRID² kernel values for each point, so larger data gets none."""

MOST_IN_MATRIX = 600
"""The rows of a pictured kernel matrix: about one for each pixel."""


def partition_scene(plan: Plan, result: CellResult) -> Scene:
    """Return a cell's best run, with its decision boundary where it has one in the plane."""
    data, algorithm = plan.data(result.cell), plan.algorithm(result.cell)
    scene = Scene.of(data, result.labels)
    if not isinstance(algorithm, KMeans) or not result.runs[result.best]["converged"]:
        return scene
    method = method_of(result.settings_as_run)
    if (
        data.X.shape[1] == 2
        and data.n_points <= MOST_FOR_BOUNDARY
        and not method.family.precomputed
    ):
        problem = Problem(_dense(data.X), method)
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


SCENES = {"partitions": partition_scene, "kernel": kernel_scene}
"""How to make the scene for each kind of figure that needs one."""
