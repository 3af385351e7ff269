"""From the winning partition and its model to a Selection: what both routes do last."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kkexp.clustering.rule.borders import weakest, word
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.rule.result import Candidate, Selection
from kkexp.clustering.rule.rule import Judge
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints, squared_norms

RESAMPLES = 5
RESAMPLED_ROWS = 400
TYPICAL = 5


@dataclass(frozen=True)
class Search:
    """A finished search. The judge saw the rows `judged`, and `refit` clusters some of those."""

    judge: Judge
    judged: Ints
    searched: Ints
    candidates: list[Candidate]
    ranking: list[Candidate]
    refit: Callable[[Ints], Ints]
    extension: str


def _stability(search: Search, labels: Ints) -> float:
    """Return the mean ARI of `labels` with the clusters found anew in random halves of the rows."""
    size = max(min(RESAMPLED_ROWS, (len(labels) + 1) // 2), labels.max() + 2)
    draws = [np.random.default_rng(i).permutation(len(labels))[:size] for i in range(RESAMPLES)]
    return float(np.mean([adjusted_rand_index(labels[r], search.refit(r)) for r in draws]))


def _typical(X: Floats, rows: Ints) -> Ints:
    """Return the rows that are nearest to their median."""
    distances = squared_norms(X[rows] - np.median(X[rows], axis=0))
    return rows[np.argsort(distances, kind="stable")[:TYPICAL]]


def conclude(
    search: Search, model: Labeller, values: pd.DataFrame, X: Floats, placed: Ints
) -> Selection:
    """Number the clusters by size, and judge them. `placed` is `model.place(X)`."""
    found = model.corrected(values, placed)
    every = np.append(found, model.numbers)
    _, first, sizes = np.unique(every, return_index=True, return_counts=True)
    model = replace(model, numbers=np.argsort(np.lexsort((first, -sizes))))
    labels, winner = model.numbers[found], search.ranking[0]
    k = int(labels.max()) + 1

    # Equal rows share a cluster in `labels`, which would cut through their dithered copies.
    own = winner.labels[np.searchsorted(search.searched, search.judged)]
    present, own = np.unique(own, return_inverse=True)
    names = [np.bincount(labels[search.judged][own == c]).argmax() for c in range(len(present))]
    borders = search.judge.borders(own) if k > 1 else []
    evidence = word(borders, lambda: search.judge.evidence.has_gaps(own)) if borders else "weak"
    valleys = evidence in ("good", "strong")
    if border := weakest(borders):
        a, b = sorted(int(names[c]) for c in border.pair)
        border = replace(border, pair=(a, b))
    return Selection(
        labels=labels,
        unusual=model.unusual(X, labels),
        k=k,
        runner_up=search.ranking[1].k if len(search.ranking) > 1 else None,
        evidence="none" if k == 1 else evidence,
        valleys=valleys,
        weakest=border,
        stability=None if valleys or k == 1 else _stability(search, labels[search.judged]),
        searched=search.searched,
        extension="all" if len(search.searched) == len(X) else search.extension,
        candidates=[replace(one, chosen=one is winner) for one in search.candidates],
        typical=[_typical(X, np.flatnonzero(labels == c)) for c in range(k)],
        model=model,
    )
