"""A folder holds if every file is there and unchanged, and all it stores follows from the data."""

import json
import os
import shutil
from dataclasses import replace as replace_field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forging import forge, rehash, replace

import kkexp
from kkexp.runner.tables import columns

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format2"
COMMANDS = {
    "sweep": "dataset.n_samples=40 h=1 solver=lloyd,refined seeds=3 pivot=solver prove=true",
    "cluster": "cluster plants.csv k=2,3 label=species figures=true",
}


@pytest.fixture(autouse=True)
def copies(tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)


def alterations(content, rng):
    """Yield a file with one byte changed, with one more, cut short, and empty."""
    position = rng.integers(len(content))
    yield content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]
    yield content + b"\n"
    yield content[:-1]
    yield b""


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_no_altered_or_deleted_file_holds(kk, command):
    assert kk(f"{command} out=o").code == kk("check o").code == 0
    rng = np.random.default_rng(0)
    for file in sorted(Path("o").iterdir()):
        content = file.read_bytes()
        for altered in [*alterations(content, rng), None]:
            if altered is None:
                file.unlink()
            else:
                file.write_bytes(altered)
            said = kk("check o")
            assert said.code in (1, 2) and "holds:" not in said.out, file
            assert file.name in said.out + said.err or file.name == "manifest.json"
        file.write_bytes(content)
    assert kk("check o").code == 0


@pytest.mark.parametrize("name", ["best.npz", "report.html", "choice.tex"])
def test_a_deleted_file_of_an_earlier_format_is_named(kk, name):
    os.remove(f"cluster/{name}")
    said = kk("check cluster")
    assert said.code == 1 and f"{name} is missing" in said.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"), [(",clay,", ",sand,"), ("p19,", "p91,"), (",ash\n", ",elm\n")]
)
@pytest.mark.parametrize("name", ["cluster", "new"])
def test_a_corrected_column_that_is_no_feature_fails_the_check(kk, name, old, new):
    if name == "new":
        kk("cluster plants.csv k=3 out=new")
    replace("plants.csv", old, new)
    said = kk(f"check {name}")
    assert said.code == 1 and "the data in plants.csv has changed" in said.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("findings.json", '"value": 3.935', '"value": 3.936'),
        ("findings.json", '"size": 30', '"size": 31'),
        ("clusters.csv", "3.935", "3.936"),
        ("labels.csv", "False", "True"),
        ("summary.csv", ",72,", ",73,"),
        ("choice.csv", "1.000\n", "0.999\n"),
    ],
)
def test_a_false_number_fails_even_where_the_hashes_vouch_for_it(kk, file, old, new):
    forge(f"labelled/{file}", old, new)
    said = kk("check labelled")
    assert said.code == 1 and file in said.out


def swap_the_models_clusters(folder):
    with np.load(f"{folder}/model.npz") as arrays:
        swapped = dict(arrays) | {"numbers": arrays["numbers"][::-1]}
    np.savez(f"{folder}/model.npz", **swapped)


@pytest.mark.parametrize(("stretch", "holds"), [(1, True), (1.01, False)])
def test_a_map_may_be_turned_but_not_stretched(kk, stretch, holds):
    corners = np.eye(3)
    pd.DataFrame(np.repeat(corners, 10, axis=0)).add_prefix("x").to_csv("t.csv", index=False)
    kk("cluster t.csv k=3 scale=none report=false out=o")
    file = Path("o/findings.json")
    findings = json.loads(file.read_text())
    turn = stretch * np.array([[0.6, -0.8], [0.8, 0.6]])
    findings["scene"]["points"] = (findings["scene"]["points"] @ turn).tolist()
    file.write_text(json.dumps(findings))
    rehash(file)
    checked = kk("check o")
    assert (checked.code == 0, "scene" not in checked.out) == (holds, holds)


def test_show_gives_an_altered_model_no_new_hash(kk):
    swap_the_models_clusters("cluster")
    said = kk("show cluster out=new")
    assert said.code == 2 and "model.npz has changed" in said.err and not Path("new").exists()
    rehash("cluster/model.npz")
    said = kk("check cluster")
    assert said.code == 1 and "labels.csv" in said.out


def test_show_makes_an_edited_table_again_and_says_so(kk):
    replace("sweep/pivot.tex", "0.104", "-0.104")
    said = kk("show sweep out=new")
    assert "pivot.tex has changed" in said.err and "-0.104" not in Path("new/pivot.tex").read_text()


def test_labels_that_were_saved_again_are_named_and_never_taken_as_the_models(kk):
    pd.read_csv("cluster/labels.csv").assign(cluster="mine").to_csv("cluster/labels.csv", sep=";")
    for line in ("compare cluster labelled", "show cluster"):
        said = kk(line)
        assert said.code == 2 and "labels.csv has changed" in said.err
    with pytest.raises(kkexp.InputError, match=r"labels\.csv has changed"):
        kkexp.load("cluster")
    assert kk("predict cluster plants.csv").code == 0


@pytest.mark.parametrize("line", ["check sweep", "compare sweep sweep", "show sweep"])
def test_negative_labels_are_named(kk, line):
    with np.load("sweep/best.npz") as arrays:
        negative = {name: -labels.astype(int) for name, labels in arrays.items()}
    np.savez("sweep/best.npz", **negative)
    for _ in range(2):  # as it is, and then with a hash that vouches for it
        said = kk(line)
        assert said.code != 0 and "best.npz" in said.out + said.err
        rehash("sweep/best.npz")


@pytest.mark.parametrize("name", ["runs.csv", "config.yaml", "best.npz"])
@pytest.mark.parametrize("line", ["show sweep", "compare sweep sweep"])
def test_a_changed_file_of_facts_is_refused(kk, name, line):
    os.truncate(f"sweep/{name}", 99)
    said = kk(line)
    assert (said.code, said.out) == (2, "") and f"{name} has changed" in said.err


@pytest.mark.slow
def test_line_ends_are_no_change_for_a_rerun_either(kk):
    line = "cluster plants.csv k=3 h=9 seeds=1 out=o"
    kk(line)
    for file in [Path("plants.csv"), *Path("o").iterdir()]:
        if file.suffix != ".npz":
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    said = kk("check o")
    assert said.code == 0 and "Note" not in said.out
    assert kk(line).code == 0 and not list(Path("o").glob("earlier-*"))


@pytest.mark.parametrize("value", [np.nan, 99])
@pytest.mark.parametrize("name", ["sweep", pytest.param("labelled", marks=pytest.mark.slow)])
def test_a_column_that_turns_blank_fails_as_a_changed_one_does(kk, monkeypatch, name, value):
    column = columns.COLUMNS["rate_high"]
    faulty = replace_field(column, compute=lambda groups: groups.rate * 0 + value)
    monkeypatch.setitem(columns.COLUMNS, "rate_high", faulty)
    said = kk(f"check {name}")
    assert said.code == 1 and "rate_high" in said.out


def test_a_table_that_is_no_longer_made_fails(kk, monkeypatch):
    monkeypatch.setattr("kkexp.runner.reopen.tables_of", lambda result: {})
    said = kk("check sweep")
    assert said.code == 1 and "bandwidth.csv" in said.out


def test_a_number_that_the_runs_no_longer_record_fails(kk):
    kk("dataset.n_samples=40 h=1 seeds=2 out=o")
    runs = pd.read_csv("o/runs.csv", dtype=str)
    runs.insert(runs.columns.get_loc("ari"), "rand", "0.5")
    runs.to_csv("o/runs.csv", index=False)
    rehash("o/runs.csv")
    said = kk("check o")
    assert said.code == 1 and "rand" in said.out


def test_an_earlier_rules_folder_is_clustered_anew_with_other_settings(kk):
    said = kk("experiment=cluster/config.yaml k=2 report=false out=again")
    assert said.out.startswith("2 clusters") and "chooses anew" in said.err
    assert not json.loads(Path("again/manifest.json").read_text())["rule_is_withdrawn"]
