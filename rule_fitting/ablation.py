"""What is lost without each kind of candidate and each measure, by cross-validation."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from kkexp.clustering.rule.score import weighted_sum
from rule_fitting.examples import Example, by_regime
from rule_fitting.regression import best_score
from rule_fitting.score import border_table, candidate_tables, fit_clarity

FOLDS = 2
"""Each half of the sets is scored by weights from the other half."""


def _without_methods(example: Example, methods: Collection[str]) -> Example:
    """Return a set as if these methods had not competed. They may still start others."""
    kept = [place for place, entry in enumerate(example.candidates) if entry.method not in methods]
    candidates = []
    for place in kept:
        entry = example.candidates[place]
        agreements = {name: ari for name, ari in entry.agreements.items() if name not in methods}
        candidates.append(replace(entry, agreements=agreements))
    aris = [example.aris[place] for place in kept]
    contrasts = [example.contrasts[place] for place in kept]
    return replace(example, candidates=candidates, aris=aris, contrasts=contrasts)


def _winners(terms: pd.DataFrame, facts: pd.DataFrame, examples: Sequence[Example]) -> pd.DataFrame:
    """Return each set's group, and its ARI with k given and not, by weights from other sets."""
    scores = pd.Series(0.0, facts.index)
    for fold in range(FOLDS):
        is_held_out = facts["set"] % FOLDS == fold
        weights = best_score(terms[~is_held_out], facts[~is_held_out])
        scores[is_held_out] = weighted_sum(weights, terms[is_held_out])

    def winning_aris(rivals: pd.DataFrame) -> pd.Series:
        winners = scores[rivals.index].groupby(rivals["set"]).idxmax()
        return rivals.loc[winners].set_index("set")["ari"]

    groups = pd.Series([example.name.group for example in examples])
    given, unknown = winning_aris(facts[facts["has_true_k"]]), winning_aris(facts)
    return pd.DataFrame({"group": groups, "k given": given, "k unknown": unknown})


def _variants(examples: Sequence[Example]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the winners in one regime: with everything, and then without each part in turn."""
    borders = border_table(examples)
    clarity = fit_clarity(borders)
    terms, facts = candidate_tables(examples, clarity)
    yield "nothing", _winners(terms, facts, examples)

    methods = dict.fromkeys(entry.method for example in examples for entry in example.candidates)
    for kind in dict.fromkeys(method.partition("_")[0] for method in methods):
        of_kind = [method for method in methods if method.startswith(kind)]
        reduced = [_without_methods(example, of_kind) for example in examples]
        yield f"candidate `{kind}`", _winners(*candidate_tables(reduced, clarity), examples)
    for name in terms:
        yield f"term `{name}`", _winners(terms.drop(columns=name), facts, examples)
    for name in borders.columns.drop(["parts_classes", "importance"]):
        reduced_clarity = fit_clarity(borders.drop(columns=name))
        yield f"border `{name}`", _winners(*candidate_tables(examples, reduced_clarity), examples)


def ablation_table(examples: Sequence[Example]) -> pd.DataFrame:
    """Return the mean ARIs with everything, and the change in them without each part."""
    regimes = [dict(_variants(members)) for members in by_regime(examples).values()]
    rows = {}
    for part in dict.fromkeys(part for variants in regimes for part in variants):
        winners = pd.concat([variants.get(part, variants["nothing"]) for variants in regimes])
        means = winners.groupby("group").mean().stack()
        rows[part] = means.set_axis([", ".join(key) for key in means.index])
    table = pd.DataFrame(rows).T.rename_axis("Without")
    table.iloc[1:] -= table.iloc[0]
    return table
