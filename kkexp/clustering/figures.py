"""The figures of `cluster`: the map of the rows, and the evidence for the choice."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kkexp.clustering.answer import HEADINGS
from kkexp.clustering.findings import Findings
from kkexp.core.arrays import Floats, Ints
from kkexp.render.language import _
from kkexp.render.style import Drawing, legible, look, panels, wrapped

PAGE_WIDTH, PHONE_WIDTH = 9.0, 3.6
"""Of the map, in inches. Stretched over either screen, its text is about as large as the page's."""

PANEL_HEIGHTS = {PAGE_WIDTH: 5.0, PHONE_WIDTH: 4.0}

LEGEND_COLUMN_WIDTH = 1.8
"""In inches: room for a marker and a name of about 20 letters."""

MOST_CLASSES_IN_LEGEND = 42
"""Past this, colours and markers repeat."""

DECIDING_MEASURES = ["leak", "score", "border", "agreement"]
"""The figure of the evidence shows the first of these that any candidate has."""


def drawings(findings: Findings, tables: Mapping[str, pd.DataFrame]) -> list[Drawing]:
    """Return the figures that figures=true writes."""
    return [map_drawing(findings), Drawing("evidence", partial(_draw_evidence, tables), "")]


def map_drawing(findings: Findings, width: float = PAGE_WIDTH) -> Drawing:
    """Return the map of the clusters, beside the true classes if they are known."""
    scene = findings.scene
    caption = _("Each dot is a row, and rows that are alike lie close together.")
    if scene.shares:
        caption += _(
            " The map flattens many columns into two directions, so clusters that are apart may "
            "overlap in it."
        )
    if findings.reading.gaps:
        caption += _(" A row that lacks a value is drawn as if it had a typical one.")
    if len(scene.points) < findings.reading.n_rows:
        caption += _(" It shows a sample of {n:,} rows.", n=len(scene.points))
    return Drawing("partition", partial(_draw_map, findings, width), caption)


def _draw_map(findings: Findings, width: float) -> Figure:
    scene, k = findings.scene, findings.k
    points, labels = np.asarray(scene.points), np.asarray(scene.labels)
    n_panels = 1 if scene.truth is None else 2
    n_rows, n_columns = (1, n_panels) if width == PAGE_WIDTH else (n_panels, 1)
    figure = Figure((width, n_rows * PANEL_HEIGHTS[width]), layout="constrained")

    axes = figure.add_subplot(n_rows, n_columns, 1, title=_("clusters"))
    _draw_groups(axes, points, labels, list(range(k)))
    _label_axes(axes, findings, points)
    _number_clusters(axes, points, labels)
    if scene.truth is None:
        return figure

    truth = np.asarray(scene.truth)
    classes = _classes_in_colour_order(scene.classes, truth, labels, k)
    axes = figure.add_subplot(n_rows, n_columns, 2, title=_("true classes"))
    _draw_groups(axes, points, truth, list(classes))
    _label_axes(axes, findings, points)
    if len(classes) <= MOST_CLASSES_IN_LEGEND:
        figure.legend(
            axes.collections,
            classes.values(),
            loc="outside lower right",
            ncols=round(width / LEGEND_COLUMN_WIDTH),
            markerscale=1.5,
        )
    return figure


def _classes_in_colour_order(
    classes: list[str], truth: Ints, labels: Ints, k: int
) -> dict[int, str]:
    """Name the classes, in an order that gives each the colour of the cluster most like it."""
    from scipy.optimize import linear_sum_assignment

    shared_rows = np.zeros((len(classes), max(k, len(classes))))
    np.add.at(shared_rows, (truth, labels), truth >= 0)
    _classes, partners = linear_sum_assignment(shared_rows, maximize=True)
    return {
        number: wrapped(legible(classes[number], f"class {number + 1}"), 40)
        for number in np.argsort(partners).tolist()
    }


def _draw_groups(axes: Axes, points: Floats, groups: Ints, order: list[int]) -> None:
    """Draw each group in the colour and marker of its place in the order."""
    area = np.clip(12_000 / len(points), 7, 24)  # more dots must be smaller
    for place, group in enumerate(order):
        x, y = points[groups == group].T
        axes.scatter(x, y, area, linewidths=0, alpha=0.8, **look(place))


def _label_axes(axes: Axes, findings: Findings, points: Floats) -> None:
    scene = findings.scene
    if scene.shares:  # the directions are by PCA, and have no unit
        across, up = (
            _("direction {i} ({share:.0%} of the variation)", i=number, share=share)
            for number, share in enumerate(scene.shares, 1)
        )
        axes.set(xlabel=across, ylabel=up, xticks=[], yticks=[])
        return
    if scene.features != list(findings.reading.features):
        axes.set(xticks=[], yticks=[])  # the coordinates stand for categories, and have no unit
        return
    names = [legible(name, f"feature {i}") for i, name in enumerate(scene.features, 1)]
    if len(names) == 1:
        names.append(_("row"))
    axes.set(xlabel=wrapped(names[0], 40), ylabel=wrapped(names[1], 40))
    axes.locator_params(nbins=5)
    spans = np.ptp(points, axis=0)
    if len(scene.features) == 2 and spans.max() < 1.5 * spans.min():  # keep a ring round
        axes.set_aspect("equal", adjustable="datalim")


def _number_clusters(axes: Axes, points: Floats, labels: Ints) -> None:
    """Write each cluster's number on its most central dot, since colours alone run out."""
    spans = np.ptp(points, axis=0)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for cluster in np.unique(labels):
        members = points[labels == cluster]
        offsets = (members - np.median(members, axis=0)) / np.where(spans > 0, spans, 1)
        x, y = members[np.argmin((offsets**2).sum(axis=1))]
        axes.annotate(
            str(cluster), (x, y), (4, 4), textcoords="offset points", weight="bold", bbox=box
        )


def _draw_evidence(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw what decided among the values of k, or else the candidates. A ring marks the choice."""
    figure, (axes,) = panels(1, 5, 3)
    if "k" in tables:
        records = tables["k"]
        places = pd.to_numeric(records["k"])
        axes.set_xlabel(_("clusters k"))
    else:
        records = tables["choice"]
        places = records.index.to_series() + 1
        axes.set_xlabel(_("candidate"))
    measures = records.reindex(columns=DECIDING_MEASURES).apply(pd.to_numeric, errors="coerce")
    name = measures.notna().any().idxmax()
    is_chosen = records["chosen"] != ""
    axes.set_ylabel(_(HEADINGS[name]))
    axes.plot(places, measures[name], linestyle="", **look(0))
    axes.plot(places[is_chosen], measures[name][is_chosen], "ko", ms=13, mfc="none")
    axes.locator_params("x", integer=True)
    return figure
