"""The fixtures were written by the release of format 1, and are never rewritten."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from forging import forge

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"
OF_FILES = ["file", "cluster", "labelled"]
ALL = ["sweep", "cases", *OF_FILES]


@pytest.fixture(autouse=True)
def copies(tmp_path):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)


def data(name):
    return "dataset.path=leaves.csv" if name in OF_FILES else ""


def command(name):
    words = shlex.split(json.loads(Path(name, "manifest.json").read_text())["command"])
    return " ".join(words[1:-1])


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_it_holds_and_so_does_what_is_shown_of_it(kk, name):
    said = kk(f"check {name} {data(name)}")
    assert (said.code, said.out.split()[:2]) == (0, [name, "holds:"])
    said = kk(f"show {name} columns=ari_mean out=shown")
    assert "ari_mean is blank" in said.err if name == "cluster" else "ARI mean" in said.out
    assert kk(f"check shown {data(name)}").code == 0


@pytest.mark.parametrize("name", ALL)
def test_its_tables_are_made_again_as_they_were(kk, name):
    kk(f"show {name} out=shown")
    for file in Path(name).glob("*.csv"):
        assert Path("shown", file.name).read_text() == file.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_a_new_run_of_its_command_is_equal(kk, name):
    kk(f"{command(name)} out=new")
    assert kk(f"compare {name} new").code == 0


@pytest.mark.parametrize("name", ["sweep", "cases", "file"])
def test_other_seeds_differ(kk, name):
    kk(f"{command(name)} first_seed=10 out=new")
    said = kk(f"compare {name} new")
    assert said.code == 1 and "first_seed" in said.out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cluster", "labelled"])
def test_a_cluster_folder_repeats_the_cell_that_it_chose(kk, name):
    assert kk(f"experiment={name}/config.yaml {data(name)} out=new").code == 0
    old, new = (pd.read_csv(f"{folder}/labels.csv") for folder in (name, "new"))
    assert new[list(old)].equals(old)
    old, new = (
        pd.read_csv(f"{folder}/choice.csv").dropna(subset="chosen") for folder in (name, "new")
    )
    assert new["h"].tolist() == old["h"].tolist()


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("labels.csv", "ash,0", "ash,1"),
        ("choice.csv", "0.03914", "0.03915"),
        ("k.md", "30.5", "31.5"),
    ],
)
def test_an_edit_of_a_cluster_folder_is_found(kk, file, old, new):
    path = Path("labelled", file)
    path.write_text(path.read_text().replace(old, new, 1))
    said = kk("check labelled dataset.path=leaves.csv")
    assert said.code == 1 and f"{file} has changed since" in said.out


def test_a_relative_path_starts_at_the_working_directory(kk):
    forge("file/config.yaml", "/tmp/study/", "./", count=-1)
    assert kk("check file").code == 0
