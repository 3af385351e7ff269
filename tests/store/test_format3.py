"""The fixtures were written by the release of format 3, and are never rewritten."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from forging import forge

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format3"
SWEEPS = ["sweep", "file", "methods"]
CLUSTERINGS = ["cluster", "labelled", "kernel"]


@pytest.fixture(autouse=True)
def copies(tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)


def command(name):
    words = shlex.split(json.loads(Path(name, "manifest.json").read_text())["command"])
    return " ".join(words[1:-1])


def clusters(folder):
    return pd.read_csv(f"{folder}/labels.csv")[["line", "cluster", "unusual"]]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SWEEPS, *CLUSTERINGS, "frame"])
def test_it_holds_and_so_does_what_is_shown_of_it(kk, name):
    said = kk(f"check {name}")
    assert (said.code, said.out.split()[:2]) == (0, [name, "holds:"])
    assert kk(f"show {name} columns=ari_mean report=true out=shown").code == 0
    assert kk("check shown").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sweep", "file", *CLUSTERINGS])
def test_its_tables_are_made_again_as_they_were(kk, name):
    kk(f"show {name} out=shown")
    for file in Path(name).glob("*.csv"):
        assert Path("shown", file.name).read_text() == file.read_text(), file.name


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SWEEPS, "kernel"])
def test_a_new_run_of_its_command_is_equal(kk, name):
    kk(f"{command(name)} out=new")
    assert kk(f"compare {name} new").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", CLUSTERINGS)
def test_its_config_and_its_model_give_its_labels(kk, name):
    assert kk(f"experiment={name}/config.yaml out=repeated").code == 0
    assert kk(f"predict {name} plants.csv out=predicted").code == 0
    assert clusters("repeated").equals(clusters(name))
    assert clusters("predicted").equals(clusters(name))


@pytest.mark.slow
def test_a_pivot_that_gave_spectrals_result_to_each_solver_is_withdrawn(kk):
    assert "pivot.csv, kkexp has since withdrawn" in kk("check methods").out
    kk("show methods out=shown")
    assert "spectral_mean" in pd.read_csv("shown/pivot.csv")
    assert "withdrawn" not in kk("check shown").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("methods/manifest.json", '"format": 3', '"format": 4'),
        ("methods/bandwidth.csv", "0.746", "0.747"),
        ("sweep/pivot.csv", "refined_mean", "spectral_mean"),
    ],
)
def test_that_excuses_no_later_format_no_other_table_and_no_other_pivot(kk, file, old, new):
    forge(file, old, new)
    said = kk(f"check {Path(file).parent}")
    assert said.code == 1 and "of its values differ" in said.out
