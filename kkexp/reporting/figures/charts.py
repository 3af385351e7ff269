"""Charts of the runs' scores."""

from collections.abc import Collection, Iterator
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkexp.config.settings import show
from kkexp.reporting.figures.style import COLOURS, legible, look, panels, wrapped
from kkexp.reporting.figures.view import View
from kkexp.reporting.language import N_, _
from kkexp.runner.scores import SCORES

AXIS_NAMES = {"h": N_("bandwidth h"), "k": N_("clusters k")}


def lay_out(axes: Axes, key: str, values: Collection[Any]) -> dict[Any, float]:
    """Put a setting's values along the x axis, and return the place of each."""
    axes.set_xlabel(_(AXIS_NAMES[key]) if key in AXIS_NAMES else key)
    if not all(isinstance(value, Real) for value in values):
        places = {value: float(place) for place, value in enumerate(dict.fromkeys(values))}
        names = [wrapped(legible(show(v), f"value {i}"), 14) for i, v in enumerate(places, 1)]
        axes.set_xticks(list(places.values()), names)
        return places
    ticks = sorted(set(values))
    if key in ("h", "gamma") and ticks[-1] > 5 * ticks[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = ticks[:: 1 + len(ticks) // 10]
    crowded = len(ticks) > 7 and key != "k"
    axes.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks], rotation=45 if crowded else 0)
    return {value: value for value in values}


def _series(view: View, axes: Axes, key: str) -> Iterator[tuple[list[int], list[Any], Any]]:
    """Lay `key` along the x axis; yield the cells, places and style of each line through it."""
    given = {i: d.cell.settings[key] for i, d in view.cells.items() if key in d.cell.settings}
    given = {cell: show(v) if isinstance(v, list | dict) else v for cell, v in given.items()}
    places = lay_out(axes, key, given.values())
    values = {cell: places[given[cell]] for cell in sorted(given, key=lambda c: places[given[c]])}
    settings = [view.cells[cell].cell.settings for cell in values]
    unsaid = [k for k in view.keys if len({show(one.get(k)) for one in settings}) == 1]
    unsaid = [k for k in unsaid if k != "algorithm" or len(values) == len(view.cells)]
    unsaid += ["h", "gamma"] if key == "h" else [key]
    lines: dict[str, list[int]] = {}
    for cell in values:
        lines.setdefault(view.label(cell, unsaid), []).append(cell)
    for index, (label, cells) in enumerate(lines.items()):
        yield cells, [values[cell] for cell in cells], look(index) | {"label": wrapped(label, 40)}
    ends = [*dict.fromkeys(values.values())]
    level = [cell for cell in view.cells if cell not in values] if ends else []
    for index, cell in enumerate(level, len(lines)):  # it does not use the setting
        style = {"label": wrapped(view.label(cell), 40), "marker": "", "linestyle": ":"}
        yield [cell, cell], [ends[0], ends[-1]], look(index) | style


def _swept(view: View) -> str:
    return "h" if {"h", "gamma"} & {*view.keys} and "h" in view.runs else view.keys[-1]


def _legend(figure: Figure, axes: Axes) -> None:
    if (entries := axes.get_legend_handles_labels())[0]:
        figure.legend(
            *entries, loc="outside lower center", ncols=3 if max(map(len, entries[1])) < 18 else 2
        )


def success(view: View) -> Figure:
    """Draw the success rate against the swept setting."""
    figure, (axes,) = panels(1, 5, 3.3)
    rate, (low, high) = view.groups.rate, view.groups.rate_interval
    for cells, places, style in _series(view, axes, _swept(view)):
        bars = np.abs([(rate - low)[cells], (high - rate)[cells]])
        axes.errorbar(places, rate[cells], bars, capsize=3, linewidth=1.2, **style)
    axes.set(ylabel=_("success rate of one run"), ylim=(-0.03, 1.03))
    _legend(figure, axes)
    return figure


def objective(view: View) -> Figure:
    """Draw the best run's objective and the true labels', and their difference."""
    found, true = (view.groups.selected[name] for name in ("objective", "objective_true"))
    figure, (left, right) = panels(2, 3.8, 3.2)
    for cells, places, style in _series(view, left, _swept(view)):
        name = style["label"] and _(", ") + style["label"]
        left.plot(places, found[cells], **style | {"label": _("best run") + name})
        hollow = {"label": _("true labels") + name, "mfc": "none", "ms": 8}
        left.plot(places, true[cells], **style | hollow | {"linestyle": "--"})
    for cells, places, style in _series(view, right, _swept(view)):
        right.plot(places, 100 * (found / true - 1)[cells].round(9), **style)
    right.axhline(0, color="grey", linewidth=0.7)
    left.set_ylabel(_("objective"))
    right.set_ylabel(_("best run less true labels (%)"))
    _legend(figure, left)
    return figure


def runs(view: View) -> Figure:
    """Draw ARI against the objective, a panel for each cell."""
    figure, all_axes = panels(len(view.cells), 2.8, 2.8)
    for axes, (cell, own) in zip(all_axes, view.groups.by_cell, strict=True):
        best = view.groups.selected.loc[cell]
        axes.scatter(own["objective"], own["ari"], 16, alpha=0.6, lw=0, label=_("run"), **look(0))
        axes.scatter(
            best["objective"], best["ari"], 70, COLOURS[1], marker="*", label=_("best run")
        )
        axes.axvline(best["objective_true"], color="grey", linestyle="--", label=_("true labels"))
        axes.set(title=wrapped(view.label(cell)), xlabel=_("objective"), ylabel="ARI")
        axes.set_ylim(min(-0.05, own["ari"].min() - 0.05), 1.05)
        axes.locator_params("x", nbins=4)
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def box(view: View) -> Figure:
    """Draw a box plot of ARI for each cell."""
    cells, rng = list(view.cells), np.random.default_rng(0)
    figure, (axes,) = panels(1, 6, 1 + 0.5 * len(cells))
    values = [own["ari"] for _cell, own in view.groups.by_cell]
    line = {"color": COLOURS[5], "linewidth": 2, "zorder": 4}
    axes.boxplot(values, orientation="horizontal", whis=(0, 100), widths=0.6, medianprops=line)
    for place, own in enumerate(values, 1):
        jitter = rng.uniform(-0.2, 0.2, len(own))
        axes.scatter(own, place + jitter, 10, COLOURS[0], alpha=0.5, lw=0, zorder=3)
    axes.set_yticks(range(1, len(cells) + 1), [wrapped(view.label(cell)) for cell in cells])
    axes.set_xlabel("ARI")
    axes.invert_yaxis()
    return figure


def choose_k(view: View) -> Figure:
    """Draw the objective against k, and the silhouette if it was recorded."""
    scores = [name for name in ("objective", "silhouette") if name in view.runs]
    figure, all_axes = panels(len(scores), 3.6, 3)
    for axes, score in zip(all_axes, scores, strict=True):
        for cells, places, style in _series(view, axes, "k"):
            axes.plot(places, view.groups.selected[score][cells], **style)
        axes.set_ylabel(_(SCORES[score].title))
    _legend(figure, all_axes[0])
    return figure


def optimum(view: View) -> Figure:
    """Draw the lower bound, the best partition and the truth; then each against the best."""
    best = view.groups.proof("objective_best")
    lines: dict[str, Any] = {
        _("best partition"): (best, {}),
        _("true labels"): (
            view.groups.selected["objective_true"],
            {"mfc": "none", "ms": 9, "linestyle": "--"},
        ),
        _("lower bound"): (
            view.groups.proof("objective_bound"),
            {"marker": "_", "ms": 14, "linestyle": ""},
        ),
    }
    figure, (left, right) = panels(2, 3.8, 3.2)
    for axes in (left, right):
        for series, (cells, places, style) in enumerate(_series(view, axes, _swept(view))):
            for index, (name, (values, own)) in enumerate(lines.items()):
                shown = values if axes is left else 100 * (values / best - 1).round(9)
                label = _(", ").join(filter(None, [name, style["label"]]))
                axes.plot(places, shown[cells], **look(3 * series + index) | own, label=label)
    left.set_ylabel(_("objective"))
    right.set_ylabel(_("above the best partition (%)"))
    _legend(figure, left)
    return figure
