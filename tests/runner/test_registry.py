import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.mixture import GaussianMixture

import kkexp

PAGE = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text()


@pytest.fixture
def example(write, tmp_path):
    """Write the files of the documented example, and return a way to run Python beside them."""
    for name, text in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE):
        write(name, text)
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    return lambda line: subprocess.run(
        [sys.executable, *line.split()], cwd=tmp_path, env=env, capture_output=True, text=True
    )


def test_the_documented_example(example, tmp_path):
    done = example("study.py")
    assert done.returncode == 0 and done.stdout.endswith("3 of 3 match\n")
    numbers = tmp_path / "paper" / "published.csv"
    numbers.write_text(numbers.read_text().replace("1.000", "0.999"))
    assert example("study.py").stdout.endswith("2 of 3 match\n")


def test_an_entry_point(example, write):
    write("site/mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    point = "agglomerative = sklearn.cluster:AgglomerativeClustering"
    write("site/mine-1.dist-info/entry_points.txt", f"[kkexp.algorithms]\n{point}\n")
    done = example("-m kkexp check --config-dir paper published=paper/published.csv")
    assert done.stdout == "3 of 3 published numbers match.\n"


def test_an_instance_and_its_parameters(kk):
    kkexp.register("dbscan", algorithm=DBSCAN(min_samples=2))
    table = kkexp.run("algorithm=dbscan", "algorithm.eps=1,5", "seeds=1").tables["bandwidth"]
    assert table["ari_selected"].tolist() == [1, 0]
    assert "'algorithm.eps'" in kk("algorithm=dbscan algorithm.epz=1").err


def test_k_and_the_seed_reach_a_class(kk):
    kkexp.register("mixture", algorithm=GaussianMixture)
    first, again = (kkexp.run("algorithm=mixture", "k=5", "seeds=3").runs for _ in range(2))
    assert first.equals(again) and set(first["clusters"]) == {5} and first["ari"].nunique() == 3


@pytest.mark.parametrize("shift", [0, 1e9])
def test_a_dataset_far_from_the_origin(kk, shift):
    line = np.array([[0.0], [1], [10], [11]])
    kkexp.register("line", dataset=lambda shift=0: (line + shift, list("aabb")))
    words = ["dataset=line", "h=1", f"dataset.shift={shift}", "columns=silhouette_selected"]
    table = kkexp.run(*words, "algorithm=kmeans,minibatch,kernel_kmeans").tables["bandwidth"]
    assert table["ari_selected"].tolist() == [1, 1, 1]
    assert table["silhouette_selected"].round(5).tolist() == [0.89975] * 3
    assert not os.listdir()
