from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forging import forge, rehash
from sklearn.cluster import KMeans

import kkexp
from kkexp.proof import triples
from kkexp.render.table import Table
from kkexp.runner import proofs, run
from kkexp.runner.tables.columns import COLUMNS

SMALL = "dataset.n_samples=60 h=1,3 prove=true"


def table(line):
    return kkexp.run(*line.split()).tables["bandwidth"]


@pytest.mark.slow
def test_the_cause_is_proved():
    found = table("h=0.5,1 prove=true")
    assert found["objective_best"].round(4).tolist() == [338.8072, 278.8969]
    assert found["proved"].all() and found["cause"].tolist() == ["objective", "none"]
    runs = kkexp.run("h=1").runs
    failing = runs["seed"][~runs["success"]].iloc[0]
    assert table(f"h=1 seeds=1 first_seed={failing} prove=true")["cause"].tolist() == ["search"]


def test_an_unproved_cell_has_a_gap_and_no_cause(kk):
    assert kk("h=3 prove=true prove_steps=10 out=o").code == 0
    (row,) = pd.read_csv("o/bandwidth.csv").to_dict("records")
    assert not row["proved"] and row["gap"] > 0.01 and pd.isna(row["cause"])
    assert kk("check o").code == 0


def test_the_runs_and_the_other_columns_do_not_change(kk):
    kk(f"{SMALL} out=with")
    kk(f"{SMALL} prove=false out=without")
    assert Path("with/runs.csv").read_text() == Path("without/runs.csv").read_text()
    plain = pd.read_csv("without/bandwidth.csv")
    assert pd.read_csv("with/bandwidth.csv")[list(plain)].equals(plain)
    assert "prove=true" in kk("show without columns=gap").err


def test_a_bound_is_printed_down_and_a_gap_up():
    frame = pd.DataFrame({"objective_bound": [1.99999, -1e-9], "gap": [1e-12, 0.0]})
    formats = {name: COLUMNS[name].format for name in frame}
    printed = Table("t", frame, formats=formats).strings()
    assert printed.to_numpy().tolist() == [["1.9999", "0.000001"], ["-0.0001", "0.000000"]]


@pytest.mark.slow
def test_check_verifies_without_solving_and_jobs_and_the_cache_change_nothing(kk, monkeypatch):
    first = kk(f"{SMALL} out=o")
    assert kk(f"{SMALL} jobs=2 cache=false").out == first.out
    monkeypatch.setattr(proofs, "prove", None)
    assert kk(f"{SMALL} out=p").out == kk("show o out=q").out == first.out
    assert [kk(f"check {folder}").code for folder in "opq"] == [0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alter", "verdict"),
    [
        (lambda c: c | {"pairs": -c["pairs"]}, "rejected"),
        (lambda c: c | {"tau": np.array(np.nan)}, "rejected"),
        (lambda c: {"labels": c["labels"]}, "rejected"),
        (lambda c: c | {"pairs": c["pairs"] * 0}, "proved"),  # valid, but its bound is weaker
        (lambda c: c | {"labels": np.roll(c["labels"], 1)}, "proved"),
        (lambda c: c | {"pairs": c["pairs"] * (1 + 1e-15)}, "o holds"),  # it proves as much
    ],
)
def test_an_altered_certificate_fails_its_hash_and_rehashed_is_verified(kk, alter, verdict):
    kk(f"{SMALL} h=1 out=o")
    with np.load("o/proof-0.npz") as file:
        certificate = dict(file)
    np.savez("o/proof-0.npz", **alter(certificate))
    said = kk("check o")
    assert said.code == 1 and "proof-0.npz has changed" in said.out
    rehash("o/proof-0.npz")
    said = kk("check o")
    assert verdict in said.out and (said.code == 0) == (verdict == "o holds")


def test_check_misses_a_deleted_certificate(kk):
    kk(f"{SMALL} h=1 out=o")
    Path("o/proof-0.npz").unlink()
    said = kk("check o")
    assert said.code == 1 and "proof-0.npz is missing" in said.out


def test_a_forged_bound_is_not_the_checkers(kk):
    kk("dataset.n_samples=60 h=3 prove=true prove_steps=1 out=o")
    forge("o/manifest.json", '"proved": false', '"proved": true')
    forge("o/bandwidth.csv", "False,", "True,objective")
    said = kk("check o")
    assert said.code == 1 and "proved" in said.out


def test_too_little_memory_gives_the_block_bound_which_check_recomputes(kk):
    said = kk("h=1 prove=true memory=0.002 prove_steps=200 out=o")
    assert "blocks" in said.rows[0] and "sum over random blocks" in said.out
    assert not list(Path("o").glob("proof*")) and kk("check o memory=5").code == 0


@pytest.mark.slow
def test_what_cannot_be_bounded_is_blank_with_the_reason(kk):
    kkexp.register("mine", algorithm=KMeans)
    said = kk("algorithm=mine,kernel_kmeans h=1 n_landmarks=20 seeds=1 prove=true out=o")
    found = pd.read_csv("o/bandwidth.csv")
    assert said.code == 0 and found["bound"].tolist() == ["other_method", "landmarks"]
    assert found[["objective_bound", "gap", "proved", "cause"]].isna().all(axis=None)
    assert "the kernel is approximate" in said.out and kk("check o").code == 0


def test_committed_tables_have_no_certificate_and_no_digit_of_the_solver(kk, write):
    write("mine/small.yaml", "dataset.n_samples: 60\nh: 1\nprove: true\n")
    kk("tables --config-dir mine experiment=small")
    columns = set(pd.read_csv("results/small/small.csv"))
    assert "proved" in columns and not {"gap", "objective_bound"} & columns
    assert not list(Path("results/small").glob("*.npz")) and kk("check results/small").code == 0


POLYGON = "dataset=file dataset.path=polygon.npy kernel=linear k=3 columns=leaves,steps"


@pytest.fixture
def polygon(kk, monkeypatch):
    """Points on a circle, whose relaxation is not tight without triples."""
    monkeypatch.setattr(triples, "NEW_PER_ROW", 0)
    turn = 2 * np.pi * np.arange(7) / 7
    np.save("polygon.npy", np.column_stack([np.cos(turn), np.sin(turn)]))


@pytest.mark.slow
def test_prove_gap_implies_a_proof_and_is_stored_cached_and_checked(kk, polygon, monkeypatch):
    for out, words in {"a": "prove_gap=0.2", "b": "prove_gap=1e-4", "c": "prove=true"}.items():
        assert kk(f"{POLYGON} {words} prove_steps=2000 out={out}").code == 0
    loose, tight, plain = (pd.read_csv(f"{out}/bandwidth.csv").iloc[0] for out in "abc")
    assert loose["solved"] and tight["solved"] and "solved" not in plain
    assert tight["gap"] <= 1e-4 < plain["gap"] and 1e-4 < loose["gap"] <= 0.2
    assert loose["leaves"] == plain["leaves"] == 1 < tight["leaves"] and not tight["proved"]
    monkeypatch.setattr(proofs, "prove", None)
    assert kk("check b").code == kk("experiment=b/config.yaml out=d").code == 0
    assert kk("compare b d").code == 0
    assert kk("experiment=b/config.yaml prove=false out=e").code == kk("check e").code == 0
    assert not list(Path("e").glob("proof*"))


def test_a_gap_that_the_budget_does_not_reach_is_not_solved():
    found = table("dataset.n_samples=60 h=3 prove_gap=1e-4 prove_steps=10")
    assert found["solved"].tolist() == [False] and found["gap"].iloc[0] > 1e-4


def test_prove_gap_with_prove_false_is_refused(kk, write):
    write("both.yaml", "prove: false\nprove_gap: 0.01\n")
    for words in ("prove=false prove_gap=0.01", "experiment=both.yaml"):
        said = kk(words)
        assert said.code == 2 and "prove_gap" in said.err and "prove=false" in said.err


@pytest.mark.slow
def test_check_fails_on_a_tree_with_a_leaf_removed_or_weakened(kk, polygon):
    kk(f"{POLYGON} prove_gap=1e-4 out=o")
    with np.load("o/proof-0.npz") as file:
        real = dict(file)
    last = f"_{len(real['splits'])}"
    without_leaf = {name: real[name] for name in real if not name.endswith(last)}
    for forged, verdict in [
        (without_leaf, "rejected"),
        (without_leaf | {"splits": real["splits"][:-1]}, "objective_bound"),
        (real | {"pairs_1": real["pairs_1"] / 2}, "objective_bound"),
    ]:
        np.savez("o/proof-0.npz", **forged)
        rehash("o/proof-0.npz")
        said = kk("check o")
        assert said.code == 1 and verdict in said.out


@pytest.mark.slow
def test_check_repeats_a_block_bound_that_was_not_centred(kk, monkeypatch):
    np.save("far.npy", np.random.default_rng(0).normal(size=(60, 2)) + 1e4)
    line = (
        "dataset=file dataset.path=far.npy kernel=linear k=2 prove=true memory=2e-4 prove_steps=50"
    )
    kk(f"{line} out=centred")
    monkeypatch.setattr(run, "prove_cells", partial(proofs.prove_cells, centre=False))
    kk(f"{line} out=uncentred")
    assert kk("compare centred uncentred").code == 1
    assert kk("check centred").code == kk("check uncentred").code == 0
