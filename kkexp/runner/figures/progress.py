"""The least objective so far against time: a panel for each objective, a line for each method."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from kkexp.core.arrays import Floats, blocks
from kkexp.core.ties import is_lower
from kkexp.render.language import _
from kkexp.render.style import legible, look, panels, wrapped
from kkexp.runner.figures.view import Cells, View
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.tables.samples import changes_only_search, identity, objective_of, only

PANELS_PER_PAGE = 8


def _by_objective(result: ExperimentResult, cells: Cells) -> list[Cells]:
    groups: dict[Any, Cells] = defaultdict(dict)
    for number, cell_result in cells.items():
        groups[identity(objective_of(result.experiment, cell_result))][number] = cell_result
    return list(groups.values())


def split(result: ExperimentResult, cells: Cells) -> list[Cells]:
    """Split the cells into pages, keeping each panel whole."""
    groups = _by_objective(result, cells)
    return [
        {number: cell_result for group in groups[page] for number, cell_result in group.items()}
        for page in blocks(len(groups), PANELS_PER_PAGE)
    ]


def draw(view: View) -> Figure:
    """Draw a step for each run that lowers its method's objective."""
    result = view.result
    swept = result.experiment.swept_settings([each.cell.settings for each in result.finished])
    keys = [key for key in swept if key == "algorithm" or changes_only_search(key)]
    methods = [_method_name(view, cell_result, keys) for cell_result in result.finished]
    styles = {name: look(index) for index, name in enumerate(dict.fromkeys(methods))}

    groups = _by_objective(result, view.cells)
    figure, all_axes = panels(len(groups), 3, 2.6)
    handles = {}
    for axes, cells in zip(all_axes, groups, strict=True):
        for number, cell_result in cells.items():
            seconds, least, lowering_runs = _progress(cell_result)
            style: dict[str, Any] = styles[methods[number]] | {
                "markerfacecolor": "none",
                "linewidth": 1.2,
            }
            (line,) = axes.step(seconds, least, where="post", markevery=lowering_runs, **style)
            handles[methods[number]] = line
        _label(axes, view, list(cells.values()), swept)
    names = [wrapped(legible(name, f"method {n}"), 40) for n, name in enumerate(handles, 1)]
    n_columns = max(int(14 * figure.get_figwidth()) // (max(map(len, names)) + 8), 1)
    figure.legend(handles.values(), names, loc="outside lower center", ncols=n_columns)
    return figure


def _progress(cell_result: CellResult) -> tuple[Floats, list[float], list[int]]:
    """Return when each run ends, the least objective by then, and the runs that lower it.

    Each run's time includes the set-up, which runs in a row need only once.
    """
    runs = cell_result.runs
    if cell_result.cell.settings.get("solver") == "global":  # all its seeds record the one run
        runs = runs[:1]
    times = np.array([run.time for run in runs])
    times[1:] -= [run.time_setup or 0.0 for run in runs[1:]]
    least, lowering_runs = [runs[0].objective], [0]
    for position, run in enumerate(runs[1:], 1):
        if is_lower(run.objective, least[-1]):
            lowering_runs.append(position)
        least.append(runs[lowering_runs[-1]].objective)
    return times.cumsum(), least, lowering_runs


def _method_name(view: View, cell_result: CellResult, keys: list[str]) -> str:
    settings = cell_result.cell.settings
    return view.names.of_settings(only(settings, keys) or only(settings, ["algorithm"]))


def _label(axes: Axes, view: View, cells: list[CellResult], swept: list[str]) -> None:
    """Say which objective a panel shows, and what its times are."""
    objective = objective_of(view.result.experiment, cells[0])
    keys = ["dataset", "dataset.path", "algorithm", "kernel", "h", *swept]
    title = view.names.of_settings(only(objective, keys))
    is_cached = any(cell_result.from_cache for cell_result in cells)
    x_title = _("seconds") + (_(" (wall time, cached)") if is_cached else _(" (wall time)"))
    if cells[0].runs[0].time_setup is None:
        x_title += "\n" + _("with the set-up counted in every run")
    axes.set_title(wrapped(legible(title, f"panel {axes.figure.axes.index(axes) + 1}"), 36))
    axes.set(xscale="log", xlabel=x_title, ylabel=_("least objective so far"))
    earliest, latest = axes.get_xlim()
    axes.set_xlim(earliest / 1.5, latest * 1.5)
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if latest > 30 * earliest else (1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")  # the style reads no mathematics, as 10^-2 would be
    axes.xaxis.set_minor_formatter(NullFormatter())
