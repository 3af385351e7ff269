"""A clustering's folder holds only if all that it stores follows from the table."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forging import rehash

from kkexp import cluster_command

pytestmark = pytest.mark.slow


@pytest.fixture
def stored(kk):
    kinds = np.repeat(["a", "b"], 20)
    points = np.random.default_rng(0).normal(size=(40, 3)) + 9 * (kinds == "a")[:, None]
    pd.DataFrame(points).add_prefix("x").assign(kind=kinds).to_csv("t.csv", index=False)
    kk("cluster t.csv k=2,3 label=kind h=2 seeds=2 report=false out=out")
    assert kk("check out").code == 0


def check_forged(kk, name, content):
    """Check the folder with other content in one file, which its hash vouches for."""
    file = Path("out", name)
    original = file.read_bytes()
    file.write_text(content)
    rehash(file)
    said = kk("check out")
    file.write_bytes(original)
    rehash(file)
    return said


def test_an_altered_number_in_any_table_fails(kk, stored):
    columns = {
        "labels": "cluster",
        "clustered": "x0",
        "summary": "stability",
        "clusters": "x1",
        "profile": "all",
        "k": "score",
        "choice": "ari_selected",
        "runs": "objective",
        "bandwidth": "ari_max",
        "objective": "objective_true",
        "init": "ari_min",
    }
    assert {file.stem for file in Path("out").glob("*.csv")} == columns.keys()
    for name, column in columns.items():
        rows = pd.read_csv(f"out/{name}.csv", dtype=str, keep_default_na=False)
        rows.loc[0, column] = "77"
        said = check_forged(kk, f"{name}.csv", rows.to_csv(index=False))
        assert said.code == 1 and f"{name}.csv" in said.out and column in said.out, name


@pytest.mark.parametrize(
    ("change", "holds"),
    [([[0.6, -0.8], [0.8, 0.6]], True), ([[-1, 0], [0, 1]], True), ([[1.01, 0], [0, 1]], False)],
    ids=["turned", "mirrored", "stretched"],
)
def test_a_map_may_be_turned_but_not_stretched(kk, stored, change, holds):
    findings = json.loads(Path("out/findings.json").read_text())
    findings["scene"]["points"] = (findings["scene"]["points"] @ np.array(change)).tolist()
    assert (check_forged(kk, "findings.json", json.dumps(findings)).code == 0) == holds


def test_an_altered_finding_fails(kk, stored):
    findings = json.loads(Path("out/findings.json").read_text())
    for key, value in {"evidence": "weak", "ari": 0.5, "unusual": 9}.items():
        said = check_forged(kk, "findings.json", json.dumps(findings | {key: value}))
        assert said.code == 1 and key in said.out


def test_a_table_or_a_column_that_is_no_longer_made_fails(kk, stored, monkeypatch):
    cluster_table = cluster_command.cluster_table

    def faulty(*arguments):
        model = cluster_table(*arguments)
        tables = {name: frame for name, frame in model.tables.items() if name != "k"}
        tables["summary"] = tables["summary"].drop(columns="filled")
        tables["profile"] = tables["profile"].assign(all=np.nan)
        return replace(model, tables=tables)

    monkeypatch.setattr(cluster_command, "cluster_table", faulty)
    said = kk("check out")
    assert said.code == 1 and all(word in said.out for word in ("tables", "filled", "profile.csv"))
