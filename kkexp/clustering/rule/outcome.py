"""From the winning partition and its model to a Selection: what both routes do last."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kkexp.clustering.rule.measures import Measured
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.rule.result import Border, Candidate, Selection
from kkexp.clustering.rule.scoreboard import Scoreboard
from kkexp.core.arrays import Floats, Ints, squared_norms

RESAMPLES = 5
"""Stability is a mean over so many resamples, which gives it to about 0.05."""

RESAMPLED_SHARE = 2 / 3
"""A resample has this share of the rows, about as many as a bootstrap has distinct ones."""

MOST_RESAMPLED_ROWS = 800
"""More would cost more than the search, and make even an arbitrary cut look stable."""

STABLE = 0.8
"""Clusters survive resampling from this mean ARI, which moves about one row in twenty of two."""

TYPICAL_ROWS = 5
"""So many typical rows of each cluster are kept."""


@dataclass(frozen=True)
class Outcome:
    """A finished search. Positions count the table's rows."""

    scoreboard: Scoreboard
    winner: Measured | None  # None stands for one cluster
    judged: Ints  # the positions of the scoreboard's sample
    searched: Ints  # the positions that the candidates label
    candidates: list[Candidate]
    runner_up: int | None
    stability: float
    extension: str


def stability(division: Measured, agreement_on: Callable[[Ints], float]) -> float:
    """Return the mean over resamples of `agreement_on`, which clusters some rows anew.

    That function returns the ARI of its clusters with the division's.
    """
    n = len(division.labels)
    size = min(round(RESAMPLED_SHARE * n), max(MOST_RESAMPLED_ROWS, 20 * division.k))
    size = max(size, division.k + 1)
    rng = np.random.default_rng(0)
    resamples = [np.sort(rng.permutation(n)[:size]) for _ in range(RESAMPLES)]
    return float(np.mean([agreement_on(rows) for rows in resamples]))


def conclude(
    outcome: Outcome, model: Labeller, values: pd.DataFrame, X: Floats, placed: Ints
) -> Selection:
    """Number the clusters by size, and judge them. `placed` is `model.place(X)`."""
    clusters = model.corrected(values, placed)
    with_empty_ones = np.append(clusters, model.numbers)
    _, first_rows, sizes = np.unique(with_empty_ones, return_index=True, return_counts=True)
    model = replace(model, numbers=np.argsort(np.lexsort((first_rows, -sizes))))
    labels = model.numbers[clusters]
    k = int(labels.max()) + 1

    evidence, weakest = _evidence(outcome, labels[outcome.judged])
    if evidence == "none" and k > 1:  # the judged rows all fell in one cluster
        evidence = "weak"
    return Selection(
        labels=labels,
        unusual=model.unusual(X, labels),
        k=k,
        runner_up=outcome.runner_up,
        evidence=evidence,
        is_well_separated=evidence in ("good", "strong"),
        weakest=weakest,
        stability=outcome.stability,
        searched=outcome.searched,
        extension=outcome.extension,
        candidates=outcome.candidates,
        typical=[_typical(X, np.flatnonzero(labels == cluster)) for cluster in range(k)],
        model=model,
    )


def _evidence(outcome: Outcome, labels: Ints) -> tuple[str, Border | None]:
    """Return the word for the winner, and its weakest border in the numbering of `labels`."""
    winner = outcome.winner
    if winner is None:
        return "none", None
    borders = outcome.scoreboard.borders(winner)
    word = outcome.scoreboard.word(borders)
    if word in ("good", "strong") and outcome.stability < STABLE:
        word = "mixed"
    numbers = [np.bincount(labels[winner.labels == side]).argmax() for side in borders[0].pair]
    return word, replace(borders[0], pair=(int(min(numbers)), int(max(numbers))))


def _typical(X: Floats, rows: Ints) -> Ints:
    """Return the rows that are nearest to their median."""
    distances = squared_norms(X[rows] - np.median(X[rows], axis=0))
    return rows[np.argsort(distances, kind="stable")[:TYPICAL_ROWS]]
