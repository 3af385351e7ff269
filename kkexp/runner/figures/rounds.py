"""A cell's best and worst run, round by round. No folder stores rounds, so it repeats the runs."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kkexp.core.problem import Problem
from kkexp.core.sampling import sample
from kkexp.core.ties import earliest_least
from kkexp.data.scene import MOST_POINTS, Descent, Scene
from kkexp.errors import InputError
from kkexp.render.language import N_, _
from kkexp.render.style import legible, wrapped
from kkexp.render.table import fixed
from kkexp.runner.algorithms import input_as_run, method_of
from kkexp.runner.cells import Plan
from kkexp.runner.figures.maps import clusters_in_colour_order, draw_points
from kkexp.runner.figures.view import View
from kkexp.runner.results import CellResult, RunRecord
from kkexp.runner.tables.samples import only
from kkexp.store.differences import TOLERANCE

MOST_PICTURES = 6
"""How many rounds of a run are pictured. They are spread evenly from its start to its end."""

ROW_TITLES = (N_("best run"), N_("worst run"))


def scene_of(plan: Plan, result: CellResult) -> Scene:
    """Return a scene with a cell's best run, and with its worst unless that is the same one."""
    data = plan.data(result.cell)
    X = input_as_run(plan.algorithm(result.cell), data, result)
    method = method_of(result.settings_as_run)
    problem = Problem(X, method, restarts=len(result.runs), memory=plan.experiment.memory)
    worst = earliest_least([-run.objective for run in result.runs])  # so the greatest
    runs = [result.runs[place] for place in dict.fromkeys([result.best, worst])]
    scene = Scene.of(data, np.zeros(data.n_points, int))
    return replace(scene, descents=[_descent(problem, run) for run in runs])


def _descent(problem: Problem, run: RunRecord) -> Descent:
    """Repeat a run, and raise InputError unless it ends where it did."""
    rows = sample(len(problem.row_weights), MOST_POINTS)
    descent = Descent(run.seed, run.scores["ari"], [], [])
    for labels, objective in problem.lloyd_rounds(run.seed):
        descent.labels.append(labels[rows])
        descent.objectives.append(objective)
    if not np.isclose(descent.objectives[-1], run.objective, rtol=TOLERANCE):
        raise InputError(
            f"Lloyd's iteration alone does not repeat the run with seed {run.seed}. That can "
            "happen on an indefinite kernel, where Hartigan's method replaces a run that rises."
        )
    return descent


def draw(view: View) -> Figure:
    """Draw a row of pictures for each run of the page's one cell, with its objective beside it."""
    ((number, scene),) = view.scenes.items()
    row_count = len(scene.descents)
    picture_count = min(MOST_PICTURES, max(len(descent.labels) for descent in scene.descents))
    figure = Figure((1.25 * picture_count + 2.6, 1.6 * row_count + 0.4), layout="constrained")
    figure.suptitle(_title(view, number), fontsize="medium")
    widths = [*[1] * picture_count, 1.6]
    grid = figure.subplots(row_count, len(widths), squeeze=False, width_ratios=widths)
    for (*pictures, chart), descent, title in zip(grid, scene.descents, ROW_TITLES, strict=False):
        last_round = len(descent.labels) - 1
        rounds = np.unique(np.linspace(0, last_round, picture_count).round().astype(int)).tolist()
        _draw_pictures(pictures, scene, descent, rounds)
        pictures[0].set_ylabel(_row_title(title, descent))
        chart.sharex(grid[0, -1])
        chart.sharey(grid[0, -1])
        _draw_objective(chart, descent, rounds, least=scene.descents[0].objectives[-1])
    return figure


def _draw_pictures(all_axes: list[Axes], scene: Scene, descent: Descent, rounds: list[int]) -> None:
    """Draw the partition after some rounds. A cluster keeps the colour that it ends with."""
    order = clusters_in_colour_order(replace(scene, labels=descent.labels[-1]))
    for axes, round_number in zip(all_axes, rounds, strict=False):
        draw_points(axes, scene, descent.labels[round_number], order)
        axes.set_title(_("round {n}", n=round_number) if round_number else _("start"))
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="lightgrey")
    spare_axes = all_axes[len(rounds) :]  # the other run is longer, so this one has converged
    for axes in spare_axes:
        axes.set_axis_off()
    if spare_axes:
        spare_axes[0].text(0.5, 0.5, _("no point moves"), ha="center", va="center")


def _title(view: View, number: int) -> str:
    """Name a cell among all of the experiment's, since it has the page to itself."""
    keys = ["dataset", "h", *view.result.swept_settings]
    text = view.names.of_settings(only(view.cells[number].cell.settings, keys))
    return wrapped(legible(text, f"cell {number}"), 80)


def _row_title(title: str, descent: Descent) -> str:
    lines = [_(title), _("seed {n}", n=descent.seed)]
    if not np.isnan(descent.ari):
        lines.append(f"ARI {fixed(descent.ari, 3)}")
    return "\n".join(lines)


def _draw_objective(axes: Axes, descent: Descent, rounds: list[int], least: float) -> None:
    """Draw the objective of every round, with a mark at those that have a picture."""
    axes.axhline(least, color="grey", linestyle="--", linewidth=0.8)
    axes.plot(descent.objectives, "-o", color="black", markevery=rounds, markersize=3, linewidth=1)
    axes.set(xlabel=_("round"), ylabel=_("objective"))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
