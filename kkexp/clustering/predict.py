"""Labelling new rows with a stored model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import pandas as pd

from kkexp.clustering import folder, records
from kkexp.clustering.rule.model import Labeller
from kkexp.config.experiment import Experiment
from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings
from kkexp.data.read.file import read_rows
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.runner.cells import Plan
from kkexp.store.manifest import input_entry, is_same_input
from kkexp.store.stored import StoredFolder

FILE_FORM = ("header", "sep", "decimal", "encoding", "sheet")
"""The settings that say how one file is laid out, which another file need not share."""

Rows: TypeAlias = pd.DataFrame | str | Path


@dataclass
class Predictor:
    """The parts of a clustering that new rows need."""

    experiment: Experiment
    findings: Settings
    labeller: Labeller
    provenance: Settings

    @classmethod
    def of_folder(cls, path: Path) -> Self:
        """Read those parts of a folder. Its other files may have been edited."""
        stored = StoredFolder(path)
        findings, labeller = folder.read_model(stored)
        return cls(stored.experiment, findings, labeller, stored.provenance)

    def predict(self, table: Rows, overrides: Overrides) -> tuple[pd.DataFrame, Reading]:
        """Return labels.csv for new rows, and how they were read."""
        settings = Plan(self.experiment).cells[0].settings
        form = {}
        if self._is_clustered_file(table):
            form = {key: settings[key] for key in FILE_FORM if key in settings}
        form |= {key: value for key, value in overrides.settings.items() if key in FILE_FORM}
        reading = read_rows(table, self.findings["reading"]["features"], **form)
        missing = overrides.settings.get("missing", settings.get("missing"))
        if missing in ("drop", "error"):
            _drop_incomplete_rows(reading, refuse=missing == "error")
        labels, unusual = self.labeller.predict(reading.values)
        return records.labels(reading, labels, unusual), reading

    def _is_clustered_file(self, table: Rows) -> bool:
        if isinstance(table, pd.DataFrame) or not user_path(table).is_file():
            return False
        entry = input_entry(user_path(table))
        return any(is_same_input(file, entry) for file in self.provenance["inputs"])


def _drop_incomplete_rows(reading: Reading, *, refuse: bool) -> None:
    is_incomplete = reading.values.isna().any(axis=1)
    lines = reading.values.index[is_incomplete].tolist()
    if lines and refuse:
        raise InputError(
            f"a value is missing on line {lines[0]}. Give missing=impute or missing=drop."
        )
    reading.rows_left_out["missing"] = lines
    reading.values = reading.values[~is_incomplete]
