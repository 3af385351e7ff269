"""Do new rows look like the rows that a model was fitted on?

A model gives any row a cluster, even one in the wrong unit. So each feature's new values are
compared with the model's anchors, which are a sample of the training rows. Every check has one
form: count the rows with some trait, here and in training, and ask whether there are far more here.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.clustering.rule.model import Labeller
from kkexp.config.settings import Settings
from kkexp.core.arrays import Floats, Ints
from kkexp.data.preparation import Preparation
from kkexp.data.read.reading import Fact

Mask = NDArray[np.bool_]

FALSE_ALARM_RATE = 0.001
"""How often one kind of check may fire by chance, over all features. There are several kinds."""

LEAST_ODDS_RATIO = 4.0
LEAST_EXTRA_SHARE = 0.05
"""What "far more" means. With many rows, a difference can be sure and yet too small to matter."""

TAIL = 0.025
"""The share of a feature's distinct values at either end. A smaller unit moves most rows there."""

NARROW = 1 / 3
"""New values are squeezed if their range holds less than this share of the training rows."""


class Count(NamedTuple):
    """How many of some rows have a trait."""

    rows: int
    total: int

    @classmethod
    def of(cls, has_trait: Mask) -> "Count":
        """Count the rows that are marked."""
        return cls(int(has_trait.sum()), len(has_trait))

    @property
    def share(self) -> float:
        """The share of the rows that have it."""
        return self.rows / max(self.total, 1)


def is_far_more(new: Count, training: Count, level: float) -> bool:
    """Say whether a trait is far commoner in new rows, and surely so by Fisher's exact test."""
    if new.share < training.share + LEAST_EXTRA_SHARE:
        return False
    if new.share * (1 - training.share) < LEAST_ODDS_RATIO * training.share * (1 - new.share):
        return False

    from scipy.stats import hypergeom  # slow to import, and seldom needed

    all_rows, with_trait = new.total + training.total, new.rows + training.rows
    return bool(hypergeom.sf(new.rows - 1, all_rows, with_trait, new.total) < level)


def rare_values(preparation: Preparation, values: pd.DataFrame) -> dict[str, list[str]]:
    """Return each text feature's training values that were too rare to get an indicator."""
    rare = {}
    for column in preparation.columns:
        if column.categories is not None:
            others = set(values[column.name].dropna()) - set(column.categories)
            if others:
                rare[column.name] = sorted(others)
    return rare


def _fact(code: str, new: Count, training: Count, **details: Any) -> Fact:
    return {"code": code, "rows": new.rows, "of": new.total, "usual": training.share, **details}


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
        """The significance level of one check of one feature."""
        return FALSE_ALARM_RATE / len(self.labeller.preparation.columns)

    def missing(self, names: list[str]) -> Count:
        """Count the rows that lacked one of these features, or at most how many did."""
        reading = self.findings["reading"]
        n_dropped = len(reading["rows_left_out"].get("missing", ()))
        n_filled = min(sum(reading["gaps"].get(name, 0) for name in names), self.n_rows)
        return Count(n_filled + n_dropped, self.n_rows + n_dropped)

    def missing_drift(self, values: pd.DataFrame) -> list[Fact]:
        """Return a fact for each feature that is wholly blank, or far more often so."""
        facts = []
        is_missing = values.isna()
        incomplete = list(values.columns[is_missing.any()])
        for name in incomplete:
            new, training = Count.of(is_missing[name].to_numpy()), self.missing([name])
            if new.share == 1 and training.share < 1:
                facts.append(_fact("blank", new, training, column=name))
            elif is_far_more(new, training, self.level):
                facts.append(_fact("missing", new, training, column=name))
        if facts:
            return facts
        new, training = Count.of(is_missing.any(axis=1).to_numpy()), self.missing(list(values))
        if is_far_more(new, training, FALSE_ALARM_RATE):  # a little more in each of many features
            return [_fact("incomplete", new, training, columns=incomplete)]
        return []

    def value_drift(self, values: pd.DataFrame, labels: Ints, unusual: Mask) -> list[Fact]:
        """Return a fact for each feature whose values are unlike the training rows'."""
        labeller = self.labeller
        # The new rows may all be of one cluster, and are then held to that cluster's values.
        is_peer = np.isin(labeller.numbers[labeller.owners], labels)
        facts = []
        n_unusual_in_tails = {}
        place = 0  # among the anchors' columns
        for column, cells in labeller.preparation.cells(values):
            if column.categories is not None:
                shares = dict(zip(column.categories, column.shares, strict=True))
                fact = self._text_drift(cells.dropna(), shares)
                place += len(shares)
            else:
                is_present = ~np.isnan(cells)
                new, anchors = column.numbers(cells[is_present]), labeller.anchors[:, place]
                place += 1
                if not len(new):
                    continue
                fact = self._number_drift(new, anchors, anchors[is_peer])
                if fact:
                    fact |= {"median": np.median(cells[is_present]), "usual_median": column.fill}
                in_tails = _is_outside(new, *_central_range(anchors[is_peer]))
                n_unusual_in_tails[column.name] = int(in_tails[unusual[is_present]].sum())
            if fact:
                facts.append(fact | {"column": column.name})

        new_count, usual = Count.of(unusual), Count(self.findings["unusual"], self.n_rows)
        if is_far_more(new_count, usual, FALSE_ALARM_RATE):
            causes = [name for name, n in n_unusual_in_tails.items() if 2 * n > new_count.rows]
            code = "unusual_in" if causes else "unusual"
            facts.append(_fact(code, new_count, usual, columns=causes))
        return facts

    def _text_drift(self, texts: pd.Series, shares: dict[str, float]) -> Fact | None:
        """Compare a text feature with the `shares` of the values that have an indicator."""
        if texts.nunique() == 1 and texts.iloc[0] in shares:
            usual = Count(round(shares[texts.iloc[0]] * self.n_rows), self.n_rows)
            if self._is_squeezed(len(texts) - 1, usual):
                return _fact("constant", Count(len(texts), len(texts)), usual)
        usual = Count(round((1 - sum(shares.values())) * self.n_rows), self.n_rows)
        uncounted = texts[~texts.isin(list(shares))]
        new = Count(len(uncounted), len(texts))
        if usual.rows and is_far_more(new, usual, self.level):
            return _fact("rare", new, usual, values=list(uncounted.value_counts().index))
        return None

    def _number_drift(self, new: Floats, anchors: Floats, peers: Floats) -> Fact | None:
        """Compare a feature's prepared values. `peers` are the anchors of the rows' clusters."""
        every_row = Count(len(new), len(new))
        low, high = anchors.min(), anchors.max()
        outside, none = Count.of(_is_outside(new, low, high)), Count(0, len(anchors))
        far_outside = Count.of(_is_outside(new, low - (high - low), high + (high - low)))
        # Even a single row says enough, if it lies the width of the whole range beyond it.
        if far_outside.share > 0.5 or is_far_more(outside, none, self.level):
            return _fact("outside", outside, none)

        if new.min() == new.max():
            usual = Count.of(~_is_outside(anchors, new[0], new[0]))
            if self._is_squeezed(len(new) - 1, usual):
                return _fact("constant", every_row, usual)

        low, high = _central_range(peers)
        in_tails = Count.of(_is_outside(new, low, high))
        usual = Count.of(_is_outside(peers, low, high))
        if is_far_more(in_tails, usual, self.level):
            return _fact("tails", in_tails, usual)

        usual = Count.of(~_is_outside(peers, new.min(), new.max()))
        if usual.share < NARROW and self._is_squeezed(len(new) - 2, usual):
            return _fact("narrow", every_row, usual)
        return None

    def _is_squeezed(self, n_rows: int, usual: Count) -> bool:
        """Say whether too many rows lie in a range for chance. Leave out those that set it."""
        return n_rows > 0 and is_far_more(Count(n_rows, n_rows), usual, self.level)


def _central_range(values: Floats) -> tuple[float, float]:
    """Return the range without its tails. A feature with few distinct values has none."""
    distinct = np.unique(values)
    n_in_tail = int(TAIL * len(distinct))
    return distinct[n_in_tail], distinct[-1 - n_in_tail]


def _is_outside(values: Floats, low: float, high: float) -> Mask:
    """Say which values lie outside a range, by more than another machine's rounding."""
    rounding = 1e-12 * max(abs(low), abs(high))
    return (values < low - rounding) | (values > high + rounding)
