"""The shipped example of another paper, on small generated files in place of its data."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from kkexp.config.configs import Configs

CHECKOUT = Path(__file__).parents[3]
PAPER = "experiments/papers/du2015"
PAGE = (CHECKOUT / "docs/runner/papers.md").read_text(encoding="utf-8")
CHECK, RUN, BEST, MEAN, OTHER_DATA = (
    line.replace("$P", PAPER) for line in re.findall(r"^kkexp (.*)$", PAGE, re.MULTILINE)
)


@pytest.fixture
def paper(kk, monkeypatch):
    """The example's folder, and files like the authors': bytes, sparse, and classes in a row."""
    monkeypatch.delenv("DU2015_DATA", raising=False)
    shutil.copytree(CHECKOUT / PAPER, PAPER)
    Path("data").mkdir()
    y = np.arange(45) % 3 + 1
    X = np.random.default_rng(0).integers(1, 120, (45, 6)) + 100 * np.eye(4, 6, dtype=int)[y]
    savemat("data/ba.mat", {"X": X.astype(np.uint8), "y": y[:, None]})
    savemat("data/tr11.mat", {"X": sparse.csc_matrix(X / 255), "y": y[:, None]})
    savemat("data/jaffe.mat", {"X": X / 255, "y": y[None, :]})


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_its_kernels_by_hand(kk, form):
    kernels = runpy.run_path(str(CHECKOUT / PAPER / "kernels.py"))
    X = form([[1.0, 0], [1, 1]])  # dot products 1, 1 and 2; the one distance is the greatest
    expected = {"linear": 1 / 2**0.5, "polynomial_2": 1 / 2, "polynomial_4": 1 / 4}
    expected |= {"polyplus_2": 4 / 6, "polyplus_4": 16 / 36}
    expected |= {f"gaussian_{t}": np.exp(-0.5 / t**2) for t in (0.01, 0.05, 0.1, 1, 10, 50, 100)}
    for name, value in expected.items():
        assert np.allclose(kernels["single"](X, name), [[1, value], [value, 1]])
    assert kernels["average"](X)[0, 1] == pytest.approx(sum(expected.values()) / 12)
    assert not kernels["single"](form([[0.0, 0], [1, 1]]), "linear")[0].any()


@pytest.mark.slow
def test_each_published_number_has_its_cell_and_other_data_fails(kk, paper):
    said = kk(CHECK, "seeds=3")
    assert said.code == 1 and "For 78 of the 78 the comparison is statistical" in said.out


@pytest.mark.slow
def test_best_and_pool_summarise_the_stored_sweep(kk, paper):
    assert [kk(command).code for command in (f"{RUN} seeds=3", BEST, MEAN)] == [0, 0, 0]
    runs = pd.read_csv("du2015/runs.csv")
    means = runs.groupby(["dataset", "kernel.name"])[["acc", "nmi", "purity"]].mean()
    by_dataset = means.groupby("dataset")
    for folder, expected in (("best", by_dataset.max()), ("mean", by_dataset.mean())):
        shown = pd.read_csv(f"{folder}/pivot.csv")["single_mean"][:6]
        assert np.allclose(shown, expected.to_numpy().ravel())


@pytest.mark.slow
def test_another_file_takes_the_same_kernels(kk, paper):
    said = kk(OTHER_DATA, "seeds=2")
    assert said.code == 0 and said.out.count("gaussian_100") >= 1 and "jaffe" in said.out


def test_one_file_never_stands_for_both_datasets(kk, paper):
    said = kk(RUN, "dataset.path=data/jaffe.mat")
    assert said.code == 2 and "each of ba, tr11" in said.err
    Path("data/tr11.mat").unlink()
    said = kk(RUN)
    assert said.code == 2 and "tr11.mat" in said.err and "dataset.path=" not in said.err


def test_it_is_not_among_the_committed_tables():
    assert "du2015" not in Configs().files("experiment")


@pytest.mark.slow
@pytest.mark.parametrize("override", ["kernel=average", "algorithm=kmeans"])
def test_an_override_may_leave_out_what_the_config_chooses_among(kk, paper, override):
    said = kk(OTHER_DATA, override, "seeds=2", "out=o")
    assert said.code == 0 and "hindsight" not in said.out and "\nfile " not in said.out
    said = kk(f"check o --import {PAPER}/kernels.py")
    assert said.code == 0 and "warning" not in said.err
    assert kk(OTHER_DATA, override, "best=kernel.name").code == 2


def test_a_stored_config_with_the_parameter_of_a_replaced_kernel_still_runs(kk, write):
    config = "h: 1\nseeds: 1\ndataset.n_samples: 20\nkernel.name: [a, b]\n"
    write("typed.yaml", config)
    write("stored.yaml", "format: 1\n" + config)
    assert kk("experiment=typed.yaml").code == 2
    said = kk("experiment=stored.yaml")
    assert said.code == 0 and "kernel.name in" in said.err
    assert kk("experiment=stored.yaml kernel.name=a").code == 2


@pytest.mark.slow
def test_pool_takes_a_setting_over_from_the_configs_best_and_the_reverse(kk, paper):
    kk(OTHER_DATA, "seeds=2", "kernel.name=linear,gaussian_1", "out=o")
    pooled = kk("show o pool=kernel.name out=p").out
    assert "values of kernel.name" in pooled and "hindsight" not in pooled
    assert kk("show p best=kernel.name").out == kk("show o").out


def test_a_file_with_other_variables_is_defined_as_the_page_says(kk, paper, write):
    y = np.arange(20) % 2
    savemat("data/orl.mat", {"fea": np.eye(2, 3)[y], "W": np.ones((20, 4)), "gnd": y + 1})
    (definition,) = re.findall(r"`(\{function: file.*\})`", PAGE)
    write("e.yaml", f"dataset: orl\ndatasets:\n  orl: {definition}\nseeds: 1")
    said = kk("experiment=e.yaml out=o")
    assert said.code == 0 and "3 columns of fea" in said.err and kk("check o").code == 0
