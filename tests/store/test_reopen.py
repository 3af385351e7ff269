import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forging import forge, replace

from kkexp.runner import reopen

LEAVES = Path(__file__).parents[1] / "fixtures" / "format1" / "leaves.csv"
MINE = """
import kkexp
from edges import EDGE

class Mine:
    def fit_predict(self, X):
        return X[:, 0] > EDGE

kkexp.register("mine", algorithm=Mine)
"""
OWN = "--import mine.py dataset=file dataset.path=data/my.csv algorithm=mine,kmeans seeds=2 k=3"


@pytest.fixture
def project(kk, write, monkeypatch):
    write("project/mine.py", MINE)
    write("project/edges.py", "EDGE = 3\n")
    write("project/data/my.csv", LEAVES.read_bytes())
    monkeypatch.chdir("project")


@pytest.mark.slow
def test_a_moved_project_checks_and_repeats_from_anywhere(kk, project, monkeypatch):
    first = kk(f"{OWN} label=kind jobs=2 out=own")
    assert first.code == 0
    monkeypatch.chdir("..")
    os.rename("project", "moved")
    assert kk("check moved/own --import moved/mine.py").out.count("\n") == 1
    assert kk("experiment=moved/own/config.yaml --import moved/mine.py").out == first.out


@pytest.mark.slow
def test_a_stored_folder_imports_nothing_and_names_the_file(kk, project, monkeypatch):
    first = kk(f"{OWN} label=kind out=own")
    monkeypatch.setattr("kkexp.config.registry.REGISTRATIONS", {})
    for line in ("check own", "experiment=own/config.yaml"):
        said = kk(line)
        assert said.code == 2 and "--import mine.py" in said.err
    shutil.rmtree("data")
    assert kk("show own").out == first.out and kk("compare own own").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("label", ["label=kind", ""])
@pytest.mark.parametrize(
    ("file", "old", "new"), [("mine.py", ", 0]", ", 1] - 4"), ("edges.py", "3", "5")]
)
def test_changed_code_fails_the_check_and_is_named(kk, project, label, file, old, new):
    kk(f"{OWN} {label} out=own")
    replace(file, old, new)
    said = kk("check own --import mine.py")
    assert said.code == 1 and f"your code in {file} has changed" in said.out


@pytest.mark.slow
def test_a_cause_that_changes_no_number_is_a_note(kk, project):
    kk(f"{OWN} label=kind columns=time_mean out=own")
    replace("mine.py", "import kkexp", "import kkexp  # mine")
    replace("data/my.csv", "id,", "ID,")
    replace("own/manifest.json", f'"numpy": "{np.__version__}"', '"numpy": "1.0"')
    forge("own/bandwidth.md", "Success", "A success")  # as another release might word it
    said = kk("check own --import mine.py")
    assert said.code == 0 and said.out.count("Note:") == 3 and "numpy was 1.0" in said.out


def test_changed_or_missing_data(kk, project):
    kk("dataset=file dataset.path=data/my.csv k=3 h=1 out=own")
    os.rename("data/my.csv", "other.csv")
    said = kk("check own")
    assert said.code == 2 and "dataset.path=" in said.err
    assert kk("check own dataset.path=other.csv").code == 0
    replace("other.csv", "\n1,2", "\n1,3")
    said = kk("check own dataset.path=other.csv")
    assert said.code == 1 and "the data in other.csv has changed" in said.out


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("bandwidth.csv", "0.175", "0.176"),
        ("bandwidth.md", "0.175", "0.176"),
        ("bandwidth.tex", "0.175", "0.176"),
        ("runs.csv", ",343.8", ",343.9"),
        ("runs.csv", ",gaussian,", ",linear,"),
        ("config.yaml", "r2: 3.0", "r2: 3.1"),
    ],
)
def test_one_edited_digit_fails_the_check(kk, file, old, new):
    kk("h=0.5 out=o")
    replace(f"o/{file}", old, new)
    said = kk("check o")
    assert said.code == 1 and f"{file} has changed since" in said.out


@pytest.mark.parametrize(("factor", "code"), [(1 + 1e-10, 0), (1 + 1e-8, 1)])
def test_numbers_agree_to_nine_digits(kk, factor, code):
    kk("h=1 seeds=1 out=o")
    objective = pd.read_csv("o/runs.csv", dtype=str)["objective"][0]
    forge("o/runs.csv", objective, repr(float(objective) * factor))
    assert kk("check o").code == code


def test_a_clone_with_other_line_ends_holds(kk):
    kk("h=1 out=o")
    for file in Path("o").glob("*.[cmtyj]*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    said = kk("check o")
    assert said.code == 0 and "Note" not in said.out


def test_a_failed_cell_is_stored_too(kk):
    first = kk("h=1,1e-300 out=o")
    assert kk("show o").out == first.out and "1 of 2 cells failed" in first.out
    assert kk("check o").code == 0


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: replace("o/manifest.json", '"format": 4', '"format": 9'), "Upgrade kkexp"),
        (lambda: os.remove("o/manifest.json"), "no manifest.json"),
        (lambda: os.truncate("o/manifest.json", 99), "damaged: cannot read manifest.json"),
        (lambda: replace("o/manifest.json", '"versions"', '"v"'), "damaged"),
    ],
)
@pytest.mark.parametrize("line", ["check o", "show o", "compare o o"])
def test_a_newer_or_damaged_folder_is_refused(kk, damage, words, line):
    kk("dataset=iris h=1 out=o")
    damage()
    said = kk(line)
    assert (said.code, said.out) == (2, "") and words in said.err


def test_compare_matches_cells_by_their_settings_and_computes_nothing(kk, monkeypatch):
    for line in ("h=0.5,1 out=a", "h=1,0.5 max_iter=99 out=b", "h=1,2 dataset.r2=2.9 out=c"):
        kk(line)
    monkeypatch.setattr(reopen, "make_plan", None)
    said = kk("compare a b")
    assert said.code == 0 and said.out.split()[-3:] == ["max_iter", "60", "99"]
    said = kk("compare a c")
    assert said.code == 1 and "dataset.r2" in said.out and "h=1.0 seed=0" in said.out
    assert "only in A: h=0.5." in said.out and "only in B: h=2.0." in said.out


@pytest.mark.parametrize(("steps", "proved", "code"), [(4000, True, 0), (1, False, 1)])
def test_compare_passes_over_the_bound_of_a_proved_optimum_only(kk, steps, proved, code):
    kk(f"dataset.n_samples=60 h=0.5 seeds=2 prove=true prove_steps={steps} out=a")
    shutil.copytree("a", "b")
    proof = json.loads(Path("b/manifest.json").read_text())["cells"][0]["proof"]
    assert proof["proved"] == proved
    bound = proof["objective_bound"]
    forge("b/manifest.json", f'"objective_bound": {bound}', f'"objective_bound": {bound - 1e-5}')
    assert kk("compare a b").code == code


@pytest.mark.slow
def test_compare_crosses_the_labels_of_two_cluster_folders(kk):
    for k in (2, 3):
        kk(f"cluster {LEAVES} k={k} h=2 out={k}")
    said = kk("compare 2 3")
    assert said.code == 1 and "ARI of their labels: 0.563, on 60 rows" in said.out
    assert [
        sorted(line.split()[2:]) for line in said.out.splitlines() if line[:3] in ("A 0", "A 1")
    ] == [
        ["0", "20", "20"],
        ["0", "0", "20"],
    ]


def test_show_adds_columns_and_names_the_command_for_a_score_that_was_not_recorded(kk):
    kk("h=1 out=o")
    assert kk("show o columns=ari_mean out=p").out == kk("h=1 columns=ari_mean").out
    assert kk("check p").code == 0
    assert json.loads(Path("p/manifest.json").read_text())["command"] == "kkexp h=1 out=o"
    said = kk("show o columns=nmi_mean")
    assert said.code == 2 and "NMI mean" in kk(said.err.partition("run: kkexp")[2]).out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check o h=2", "no effect"),
        ("show o h=2", "no effect"),
        ("show o out=o", "another out="),
        ("compare o", "two folders"),
        ("--import nowhere.py", "not a file"),
        ("--import bad.py", "line 2: ZeroDivisionError"),
        ("--import exits.py", "SystemExit"),
    ],
)
def test_bad_input(kk, write, line, words):
    kk("h=1 out=o")
    write("bad.py", "x = 1\n1 / 0\n")
    write("exits.py", "raise SystemExit(0)\n")
    said = kk(line)
    assert said.code == 2 and words in said.err
