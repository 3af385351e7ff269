"""The command that fits the default rule's weights."""

import json

import numpy as np
import pandas as pd
import pytest

from kkexp.clustering.rule.score import shipped
from rule_fitting.__main__ import main
from rule_fitting.ablation import ablation_table
from rule_fitting.examples import FAMILIES, SetName, example
from rule_fitting.regression import best_score, logistic


@pytest.mark.parametrize("group", FAMILIES)
def test_every_family_repeats_for_one_seed_and_is_fresh_for_another(group):
    names = [SetName(group, number) for number in range(sum(FAMILIES[group].values()))]
    assert {name.family for name in names} == set(FAMILIES[group])
    for name in names:
        values, classes = name.generate()
        assert len(values) == len(classes) and (classes.max() == 0) == (group == "nulls")
        assert values.equals(name.generate()[0])
        assert not values.equals(name._replace(seed=1).generate()[0])


def test_the_logistic_weights_are_in_the_measures_own_units():
    draw = np.random.default_rng(0)
    x = draw.normal(50, 10, 20_000)
    outcomes = draw.logistic(size=len(x)) < 0.1 * x - 5
    weights = logistic(pd.DataFrame({"x": x, "flat": 1.0}), outcomes, np.ones(len(x)))
    assert weights == pytest.approx({"x": 0.1, "constant": -5}, rel=0.08)


def test_the_score_weighs_what_predicts_the_ari_and_not_noise():
    draw = np.random.default_rng(0)
    terms = pd.DataFrame(draw.random((3000, 3)), columns=["good", "bad", "noise"])
    aris = (1 + terms["good"] - terms["bad"]) / 2
    facts = pd.DataFrame({"set": np.arange(3000) // 10, "ari": aris, "has_true_k": True})
    weights = best_score(terms, facts)
    assert min(weights["good"], -weights["bad"]) > 5 * abs(weights["noise"])


@pytest.mark.slow
def test_the_command_writes_the_shipped_kinds_of_weight_and_a_loss_for_each(tmp_path):
    out, cache = tmp_path / "weights.json", tmp_path / "cache"
    main(["--sets=13", "--jobs=1", "--no-table", f"--out={out}", f"--cache={cache}"])
    for regime, weights in json.loads(out.read_text()).items():
        for part, linear in weights.items():
            assert linear and linear.keys() <= shipped()[regime][part].keys(), (regime, part)

    names = [SetName(group, number) for group in ("tables", "shapes") for number in range(6)]
    losses = ablation_table([example(name, cache) for name in names])
    assert {f"term `{term}`" for term in shipped()["low_dimensional"]["score"]} < set(losses.index)
    assert (losses.loc["nothing"] > 0.2).all()
