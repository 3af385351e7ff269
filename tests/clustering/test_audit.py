"""`check` passes over nothing that a clustering's folder has and a fault no longer gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kkexp.clustering import audit, grounds, records, rule, search

pytestmark = pytest.mark.slow


@pytest.fixture
def check_with(kk, monkeypatch):
    """Store a clustering, and check it while one function's result is spoilt."""
    table = pd.DataFrame({"x": np.r_[0:20, 100:120] / 2, "kind": ["a"] * 20 + ["b"] * 20})
    table.to_csv("t.csv", index=False)
    kk("cluster t.csv k=2 label=kind h=1 seeds=2 report=false out=out")
    assert kk("check out").code == 0

    def call(module, name, spoil):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: spoil(function(*args)))
        return kk("check out")

    return call


@pytest.mark.parametrize(
    ("module", "name", "key"),
    [
        (audit, "tables_of", "objective"),
        (grounds, "findings", "evidence"),
        (records, "counts", "filled"),
    ],
)
def test_a_table_a_finding_or_a_count_that_is_gone_differs(check_with, module, name, key):
    said = check_with(module, name, lambda whole: {k: v for k, v in whole.items() if k != key})
    assert said.code == 1 and key in said.out


def test_partitions_that_are_gone_differ(check_with):
    said = check_with(search, "search", lambda result: replace(result, partitions=[]))
    assert said.code == 1 and "partitions" in said.out


@pytest.mark.parametrize(
    "spoil",
    [lambda profile: profile.assign(all=np.nan), lambda profile: profile.drop(columns="all")],
)
def test_a_column_of_the_profile_that_is_blank_or_gone_differs(check_with, spoil):
    said = check_with(audit, "profile", spoil)
    assert said.code == 1 and "profile.csv" in said.out


def test_a_score_that_is_gone_from_the_runs_of_an_earlier_rule_differs(check_with, monkeypatch):
    def without_ari(result):
        for cell in result.cells:
            for run in cell.runs:
                del run["ari"]
        return result

    monkeypatch.setattr(rule, "VERSION", rule.VERSION + 1)
    said = check_with(audit, "execute", without_ari)
    assert said.code == 1 and "ari" in said.out
