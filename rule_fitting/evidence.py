"""Fits the evidence, and the test for a single cloud, against sets with no clusters."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from kkexp.clustering.rule.candidates import CandidatePool
from kkexp.clustering.rule.measures import Measured
from kkexp.clustering.rule.score import Linear, Weights, weighted_sum
from kkexp.clustering.rule.scoreboard import Scoreboard
from kkexp.core.arrays import Floats
from rule_fitting import nulls
from rule_fitting.examples import Example
from rule_fitting.regression import DECIMALS, logistic
from rule_fitting.score import OTHER_CLASSES, SAME_CLASS

FALSE_GOOD = {"low_dimensional": 0.01, "high_dimensional": 0.02}
"""The share of winners in sets with no clusters whose borders may all be clear.

In low dimensions nearly all of these are single curves, so a lower share keeps that one kind down.
"""

FALSE_DIVISION = 0.06
"""The share of plain clouds that may get k over 1. Calling real classes one costs more."""

FOUND = 0.85
"""From this ARI, a winner has found the classes."""

PLAIN_CLOUDS = (nulls.uniform, nulls.gaussian, nulls.totals)
CLOUDS = (*PLAIN_CLOUDS, nulls.skewed, nulls.rounded, nulls.clipped, nulls.answers)
"""These should get k = 1. A curve or a list of sales has no clusters either, but may be divided."""


class Winner(NamedTuple):
    """The best candidate of a search, or of one k."""

    candidate: Measured
    ari: float
    contrasts: Floats


class Searched(NamedTuple):
    """What the fitted score makes of one set."""

    example: Example
    winners: list[Winner]  # without k first, and then for some given k
    scoreboard: Scoreboard


def searched(example: Example, weights: dict[str, Weights]) -> Searched:
    """Find a set's winners. One with no clusters gets the whole search, as a user's table does."""
    scoreboard = example.scoreboard(weights)
    if example.k == 1:
        scoreboard.sample = copy(example.sample)  # so that its graph is not kept, for memory
        scoreboard.try_ks_near_the_best(CandidatePool(scoreboard.sample, seed=0))
        scoreboard.sample = example.sample
        given_ks = [2 + example.name.number % 3]
    else:
        given_ks = [example.k, example.k + 1]

    ranking = scoreboard.ranking()
    places = {id(entry): place for place, entry in enumerate(example.candidates)}
    winners = []
    for best in [ranking[0], *(entry for entry in ranking if entry.k in given_ks)]:
        if example.k == 1:
            winners.append(Winner(best, 0.0, np.zeros(len(best.borders.pairs))))
        else:
            place = places[id(best)]
            winners.append(Winner(best, example.aris[place], example.contrasts[place]))
    return Searched(example, winners, scoreboard)


def _judged_borders(sets: Sequence[Searched]) -> Iterator[pd.DataFrame]:
    """Yield winners' borders: the real ones of those that found the classes, and all false ones."""
    for found in sets:
        for candidate, ari, contrasts in found.winners:
            is_real = (contrasts > OTHER_CLASSES) & (ari >= FOUND)
            table = pd.DataFrame(candidate.evidence_measures)
            table = table.assign(is_real=is_real, importance=1 / len(table))
            yield table[is_real | (contrasts < SAME_CLASS)]


def fit_evidence(sets: Sequence[Searched], regime: str) -> tuple[Linear, float]:
    """Return the weights of a border's evidence, and how much of it a clear border needs."""
    borders = pd.concat(_judged_borders(sets))
    is_real, importances = borders.pop("is_real"), borders.pop("importance").to_numpy()
    weights = logistic(borders, is_real, importances)
    weakest_in_nulls = [
        weighted_sum(weights, winner.candidate.evidence_measures).min()
        for found in sets
        for winner in found.winners
        if found.example.k == 1
    ]
    return weights, round(float(np.quantile(weakest_in_nulls, 1 - FALSE_GOOD[regime])), DECIMALS)


def fit_structure(sets: Sequence[Searched]) -> tuple[Linear, float]:
    """Return the weights that tell sets with classes from clouds, and what k over 1 needs.

    The sets' weights must have their evidence by now. A set with classes counts for as much as
    calling it one cluster would lose.
    """
    clouds = [found for found in sets if found.example.name.family in CLOUDS]
    clustered = [found for found in sets if found.example.k > 1]
    measures = pd.DataFrame([found.scoreboard.structure_measures() for found in clouds + clustered])
    losses = np.maximum([found.winners[0].ari for found in clustered], 0)
    importances = np.append(np.full(len(clouds), losses.sum() / len(clouds)), losses)
    weights = logistic(measures, np.arange(len(measures)) >= len(clouds), importances)
    is_plain = [found.example.name.family in PLAIN_CLOUDS for found in clouds + clustered]
    in_plain_clouds = weighted_sum(weights, measures[is_plain])
    return weights, round(float(np.quantile(in_plain_clouds, 1 - FALSE_DIVISION)), DECIMALS)
