"""The cells and runs that one figure shows."""

from collections.abc import Collection
from dataclasses import dataclass, field

from kkexp.data.scene import Scene
from kkexp.render.style import legible
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.tables.groups import Groups
from kkexp.runner.tables.names import DisplayNames

Cells = dict[int, CellResult]
"""Some finished cells, by their number in the runs."""


@dataclass
class View:
    """One page of a figure: its cells, and the scenes that a picture of the data needs."""

    name: str
    kind: str
    result: ExperimentResult
    cells: Cells
    scenes: dict[int, Scene] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.groups = Groups.of(self.result, self.cells)
        self.names = DisplayNames(self.result)
        settings = [cell_result.cell.settings for cell_result in self.cells.values()]
        self.keys = self.result.experiment.keys(settings) or ["algorithm"]

    def label(self, number: int, without: Collection[str] = ()) -> str:
        """Name a cell by its swept settings."""
        settings = self.cells[number].cell.settings
        keys = [key for key in self.keys if key not in without and settings.get(key) is not None]
        text = self.names.of_settings({key: settings[key] for key in keys})
        return legible(text, f"cell {number}")
