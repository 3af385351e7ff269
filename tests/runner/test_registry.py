import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kkexp

CHECKOUT = Path(__file__).parents[2]
PAGE = (CHECKOUT / "docs" / "runner" / "experiments.md").read_text(encoding="utf-8")


@pytest.fixture
def example(write, tmp_path):
    """Write the files of the documented example, and return a way to run Python beside them."""
    for name, text in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE):
        write(name, text)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(CHECKOUT)])}
    return lambda line: subprocess.run(
        [sys.executable, *line.split()], cwd=tmp_path, env=env, capture_output=True, text=True
    )


@pytest.mark.slow
def test_the_documented_commands(example, kk):
    commands = re.findall(r"^kkexp (.*)$", PAGE, re.MULTILINE)
    kernels, solvers = (kk(command) for command in commands)
    assert kernels.code == 0 and len(kernels.rows) == 4
    assert solvers.code == 0 and "eigenvectors" in solvers.out and "fowlkes" in solvers.out


@pytest.mark.slow
def test_the_documented_example(example, tmp_path):
    done = example("study.py")
    assert done.returncode == 0 and done.stdout.endswith("3 of 3 match\n")
    numbers = tmp_path / "paper" / "published.csv"
    numbers.write_text(numbers.read_text().replace("1.000", "0.999"))
    assert example("study.py").stdout.endswith("2 of 3 match\n")


@pytest.mark.slow
def test_an_entry_point(example, write):
    write("site/mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    point = "agglomerative = sklearn.cluster:AgglomerativeClustering"
    write("site/mine-1.dist-info/entry_points.txt", f"[kkexp.algorithms]\n{point}\n")
    done = example("-m kkexp check --config-dir paper published=paper/published.csv")
    assert done.stdout == "3 of 3 published numbers match.\n"


@pytest.mark.slow
def test_an_instance_and_its_parameters(kk):
    kkexp.register("dbscan", algorithm=DBSCAN(min_samples=2))
    table = kkexp.run("algorithm=dbscan", "algorithm.eps=1,5", "seeds=1").tables["bandwidth"]
    assert table["ari_selected"].tolist() == [1, 0]
    assert "'algorithm.eps'" in kk("algorithm=dbscan algorithm.epz=1").err


@pytest.mark.slow
def test_k_and_the_seed_reach_a_class(kk):
    kkexp.register("mixture", algorithm=GaussianMixture)
    first, again = (kkexp.run("algorithm=mixture", "k=5", "seeds=3").runs for _ in range(2))
    assert first.equals(again) and set(first["clusters"]) == {5} and first["ari"].nunique() == 3


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, 1e9])
def test_a_dataset_far_from_the_origin(kk, shift):
    line = np.array([[0.0], [1], [10], [11]])
    kkexp.register("line", dataset=lambda shift=0: (line + shift, list("aabb")))
    words = ["dataset=line", "h=1", f"dataset.shift={shift}", "columns=silhouette_selected"]
    table = kkexp.run(*words, "algorithm=kmeans,minibatch,kernel_kmeans").tables["bandwidth"]
    assert table["ari_selected"].tolist() == [1, 1, 1]
    assert table["silhouette_selected"].round(5).tolist() == [0.89975] * 3
    assert not os.listdir()


def scaled_kmeans():
    return make_pipeline(StandardScaler(), PCA(n_components=2), KMeans())


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", [scaled_kmeans, scaled_kmeans(), make_pipeline(PCA(2), scaled_kmeans())]
)
def test_k_the_seed_and_the_objective_reach_the_last_step_of_a_pipeline(kk, method):
    kkexp.register("pipe", algorithm=method)
    first, again = (kkexp.run("dataset=iris", "algorithm=pipe").runs for _ in range(2))
    assert first.equals(again) and set(first["clusters"]) == {3} and first["ari"].nunique() > 1


@pytest.mark.slow
def test_a_pipelines_objective_and_settings_are_its_steps(kk):
    kkexp.register("pipe", algorithm=scaled_kmeans)
    runs = kkexp.run("dataset=iris", "algorithm=pipe", "k=1", "algorithm.pca__n_components=4").runs
    assert runs["objective"].tolist() == pytest.approx([600] * 10)


def test_a_pipeline_keeps_its_own_k_where_nothing_gives_another(kk):
    kkexp.register("pipe", algorithm=make_pipeline(StandardScaler(), KMeans(4)))
    kkexp.register("bare", dataset=lambda: np.arange(20.0)[:, None])
    assert set(kkexp.run("dataset=bare", "algorithm=pipe").runs["clusters"]) == {4}


@pytest.mark.slow
def test_a_method_that_takes_no_seed_or_ignores_k_is_named(kk):
    class Dice:
        def fit_predict(self, X):
            return np.random.default_rng().integers(2, size=len(X))

    kkexp.register("dice", algorithm=Dice)
    kkexp.register("dbscan", algorithm=DBSCAN)
    kkexp.register("five", algorithm=lambda: KMeans(5))
    err = kk("algorithm=dice,dbscan,five k=2 seeds=2").err
    assert "'dice' takes no seed" in err and "'dbscan' takes no seed" not in err
    assert "'dbscan' takes no number of clusters" in err and "2 of 6 runs found more than k" in err


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("fault", "words"), [(SystemExit(0), "SystemExit"), (MemoryError(), "memory=")]
)
def test_a_method_that_exits_or_runs_out_of_memory_fails_one_cell(kk, jobs, fault, words):
    def method(eps=1):
        if eps == 2:
            raise fault
        return DBSCAN(eps=eps)

    kkexp.register("mine", algorithm=method)
    said = kk(f"algorithm=mine algorithm.eps=1,2,3 seeds=1 jobs={jobs} out=o")
    assert (
        (said.code, len(said.rows)) == (1, 2) and words in said.err and Path("o/runs.csv").exists()
    )


def test_a_dataset_that_exits_is_an_error(kk):
    kkexp.register("gone", dataset=lambda: sys.exit(0))
    assert kk("dataset=gone").code == 2
