import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from scipy.stats import binomtest

import kkexp
from kkexp.runner.tables.columns import restarts_for_99, verdict


@pytest.mark.parametrize(
    ("success", "objective", "k", "wanted"),
    [
        (True, 11.0, 2, "solved"),
        (False, 9.0, 2, "objective"),
        (False, 10.0 + 1e-13, 2, "objective"),
        (False, 10.1, 2, "search"),
        (False, 9.0, 3, None),
    ],
)
def test_verdict(success, objective, k, wanted):
    run = {"success": success, "objective": objective, "objective_true": 10.0, "k": k, "classes": 2}
    assert verdict(pd.Series(run)) == wanted


def test_restarts_for_99_percent():
    assert [restarts_for_99(rate) for rate in (0, 0.5, 0.9, 0.99, 1)] == [None, 7, 2, 1, 1]


def test_the_interval_is_wilsons():
    for row in kkexp.run().tables["bandwidth"].itertuples():
        wanted = binomtest(row.successes, row.runs).proportion_ci(method="wilson")
        assert (row.rate_low, row.rate_high) == pytest.approx(tuple(wanted), abs=1e-12)


def test_reliability():
    table = kkexp.run("experiment=reliability", "h=1").tables["reliability"].set_index("init")
    assert table["successes"].to_dict() == {"k-means++": 536, "random_labels": 359}
    assert table.loc["k-means++", ["blocks", "block_success_rate"]].tolist() == [100, 1]


def test_blocks_are_scored_by_their_selected_run():
    runs, tables = kkexp.run("h=0.8", "seeds=21", "best_of=2")
    blocks = runs[:20].groupby(runs["seed"] // 2)["objective"].idxmin()
    assert 0 < tables["bandwidth"]["block_success_rate"][0] == runs["success"][blocks].mean() < 1


def test_the_earliest_run_wins_a_tie():
    runs = kkexp.run("h=1.4").runs
    assert runs["success"].sum() > 1
    assert runs["selected"].tolist() == (runs.index == runs["success"].idxmax()).tolist()


def test_the_silhouette_of_many_points_uses_5000_and_says_so(kk, monkeypatch):
    monkeypatch.setattr(sklearn.metrics, "silhouette_score", lambda X, labels: len(X))
    line = "algorithm=kmeans seeds=1 dataset.n_samples=4999,5001 columns=silhouette_mean:0"
    said = kk(line)
    assert [row[-1] for row in said.rows] == ["4999", "5000"] and "sample of 5,000" in said.out


@pytest.mark.slow
def test_a_proof_gives_each_solver_its_own_distance_from_the_bound(kk):
    kkexp.register("alternate", solver=lambda K, k, seed: np.arange(len(K)) % k)
    assert kk("dataset.n_samples=40 h=1 solver=refined,alternate prove=true out=o").code == 0
    table = pd.read_csv("o/bandwidth.csv").set_index("solver")
    objectives = pd.read_csv("o/runs.csv").groupby("solver")["objective"].min()
    distances = (1 - table["objective_bound"] / objectives).to_dict()
    assert table["gap_found"].to_dict() == pytest.approx(distances, abs=1e-5)
    assert table["gap_found"]["alternate"] > 0.05 > table["gap"]["alternate"]
    assert kk("check o").code == 0


def test_a_score_in_place_of_a_column_gets_its_own_columns_suggested(kk):
    said = kk("columns=acc")
    assert said.code == 2 and "acc_mean" in said.err and "ari_mean" not in said.err
