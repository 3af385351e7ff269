"""The cells and runs that one figure shows."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from kkexp.reporting.columns import Groups
from kkexp.reporting.figures.style import legible
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.scenes import Scene


@dataclass
class View:
    """Some cells, by their number in the runs, and the scenes that a picture of the data needs."""

    name: str
    kind: str
    result: ExperimentResult
    cells: dict[int, CellResult]
    scenes: dict[int, Scene] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.groups = Groups.of(self.result, self.cells)
        self.runs = self.groups.runs
        settings = [one.cell.settings for one in self.cells.values()]
        self.keys = self.result.experiment.keys(settings) or ["algorithm"]

    def label(self, cell: int, without: Iterable[str] = ()) -> str:
        """Name a cell."""
        keys = [key for key in self.keys if key not in without]
        text = self.cells[cell].cell.label(keys, ", ").replace("algorithm=", "", 1)
        return legible(text, f"cell {cell}")
