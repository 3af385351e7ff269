"""What tables and figures call the values of settings. A CSV file keeps the values themselves."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

from kkexp.config.settings import Settings
from kkexp.core.kinds import show
from kkexp.runner.cells import Cell
from kkexp.runner.results import ExperimentResult

PATH = "dataset.path"
SELF_EXPLANATORY = ("dataset", "algorithm", "kernel", "solver", "init")
"""The settings whose values need no `key=` before them."""


class DisplayNames:
    """A value is called by the config's display name, and a data file by its name."""

    def __init__(self, result: ExperimentResult) -> None:
        self._experiment = result.experiment
        settings = [cell_result.cell.settings for cell_result in result.cells]
        self._files = _file_names({str(cell[PATH]) for cell in settings if PATH in cell})
        self._unnamed_paths = {str(cell[PATH]) for cell in settings if self._path_says_it_all(cell)}
        datasets = {self.of_data(cell_result.cell.settings) for cell_result in result.finished}
        self.the_one_dataset = datasets.pop() if len(datasets) == 1 else ""

    def of_value(self, key: str, value: Any) -> str:
        """Name a value, for a place where a heading names its setting."""
        display_name = self._experiment.display_name(key, value)
        if display_name:
            return display_name
        if key == "dataset" and value == "file" and len(self._unnamed_paths) == 1:
            return self._files[min(self._unnamed_paths)]
        return self._files[str(value)] if key == PATH else show(value)

    def of_setting(self, key: str, value: Any) -> str:
        """Name a value that stands alone: `refined`, but `h=0.5`."""
        name = self.of_value(key, value)
        is_word_of_a_function = "." in key and isinstance(value, str)
        if key in SELF_EXPLANATORY or is_word_of_a_function or name != show(value):
            return name
        return f"{key}={name}"

    def of_settings(self, settings: Settings) -> str:
        """Name several values that stand alone."""
        keys = list(settings)
        if self._path_says_it_all(settings):
            keys.remove("dataset")
        return ", ".join(self.of_setting(key, settings[key]) for key in keys)

    def of_cell(self, cell: Cell, keys: Sequence[str]) -> str:
        """Name a cell in a note, by those of the `keys` that it uses, or else by its data."""
        used = [key for key in keys if cell.settings.get(key) is not None]
        if not used:
            return f"dataset={self.of_data(cell.settings)}"
        return " ".join(f"{key}={self.of_value(key, cell.settings[key])}" for key in used)

    def of_data(self, settings: Settings) -> str:
        """Name the data of a cell."""
        key = PATH if self._path_says_it_all(settings) else "dataset"
        return self.of_value(key, settings[key])

    def _path_says_it_all(self, settings: Settings) -> bool:
        """Say whether these settings have the dataset=file that any path may go with."""
        is_named = self._experiment.display_name("dataset", "file")
        return settings.get("dataset") == "file" and PATH in settings and not is_named


def _file_names(paths: Collection[str]) -> dict[str, str]:
    """Name each file by its stem, or else by as much of its path as tells it from the others."""
    names = {path: PurePath(path).stem for path in paths}
    for length in range(1, 1 + max((len(PurePath(path).parts) for path in paths), default=0)):
        counts = Counter(names.values())
        for path in paths:
            if counts[names[path]] > 1:
                names[path] = "/".join(PurePath(path).parts[-length:])
    return names
