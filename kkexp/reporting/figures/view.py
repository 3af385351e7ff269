"""The cells and runs that one figure shows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kkexp.reporting.columns import Groups
from kkexp.runner.cells import Plan
from kkexp.runner.execute import Finished


@dataclass
class View:
    """Some cells, by their number in `runs`."""

    plan: Plan
    cells: dict[int, Finished]
    runs: pd.DataFrame

    @cached_property
    def groups(self) -> Groups:
        """The runs, by cell."""
        return Groups(self.runs)

    @cached_property
    def keys(self) -> list[str]:
        """The settings that tell the cells apart."""
        return self.plan.keys([done.cell for done in self.cells.values()]) or ["algorithm"]

    def label(self, cell: int, without: Iterable[str] = ()) -> str:
        """Name a cell."""
        keys = [key for key in self.keys if key not in without]
        return self.cells[cell].cell.label(keys, ", ").replace("algorithm=", "", 1)


def some(cells: Iterable[int], most: int) -> list[int]:
    """Return at most so many of the cells, evenly spread from the first to the last."""
    cells = list(cells)
    return [cells[round(i)] for i in np.linspace(0, len(cells) - 1, min(most, len(cells)))]
