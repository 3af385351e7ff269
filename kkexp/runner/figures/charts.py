"""Charts of the runs: their success, their objectives and their ARI."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkexp.config.settings import spellings
from kkexp.core.kinds import show
from kkexp.core.scores import SCORES
from kkexp.render.language import _
from kkexp.render.style import COLOURS, look, panels, wrapped
from kkexp.runner.figures.view import View, lay_out

HOLLOW: dict[str, Any] = {"markerfacecolor": "none", "markersize": 9, "linestyle": "--"}
"""The style of the true labels. Their marker rings the best run's where the two agree."""

LEVEL = {"marker": "", "linestyle": ":"}
"""The style of a cell that does not use the setting on the x axis."""


@dataclass(frozen=True)
class _Line:
    """The cells that differ only in the setting on the x axis."""

    cells: list[int]
    x: list[float]
    label: str
    style: dict[str, Any]


def _lines(view: View, axes: Axes, key: str) -> Iterator[_Line]:
    """Lay `key` along the x axis, and yield each line through it."""
    values = {n: d.cell.settings[key] for n, d in view.cells.items() if key in d.cell.settings}
    positions = lay_out(axes, key, values.values(), view.names)
    x = {number: positions[show(value)] for number, value in values.items()}
    level_cells = [number for number in view.cells if number not in x]

    lines: dict[str, list[int]] = defaultdict(list)
    for number in sorted(x, key=x.__getitem__):
        lines[view.label(number, spellings(key))].append(number)
    for index, (label, cells) in enumerate(lines.items()):
        yield _Line(cells, [x[number] for number in cells], wrapped(label, 40), look(index))

    ends = [min(x.values()), max(x.values())]
    for index, number in enumerate(level_cells, len(lines)):
        yield _Line([number, number], ends, wrapped(view.label(number), 40), look(index) | LEVEL)


def _x_key(view: View) -> str:
    """Choose h if the bandwidth is swept, in any spelling, and otherwise the last swept setting."""
    is_swept = any(key in view.keys for key in spellings("h"))
    if is_swept and any("h" in cell_result.cell.settings for cell_result in view.cells.values()):
        return "h"
    return view.keys[-1]


def _legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if labels:
        n_columns = 3 if max(map(len, labels)) < 18 else 2
        figure.legend(handles, labels, loc="outside lower center", ncols=n_columns)


def _qualified(name: str, line: _Line) -> str:
    return _(", ").join([name, line.label]) if line.label else name


def _percent_above(values: Any, reference: Any) -> Any:
    return 100 * (values / reference - 1).round(9)  # so that rounding errors set no scale


def success(view: View) -> Figure:
    """Draw the success rate against the swept setting."""
    figure, (axes,) = panels(1, 5, 3.3)
    rate = view.rate
    low, high = view.rate_interval
    for line in _lines(view, axes, _x_key(view)):
        bars = np.abs([(rate - low)[line.cells], (high - rate)[line.cells]])
        axes.errorbar(
            line.x, rate[line.cells], bars, capsize=3, linewidth=1.2, label=line.label, **line.style
        )
    axes.set(ylabel=_("success rate of one run"), ylim=(-0.03, 1.03))
    _legend(figure, axes)
    return figure


def objective(view: View) -> Figure:
    """Draw the best run's objective and the true labels', and their difference."""
    best_run, truth = view.selected["objective"], view.selected["objective_true"]
    figure, (left, right) = panels(2, 3.8, 3.2)
    for line in _lines(view, left, _x_key(view)):
        label = _qualified(_("best run"), line)
        left.plot(line.x, best_run[line.cells], label=label, **line.style)
        label = _qualified(_("true labels"), line)
        left.plot(line.x, truth[line.cells], label=label, **line.style | HOLLOW)
    for line in _lines(view, right, _x_key(view)):
        right.plot(line.x, _percent_above(best_run, truth)[line.cells], **line.style)
    right.axhline(0, color="grey", linewidth=0.7)
    left.set_ylabel(_("objective"))
    right.set_ylabel(_("best run less true labels (%)"))
    _legend(figure, left)
    return figure


def runs(view: View) -> Figure:
    """Draw ARI against the objective, a panel for each cell."""
    figure, all_axes = panels(len(view.cells), 2.8, 2.8)
    for axes, (number, cell_runs) in zip(all_axes, view.by_cell, strict=True):
        objectives, aris = cell_runs["objective"], cell_runs["ari"]
        axes.scatter(objectives, aris, 16, alpha=0.6, linewidths=0, label=_("run"), **look(0))
        best = view.selected.loc[number]
        axes.scatter(
            best["objective"], best["ari"], 70, COLOURS[1], marker="*", label=_("best run")
        )
        axes.axvline(best["objective_true"], color="grey", linestyle="--", label=_("true labels"))
        axes.set(title=wrapped(view.label(number)), xlabel=_("objective"), ylabel="ARI")
        axes.set_ylim(min(aris.min(), 0) - 0.05, 1.05)
        axes.locator_params("x", nbins=4)
    _legend(figure, all_axes[0])
    return figure


def box(view: View) -> Figure:
    """Draw a box plot of ARI for each cell."""
    figure, (axes,) = panels(1, 6, 1 + 0.5 * len(view.cells))
    values = [cell_runs["ari"] for _number, cell_runs in view.by_cell]
    median = {"color": COLOURS[5], "linewidth": 2, "zorder": 4}
    axes.boxplot(values, orientation="horizontal", whis=(0, 100), widths=0.6, medianprops=median)
    rng = np.random.default_rng(0)
    for position, aris in enumerate(values, 1):
        jitter = rng.uniform(-0.2, 0.2, len(aris))
        axes.scatter(aris, position + jitter, 10, COLOURS[0], alpha=0.5, linewidths=0, zorder=3)
    labels = [wrapped(view.label(number)) for number in view.cells]
    axes.set_yticks(range(1, len(labels) + 1), labels)
    axes.set_xlabel("ARI")
    axes.invert_yaxis()
    return figure


def choose_k(view: View) -> Figure:
    """Draw the objective against k, and the silhouette if it was recorded."""
    scores = [name for name in ("objective", "silhouette") if name in view.runs]
    figure, all_axes = panels(len(scores), 3.6, 3)
    for axes, score in zip(all_axes, scores, strict=True):
        values = view.selected[score]
        for line in _lines(view, axes, "k"):
            axes.plot(line.x, values[line.cells], label=line.label, **line.style)
        axes.set_ylabel(_(SCORES[score].title))
    _legend(figure, all_axes[0])
    return figure


def optimum(view: View) -> Figure:
    """Draw the best partition, the true labels and the lower bound; then each against the best."""
    best = view.proof("objective_best")
    dash = {"marker": "_", "markersize": 14, "linestyle": ""}
    quantities: list[tuple[str, Any, dict[str, Any]]] = [
        (_("best partition"), best, {}),
        (_("true labels"), view.selected["objective_true"], HOLLOW),
        (_("lower bound"), view.proof("objective_bound"), dash),
    ]
    figure, (left, right) = panels(2, 3.8, 3.2)
    for axes in (left, right):
        for number, line in enumerate(_lines(view, axes, _x_key(view))):
            for index, (name, values, style) in enumerate(quantities, number * len(quantities)):
                y = values if axes is left else _percent_above(values, best)
                label = _qualified(name, line)
                axes.plot(line.x, y[line.cells], label=label, **look(index) | style)
    left.set_ylabel(_("objective"))
    right.set_ylabel(_("above the best partition (%)"))
    _legend(figure, left)
    return figure
