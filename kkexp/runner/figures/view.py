"""What all figures of a sweep share: the cells of one page, and a setting along the x axis."""

import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

from matplotlib.axes import Axes

from kkexp.config.settings import BANDWIDTH
from kkexp.core.kinds import show
from kkexp.data.scene import Scene
from kkexp.render.language import N_, _
from kkexp.render.style import legible, wrapped
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.tables.columns import Groups
from kkexp.runner.tables.names import PATH, DisplayNames

Cells = dict[int, CellResult]
"""Some finished cells, by their number in the runs."""

AXIS_TITLES = {"h": N_("bandwidth h"), "k": N_("clusters k"), PATH: N_("file")}

LOG_SCALE_RATIO = 5
"""A bandwidth goes on a log scale if its values span more than this factor."""

TICK_CHARACTERS = 36
"""How many characters of tick labels, and spaces between them, fit under an ordinary panel."""


class View(Groups):
    """The runs that one page of a figure shows, and the scenes that a picture of the data needs."""

    def __init__(self, result: ExperimentResult, numbers: Iterable[int]) -> None:
        super().__init__(result, numbers)
        self.names = DisplayNames(result)
        settings = [cell_result.cell.settings for cell_result in self.cells.values()]
        self.keys = result.experiment.swept_settings(settings) or ["algorithm"]
        self.scenes: dict[int, Scene] = {}

    def label(self, number: int, without: Collection[str] = ()) -> str:
        """Name a cell by its swept settings."""
        settings = self.cells[number].cell.settings
        keys = [key for key in self.keys if key not in without and settings.get(key) is not None]
        text = self.names.of_settings({key: settings[key] for key in keys})
        return legible(text, f"cell {number}")


def is_numeric(values: Collection[Any]) -> bool:
    """Say whether some values go on a number line. Otherwise they are categories."""
    return all(isinstance(value, Real) and not isinstance(value, bool) for value in values)


def lay_out(
    axes: Axes, key: str, values: Collection[Any], names: DisplayNames, room: int = TICK_CHARACTERS
) -> dict[str, float]:
    """Put a setting's values along the x axis, and return the position of each, by its `show`."""
    axes.set_xlabel(_(AXIS_TITLES[key]) if key in AXIS_TITLES else key)
    if is_numeric(values):
        _number_line(axes, key, sorted(set(values)), room)
        return {show(value): value for value in values}
    distinct = {show(value): value for value in values}
    labels = [
        wrapped(legible(names.of_value(key, value), f"value {number}"), 20)
        for number, value in enumerate(distinct.values(), 1)
    ]
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    if len(labels) * (max(map(len, labels)) + 1) > room:
        axes.tick_params("x", labelrotation=90)
    return {text: position for position, text in enumerate(distinct)}


def _number_line(axes: Axes, key: str, values: list[float], room: int) -> None:
    """Put a tick at each value that leaves room for its neighbour's label."""
    positions = values
    if key in BANDWIDTH and values[0] > 0 and values[-1] > LOG_SCALE_RATIO * values[0]:
        axes.set_xscale("log")
        axes.minorticks_off()
        positions = [math.log(value) for value in values]
    character = (positions[-1] - positions[0]) / room
    ticks, labels, last_end = [], [], -math.inf
    for value, position in zip(values, positions, strict=True):
        label = str(value) if isinstance(value, int) else f"{value:.3g}"
        half_width = character * (len(label) + 1) / 2
        if position - half_width >= last_end:
            ticks.append(value)
            labels.append(label)
            last_end = position + half_width
    axes.set_xticks(ticks, labels)
