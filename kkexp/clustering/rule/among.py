"""The route for a user who names a kernel, a cut or a bandwidth: choose among given fits."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd

from kkexp.bandwidth.choice import choose
from kkexp.bandwidth.evidence import Evidence
from kkexp.clustering.rule.borders import weakest
from kkexp.clustering.rule.compact import Compact
from kkexp.clustering.rule.extension import extend
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.rule.number import ranked
from kkexp.clustering.rule.outcome import Search, conclude
from kkexp.clustering.rule.result import Candidate, Selection
from kkexp.clustering.rule.rule import SAMPLE, Judge
from kkexp.core.arrays import Floats, Ints
from kkexp.core.machine import all_cores
from kkexp.core.method import Method
from kkexp.core.neighbours import sample
from kkexp.core.problem import Problem
from kkexp.data.preparation import Preparation


def _measured(X: Floats, fits: Sequence[tuple[Method, Ints]]) -> list[Candidate]:
    """Return a candidate for each fit, with the best of each k marked."""
    evidence, found = Evidence(X), {}
    for k in {method.k for method, _ in fits}:
        places = [place for place, (method, _) in enumerate(fits) if method.k == k]
        choice = choose(evidence, [fits[place][1] for place in places])
        for i, place in enumerate(places):
            (method, labels), score = fits[place], float(choice.agreements[i])
            found[place] = Candidate(
                "kernel",
                k,
                labels,
                kernel=str(method.kernel),
                cut=method.cut,
                h=method.h if "h" in method.family.parameters else None,
                leak=float(choice.leaks[i]),
                gaps=choice.gaps[i],
                agreement=None if np.isnan(score) else score,
                best=i == choice.chosen,
            )
    return [found[place] for place in range(len(fits))]


def select_among(
    values: pd.DataFrame,
    preparation: Preparation,
    candidates: Sequence[tuple[Method, Ints]],
    memory: float | None = None,
) -> Selection:
    """Choose among methods that were fitted on `X[core.neighbours.sample(n, m)]`.

    X is `preparation.transform(values)`, and each method comes with its best labels (m,).
    `Selection.candidates` is in the same order. `memory` is the solver's budget in GB.
    """
    import_module("scipy.linalg")  # now, so that its BLAS is held at one thread with NumPy's
    X = preparation.transform(values)
    some = sample(len(X), len(candidates[0][1]))
    inner = sample(len(some), SAMPLE)
    found, judged = _measured(X[some], candidates), some[inner]
    with all_cores(False):
        dithered = preparation.transform(values.iloc[judged], np.random.default_rng(0))
        judge = Judge(Compact(X[judged], dithered), dithered, 2)
        for place, one in enumerate(found):
            if one.best:
                own = np.unique(one.labels[inner], return_inverse=True)[1]
                found[place] = replace(one, border=weakest(judge.borders(own)))
        ranking = ranked(judge, [one for one in found if one.best])
    method, fitted = next(c for c, one in zip(candidates, found, strict=True) if one is ranking[0])
    labels, solved = extend(X, fitted, method, memory) if len(some) < len(X) else (fitted, True)

    model = Labeller.of(preparation, X[some], labels[some] if solved else fitted, method=method)
    model = replace(model, numbers=np.arange(method.k))
    placed = model.place(X) if solved else labels  # `extend` has done the same sums
    model = model.remembering(values, labels, placed)

    def refit(rows: Ints) -> Ints:
        return Problem(X[judged[rows]], method).best(range(3)).labels

    search = Search(judge, judged, some, found, ranking, refit, "solver" if solved else "centres")
    with all_cores(len(X) > 10_000):
        return conclude(search, model, values, X, placed)
