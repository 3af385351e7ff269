"""Fits the clarity of a border and then the score, and finds what each part of them is worth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kkexp.clustering.rule.score import Linear, score_terms
from rule_fitting.examples import Example
from rule_fitting.regression import best_score, logistic

SAME_CLASS, OTHER_CLASSES = 0.2, 0.7
"""A border cuts through a class below the first contrast, and parts classes above the second."""


def border_table(examples: Sequence[Example]) -> pd.DataFrame:
    """Return the borders that are plainly right or wrong: their measures, and `parts_classes`.

    Their `importance` is the same for each k of a set, over k, as mistakes at a small k cost most.
    """
    tables = []
    for example in examples:
        candidates = example.candidates
        table = pd.DataFrame(
            {
                name: np.concatenate([entry.borders.measures[name] for entry in candidates])
                for name in candidates[0].borders.measures
            }
        )
        ks = np.concatenate([np.full(len(entry.borders.pairs), entry.k) for entry in candidates])
        contrasts = np.concatenate(example.contrasts)
        table["importance"] = 1 / (np.bincount(ks)[ks] * ks)
        table["parts_classes"] = contrasts > OTHER_CLASSES
        tables.append(table[(contrasts < SAME_CLASS) | (contrasts > OTHER_CLASSES)])
    return pd.concat(tables, ignore_index=True)


def fit_clarity(borders: pd.DataFrame) -> Linear:
    """Return the weights that tell a border between classes from a cut through one."""
    measures = borders.drop(columns=["parts_classes", "importance"])
    return logistic(measures, borders["parts_classes"], borders["importance"].to_numpy())


def candidate_tables(
    examples: Sequence[Example], clarity: Linear
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each candidate's terms of the score, and beside them its set and its ARI."""
    terms, facts = [], []
    for place, example in enumerate(examples):
        terms.append(pd.DataFrame(score_terms(example.candidates, clarity)))
        has_true_k = [entry.k == example.k for entry in example.candidates]
        facts.append(pd.DataFrame({"set": place, "ari": example.aris, "has_true_k": has_true_k}))
    return pd.concat(terms, ignore_index=True), pd.concat(facts, ignore_index=True)


def fit_score(examples: Sequence[Example]) -> tuple[Linear, Linear]:
    """Return the weights of the clarity and of the score, for sets of one regime."""
    clarity = fit_clarity(border_table(examples))
    return clarity, best_score(*candidate_tables(examples, clarity))
