"""Scores, held to values worked out by hand."""

from math import log, sqrt
from pathlib import Path

import numpy as np
import pytest

import kkexp
from kkexp.core.scores import SCORES, accuracy, measure, purity

# Classes down, clusters across:  2 2 0
#                                 0 0 2
TRUTH = np.array([0, 0, 0, 0, 1, 1])
LABELS = np.array([0, 0, 1, 1, 2, 2])
CLASS_ENTROPY = log(3) - 2 / 3 * log(2)  # the mutual information too: a cluster tells its class
CLUSTER_ENTROPY = log(3)


def test_accuracy_matches_one_to_one_and_purity_does_not():
    assert accuracy(TRUTH, LABELS) == accuracy(LABELS, TRUTH) == 4 / 6
    assert purity(TRUTH, LABELS) == 1
    assert purity(LABELS, TRUTH) == 4 / 6


def test_accuracy_takes_the_best_matching_and_not_the_greedy_one():
    # 3 2
    # 2 0   The greatest count first gives 3 + 0, and the best matching 2 + 2.
    truth, labels = np.array([0, 0, 0, 0, 0, 1, 1]), np.array([0, 0, 0, 1, 1, 0, 0])
    assert accuracy(truth, labels) == 4 / 7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "divisor"),
    [
        ([], (CLASS_ENTROPY + CLUSTER_ENTROPY) / 2),
        (["nmi_norm=arithmetic"], (CLASS_ENTROPY + CLUSTER_ENTROPY) / 2),
        (["nmi_norm=geometric"], sqrt(CLASS_ENTROPY * CLUSTER_ENTROPY)),
        (["nmi_norm=max"], CLUSTER_ENTROPY),
        (["nmi_norm=min"], CLASS_ENTROPY),
    ],
)
def test_a_run_divides_nmi_as_nmi_norm_says(kk, words, divisor):
    kkexp.register("six", dataset=lambda: (np.arange(6.0)[:, None], TRUTH))
    kkexp.register("fixed", solver=lambda K, k, seed: LABELS)
    line = "dataset=six k=3 h=1 solver=fixed seeds=1 columns=nmi_mean,acc_mean,purity_mean"
    (run,) = kkexp.run(*line.split(), *words).runs.to_dict("records")
    assert run["nmi"] == pytest.approx(CLASS_ENTROPY / divisor)
    assert (run["acc"], run["purity"]) == (4 / 6, 1)


def test_another_nmi_norm_misses_the_cache(kk, cache_all):
    line = "dataset.n_samples=40 h=1 k=5 seeds=1 columns=nmi_mean"
    assert kk(f"{line} nmi_norm=max").rows != kk(f"{line} nmi_norm=min").rows


def test_nmi_norm_as_an_override_needs_an_nmi(kk, write):
    said = kk("nmi_norm=max")
    assert said.code == 2 and "columns=nmi_mean" in said.err
    assert kk("check nmi_norm=max").code == 2

    write("e.yaml", "dataset.n_samples: 20\nh: 1\nseeds: 2\nnmi_norm: max")
    assert kk("experiment=e.yaml out=o").code == 0 and kk("check o").code == 0
    kk("experiment=e.yaml nmi_norm=min columns=nmi_mean:6 out=least")
    mean = Path("least/e.csv").read_text().split(",")[-1].strip()
    write("p.csv", f"table,row,column,value\ne,,nmi_mean,{mean}")
    assert kk("check --config-dir . published=p.csv").code == 1
    assert kk("check --config-dir . published=p.csv nmi_norm=min").code == 0


def test_points_of_unknown_class_are_left_out():
    truth, labels = np.append(TRUTH, [-1, -1]), np.append(LABELS, [0, 2])
    scores = measure([SCORES["acc"], SCORES["purity"]], None, truth, labels, {})
    assert scores == {"acc": 4 / 6, "purity": 1}
