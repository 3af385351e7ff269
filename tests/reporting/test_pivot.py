import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind
from sklearn.cluster import DBSCAN

import kkexp
from kkexp.reporting.significance import among_best

SMALL = "dataset.n_samples=60 algorithm=kmeans,kernel_kmeans"


def read(folder):
    return pd.read_csv(f"{folder}/pivot.csv", index_col=0), pd.read_csv(f"{folder}/runs.csv")


def test_the_numbers_are_those_of_pandas_on_a_new_run_and_on_a_stored_one(kk):
    kk(f"{SMALL} dataset=circles,moons,iris h=1.0 out=sweep")
    said = kk("show sweep pivot=algorithm out=shown")
    pivot, runs = read("shown")
    wanted = runs.groupby(["dataset", "algorithm"])["ari"].agg(["mean", "std"]).unstack()
    assert list(pivot.index) == ["circles", "moons", "iris", "mean", "mean rank"]
    assert list(pivot) == ["kmeans_mean", "kmeans_std", "kernel_kmeans_mean", "kernel_kmeans_std"]
    for (statistic, method), values in wanted.items():
        assert pivot[f"{method}_{statistic}"][values.index].tolist() == pytest.approx(
            values.tolist()
        )
    assert pivot.loc["mean", "kmeans_mean"] == pytest.approx(wanted["mean", "kmeans"].mean())
    ranks = wanted["mean"].rank(axis=1, ascending=False).mean()
    assert pivot.loc["mean rank", "kmeans_mean"] == pytest.approx(ranks["kmeans"])
    assert said.out.startswith("pivot\n") and "of 10 runs" in said.out and "Holm" in said.out
    assert kk(f"{SMALL} dataset=circles,moons,iris h=1.0 pivot=algorithm").out == said.out
    assert kk("check shown").code == 0
    Path("shown/pivot.csv").write_text(Path("shown/pivot.csv").read_text().replace(",0.6", ",0.5"))
    assert kk("check shown").code == 1


def test_a_method_without_a_setting_is_repeated_down_its_rows_or_across_its_columns(kk):
    kk(f"{SMALL} h=0.5,1,2 pivot=algorithm out=o")
    pivot = read("o")[0]
    assert (
        list(pivot.index[:3]) == ["0.5", "1.0", "2.0"] and pivot["kmeans_mean"][:3].nunique() == 1
    )
    kk("show o pivot=h out=p")
    assert (
        read("p")[0].loc["kmeans"].filter(like="mean").tolist()
        == [pivot["kmeans_mean"].iloc[0]] * 3
    )


def test_pooled_draws_are_the_units(kk):
    said = kk(f"{SMALL} h=1 dataset.seed=1,2,3 pivot=algorithm pool=dataset.seed out=o")
    pivot, runs = read("o")
    draws = runs.query("algorithm == 'kernel_kmeans'").groupby("dataset.seed")["ari"].mean()
    assert pivot.iloc[0, 2:].tolist() == pytest.approx([draws.mean(), draws.std()])
    assert "over 3 values of dataset.seed, each the mean of 10 runs" in said.out


def test_best_keeps_each_methods_best_value_and_says_so(kk):
    kk(f"{SMALL} h=0.3,1.2,9 pivot=algorithm best=h out=o")
    pivot, runs = read("o")
    means = runs.groupby("h")["ari"].mean()
    assert len(pivot) == 3 and pivot["kernel_kmeans_mean"].iloc[0] == pytest.approx(means.max())
    for ending in ("md", "tex"):
        assert re.search(
            f"chosen in hindsight.*h={means.idxmax()}", Path(f"o/pivot.{ending}").read_text()
        )


def test_a_lower_score_can_be_the_better_and_objectives_of_two_kernels_are_not_ranked(kk):
    kk("h=1 max_iter=1,60 pivot=max_iter score=objective out=o")
    assert read("o")[0].loc["mean rank", "60_mean"] == 1
    said = kk(f"{SMALL} h=1 pivot=algorithm score=objective out=o")
    assert "cannot be compared" in said.out and "**" not in Path("o/pivot.md").read_text()
    assert "score=nmi" in kk("show o pivot=algorithm score=nmi").err
    assert "NMI: mean" in kk(f"{SMALL} h=1 pivot=algorithm score=nmi").out


def test_holms_correction_keeps_what_one_test_alone_would_reject():
    best = np.array([-1.0, 0, 1, -1, 0, 1])
    near, far = best - 1.3, best - 9
    assert 0.025 < ttest_ind(best, near, equal_var=False).pvalue < 0.05
    assert among_best([near, best]) == [False, True]
    assert among_best([near, best, near]) == [True, True, True]
    assert among_best([near, best, far]) == [False, True, False]  # Bonferroni would keep `near`


def test_the_test_is_welchs():
    best, other = np.linspace(0.9, 1.1, 30), np.array([0.0, 0.5, 1])
    assert ttest_ind(best, other).pvalue < 0.001 and among_best([best, other]) == [True, True]


@pytest.mark.filterwarnings("error")
def test_one_run_or_no_spread_gives_no_nan_and_no_false_claim(kk):
    ones = np.ones(5)
    assert among_best([ones, ones * (1 - 1e-15), ones * 0.9]) == [True, True, False]
    assert among_best([ones[:1], ones[:1] * 0.9, ones[:1]]) == [True, False, True]
    said = kk(f"{SMALL} h=1 seeds=1 pivot=algorithm out=o")
    assert "no test" in said.out and "significantly" not in said.out and "±" not in said.out
    assert not any("nan" in file.read_text().lower() for file in Path("o").glob("pivot.*"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_five_methods_fit_a_page_with_booktabs_alone(kk):
    kkexp.register("my_dbscan_50%", algorithm=DBSCAN)
    methods = "algorithm=kmeans,minibatch,spectral,kernel_kmeans,'my_dbscan_50%'"
    kk(f"dataset=noisy_circles,iris {methods} h=0.5,1 seeds=2 pivot=algorithm out=o")
    Path("t.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{o/pivot}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "t"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pivot=init", "Choose from: h"),
        ("pivot=h pool=h", "only one of"),
        ("best=h", "without pivot="),
        ("pool=h", "without pivot="),
        ("score=nmi", "without pivot="),
        ("pivot=h score=arii", "'ari'"),
        ("figures=pie", "unknown figure"),
        ("init=k-means++,random_labels pivot=init best=h score=objective", "cannot choose"),
    ],
)
def test_bad_input_is_refused_before_any_run(kk, tmp_path, line, words):
    said = kk(line)
    assert (said.code, words in said.err, list(tmp_path.iterdir())) == (2, True, [])
