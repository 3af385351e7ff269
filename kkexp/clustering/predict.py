"""Labelling new rows with a model, and warning of drift: ways in which they are unlike its own.

A model gives any row a cluster, even one in the wrong unit. So the new values are compared with
the model's anchors, which are a sample of the training rows. Every check has one form: count the
rows of some kind, here and in training, and ask whether there are far more here.
"""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kkexp.clustering import records
from kkexp.clustering.findings import Findings
from kkexp.clustering.options import refuse_filling_with_means
from kkexp.clustering.rule import Labeller
from kkexp.clustering.units import in_file_units
from kkexp.config.overrides import Overrides
from kkexp.config.settings import is_sweep
from kkexp.core.arrays import Bools, Floats, Ints
from kkexp.data.read.frames import as_frame
from kkexp.data.read.reader import LoadedTable, read_rows, read_table, with_missing_settled
from kkexp.data.read.source import Source, errors_named, formulas_explained
from kkexp.data.reading import FORM_SETTINGS, Reading, ReadOptions
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.render.grid import Grid
from kkexp.render.language import listed
from kkexp.store.manifest import Input, Manifest

log = logging.getLogger("kkexp")

OVERRIDES = ("missing", *FORM_SETTINGS)
"""What a user may say about new rows. The model settles the rest."""

FEWEST_ROWS_TO_REFUSE_BLANK = 10
"""A feature that so many rows all lack was lost on the way. Fewer may lack it by chance."""

MOST_COLUMN_WARNINGS = 8
"""A wide table in another unit would otherwise get a warning for each column."""

FALSE_ALARM_RATE = 0.001
"""How often one kind of check may fire by chance, over all features."""

LEAST_ODDS_RATIO = 4.0
LEAST_EXTRA_SHARE = 0.05
"""What "far more" means. With many rows, a difference can be sure and yet too small to matter."""

CENTRAL_QUANTILES = (0.05, 0.95)
"""Of the distinct new values. A long tail lies beyond them, and would hide that the rest shrank."""


@dataclass(frozen=True)
class Prediction:
    """The clusters of some new rows. A row with no feature has none, nor one that is dropped."""

    table: LoadedTable
    labels: Ints  # for each row of `table.values`
    unusual: Bools
    warnings: list[str]  # of drift
    training_sizes: list[int]  # of the clusters

    def label_records(self) -> pd.DataFrame:
        """Return the records of labels.csv."""
        return records.labels(self.table, self.labels, self.unusual)

    def shares(self) -> Grid:
        """Lay out each cluster's rows, and its share of them beside its share in training."""
        k = len(self.training_sizes)
        sizes = np.bincount(self.labels, minlength=k)
        n_unusual = np.bincount(self.labels[self.unusual], minlength=k)
        rows = []
        for cluster in range(k):
            share = sizes[cluster] / max(sizes.sum(), 1)
            training_share = self.training_sizes[cluster] / sum(self.training_sizes)
            counts = [cluster, sizes[cluster], n_unusual[cluster]]
            rows.append([*map(str, counts), f"{100 * share:.0f}", f"{100 * training_share:.0f}"])
        notes = []
        if empty := np.flatnonzero(sizes == 0).tolist():
            notes.append(f"Empty clusters, which got no row: {listed(empty, k)}.")
        if n_left_out := len(self.table.rows) - len(self.labels):
            notes.append(f"Rows that got no cluster: {n_left_out:,}.")
        return Grid(["cluster", "rows", "unusual", "%", "% in training"], rows, notes)

    def log_warnings(self) -> None:
        """Warn of each way in which the rows are unlike the training rows."""
        for warning in self.warnings:
            log.warning("%s", warning)


@dataclass(frozen=True)
class Predictor:
    """The parts of a clustering that new rows need."""

    findings: Findings
    labeller: Labeller
    options: ReadOptions  # with which the training table was read
    manifest: Manifest

    def predict(
        self, source: Source, overrides: Overrides, *, keep_original: bool = False
    ) -> Prediction:
        """Label the rows of a file or of a table in memory."""
        for key, value in overrides.settings.items():
            if is_sweep(key, value):
                raise InputError(f"`predict` sweeps nothing. Give one value of {key}=.")
        refuse_filling_with_means(overrides.settings)
        missing = overrides.settings.get("missing", self.options.missing)
        every_row = self._read(source, overrides, keep_original)
        with errors_named(source), formulas_explained(every_row.reading.warnings):
            _refuse_blank_features(every_row)
            table = with_missing_settled(every_row, missing)
        labels, unusual = self.labeller.predict(table.values)

        if missing == "impute":
            fate = "the clusters rest on values that were filled in"
            by_column = _missing_value_warnings(table.values, self.findings.reading, fate)
        else:
            fate = "those rows have no cluster"
            by_column = _missing_value_warnings(every_row.values, self.findings.reading, fate)
        by_column += _range_warnings(table.values, labels, self.labeller, self.findings.reading)
        warnings = _first_few(by_column) + _unusual_row_warnings(unusual, self.findings)
        training_sizes = [cluster.size for cluster in self.findings.clusters]
        return Prediction(table, labels, unusual, warnings, training_sizes)

    def _read(self, source: Source, overrides: Overrides, keep_original: bool) -> LoadedTable:
        """Read the model's features, with the types and the spellings that it was fitted on."""
        fitted = self.findings.reading
        _refuse_flat_array(source, len(fitted.features))
        frame = as_frame(source)
        if frame is None:
            has_fitted_form = self._is_training_file(source)
        else:
            has_fitted_form = fitted.form.kind == "frame"
        options = replace(self.options if has_fitted_form else ReadOptions(), **overrides.settings)

        if frame is None and has_fitted_form and fitted.form.types:
            # The folder's own table.csv, which only the recorded types make sense of.
            options = replace(options, missing="impute").repeating(fitted)
            return read_table(source, options, keep_original=keep_original)
        categories = {
            column.name: [*column.categories, *self.findings.rare_values.get(column.name, ())]
            for column in self.labeller.preparation.columns
            if column.categories is not None
        }
        rows = source if frame is None else frame
        return read_rows(rows, options, fitted, categories, keep_original=keep_original)

    def _is_training_file(self, path: Source) -> bool:
        file = user_path(path)
        return file.is_file() and any(map(Input.of(file).has_same_content, self.manifest.inputs))


def _refuse_flat_array(source: Source, n_features: int) -> None:
    """A flat array is one column, though it may have been meant as one row."""
    is_flat = isinstance(source, np.ndarray) and source.ndim == 1 and not source.dtype.names
    if is_flat and n_features > 1:
        raise InputError(
            f"the array has one dimension, and the model has {n_features} features. For a single "
            "row, give array.reshape(1, -1)."
        )


def _refuse_blank_features(table: LoadedTable) -> None:
    """Refuse a feature that has no value, as the reader refuses one that is not there."""
    names = table.values.columns[table.values.isna().all()].tolist()
    if names and len(table.values) >= FEWEST_ROWS_TO_REFUSE_BLANK:
        raise InputError(
            f"it has no value of {_quoted(names)}, which the model needs. Add the values, or "
            "cluster again with that in exclude=."
        )


class RowCount(NamedTuple):
    """How many of some rows are of one kind."""

    rows: int
    total: int

    @classmethod
    def of(cls, is_of_kind: Bools) -> Self:
        """Count the rows that are marked."""
        return cls(int(is_of_kind.sum()), len(is_of_kind))

    @property
    def share(self) -> float:
        """The share of the rows that are of the kind."""
        return self.rows / max(self.total, 1)

    def __str__(self) -> str:
        return f"{self.rows:,} of {self.total:,} rows"


def _is_far_more(new: RowCount, usual: RowCount, n_checks: int) -> bool:
    """Say whether a share is far greater in new rows, and surely so by Fisher's exact test.

    The test's level is divided among `n_checks` like it, by Bonferroni's correction.
    """
    if new.share < usual.share + LEAST_EXTRA_SHARE:
        return False
    if new.share * (1 - usual.share) < LEAST_ODDS_RATIO * usual.share * (1 - new.share):
        return False

    from scipy.stats import hypergeom  # slow to import, and seldom needed

    p_value = hypergeom.sf(new.rows - 1, new.total + usual.total, new.rows + usual.rows, new.total)
    return bool(p_value < FALSE_ALARM_RATE / n_checks)


def _missing_value_warnings(
    values: pd.DataFrame, fitted: Reading, fate: str
) -> list[tuple[str, str]]:
    """Return each feature that is wholly blank, or far more often so, with its warning."""
    n_dropped = len(fitted.rows_left_out.get("missing", ()))  # each may have lacked any feature
    is_missing = values.isna()
    warnings = []
    for name in values.columns[is_missing.any()]:
        new = RowCount.of(is_missing[name].to_numpy())
        usual = RowCount(fitted.gaps.get(name, 0) + n_dropped, fitted.n_rows + n_dropped)
        if new.share == 1 or _is_far_more(new, usual, len(fitted.features)):
            warning = f"'{name}' is missing in {new}, against {usual.share:.0%} in training"
            warnings.append((name, f"{warning}, so {fate}."))
    return warnings


def _range_warnings(
    values: pd.DataFrame, labels: Ints, labeller: Labeller, fitted: Reading
) -> list[tuple[str, str]]:
    """Return each number that has left its range or shrunk within it, with its warning."""
    preparation, n_features = labeller.preparation, len(fitted.features)
    first_places = np.searchsorted(preparation.sources, range(n_features))  # in the anchors
    is_peer = _is_in_well_filled_cluster(labeller, labels)
    warnings = []
    for (column, cells), place in zip(preparation.cells(values), first_places, strict=True):
        if column.categories is not None or np.isnan(cells).all():
            continue
        name, cells = column.name, cells[~np.isnan(cells)]
        new, training = column.numbers(cells), labeller.anchors[:, place]
        low, high = training.min(), training.max()
        outside = RowCount.of(~_is_within(new, low, high))
        # Even a single row says enough, if it lies the width of the whole range beyond it.
        is_mostly_far = _is_within(new, 2 * low - high, 2 * high - low).mean() < 0.5
        # Rows of one cluster are crowded though nothing is wrong, but not among their peers.
        peers = training if new.min() == new.max() else training[is_peer]

        if is_mostly_far or _is_far_more(outside, RowCount(0, len(training)), n_features):
            farthest = float(cells[np.maximum(low - new, new - high).argmax()])
            sign = (
                f"lies outside its range in training in {outside}, as far as "
                f"{in_file_units(farthest, name, fitted)}"
            )
            remedy = "Check its unit and its decimal mark."
        elif _is_crowded(new, training, n_features) and _is_crowded(new, peers, n_features):
            sign = "varies far less than in training"
            remedy = "Check its unit, and that it was not overwritten."
        else:
            continue
        median = in_file_units(float(np.median(cells)), name, fitted)
        usual_median = in_file_units(column.fill, name, fitted)
        warnings.append(
            (name, f"'{name}' {sign}. Its median is {median}, against {usual_median}. {remedy}")
        )
    return warnings


def _is_in_well_filled_cluster(labeller: Labeller, labels: Ints) -> Bools:
    """Mark the anchors of the clusters that got at least half their usual share of the new rows."""
    anchor_labels = labeller.numbers[labeller.owners]
    k = len(labeller.numbers)
    usual_sizes = len(labels) * np.bincount(anchor_labels, minlength=k) / len(anchor_labels)
    is_well_filled: Bools = np.bincount(labels, minlength=k) >= usual_sizes / 2
    return is_well_filled[anchor_labels]


def _is_crowded(new: Floats, training: Floats, n_checks: int) -> bool:
    """Say whether new values crowd into a range that has at most half the training values.

    The range and that half go by distinct values, so that many zeros do not hide a change of unit.
    """
    low, high = np.quantile(np.unique(new), CENTRAL_QUANTILES, method="nearest")
    if _is_within(np.unique(training), low, high).mean() > 0.5:
        return False
    inside = RowCount.of(_is_within(new, low, high))
    evidence = RowCount(inside.rows - 2, inside.total - 2)  # two rows set the range
    return _is_far_more(evidence, RowCount.of(_is_within(training, low, high)), n_checks)


def _is_within(values: Floats, low: float, high: float) -> Bools:
    """Say which values lie in a range, allowing for another machine's rounding."""
    rounding = 1e-12 * max(abs(low), abs(high))
    return (low - rounding <= values) & (values <= high + rounding)


def _unusual_row_warnings(unusual: Bools, findings: Findings) -> list[str]:
    new, usual = RowCount.of(unusual), RowCount(findings.unusual, findings.reading.n_rows)
    if not _is_far_more(new, usual, n_checks=1):
        return []
    return [
        f"{new} are far from every cluster, against {usual.share:.0%} in training. Check that they "
        "are the kind of rows that the model was fitted on."
    ]


def _first_few(by_column: list[tuple[str, str]]) -> list[str]:
    """Return the first warnings about columns, and one that names the other columns."""
    warnings = [warning for _, warning in by_column[:MOST_COLUMN_WARNINGS]]
    if others := [name for name, _ in by_column[MOST_COLUMN_WARNINGS:]]:
        warnings.append(f"{_quoted(others)} are unlike the training rows too.")
    return warnings


def _quoted(names: list[str]) -> str:
    return listed([f"'{name}'" for name in names])
