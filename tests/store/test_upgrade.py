"""Folders and configs of earlier formats. Their releases wrote the fixtures, which never change."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from forging import forge, replace

import kkexp
from kkexp.files import sha256
from kkexp.store.manifest import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDERS = sorted(
    file.parent.relative_to(FIXTURES).as_posix() for file in FIXTURES.glob("*/*/manifest.json")
)
CLUSTERINGS = [name for name in FOLDERS if (FIXTURES / name / "labels.csv").exists()]
EXPERIMENTS = [name for name in FOLDERS if name not in CLUSTERINGS]
WITH_MODEL = [name for name in CLUSTERINGS if (FIXTURES / name / "model.npz").exists()]


@pytest.fixture(autouse=True)
def copies(tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)


def moved_data(name):
    """Format 1 stored the absolute path that its file had."""
    is_of_leaves = "leaves.csv" in Path(name, "config.yaml").read_text()
    return "dataset.path=format1/leaves.csv" if is_of_leaves else ""


def manifest(folder):
    return json.loads(Path(folder, "manifest.json").read_text())


def command(folder):
    """Return the words that made a folder, without out=."""
    return " ".join(shlex.split(manifest(folder)["command"])[1:-1])


def labels(folder):
    return pd.read_csv(f"{folder}/labels.csv").filter(["line", "cluster", "unusual"])


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLDERS)
def test_it_holds_and_so_does_what_is_shown_of_it(kk, name):
    said = kk(f"check {name} {moved_data(name)}")
    assert (said.code, said.out.split()[:2]) == (0, [name, "holds:"]), said.out + said.err
    assert "the data in" not in said.out
    if name in EXPERIMENTS:  # `cluster` takes arcsinh, whose last digit depends on the processor
        assert "other points" not in said.out  # so its hash is the stored one
    assert kk(f"show {name} columns=ari_mean report=true out=shown").code == 0
    assert manifest("shown")["format"] == FORMAT
    assert any("ari_mean" in file.read_text() for file in Path("shown").glob("*.csv"))
    assert kk(f"check shown {moved_data(name)}").code == 0
    assert kk(f"compare {name} shown").code == 0


@pytest.mark.slow
def test_another_processors_rounding_is_not_called_a_changed_file(kk, monkeypatch):
    arcsinh = np.arcsinh
    monkeypatch.setattr(np, "arcsinh", lambda x: arcsinh(x) * (1 + 2**-50))
    said = kk("check format3/cluster")
    assert said.code == 0 and "plants.csv is the same, but gives other points" in said.out


@pytest.mark.parametrize("name", sorted(set(FOLDERS) - {"format3/methods"}))
def test_its_tables_are_made_again_as_they_were(kk, name):
    assert kk(f"show {name} report=false out=shown").code == 0
    reshaped = ("runs.csv", "k.csv", "table.csv") if name in CLUSTERINGS else ()
    for file in Path(name).glob("*.csv"):
        if file.name not in reshaped:
            assert Path("shown", file.name).read_text() == file.read_text().replace("\0", ""), file


def test_a_clusterings_runs_are_those_of_its_candidates(kk):
    kk("show format3/labelled report=false out=shown")
    runs, choice = pd.read_csv("shown/runs.csv"), pd.read_csv("format3/labelled/choice.csv")
    assert runs["candidate"].tolist() == list(choice.index) and "seed" not in runs
    assert runs["ari"].round(3).tolist() == choice["ari_selected"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiments_config_repeats_it(kk, name):
    assert kk(f"experiment={name}/config.yaml {moved_data(name)} out=again").code == 0
    assert kk(f"compare {name} again").code == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", CLUSTERINGS)
def test_a_clusterings_config_repeats_its_labels(kk, name):
    line = f"experiment={name}/config.yaml {moved_data(name)} report=false out=again"
    said = kk(line)
    assert said.code == 0 and ("its own model" in said.err) == (name in WITH_MODEL)
    assert labels("again")[list(labels(name))].equals(labels(name))
    assert kk("check again").code == 0


@pytest.mark.parametrize("name", WITH_MODEL)
def test_its_model_loads_and_predicts_its_labels(kk, name):
    file = Path(name, "table.csv")
    if not file.exists():
        file = Path(name).with_name("plants.csv")
    assert kk(f"predict {name} {file} out=predicted").code == 0
    assert labels("predicted").equals(labels(name))
    assert kkexp.load(name).labels.tolist() == labels(name)["cluster"].tolist()


@pytest.mark.parametrize("name", ["format2/labelled", "format3/labelled"])
def test_it_keeps_its_verdict_on_kernel_kmeans(kk, name):
    said = kk(f"show {name}")
    assert "kernel=gaussian" in said.out and "Verdict: solved" in said.out


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [*EXPERIMENTS, "format1/cluster", "format1/labelled", "format2/kernel", "format3/kernel"],
)
def test_a_new_run_of_its_command_is_equal(kk, monkeypatch, name):
    monkeypatch.chdir(Path(name).parent)
    kk(f"{command(Path(name).name)} report=false out=new")
    assert kk(f"compare {Path(name).name} new").code == 0


@pytest.mark.parametrize("name", ["format1/sweep", "format1/cases"])
def test_other_seeds_differ(kk, name):
    kk(f"experiment={name}/config.yaml first_seed=10 out=new")
    said = kk(f"compare {name} new")
    assert said.code == 1 and "first_seed" in said.out


def test_a_folder_without_a_model_repeats_only_the_candidate_that_it_chose(kk):
    kk("experiment=format1/cluster/config.yaml dataset.path=format1/leaves.csv report=false out=o")
    old, new = pd.read_csv("format1/cluster/choice.csv"), pd.read_csv("o/choice.csv")
    assert new["h"].tolist() == old.dropna(subset="chosen")["h"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "data", "scale"),
    [
        ("format1/cluster", "format1/leaves.csv", "none"),
        ("format3/kernel", "format3/plants.csv", "auto"),
    ],
)
def test_a_config_that_is_copied_out_of_its_folder_tries_the_same_candidates(kk, name, data, scale):
    shutil.copy(f"{name}/config.yaml", "mine.yaml")
    assert kk(f"experiment=mine.yaml dataset.path={data} report=false out=o").code == 0
    old, new = (
        pd.read_csv(f"{folder}/choice.csv")[["kernel", "cut", "h"]] for folder in (name, "o")
    )
    assert new.equals(old) and pd.read_csv("o/summary.csv")["scale"][0] == scale


@pytest.mark.parametrize(
    "dataset",
    [
        "dataset: file\ndataset.path: format1/leaves.csv",
        "dataset: leaves\ndatasets: {leaves: {function: file, path: format1/leaves.csv}}",
    ],
)
def test_a_users_config_that_is_written_as_an_experiment_keeps_its_defaults(kk, write, dataset):
    write("mine.yaml", f"cluster: true\nk: 3\n{dataset}\n")
    assert kk("experiment=mine.yaml report=false out=old").code == 0
    method = "h=1 cut=none solver=lloyd max_iter=60 seeds=10"
    kk(f"cluster format1/leaves.csv k=3 {method} report=false out=new")
    assert pd.read_csv("old/runs.csv").equals(pd.read_csv("new/runs.csv"))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("labels.csv", "ash,0", "ash,1"),
        ("choice.csv", "0.03914", "0.03915"),
        ("k.md", "30.5", "31.5"),
    ],
)
def test_an_edit_of_a_folder_without_a_model_is_found(kk, file, old, new):
    replace(f"format1/labelled/{file}", old, new)
    said = kk("check format1/labelled dataset.path=format1/leaves.csv")
    assert said.code == 1 and f"{file} has changed" in said.out


def test_a_relative_path_of_format_1_starts_at_the_working_directory(kk):
    forge("format1/file/config.yaml", "/tmp/study/", "./format1/", count=-1)
    assert kk("check format1/file").code == 0


@pytest.mark.parametrize("name", ["format2/file", "format3/file", "format3/cluster"])
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("4.52,", "4.53,", "is unchanged, but"), ("4.52,", "4.52,1,2,", "line 2")],
    ids=["read as other data", "refused"],
)
def test_data_that_cannot_be_read_as_it_was_is_not_recomputed(kk, name, old, new, reason):
    """The manifest is made to vouch for a file that gives other data, as an old reader would."""
    data = Path(name).with_name("plants.csv")
    stored_hash = manifest(name)["inputs"][0]["sha256"]
    replace(data, old, new)
    forge(f"{name}/manifest.json", stored_hash, sha256(data))
    said = kk(f"check {name}")
    assert said.code == 1 and "cannot be recomputed" in said.out and reason in said.out
    assert "plants.csv" in said.out and kk(f"show {name}").code == 0


def test_without_a_hash_of_the_file_both_causes_are_named(kk):
    replace("format1/leaves.csv", "\n1,2", "\n1,3")
    said = kk("check format1/file dataset.path=format1/leaves.csv")
    assert said.code == 1 and "either format1/leaves.csv has changed" in said.out


@pytest.mark.slow
def test_a_pivot_that_gave_spectrals_result_to_each_solver_is_withdrawn(kk):
    assert "pivot.csv, kkexp has since withdrawn" in kk("check format3/methods").out
    kk("show format3/methods out=shown")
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
    forge(f"format3/{file}", old, new)
    said = kk(f"check format3/{Path(file).parent}")
    assert said.code == 1 and "of its values differ" in said.out


def test_a_clustering_without_a_data_hash_knows_other_data_by_its_rows(kk):
    data = Path("format2/plants.csv")
    stored_hash = manifest("format2/cluster")["inputs"][0]["sha256"]
    data.write_text("\n".join(data.read_text().splitlines()[:-1]))
    forge("format2/cluster/manifest.json", stored_hash, sha256(data))
    said = kk("check format2/cluster")
    assert said.code == 1 and "cannot be recomputed" in said.out
