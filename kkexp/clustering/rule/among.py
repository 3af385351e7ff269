"""Choosing among the fits of a method that the user names, and extending one to all the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kkexp.clustering.rule.candidates import CandidatePool, renumbered
from kkexp.clustering.rule.labeller import THREADED_ROWS, Labeller
from kkexp.clustering.rule.measures import measure
from kkexp.clustering.rule.prepared import SEARCHED_ROWS, PreparedTable
from kkexp.clustering.rule.sample import RowSample
from kkexp.clustering.rule.scoreboard import Scoreboard
from kkexp.clustering.rule.selecting import Outcome, conclude, stability
from kkexp.clustering.rule.selection import Candidate, Selection
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints
from kkexp.core.bandwidth import Evidence, choose
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.core.sampling import sample
from kkexp.core.threads import all_cores, load_scipy_blas, one_blas_thread
from kkexp.data.preparation import Preparation

Fit = tuple[Method, Ints]
"""A method, and its best labels."""


def select_among(
    values: pd.DataFrame, preparation: Preparation, fits: Sequence[Fit], memory: float | None = None
) -> Selection:
    """Choose among methods that were fitted on `X[core.sampling.sample(n, m)]`.

    X is `preparation.transform(values)`. The best fit of each k is the one that h=auto would take,
    and the default rule's score then picks among those. `Selection.candidates` is in the order of
    `fits`. `memory` is the solver's budget in GB.
    """
    load_scipy_blas()
    X = preparation.transform(values)
    searched = sample(len(X), len(fits[0][1]))
    within_searched = sample(len(searched), SEARCHED_ROWS)
    judged = searched[within_searched]
    candidates = _by_leak(X[searched], fits)

    with one_blas_thread():
        every_row = np.arange(len(X))
        as_read = PreparedTable(values, every_row, every_row, preparation)
        scoreboard = _scoreboard(as_read.sample(judged), candidates, within_searched)
    ranking = scoreboard.ranking()
    winner = ranking[0] if ranking else None
    chosen = [candidate.best for candidate in candidates].index(True)
    if winner:
        chosen = int(winner.method)
    candidates[chosen] = replace(candidates[chosen], chosen=True)
    for entry, score in zip(scoreboard.candidates, scoreboard.scores.tolist(), strict=True):
        place = int(entry.method)
        candidates[place] = replace(
            candidates[place], score=score, border=scoreboard.borders(entry)[0]
        )

    method, fitted = fits[chosen]
    model, placed, is_solved = _model(values, preparation, X, fits[chosen], memory)
    extension = "solver" if is_solved else "centres"

    def agreement_on(rows: Ints) -> float:
        refitted = Problem(X[judged[rows]], method).best(range(3)).labels
        return adjusted_rand_index(fitted[within_searched[rows]], refitted)

    with all_cores(len(X) > THREADED_ROWS):
        outcome = Outcome(
            scoreboard=scoreboard,
            winner=winner,
            judged=judged,
            searched=searched,
            candidates=candidates,
            runner_up=candidates[int(ranking[1].method)].k if len(ranking) > 1 else None,
            stability=stability(winner, agreement_on) if winner else 1.0,
            extension="all" if len(searched) == len(X) else extension,
        )
        return conclude(outcome, model, values, X, placed)


def _by_leak(X: Floats, fits: Sequence[Fit]) -> list[Candidate]:
    """Return a candidate for each fit, with the best of each k marked."""
    evidence = Evidence(X)
    candidates = {}
    for k in {method.k for method, _ in fits}:
        places = [place for place, (method, _) in enumerate(fits) if method.k == k]
        choice = choose(evidence, [fits[place][1] for place in places])
        for rival, place in enumerate(places):
            method, labels = fits[place]
            agreement = float(choice.agreements[rival])
            candidates[place] = Candidate(
                "kernel",
                k,
                labels,
                kernel=str(method.kernel),
                cut=method.cut,
                h=method.h if "h" in method.family.parameters else None,
                leak=float(choice.leaks[rival]),
                all_islands=choice.all_islands[rival],
                agreement=None if np.isnan(agreement) else agreement,
                best=rival == choice.chosen,
            )
    return [candidates[place] for place in range(len(fits))]


def _scoreboard(judged: RowSample, candidates: list[Candidate], rows: Ints) -> Scoreboard:
    """Score the best candidate of each k on these of its rows. Its place serves as its name.

    The default rule's partitions do not compete, but the agreement with them counts.
    """
    scoreboard, pool = Scoreboard(judged), CandidatePool(judged, seed=0)
    for place, candidate in enumerate(candidates):
        labels = renumbered(candidate.labels[rows])
        if candidate.best and labels.any():
            partitions = pool.partitions(labels.max() + 1) | {str(place): labels}
            scoreboard.enter(measure(judged, partitions)[-1:])
    return scoreboard


def _model(
    values: pd.DataFrame, preparation: Preparation, X: Floats, fit: Fit, memory: float | None
) -> tuple[Labeller, Ints, bool]:
    """Return a fit's model, where that places each row, and whether the solver saw all rows."""
    method, fitted = fit
    searched = sample(len(X), len(fitted))
    labels, is_solved = fitted, True
    if len(searched) < len(X):
        labels, is_solved = extend(X, fitted, method, memory)
    owners = labels[searched] if is_solved else fitted
    model = Labeller(preparation, X[searched], owners, np.arange(method.k), method=method)
    placed = model.place(X) if is_solved else labels  # `extend` has done the same sums
    return model.remembering(values, labels, placed), placed, is_solved


MOST_EXACT = 20_000
"""Past this many rows, the n² of an exact fit outweighs the whole search."""


def extend(X: Floats, labels: Ints, method: Method, memory: float | None) -> tuple[Ints, bool]:
    """Return labels for all of X, given its sample's, and whether the solver has seen all rows.

    Each row joins the nearest of the sample's centres in feature space, at O(nm) for m sampled
    rows. The solver then goes on from there, unless that would cost too much.
    """
    some = sample(len(X), len(labels))
    problem = Problem(X[some], method, memory=memory)
    placed = np.unique(labels)[problem.centres(problem.state(labels)).nearest(X)]
    if len(X) > MOST_EXACT and not method.family.explicit and not method.n_landmarks:
        return placed, False
    # One run reads few rows twice, so a stored matrix would only cost memory.
    budget = memory if method.n_landmarks else min(memory or 0.5, 0.5)
    return Problem(X, method.with_stand_in(), memory=budget).improve(placed, 0).labels, True
