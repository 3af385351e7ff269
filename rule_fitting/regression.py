"""The two kinds of fit: a logistic regression, and a score that picks good candidates."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from kkexp.clustering.rule.score import Linear
from kkexp.core.arrays import Floats

DECIMALS = 3
"""Weights are rounded, so that the file is readable and the last digits of a fit do not show."""

LOGISTIC_PENALTY = 1e-3
"""The ridge on standardised weights, against a mean loss. It keeps rare cases from ruling."""

SCORE_PENALTY = 3e-4
"""The same for the score. Without it the softmax would harden, and fit single sets."""

TARGET_SHARPNESS = 15
"""The first fit aims at a softmax of this times the ARI: 0.05 more doubles a candidate's share."""


def _deviations(measures: pd.DataFrame) -> Floats:
    deviations: Floats = measures.std().to_numpy()
    return np.where(deviations > 1e-9, deviations, np.inf)  # a constant measure gets no weight


def _named(names: pd.Index, weights: Floats) -> Linear:
    rounded = zip(names, weights.round(DECIMALS).tolist(), strict=True)
    return {name: weight for name, weight in rounded if weight}


def logistic(measures: pd.DataFrame, outcomes: ArrayLike, importances: Floats) -> Linear:
    """Return the weights that give the log odds of the outcomes."""
    means, deviations = measures.mean().to_numpy(), _deviations(measures)
    model = LogisticRegression(C=1 / LOGISTIC_PENALTY, solver="newton-cholesky")
    model.fit((measures.to_numpy() - means) / deviations, outcomes, importances / importances.sum())
    weights = model.coef_[0] / deviations
    constant = float(model.intercept_[0] - weights @ means)
    return _named(measures.columns, weights) | {"constant": round(constant, DECIMALS)}


class _Choices:
    """Sets of candidates, from each of which the score picks one by a softmax."""

    def __init__(self, terms: Floats, candidates: pd.DataFrame) -> None:
        self.terms = terms
        self.aris = candidates["ari"].to_numpy()
        self.sets = pd.factorize(candidates["set"])[0]
        self.starts = np.flatnonzero(np.diff(self.sets, prepend=-1))
        self.targets = np.exp(self._log_softmax(TARGET_SHARPNESS * self.aris))

    def _log_softmax(self, scores: Floats) -> Floats:
        scores = scores - np.maximum.reduceat(scores, self.starts)[self.sets]
        totals = np.add.reduceat(np.exp(scores), self.starts)
        logs: Floats = scores - np.log(totals)[self.sets]
        return logs

    def cross_entropy(self, weights: Floats) -> tuple[float, Floats]:
        """Return a convex loss and its gradient."""
        logs = self._log_softmax(self.terms @ weights)
        gradient = (np.exp(logs) - self.targets) @ self.terms
        return -float(self.targets @ logs) / len(self.starts), gradient / len(self.starts)

    def lost_ari(self, weights: Floats) -> tuple[float, Floats]:
        """Return 1 less the expected ARI, and its gradient."""
        chances = np.exp(self._log_softmax(self.terms @ weights))
        expected = np.add.reduceat(chances * self.aris, self.starts)
        gradient = (chances * (expected[self.sets] - self.aris)) @ self.terms
        return 1 - expected.mean(), gradient / len(self.starts)


def best_score(terms: pd.DataFrame, candidates: pd.DataFrame) -> Linear:
    """Return the weights that maximise the expected ARI, with k given and not.

    `candidates` has the columns set, ari and has_true_k, and a set's rows are adjacent. The
    expected ARI has local optima, so the search starts where the cross-entropy is least.
    """
    deviations = _deviations(terms)
    standard = (terms - terms.mean()).to_numpy() / deviations
    has_true_k = candidates["has_true_k"].to_numpy()
    k_unknown = _Choices(standard, candidates)
    k_given = _Choices(standard[has_true_k], candidates[has_true_k])

    def penalised(weights: Floats, loss_name: str) -> tuple[float, Floats]:
        loss, gradient = SCORE_PENALTY * float(weights @ weights), 2 * SCORE_PENALTY * weights
        for choices in (k_unknown, k_given):
            part, part_gradient = getattr(choices, loss_name)(weights)
            loss, gradient = loss + part, gradient + part_gradient
        return loss, gradient

    weights = np.zeros(terms.shape[1])
    for loss_name in ("cross_entropy", "lost_ari"):
        fit = minimize(penalised, weights, (loss_name,), "L-BFGS-B", jac=True, tol=1e-6)
        weights = fit.x
    return _named(terms.columns, weights / deviations)
