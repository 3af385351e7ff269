"""The default rule, from a table to its judged clusters. See docs/clustering/choosing.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from kkexp.clustering.rule.candidates import MIXTURES, CandidatePool
from kkexp.clustering.rule.labeller import THREADED_ROWS, Labeller
from kkexp.clustering.rule.measures import Measured
from kkexp.clustering.rule.prepared import PreparedTable
from kkexp.clustering.rule.sample import RowSample
from kkexp.clustering.rule.scoreboard import Progress, Scoreboard, first_ks, highest_k
from kkexp.clustering.rule.selection import Border, Candidate, Selection
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints, squared_norms
from kkexp.core.threads import all_cores, load_scipy_blas
from kkexp.errors import InputError

SAME_PARTITION = 0.95
"""Two partitions with this ARI differ in about one row in a hundred, and count as the same."""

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


def select(
    values: pd.DataFrame,
    ks: Sequence[int] | None = None,
    *,
    scale: str = "auto",
    poly_features: int = 1,
    sample: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Selection:
    """Cluster the rows of `values` by the default rule, whatever their order or the columns'.

    `values` has columns of floats or text, with blank cells or not. `ks` are the numbers of
    clusters allowed, or None for any. The search sees `sample` rows, by default 2,000 and at most
    3,000, at O(m²) for m rows; the rest cost O(m) each. `Selection.model.preparation` is the
    preparation that decided, with the columns in an order of its own.
    """
    load_scipy_blas()
    allowed = sorted(set(ks or ()))
    most_clusters = max(allowed, default=1)
    with all_cores(len(values) > THREADED_ROWS):
        prepared = PreparedTable.of(values, scale, poly_features, most_clusters)
        _check_ks(allowed, prepared.distinct)
        rows = prepared.rows_to_search(sample, most_clusters)
        scoreboard = _search(prepared.sample(rows, seed), allowed, seed, progress)

        columns = prepared.columns_above_noise(scoreboard.sample)
        if columns and not _shows_shapes(scoreboard):
            as_given = prepared.in_one_unit()
            other = _search(as_given.sample(rows, seed, columns), allowed, seed, progress)
            if _shows_shapes(other):
                prepared, scoreboard = as_given, other
        selection = _selection(prepared, rows, scoreboard, allowed, seed)

    back = np.argsort(prepared.positions)
    return replace(
        selection,
        labels=selection.labels[back],
        unusual=selection.unusual[back],
        searched=prepared.positions[selection.searched],
        typical=[prepared.positions[rows] for rows in selection.typical],
    )


def _check_ks(ks: list[int], distinct: int) -> None:
    impossible = [k for k in ks if not 1 <= k <= distinct]
    if impossible:
        raise InputError(
            f"k={impossible[0]} cannot be met by {distinct} distinct rows. Give a smaller k."
        )


def _search(sample: RowSample, ks: list[int], seed: int, progress: Progress | None) -> Scoreboard:
    scoreboard, pool = Scoreboard(sample), CandidatePool(sample, seed)
    if ks:
        scoreboard.try_ks(pool, set(ks) - {1}, progress, required=True)
    else:
        scoreboard.try_ks(pool, first_ks(pool), progress)
        scoreboard.try_ks_near_the_best(pool, progress)
    return scoreboard


def _shows_shapes(scoreboard: Scoreboard) -> bool:
    """Say whether the sample is low-dimensional, and all its winner's borders are clear."""
    if not scoreboard.sample.is_low_dimensional or not scoreboard.candidates:
        return False
    return scoreboard.borders(scoreboard.ranking()[0])[0].clear


def _selection(
    prepared: PreparedTable, rows: Ints, scoreboard: Scoreboard, ks: list[int], seed: int
) -> Selection:
    """Turn a finished search into the clusters of the whole ordered table."""
    ranking = scoreboard.ranking()
    may_be_one = not ks or 1 in ks
    is_one = may_be_one and scoreboard.is_one_cloud()
    winner = None if is_one else ranking[0]
    others = ranking if is_one else ranking[1:]

    candidates = _candidates(scoreboard, winner)
    if may_be_one:
        single = Candidate("one", 1, np.zeros(len(rows), int), best=True, chosen=is_one)
        candidates.insert(0, single)
    labels = next(candidate.labels for candidate in candidates if candidate.chosen)

    model = _model(prepared, rows, scoreboard.sample, labels, winner.method if winner else "tied")
    X = model.points(prepared.table)
    placed = model.place(X)
    model = model.remembering(prepared.table.iloc[rows], labels, placed[rows])

    extension = "neighbour" if model.mixture is None else "mixture"
    if len(rows) == len(prepared.row_codes):
        extension = "all"
    mean_agreement = 1.0
    if ranking:
        mean_agreement = stability(
            ranking[0], partial(_agreement_on, scoreboard.sample, ranking[0], seed)
        )
    outcome = Outcome(
        scoreboard=scoreboard,
        winner=winner,
        judged=rows,
        searched=rows,
        candidates=candidates,
        runner_up=others[0].k if others else None,
        stability=mean_agreement,
        extension=extension,
    )
    selection = conclude(outcome, model, prepared.table, X, placed)
    limit = highest_k(scoreboard.sample)
    if not ks and winner and winner.k >= 0.9 * limit and limit < scoreboard.sample.distinct:
        return replace(selection, k_limit=limit)
    return selection


def _candidates(scoreboard: Scoreboard, winner: Measured | None) -> list[Candidate]:
    """Return what a folder records of each candidate."""
    best_methods = {best.k: best.method for best in scoreboard.ranking()}
    candidates = []
    for entry, score in zip(scoreboard.candidates, scoreboard.scores.tolist(), strict=True):
        is_best = entry.method == best_methods[entry.k]
        candidate = Candidate(
            entry.method,
            entry.k,
            entry.labels,
            agreement=entry.agreement,
            score=score,
            best=is_best,
            border=scoreboard.borders(entry)[0] if is_best else None,
            chosen=entry is winner,
        )
        candidates.append(candidate)
    return candidates


def _model(
    prepared: PreparedTable, rows: Ints, sample: RowSample, labels: Ints, method: str
) -> Labeller:
    """Return the model: of Gaussians if the method's clusters are such, or else of neighbours."""
    anchors = prepared.points(rows)
    mixture = None
    sees_all_columns = len(sample.centre) == anchors.shape[1]
    if sees_all_columns and (method == "kmeans" or method in MIXTURES):
        mixture = sample.gaussians(labels, tied=method == "kmeans" or MIXTURES[method].tied)
    numbers = np.arange(labels.max() + 1)
    return Labeller(
        prepared.preparation, anchors, labels, numbers, mixture=mixture, fills_from_anchors=True
    )


def _agreement_on(sample: RowSample, division: Measured, seed: int, rows: Ints) -> float:
    """Return the best ARI with a division that the methods which found it reach on some rows."""
    pool = CandidatePool(sample.subset(rows), seed)
    best = 0.0
    for method, agreement in division.agreements.items():
        if agreement >= SAME_PARTITION and best < SAME_PARTITION:
            labels = pool.partition(method, division.k)
            best = max(best, adjusted_rand_index(division.labels[rows], labels))
    return best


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
    """Return the grade for the winner, and its weakest border in the numbering of `labels`."""
    winner = outcome.winner
    if winner is None:
        return "none", None
    borders = outcome.scoreboard.borders(winner)
    grade = outcome.scoreboard.evidence_grade(borders)
    if grade in ("good", "strong") and outcome.stability < STABLE:
        grade = "mixed"
    numbers = [np.bincount(labels[winner.labels == side]).argmax() for side in borders[0].pair]
    return grade, replace(borders[0], pair=(int(min(numbers)), int(max(numbers))))


def _typical(X: Floats, rows: Ints) -> Ints:
    """Return the rows that are nearest to their median."""
    distances = squared_norms(X[rows] - np.median(X[rows], axis=0))
    return rows[np.argsort(distances, kind="stable")[:TYPICAL_ROWS]]
