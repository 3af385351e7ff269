"""Labelling new rows with a stored model, and saying what is amiss with them."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from kkexp.clustering import folder, records
from kkexp.clustering.drift import Mask, Training
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.units import in_file_units
from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings, is_sweep
from kkexp.core.arrays import Ints
from kkexp.data.read.account import doubts
from kkexp.data.read.file import read_rows, read_table
from kkexp.data.read.frames import as_frame
from kkexp.data.read.reading import Fact, Reading, named_lines
from kkexp.data.read.rows import without_featureless_rows
from kkexp.data.read.source import Source
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.render.grid import Grid
from kkexp.render.language import listed
from kkexp.runner.cells import Plan
from kkexp.runner.experiment import Experiment
from kkexp.store.manifest import input_entry, is_same_input
from kkexp.store.records import to_csv
from kkexp.store.stored import StoredFolder

log = logging.getLogger("kkexp")

FILE_FORM = ("header", "sep", "decimal", "encoding", "sheet")
"""The settings that say how one file is laid out, which another file need not share."""

OVERRIDES = ("missing", *FILE_FORM)
"""What a user may say about new rows. The model settles the rest."""

FEWEST_ROWS_TO_REFUSE_BLANK = 10
"""A feature that so many rows all lack was lost on the way. Fewer may lack it by chance."""

MOST_WARNINGS = 8
"""A wide table in another unit would otherwise get one for each column."""

CHECK_UNIT = "Its median is {median}, against {usual_median}. Check its unit and its decimal mark."
WARNINGS = {
    "blank": "'{column}' is blank in every row, so {fate}.",
    "missing": "'{column}' is missing in {rows}, against {usual} in training, so {fate}.",
    "incomplete": "{rows} lack one of {columns}, against at most {usual} in training, so {fate}.",
    "constant": "'{column}' has the same value in every row, which {usual} had in training. "
    "Check that it was not overwritten.",
    "outside": "'{column}' lies outside its range in training in {rows}, as far as {farthest}. "
    + CHECK_UNIT,
    "tails": "'{column}' is very low or very high in {rows} where it is not 0, against {usual} in "
    "training. " + CHECK_UNIT,
    "narrow": "'{column}' varies far less than in training. " + CHECK_UNIT,
    "unusual_in": "{rows} are far from every cluster, against {usual} in training. Most of them "
    "are extreme in {columns}.",
    "unusual": "{rows} are far from every cluster, against {usual} in training. Check that they "
    "are the kind of rows that the model was fitted on.",
}
"""The words for each of the facts that `drift.Training` gives."""


@dataclass
class Prediction:
    """The clusters of some new rows. A row with no feature has none, nor one that is dropped."""

    reading: Reading
    labels: Ints  # for each row of `reading.values`
    unusual: Mask
    drift: list[Fact]  # how the rows are unlike the training rows
    findings: Settings  # of the model

    def label_records(self) -> pd.DataFrame:
        """Return the records of labels.csv."""
        return records.labels(self.reading, self.labels, self.unusual)

    def files(self) -> dict[str, bytes]:
        """Return the files of its folder. The rows must have been read with `keep_original`."""
        return {
            folder.LABELS: to_csv(self.label_records()).encode(),
            folder.CLUSTERED: records.clustered_csv(self.reading, self.labels, self.unusual),
        }

    def shares(self) -> Grid:
        """Lay out each cluster's rows, and its share of them beside its share in training."""
        training_sizes = [cluster["size"] for cluster in self.findings["clusters"]]
        k = len(training_sizes)
        sizes = np.bincount(self.labels, minlength=k)
        n_unusual = np.bincount(self.labels[self.unusual], minlength=k)
        rows = []
        for cluster in range(k):
            share = sizes[cluster] / max(sizes.sum(), 1)
            training_share = training_sizes[cluster] / sum(training_sizes)
            counts = [cluster, sizes[cluster], n_unusual[cluster]]
            rows.append([*map(str, counts), f"{100 * share:.0f}", f"{100 * training_share:.0f}"])
        notes = []
        empty = np.flatnonzero(sizes == 0).tolist()
        if empty:
            notes.append(f"Empty clusters, which got no row: {listed(empty, k)}.")
        if n_left_out := len(self.reading.rows) - len(self.labels):
            notes.append(f"Rows that got no cluster: {n_left_out:,}.")
        return Grid(["cluster", "rows", "unusual", "%", "% in training"], rows, notes)

    def log_warnings(self) -> None:
        """Warn of each way in which the rows are unlike the training rows."""
        for fact in self.drift[:MOST_WARNINGS]:
            log.warning("%s", self._sentence(fact))
        others = [fact["column"] for fact in self.drift[MOST_WARNINGS:] if "column" in fact]
        if others:
            log.warning("%s are unlike the training rows too.", _quoted(others))

    def _sentence(self, fact: Fact) -> str:
        fate = "the clusters rest on values that were filled in"
        if self.reading.rows_left_out.get("missing"):
            fate = "those rows have no cluster"
        column, fitted = fact.get("column", ""), self.findings["reading"]
        return WARNINGS[fact["code"]].format(
            column=column,
            columns=_quoted(fact.get("columns", [])),
            rows=f"{fact['rows']:,} of {fact['of']:,} rows",
            usual=f"{fact['usual']:.0%}",
            median=in_file_units(fact.get("median"), column, fitted),
            farthest=in_file_units(fact.get("farthest"), column, fitted),
            usual_median=in_file_units(fact.get("usual_median"), column, fitted),
            fate=fate,
        )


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

    def predict(
        self, table: Source, overrides: Overrides, *, keep_original: bool = False
    ) -> Prediction:
        """Label the rows of a file or of a table in memory."""
        _refuse_sweeps(overrides)
        fitted_settings = Plan(self.experiment).cells[0].settings
        reading = self._read(table, fitted_settings, overrides.settings, keep_original)
        _refuse_blank_features(reading)
        missing = (fitted_settings | overrides.settings)["missing"]
        if missing == "impute":
            reading.values = without_featureless_rows(reading.values, reading)
        training = Training(self.labeller, self.findings)
        drift = training.missing_drift(reading.values)
        _settle_missing(reading, missing)

        labels, unusual = self.labeller.predict(reading.values)
        if len(labels):
            drift += training.value_drift(reading.values, labels, unusual)
        return Prediction(reading, labels, unusual, drift, self.findings)

    def _read(
        self, table: Source, fitted: Settings, given: Settings, keep_original: bool
    ) -> Reading:
        """Read the model's features, with the types and the spellings that it was fitted on."""
        recorded = self.findings["reading"]
        features = recorded["features"]
        _refuse_flat_array(table, len(features))
        frame = as_frame(table)
        if frame is None:
            has_fitted_form = self._is_clustered_file(user_path(table))
        else:
            has_fitted_form = recorded["form"]["kind"] == "frame"

        settings = fitted | given if has_fitted_form else given
        options = {key: settings[key] for key in FILE_FORM if key in settings}
        options |= {"recorded": recorded, "keep_original": keep_original}
        if frame is None and has_fitted_form and "types" in recorded["form"]:
            # The folder's own table.csv, which only the recorded types make sense of.
            return read_table(table, missing="impute", **options)
        source = table if frame is None else frame
        return read_rows(source, features, categories=self._categories(), **options)

    def _categories(self) -> dict[str, list[str]]:
        """Return the values that each text feature had in training."""
        rare = self.findings.get("rare_values", {})  # format 2 kept none
        return {
            column.name: [*column.categories, *rare.get(column.name, ())]
            for column in self.labeller.preparation.columns
            if column.categories is not None
        }

    def _is_clustered_file(self, file: Path) -> bool:
        if not file.is_file():
            return False
        entry = input_entry(file)
        return any(is_same_input(fitted, entry) for fitted in self.provenance["inputs"])


def _refuse_sweeps(overrides: Overrides) -> None:
    swept = [key for key, value in overrides.settings.items() if is_sweep(key, value)]
    if swept:
        raise InputError(f"`predict` sweeps nothing. Give one value of {swept[0]}=.")


def _refuse_flat_array(table: Source, n_features: int) -> None:
    """A flat array is one column, though it may have been meant as one row."""
    is_flat = isinstance(table, np.ndarray) and table.ndim == 1 and not table.dtype.names
    if is_flat and n_features > 1:
        raise InputError(
            f"the array has one dimension, and the model has {n_features} features. For a single "
            "row, give array.reshape(1, -1)."
        )


def _refuse_blank_features(reading: Reading) -> None:
    """Refuse a feature that has no value, as the reader refuses one that is not there."""
    names = reading.values.columns[reading.values.isna().all()].tolist()
    if not names or len(reading.values) < FEWEST_ROWS_TO_REFUSE_BLANK:
        return
    source = reading.path or "the table"
    message = f"cannot use {source}: it has no value of {_quoted(names)}, which the model needs."
    reasons = [doubt for doubt in reading.doubts if doubt.get("column") in names]
    reasons += [doubt for doubt in reading.doubts if doubt["code"] == "formulas"]
    remedy = "Add the values, or cluster again with that in exclude=."
    raise InputError(" ".join([message, *doubts({"doubts": reasons}), remedy]))


def _settle_missing(reading: Reading, missing: str) -> None:
    """Do what missing= says. Under "impute" the model fills the values in."""
    is_incomplete = reading.values.isna().any(axis=1)
    lines = reading.values.index[is_incomplete].tolist()
    if lines and missing == "error":
        raise InputError(
            f"a value is missing on {named_lines(lines)}. Give missing=impute or missing=drop."
        )
    if lines and missing == "drop":
        reading.leave_out("missing", lines)
        reading.values = reading.values[~is_incomplete]


def _quoted(names: list[str]) -> str:
    return listed([f"'{name}'" for name in names])
