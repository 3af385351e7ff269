"""Drift: the ways in which new rows are unlike the rows that a model was fitted on.

A model gives any row a cluster, even one in the wrong unit. So each feature's new values are
compared with the model's anchors, which are a sample of the training rows. Every check has one
form: count the rows with some trait, here and in training, and ask whether there are far more here.
The result is a list of facts, and predict.py has their words.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.clustering.rule.model import Labeller
from kkexp.config.settings import Settings
from kkexp.core.arrays import Floats, Ints
from kkexp.data.read.reading import Fact

Mask = NDArray[np.bool_]

FALSE_ALARM_RATE = 0.001
"""How often one kind of check may fire by chance, over all features. There are several kinds."""

LEAST_ODDS_RATIO = 4.0
LEAST_EXTRA_SHARE = 0.05
"""What "far more" means. With many rows, a difference can be sure and yet too small to matter."""

TAIL_SHARE = 0.025
"""A tail is this share of a feature's distinct values, which leaves the usual 95% between them."""

NARROW_SHARE = 1 / 3
"""New values are narrow if their range holds fewer of the training rows: well under a majority."""


class RowCount(NamedTuple):
    """How many of some rows have a trait."""

    rows: int
    total: int

    @classmethod
    def of(cls, has_trait: Mask) -> "RowCount":
        """Count the rows that are marked."""
        return cls(int(has_trait.sum()), len(has_trait))

    @property
    def share(self) -> float:
        """The share of the rows that have it."""
        return self.rows / max(self.total, 1)


def is_far_more(new: RowCount, usual: RowCount, level: float) -> bool:
    """Say whether a trait is far commoner in new rows, and surely so by Fisher's exact test."""
    if new.share < usual.share + LEAST_EXTRA_SHARE:
        return False
    if new.share * (1 - usual.share) < LEAST_ODDS_RATIO * usual.share * (1 - new.share):
        return False

    from scipy.stats import hypergeom  # slow to import, and seldom needed

    all_rows, with_trait = new.total + usual.total, new.rows + usual.rows
    return bool(hypergeom.sf(new.rows - 1, all_rows, with_trait, new.total) < level)


@dataclass
class _Feature:
    """A numeric feature's new and training values, both as the model prepares them."""

    name: str
    cells: Floats  # the new values that are not missing, in the table's own unit
    usual_median: float  # likewise
    zero: float  # what 0 becomes
    new: Floats  # what the cells become
    is_unusual: Mask  # for each of those
    anchors: Floats
    peers: Floats  # the anchors of just the clusters that the new rows went to


@dataclass
class Training:
    """What a folder knows of the rows that its model was fitted on."""

    labeller: Labeller
    findings: Settings

    @property
    def n_rows(self) -> int:
        """How many rows were clustered."""
        return int(self.findings["reading"]["n_rows"])

    @property
    def level(self) -> float:
        """The significance level of one check of one feature, by Bonferroni's correction."""
        return FALSE_ALARM_RATE / len(self.labeller.preparation.columns)

    def missing_drift(self, values: pd.DataFrame) -> list[Fact]:
        """Return a fact for each feature that is wholly blank, or far more often so."""
        facts = []
        is_missing = values.isna()
        incomplete = list(values.columns[is_missing.any()])
        for name in incomplete:
            new, usual = RowCount.of(is_missing[name].to_numpy()), self._lacking([name])
            if new.share == 1 and usual.share < 1:
                facts.append(_fact("blank", new, usual, column=name))
            elif is_far_more(new, usual, self.level):
                facts.append(_fact("missing", new, usual, column=name))
        if facts:
            return facts

        new, usual = RowCount.of(is_missing.any(axis=1).to_numpy()), self._lacking(list(values))
        if is_far_more(new, usual, FALSE_ALARM_RATE):  # a little more in each of many features
            return [_fact("incomplete", new, usual, columns=incomplete)]
        return []

    def _lacking(self, names: list[str]) -> RowCount:
        """Count the training rows that lacked one of these features, or at most how many did."""
        reading = self.findings["reading"]
        n_dropped = len(reading["rows_left_out"].get("missing", ()))
        n_filled = min(sum(reading["gaps"].get(name, 0) for name in names), self.n_rows)
        return RowCount(n_filled + n_dropped, self.n_rows + n_dropped)

    def value_drift(self, values: pd.DataFrame, labels: Ints, unusual: Mask) -> list[Fact]:
        """Return a fact for each number that has drifted, and one if far more rows are unusual."""
        features = list(self._numeric_features(values, labels, unusual))
        facts = []
        for feature in features:
            if fact := _feature_drift(feature, self.level):
                facts.append(fact | _examples(feature))

        new, usual = RowCount.of(unusual), RowCount(self.findings["unusual"], self.n_rows)
        if is_far_more(new, usual, FALSE_ALARM_RATE):
            causes = [feature.name for feature in features if _n_extreme(feature) > new.rows / 2]
            facts.append(_fact("unusual_in" if causes else "unusual", new, usual, columns=causes))
        return facts

    def _numeric_features(
        self, values: pd.DataFrame, labels: Ints, unusual: Mask
    ) -> Iterator[_Feature]:
        """Yield each numeric feature that the new rows have a value of."""
        labeller = self.labeller
        is_peer = np.isin(labeller.numbers[labeller.owners], labels)
        place = 0  # among the anchors' columns, where a text feature has one for each category
        for column, cells in labeller.preparation.cells(values):
            if column.categories is not None:
                place += len(column.categories)
                continue
            anchors = labeller.anchors[:, place]
            place += 1
            is_present = ~np.isnan(cells)
            if is_present.any():
                yield _Feature(
                    name=column.name,
                    cells=cells[is_present],
                    usual_median=column.fill,
                    zero=column.numbers(np.zeros(1))[0],
                    new=column.numbers(cells[is_present]),
                    is_unusual=unusual[is_present],
                    anchors=anchors,
                    peers=anchors[is_peer],
                )


def _feature_drift(feature: _Feature, level: float) -> Fact | None:
    """Return the plainest sign that a feature has drifted, if there is one."""
    new, anchors = feature.new, feature.anchors
    if fact := _outside(new, anchors, level) or _constant(new, anchors, level):
        return fact

    # A change of unit leaves 0 as it is, so many zeros would hide it.
    new, anchors, peers = (
        values[_is_outside(values, feature.zero, feature.zero)]
        for values in (new, anchors, feature.peers)
    )
    if not len(new) or not len(anchors):
        return None
    # These two must hold twice. Rows of one cluster are unlike all the anchors, though nothing is
    # wrong. Rows that another feature sent to the wrong cluster are unlike their peers.
    for check in (_in_tails, _narrow):
        fact = check(new, anchors, level)
        if fact and (not len(peers) or check(new, peers, level)):
            return fact
    return None


def _examples(feature: _Feature) -> Fact:
    """Return the values that a warning quotes. The farthest one shows a code such as -999."""
    low, high = feature.anchors.min(), feature.anchors.max()
    overshoots = np.maximum(low - feature.new, feature.new - high)
    return {
        "column": feature.name,
        "median": float(np.median(feature.cells)),
        "usual_median": feature.usual_median,
        "farthest": float(feature.cells[overshoots.argmax()]),
    }


def _outside(new: Floats, training: Floats, level: float) -> Fact | None:
    """Check for values beyond the training range, as with cents for dollars."""
    low, high = training.min(), training.max()
    count, usual = RowCount.of(_is_outside(new, low, high)), RowCount(0, len(training))
    # Even a single row says enough, if it lies the width of the whole range beyond it.
    width = high - low
    is_mostly_far = _is_outside(new, low - width, high + width).mean() > 0.5
    if is_mostly_far or is_far_more(count, usual, level):
        return _fact("outside", count, usual)
    return None


def _constant(new: Floats, training: Floats, level: float) -> Fact | None:
    """Check for one value in every row, as when an export writes 0 for a column that it lacks."""
    if new.min() < new.max():
        return None
    usual = RowCount.of(~_is_outside(training, new[0], new[0]))
    n_others = len(new) - 1  # the first row sets the value, and so is no evidence
    if is_far_more(RowCount(n_others, n_others), usual, level):
        return _fact("constant", RowCount(len(new), len(new)), usual)
    return None


def _in_tails(new: Floats, training: Floats, level: float) -> Fact | None:
    """Check for values that crowd the ends of the training range, as with dollars for cents."""
    low, high = _central_range(training)
    count = RowCount.of(_is_outside(new, low, high))
    usual = RowCount.of(_is_outside(training, low, high))
    return _fact("tails", count, usual) if is_far_more(count, usual, level) else None


def _narrow(new: Floats, training: Floats, level: float) -> Fact | None:
    """Check for values that crowd a small part of it, as when numbers of both signs shrink."""
    usual = RowCount.of(~_is_outside(training, new.min(), new.max()))
    n_others = max(len(new) - 2, 0)  # two rows set the range, and so are no evidence
    if usual.share < NARROW_SHARE and is_far_more(RowCount(n_others, n_others), usual, level):
        return _fact("narrow", RowCount(len(new), len(new)), usual)
    return None


def _n_extreme(feature: _Feature) -> int:
    """Count the unusual rows that lie in the feature's tails, or beyond them."""
    low, high = _central_range(feature.anchors)
    return int(_is_outside(feature.new[feature.is_unusual], low, high).sum())


def _central_range(values: Floats) -> tuple[float, float]:
    """Return the range without its tails. A feature with few distinct values has no tails."""
    distinct = np.unique(values)
    n_in_tail = int(TAIL_SHARE * len(distinct))
    return distinct[n_in_tail], distinct[-1 - n_in_tail]


def _is_outside(values: Floats, low: float, high: float) -> Mask:
    """Say which values lie outside a range, by more than another machine's rounding."""
    rounding = 1e-12 * max(abs(low), abs(high))
    return (values < low - rounding) | (values > high + rounding)


def _fact(code: str, new: RowCount, usual: RowCount, **details: Any) -> Fact:
    return {"code": code, "rows": new.rows, "of": new.total, "usual": usual.share, **details}
