"""Scores against a swept setting: a panel for each dataset and score, and a line for each method.

The figure is as wide as one column of a two-column article, so its type need not be scaled down.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kkexp.config.settings import BANDWIDTH, Settings
from kkexp.core.kinds import show
from kkexp.render.language import _, listed
from kkexp.render.style import legible, look, wrapped
from kkexp.runner.figures.view import Cells, View, is_numeric, lay_out
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables.columns import PivotScore, pivot_scores
from kkexp.runner.tables.names import PATH, DisplayNames
from kkexp.runner.tables.samples import (
    Sample,
    can_average,
    distinct_values,
    identity,
    only,
    sample_values,
    samples,
)

DATA_KEYS = ("dataset", PATH)

WIDTH = 3.0
"""In inches: 216 points, which is just under the narrowest usual column."""

FONT_SIZE = 8
"""In points, as in the table and in a footnote."""

PANEL_HEIGHT, LONE_PANEL_HEIGHT, TEXT_LINE = 1.15, 1.7, 0.16
"""In inches."""

MOST_HEIGHT, LEAST_PANEL_HEIGHT = 7.0, 0.7
"""In inches. Panels shrink so that the figure and a caption fit an article's page, of 7.6."""

MOST_PANEL_ROWS = 6
"""More would not fit a page's height, so further datasets go to another figure."""

MOST_CATEGORIES_SIDE_BY_SIDE = 6
"""With more names on the x axis, a panel needs the whole width."""

LINE_CHARACTERS = 40
"""How many characters of that size fit across the figure, beside an axis or a legend's marker."""


class _Sweep:
    """The role of each swept setting: along the x axis, naming a panel, or naming a line."""

    def __init__(self, result: ExperimentResult) -> None:
        experiment = result.experiment
        cells = [cell_result.cell.settings for cell_result in result.finished]
        self.swept = experiment.swept_settings(cells)
        self.pool = experiment.pool or ()
        keys = [key for key in self.swept if key not in self.pool]
        varying = [key for key in keys if len(distinct_values(cells, key)) > 1]
        self.panel_keys = [key for key in keys if key in DATA_KEYS]
        self.x_key = _x_key([key for key in varying if key not in DATA_KEYS])
        self.x_values = distinct_values(cells, self.x_key)
        self.line_keys = [key for key in varying if key not in (*DATA_KEYS, self.x_key)]
        self.scores = pivot_scores(experiment)

    @property
    def most_columns(self) -> int:
        """How many panels fit side by side."""
        is_crowded = len(self.x_values) > MOST_CATEGORIES_SIDE_BY_SIDE
        return 1 if is_crowded and not is_numeric(self.x_values) else 2

    def panel(self, settings: Settings) -> tuple[Any, ...]:
        """Return what tells a cell's or a sample's dataset from the others."""
        return _used(settings, self.panel_keys)

    def line(self, settings: Settings) -> tuple[Any, ...]:
        """Return what tells its method from the others."""
        return _used(settings, self.line_keys)


def _used(settings: Settings, keys: Sequence[str]) -> tuple[Any, ...]:
    return identity({key: settings[key] for key in keys if settings.get(key) is not None})


def _x_key(candidates: list[str]) -> str:
    """Choose the bandwidth, or else the last of the candidates. Return "" if there are none."""
    for key in BANDWIDTH:
        if key in candidates:
            return key
    return candidates[-1] if candidates else ""


def suitable(result: ExperimentResult) -> list[int]:
    """Return the cells that have one of the scores, if there is a setting to draw them against."""
    sweep = _Sweep(result)
    if not sweep.x_key:
        return []
    scores = [score for score in sweep.scores if can_average(score.name, sweep.pool)]
    return [
        number
        for number, cell_result in enumerate(result.finished)
        if not all(np.isnan(sample_values(cell_result, score)).any() for score in scores)
    ]


def split(result: ExperimentResult, cells: Cells) -> list[Cells]:
    """Split the cells into pages, keeping each dataset whole."""
    sweep = _Sweep(result)
    by_dataset: dict[Any, Cells] = defaultdict(dict)
    for number, cell_result in cells.items():
        by_dataset[sweep.panel(cell_result.cell.settings)][number] = cell_result
    per_page = sweep.most_columns * max(MOST_PANEL_ROWS // len(sweep.scores), 1)
    pages: dict[int, Cells] = defaultdict(dict)
    for position, dataset in enumerate(by_dataset.values()):
        pages[position // per_page] |= dataset
    return list(pages.values())


def draw(view: View) -> Figure:
    """Draw each method's scores, with any spread that they have."""
    sweep, experiment = _Sweep(view.result), view.result.experiment
    methods: dict[Any, Settings] = {}  # of all pages, so that a method has one colour
    for cell_result in view.result.finished:
        methods.setdefault(sweep.line(cell_result.cell.settings), cell_result.cell.settings)
    styles = {method: look(index) for index, method in enumerate(methods)}
    datasets = {sweep.panel(d.cell.settings): d.cell.settings for d in view.cells.values()}

    figure = Figure(layout="constrained")
    panels = _panels(figure, sweep, view, list(datasets.values()))
    handles: dict[Any, Line2D] = {}
    has_spread = False
    for score in sweep.scores:
        lines: dict[tuple[Any, Any], list[Sample]] = defaultdict(list)
        for sample in samples(experiment, view.cells.values(), sweep.swept, score):
            lines[sweep.panel(sample.settings), sweep.line(sample.settings)].append(sample)
            has_spread = has_spread or sample.summary.varies
        for (dataset, method), points in lines.items():
            axes, positions = panels[dataset, score.column]
            handles[method] = _draw_line(axes, sweep, points, positions, styles[method])

    names = [view.names.of_settings(only(methods[method], sweep.line_keys)) for method in handles]
    title = _spread_title(sweep) if has_spread else ""
    legend_lines = _add_legend(figure, list(handles.values()), names, title)
    figure.set_size_inches(WIDTH, _height(figure.axes[-1], legend_lines))
    return figure


def _panels(
    figure: Figure, sweep: _Sweep, view: View, datasets: list[Settings]
) -> dict[tuple[Any, str], tuple[Axes, dict[str, float]]]:
    """Return the axes and the x positions for each dataset and score.

    A dataset's scores are under each other, and datasets are side by side as far as they fit.
    """
    n_scores, n_columns = len(sweep.scores), min(len(datasets), sweep.most_columns)
    grid = figure.add_gridspec(n_scores * math.ceil(len(datasets) / n_columns), n_columns)
    room = LINE_CHARACTERS if n_columns == 1 else LINE_CHARACTERS // 3
    panels = {}
    for index, settings in enumerate(datasets):
        block, column = divmod(index, n_columns)
        is_lowest = index + n_columns >= len(datasets)
        for line, score in enumerate(sweep.scores):
            axes = figure.add_subplot(grid[block * n_scores + line, column])
            positions = lay_out(axes, sweep.x_key, sweep.x_values, view.names, room)
            axes.tick_params(labelsize=FONT_SIZE)
            axes.locator_params("y", nbins=4)
            axes.xaxis.label.set_fontsize(FONT_SIZE)
            if line == 0:
                title = legible(_dataset_title(settings, sweep, view.names), f"dataset {index + 1}")
                axes.set_title(wrapped(title, LINE_CHARACTERS // n_columns), fontsize=FONT_SIZE)
            if column == 0:
                axes.set_ylabel(_score_title(score, view), fontsize=FONT_SIZE)
            if not is_lowest or line < n_scores - 1:
                axes.tick_params(labelbottom=False)
                axes.set_xlabel("")
            panels[sweep.panel(settings), score.column] = axes, positions
    return panels


def _dataset_title(settings: Settings, sweep: _Sweep, names: DisplayNames) -> str:
    return names.of_settings(only(settings, sweep.panel_keys)) or names.the_one_dataset


def _score_title(score: PivotScore, view: View) -> str:
    title = legible(score.title, score.full_name)
    if score.name == "time":
        is_cached = any(cell_result.from_cache for cell_result in view.cells.values())
        title += _(" (wall time, cached)") if is_cached else _(" (wall time)")
    longest_word = max(map(len, title.split()), default=0)
    return wrapped(title, int(np.clip(longest_word, 12, 18)))  # a panel is low, so lines are short


def _draw_line(
    axes: Axes,
    sweep: _Sweep,
    points: list[Sample],
    positions: dict[str, float],
    style: dict[str, Any],
) -> Line2D:
    """Draw one method: a line in a band, or over categories, dots with bars."""
    uses_setting = sweep.x_key in points[0].settings
    has_categories = uses_setting and not is_numeric(sweep.x_values)
    if uses_setting:
        points = sorted(points, key=lambda point: positions[show(point.settings[sweep.x_key])])
        x = [positions[show(point.settings[sweep.x_key])] for point in points]
    else:
        points = [points[0], points[0]]
        x = [min(positions.values()), max(positions.values())]
        style = style | {"marker": "", "linestyle": "--"}
    low, high = np.transpose([_spread(point) for point in points])
    if has_categories:
        style = style | {"linestyle": ""}
        axes.vlines(x, low, high, style["color"], alpha=0.6, linewidth=1.2)
    else:
        axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
    means = [point.summary.mean for point in points]
    (line,) = axes.plot(x, means, linewidth=1.1, markersize=3.5, **style)
    return line


def _spread(sample: Sample) -> tuple[float, float]:
    """Return mean ± deviation, cut off at the values' own range, and so within the score's."""
    mean, deviation = sample.summary.mean, sample.summary.deviation
    low, high = np.clip(
        [mean - deviation, mean + deviation], min(sample.values), max(sample.values)
    )
    return low, high


def _spread_title(sweep: _Sweep) -> str:
    if sweep.pool:
        return _("mean ± 1 s.d. over {pool}, cut at min and max", pool=listed(sweep.pool))
    return _("mean ± 1 s.d. of runs, cut at min and max")


def _add_legend(figure: Figure, handles: list[Line2D], names: list[str], title: str) -> int:
    """Name the methods and say what a band is, under the panels. Returns the number of lines."""
    title = wrapped(title, LINE_CHARACTERS + 6)
    title_lines = len(title.splitlines())
    if not any(names):
        figure.supxlabel(title, fontsize=FONT_SIZE)
        return title_lines
    names = [
        wrapped(legible(name, f"method {number}"), LINE_CHARACTERS)
        for number, name in enumerate(names, 1)
    ]
    marker_characters = 6
    n_columns = max((LINE_CHARACTERS + 6) // (max(map(len, names)) + marker_characters), 1)
    figure.legend(
        handles,
        names,
        title=title,
        loc="outside lower center",
        ncols=n_columns,
        fontsize=FONT_SIZE,
        title_fontsize=FONT_SIZE,
        handlelength=1.6,
        columnspacing=1,
    )
    return title_lines + math.ceil(sum(len(name.splitlines()) for name in names) / n_columns)


def _height(last_axes: Axes, legend_lines: int) -> float:
    """Return the height in inches that the panels, the x axis and the legend take."""
    grid = last_axes.get_gridspec()
    assert grid is not None
    n_rows = grid.nrows
    labels = last_axes.get_xticklabels()
    axis_lines = 2.0
    if labels[0].get_rotation():  # a character is about half a line wide
        axis_lines += max(len(label.get_text()) for label in labels) / 2
    text_height = TEXT_LINE * (axis_lines + legend_lines)
    usual = LONE_PANEL_HEIGHT if n_rows == 1 else PANEL_HEIGHT
    panel_height = np.clip((MOST_HEIGHT - text_height) / n_rows, LEAST_PANEL_HEIGHT, usual)
    return float(panel_height * n_rows + text_height)
