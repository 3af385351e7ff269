import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from kkexp.cli.help import COMMANDS
from kkexp.config.configs import Configs

CHECKOUT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "line", ["h=0.5,1.0,3.0", "-m h=0.5,1,3", "h=[0.5,1.0,3.0] --multirun", "++h=0.5,1.0,3.0"]
)
def test_a_sweep_is_one_table_with_its_published_rows_marked(kk, line):
    said = kk(line)
    assert said.code == 0
    assert [(row[0], row[-1]) for row in said.rows] == [
        (h, "matches") for h in ("0.5", "1.0", "3.0")
    ]


def test_a_row_with_other_settings_is_not_marked(kk):
    assert "matches" not in kk("h=1.0 seeds=11").out


def test_several_settings_sweep_into_one_table(kk):
    rows = kk("dataset=circles,moons,iris h=0.5,1.0 seeds=3").rows
    assert [row[:2] for row in rows] == [
        [name, h] for name in ("circles", "moons", "iris") for h in ("0.5", "1.0")
    ]


def test_every_algorithm_shares_a_table(kk):
    rows = kk("dataset=iris algorithm=kmeans,minibatch,spectral,kernel_kmeans h=1.0").rows
    assert [row[0] for row in rows] == ["kmeans", "minibatch", "spectral", "kernel_kmeans"]


def test_a_range_has_round_values(kk):
    assert [row[0] for row in kk("h=range(0.1,0.45,0.1) seeds=1").rows] == [
        "0.1",
        "0.2",
        "0.3",
        "0.4",
    ]


def test_the_listing(kk):
    kk("experiment=listing out=o")
    table = pd.read_csv("o/bandwidth.csv", dtype=str).iloc[:, [0, 1, 2, 3, 4, 6]]
    assert table.agg(" ".join, axis=1).tolist() == [
        "0.5 0.004 0.329 0.428 0 0.229",
        "0.8 0.001 0.293 1.000 1 1.000",
        "1.0 0.000 0.400 1.000 2 1.000",
        "1.4 -0.002 0.503 1.000 5 1.000",
        "2.0 -0.002 0.002 0.525 0 -0.002",
        "3.0 -0.002 0.002 0.002 0 -0.002",
    ]
    assert Path("o/baseline.csv").read_text() == "algorithm,ari_selected\nkmeans,-0.0023\n"


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("experiment=iterations h=1 seeds=2", ""),
        ("h=1 max_iter=2", "have not converged"),
        ("dataset=noisy_circles algorithm=spectral affinity=nearest_neighbors seeds=1", ""),
        ("algorithm=spectral affinity=nearest_neighbors n_neighbors=3 seeds=1", "not fully"),
    ],
)
def test_what_an_experiment_sets_out_to_show_gets_no_warning(kk, line, warning):
    said = kk(line)
    assert said.code == 0 and warning in said.err and ("warning" in said.err) == bool(warning)


def test_more_seeds_show_that_the_objective_is_at_fault(kk):
    assert kk("experiment=objective h=0.5").rows[0][-1] == "search"
    (row,) = kk("experiment=objective h=0.5 seeds=100").rows
    assert (row[1], row[-1]) == ("338.81", "objective")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("h=0", "h=0"),
        ("h=-1", "above 0"),
        ("h=nan", "h=nan"),
        ("h=inf", "h=inf"),
        ("h=wide", "h=wide"),
        ("h=", "h="),
        ("h=[]", "sweeps nothing"),
        ("h=1,", "cannot read"),
        ("h=1e-300", "too small"),
        ("h=1 gamma=2", "only one"),
        ("k=401", "distinct points"),
        ("k=2.5", "whole number"),
        ("seeds=0", "seeds=0"),
        ("seed=3", "dataset.seed"),
        ("seedz=3", "Did you mean 'seeds'?\n"),
        ("zzz=3", "Choose from: affinity, algorithm"),
        ("n_init=1", "'n_init'. Give seeds="),
        ("dataset=rings", "circles"),
        ("init=random", "random_labels"),
        ("iters=2", "max_iter="),
        ("dataset.r3=2", "'dataset.r2'"),
        ("dataset=cirles", "'circles'"),
        ("algorithm=kmean", "'kmeans'"),
        ("experiment=bandwith", "'bandwidth'"),
        ("init=kmeans++", "'k-means++'"),
        ("chek", "'check'"),
        ("--nope", "--help"),
        ("cluster", "kkexp cluster flowers.csv"),
        ("check a b", "one folder or none"),
        ("compare a", "two folders"),
        ("list --cfg job", "experiment=NAME"),
        ("algorithm=kmeans h=2", "no effect"),
        ("dataset=iris dataset.r2=2", "no effect"),
        ("dataset=iris features=petal_lenght", "'petal_length'"),
        ("best_of=20", "Raise seeds"),
        ("columns=silouette_mean", "'silhouette_mean'"),
        ("published=x.csv", "no effect"),
        ("tables h=2", "leave out `tables`"),
        ("--config-dir nowhere", "not a folder"),
        ("dataset.n_samples=5000000", "n_landmarks=300"),
        ("dataset.n_samples=1e14 algorithm=kmeans", "Use fewer"),
        ("h=range(1,1000) k=range(1,200)", "100,000"),
        ("h=range(1,1e12)", "100,000"),
        (f"out={os.devnull}/x", "not a folder"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(kk, line, words):
    said = kk(line)
    assert (said.code, said.out, os.listdir()) == (2, "", [])
    assert words in said.err and said.err.count("\n") == 1


def test_cfg_job_shows_the_cells_and_runs_nothing(kk):
    said = kk("h=0.5,2 --cfg job")
    assert "r2: 3.0" in said.out and said.out.endswith("cells:\n- h: 0.5\n- h: 2.0\n")
    assert not os.listdir()


def test_list_shows_every_experiment(kk):
    names = [line.split()[0] for line in kk("list").out.splitlines()]
    shipped = {f"experiment={path.stem}" for path in (CHECKOUT / "experiments").glob("*.yaml")}
    assert shipped | {"dataset=digits", "algorithm=spectral"} <= set(names)


def test_the_committed_tables_repeat_byte_for_byte(kk):
    kk("tables experiment=bandwidth,iris_compare")
    for name in ("bandwidth", "iris_compare"):
        for file in ("config.yaml", f"{name}.csv", f"{name}.md", f"{name}.tex"):
            path = Path("results", name, file)
            assert path.read_bytes() == (CHECKOUT / path).read_bytes()
    assert "time" not in Path("results/iris_compare/iris_compare.csv").read_text()


def test_a_run_without_out_goes_to_a_new_ignored_folder(kk):
    first, second = (Path(kk("h=1").err.split()[-1]) for _ in range(2))
    assert first != second and first.parent == Path("outputs")
    assert Path("outputs/.gitignore").read_text() == "*\n"
    manifest = json.loads((first / "manifest.json").read_text())
    assert manifest["command"] == "kkexp h=1"
    assert {"format", "versions", "blas", "commit", "dirty", "data_hashes"} <= manifest.keys()


@pytest.mark.slow
def test_the_chapter_needs_no_heavy_import(tmp_path):
    code = (
        "import sys, kkexp.cli; kkexp.cli.main(['check']);"
        "print({'sklearn', 'scipy', 'matplotlib', 'joblib'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "46 of 46 published numbers match.\nset()\n"


@pytest.mark.slow
def test_a_sweep_imports_nothing_of_the_reader_or_of_clustering(tmp_path):
    code = "import sys, kkexp.cli; kkexp.cli.main(['h=0.5,1.0']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    modules = set(done.stdout.splitlines()[-1].split())
    assert "kkexp.runner.run" in modules
    assert not modules & {"kkexp.data.read", "kkexp.clustering"}


def test_make_hands_overrides_on_as_typed():
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    make = ["make", "-sn", "-C", CHECKOUT, "tables"]
    plain, varied = (
        subprocess.run([*make, *more], capture_output=True, text=True, env=env).stdout
        for more in ([], ["h=0.5,1", "out=a b"])
    )
    assert plain.endswith("kkexp tables\n") and varied.endswith("kkexp 'h=0.5,1' 'out=a b'\n")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_is_about_it_alone(kk, name):
    said = kk(f"{name} --help")
    assert said.code == 0 and said.out.startswith(f"usage: kkexp {name}")
    assert not [other for other in COMMANDS if other != name and f"kkexp {other}" in said.out]
    assert ("pivot=" in said.out) == (name == "show") and name in kk("--help").out


def test_tables_prints_the_chapters_first_and_counts_off_the_rest(kk, monkeypatch):
    files = Configs().files("experiment")
    few = {name: files[name] for name in ("any_start", "baseline")}
    shipped = Configs.files
    monkeypatch.setattr(
        Configs, "files", lambda self, group: few if group == "experiment" else shipped(self, group)
    )
    said = kk("tables jobs=1")
    assert said.out.startswith("## baseline") and "any_start" not in said.out
    assert said.err.endswith(f"wrote {Path('results', 'any_start')} (2 of 2)\n")
