"""A score against the swept setting: a panel for each dataset, and a line for each method."""

import numpy as np
from matplotlib.figure import Figure

from kkexp.config.settings import show
from kkexp.reporting.figures.charts import lay_out
from kkexp.reporting.figures.style import legible, look, panels, wrapped
from kkexp.reporting.figures.view import View
from kkexp.reporting.language import _
from kkexp.reporting.samples import Sample, label, samples
from kkexp.runner.results import ExperimentResult
from kkexp.runner.scores import SCORES

PANELS = ("dataset", "dataset.path")


def across(result: ExperimentResult) -> str | None:
    """Name the setting for the x axis: the bandwidth if that varies, or else the last that does."""
    cells, experiment = [one.cell.settings for one in result.finished], result.experiment
    keys = [
        k
        for k in experiment.keys(cells)
        if k not in (*PANELS, "algorithm", *(experiment.pool or ()))
    ]
    keys = [key for key in keys if len({show(cell[key]) for cell in cells if key in cell}) > 1]
    return next((key for key in ("h", "gamma") if key in keys), keys[-1] if keys else None)


def score(view: View) -> Figure:
    """Draw the means with a band of one deviation. A method without the setting is a level line."""
    experiment, key = view.result.experiment, str(across(view.result))
    found = samples(experiment, view.cells.values(), view.keys)
    unsaid = [
        k for k in view.keys if len({show(s.settings[k]) for s in found if k in s.settings}) < 2
    ]
    lines: dict[str, dict[str, list[Sample]]] = {}
    for one in found:
        panel = " ".join(show(one.settings[k]) for k in PANELS if k in one.settings)
        method = label(one.settings, [key, *PANELS, *unsaid], ", ").replace("algorithm=", "", 1)
        lines.setdefault(panel, {}).setdefault(method, []).append(one)
    methods = list(dict.fromkeys(method for own in lines.values() for method in own))
    figure, all_axes = panels(len(lines), *((5, 3.3) if len(lines) == 1 else (3, 3)))
    handles = {}
    for number, (axes, (panel, own)) in enumerate(zip(all_axes, lines.items(), strict=True), 1):
        places = lay_out(axes, key, [one.settings[key] for one in found if key in one.settings])
        for method, points in own.items():
            style = look(methods.index(method))
            if key in points[0].settings:
                points = sorted(points, key=lambda one: places[one.settings[key]])
                x = [places[one.settings[key]] for one in points]
            else:
                points, x = points[:1] * 2, [min(places.values()), max(places.values())]
                style |= {"marker": "", "linestyle": "--"}
            means, spreads = np.array([(one.values.mean(), one.deviation) for one in points]).T
            (handles[method],) = axes.plot(x, means, **style)
            axes.fill_between(
                x, means - spreads, means + spreads, color=style["color"], alpha=0.15, lw=0
            )
        axes.set(
            title=wrapped(legible(panel, f"dataset {number}")),
            ylabel=_(SCORES[experiment.score or "ari"].title),
        )
    if any(methods):
        names = [wrapped(legible(name, f"method {i}"), 40) for i, name in enumerate(handles, 1)]
        figure.legend(handles.values(), names, loc="outside lower center", ncols=min(3, len(names)))
    return figure
