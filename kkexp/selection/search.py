"""The two routes from a table to its clusters: `select` and `select_among`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kkexp.core import neighbours
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Floats, Ints, squared_norms
from kkexp.core.machine import all_cores
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.data.preparation import Preparation
from kkexp.errors import InputError
from kkexp.selection import borders, mixture
from kkexp.selection.choice import choose
from kkexp.selection.compact import Compact
from kkexp.selection.evidence import Evidence
from kkexp.selection.extension import extend
from kkexp.selection.model import Model
from kkexp.selection.order import canonical
from kkexp.selection.result import Candidate, Selection
from kkexp.selection.rule import Judge, ranked

SAMPLE = 1500
MOST_K = 20
RESAMPLES = 5
TYPICAL = 5


def select(
    values: pd.DataFrame,
    ks: Sequence[int] | None = None,
    *,
    scale: str = "auto",
    poly_features: int = 1,
    sample: int | None = None,
    seed: int = 0,
) -> Selection:
    """Cluster the rows of `values` by the default rule, whatever their order or the columns'.

    `ks` are the numbers of clusters allowed, by default 1 to 20. The search sees at most `sample`
    rows. The model's preparation has the columns in an order of its own.
    """
    import scipy.linalg  # noqa: F401  # now, so that its BLAS is held at one thread too

    order, columns, distinct = canonical(values)
    table = values.iloc[order, columns]
    if ks and min(ks) > distinct:
        raise InputError(f"k={min(ks)} needs as many distinct rows, and there are {distinct}.")
    some = neighbours.sample(len(table), sample or SAMPLE)
    seen, rng = table.iloc[some], np.random.default_rng(seed)
    allowed = sorted(
        {k for k in ks or range(1, max(2, min(MOST_K, len(some) // 8)) + 1) if k <= distinct}
    )
    with all_cores(False):
        own = Preparation.fit(table, scale, poly_features, shared=False)
        usual = Preparation.fit(table, scale, poly_features)
        compact = Compact(own.transform(seen), own.transform(seen, rng), seed)
        judge = Judge(compact, usual.transform(seen, rng), max(allowed))
        candidates = [one for k in allowed for one in judge.candidates(k)]
        ranking = ranked(judge, [one for one in candidates if one.best])
        found = ranking[0].labels
        shaped = ranking[0].method != "consensus"
        preparation = usual if shaped else own
        X = preparation.transform(table)
        model = Model.of(preparation, X[some], found)
        if not shaped:
            fitted = mixture.estimate(
                compact.X, np.eye(found.max() + 1)[:, found], compact.ridge, "tied"
            )
            means = fitted.means @ np.linalg.pinv(compact.axes) + compact.centre
            model = replace(
                model, mixture=mixture.Mixture(means, compact.axes @ fitted.whiteners, fitted.costs)
            )
        placed = model.place(X)
        model = model.remembering(seen, found, placed[some])

        def refit(rows: Ints) -> Ints:
            return Compact(compact.X[rows], compact.dithered[rows]).members(found.max() + 1)[
                "consensus"
            ]

        extension = "neighbour" if shaped else "mixture"
        result = _finish(
            table, X, placed, model, judge, candidates, ranking, some, extension, refit
        )
    back = np.argsort(order)
    return replace(
        result,
        labels=result.labels[back],
        unusual=result.unusual[back],
        searched=order[some],
        typical=[order[rows] for rows in result.typical],
    )


def select_among(
    values: pd.DataFrame,
    preparation: Preparation,
    candidates: Sequence[tuple[Method, Ints]],
    memory: float | None = None,
) -> Selection:
    """Choose among methods that were fitted on `X[core.neighbours.sample(n, m)]`.

    X is `preparation.transform(values)`, and each method comes with its best labels (m,).
    `Selection.candidates` is in the same order.
    """
    import scipy.linalg  # noqa: F401

    X = preparation.transform(values)
    some = neighbours.sample(len(X), len(candidates[0][1]))
    evidence = Evidence(X[some])
    found = [
        Candidate(
            "kernel", m.k, a, str(m.kernel), m.cut, m.h if "h" in m.family.parameters else None
        )
        for m, a in candidates
    ]
    inner = neighbours.sample(len(some))
    with all_cores(False):
        dithered = preparation.transform(values.iloc[some[inner]], np.random.default_rng(0))
        judge = Judge(Compact(X[some[inner]], dithered), dithered, 2)
        for k in {one.k for one in found}:
            places = [place for place, one in enumerate(found) if one.k == k]
            choice = choose(evidence, [found[place].labels for place in places])
            best = places[choice.chosen]
            labels = np.unique(found[best].labels[inner], return_inverse=True)[1]
            found[best] = replace(
                found[best],
                best=True,
                border=min(judge.borders(labels), key=borders.clarity, default=None),
            )
        ranking = ranked(judge, [one for one in found if one.best])
    method, labels = candidates[next(i for i, one in enumerate(found) if one is ranking[0])]
    refitted = False
    if len(some) < len(X):
        labels, refitted = extend(X, labels, method, memory)
    labels = np.unique(labels, return_inverse=True)[1]
    model = Model.of(preparation, X[some[inner]], labels[some[inner]], method=method)
    model = replace(model, numbers=np.arange(labels.max() + 1))
    placed = model.place(X)
    model = model.remembering(values, labels, placed)

    def refit(rows: Ints) -> Ints:
        return Problem(X[some[inner]][rows], method).best(range(3)).labels

    result = _finish(
        values,
        X,
        placed,
        model,
        judge,
        found,
        ranking,
        some[inner],
        "solver" if refitted else "centres",
        refit,
    )
    return replace(result, searched=some)


def _finish(
    values: pd.DataFrame,
    X: Floats,
    placed: Ints,
    model: Model,
    judge: Judge,
    candidates: list[Candidate],
    ranking: list[Candidate],
    some: Ints,
    extension: str,
    refit: Callable[[Ints], Ints],
) -> Selection:
    labels = model.corrected(values, placed)
    _, first, sizes = np.unique(
        np.append(labels, model.numbers), return_index=True, return_counts=True
    )
    model = replace(model, numbers=np.argsort(np.lexsort((first, -sizes))))
    labels = model.numbers[labels]
    k, seen = int(labels.max()) + 1, np.unique(labels[some], return_inverse=True)[1]
    found = judge.borders(seen)
    clear = bool(found) and all(border.clear for border in found)
    draws = [
        np.random.default_rng(i).permutation(len(some))[: min(500, max(k, 4 * len(some) // 5))]
        for i in range(RESAMPLES)
    ]
    stability = (
        None
        if clear or k == 1
        else float(np.mean([adjusted_rand_index(seen[rows], refit(rows)) for rows in draws]))
    )
    members = [np.flatnonzero(labels == c) for c in range(k)]
    return Selection(
        labels=labels,
        unusual=model.unusual(X, labels),
        k=k,
        runner_up=ranking[1].k if len(ranking) > 1 else None,
        evidence=borders.word(found, clear and judge.evidence.has_gaps(seen)),
        valleys=clear,
        weakest=min(found, key=borders.clarity, default=None),
        stability=stability,
        searched=some,
        extension="all" if len(ranking[0].labels) == len(X) else extension,
        candidates=[replace(one, chosen=one is ranking[0]) for one in candidates],
        typical=[
            rows[
                np.argsort(squared_norms(X[rows] - np.median(X[rows], axis=0)), kind="stable")[
                    :TYPICAL
                ]
            ]
            for rows in members
        ],
        model=model,
    )
