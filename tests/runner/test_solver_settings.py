"""solver.NAME, a registered solver's start, and the work that solver=global shares."""

import numpy as np
import pandas as pd
import pytest

import kkexp
from kkexp.core import global_kmeans
from kkexp.runner import algorithms

SMALL = "dataset.n_samples=40 h=1 seeds=3"


def runs(line):
    return kkexp.run(*f"{SMALL} {line}".split()).runs


def test_a_parameter_multiplies_only_the_cells_of_its_solver(kk):
    table = runs("solver=lloyd,memetic,global++ solver.population=2,6 solver.candidates=1")
    cells = table.groupby(["solver", "solver.population"], dropna=False)["iterations"].sum()
    assert len(cells) == 4 and cells["memetic", 2] < cells["memetic", 6]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("solver.population=5", "no effect"),
        ("solver=memetic solver.populaton=5", "'solver.population'"),
        ("solver=memetic solver.population=1", "from 2"),
        ("solver=global init=random_points", "no effect"),
        ("solver=mine", "solver.depth="),
        ("solver=mine solver.depth=1 init=random_points", "no effect"),
    ],
)
def test_a_wrong_setting_is_refused(kk, words, said):
    kkexp.register("mine", solver=lambda K, k, seed, depth: K[0] > 0.5)
    refusal = kk(f"{SMALL} {words}")
    assert refusal.code == 2 and said in refusal.err


def test_the_cache_tells_a_parameters_values_apart(kk, cache_all):
    for size in (2, 6):
        kk(f"{SMALL} solver=memetic solver.population={size} out=of{size}")
    small, large = (pd.read_csv(f"of{size}/runs.csv")["iterations"].sum() for size in (2, 6))
    assert small < large and kk("check of6").code == 0


@pytest.mark.parametrize("takes_any", [False, True])
def test_a_registered_solvers_keywords_are_settings(kk, takes_any):
    seen = []

    def named(K, k, seed, depth=1, mode="fast"):
        seen.append((depth, mode))
        return K[0] > 0.5

    kkexp.register("mine", solver=(lambda *a, **kw: named(*a, **kw)) if takes_any else named)
    assert len(runs("seeds=1 solver=lloyd,mine solver.depth=2,3")) == 3
    assert seen == [(2, "fast"), (3, "fast")]


@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_a_registered_solver_gets_lloyds_start(kk, cut):
    kkexp.register("idle", solver=lambda K, k, seed, start: start)
    line = f"k=3 init=k-means++,random_labels,random_points cut={cut}"
    idle = runs(f"{line} solver=idle")
    assert idle["init"].nunique() == 3 and idle["objective"].nunique() > 1
    if cut == "none":  # a normalised cut's start is itself settled in max_iter rounds
        assert np.allclose(idle["objective"], runs(f"{line} max_iter=0")["objective"])


@pytest.fixture
def steps(monkeypatch):
    """The number of clusters of each step that solver=global takes."""
    taken, best_addition = [], global_kmeans._best_addition

    def counted(base, *rest):
        taken.append(base.k)
        return best_addition(base, *rest)

    monkeypatch.setattr(global_kmeans, "_best_addition", counted)
    algorithms._path_of.cache_clear()
    return taken


def test_globals_seeds_share_one_run_and_its_ks_one_path(kk, steps):
    swept = runs("solver=global k=4,2,5 h=1,2")
    assert sorted(steps) == [2, 2, 3, 3, 4, 4, 5, 5]
    algorithms._path_of.cache_clear()
    alone = runs("solver=global k=5 h=2")
    columns = ["objective", "iterations"]
    assert (
        swept.query("k == 5 and h == 2")[columns].values.tolist() == alone[columns].values.tolist()
    )


def test_other_data_has_a_path_of_its_own(kk, steps):
    assert runs("solver=global dataset.seed=1,2")["objective"].nunique() == 2


def test_a_timed_run_of_global_takes_its_whole_path(kk, steps):
    runs("solver=global k=3")
    steps.clear()
    timed = runs("solver=global k=3 columns=time_mean")
    assert steps == [2, 3, 2, 3]  # one run to warm up, and one for all the seeds
    assert timed["time"].nunique() == 1


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["memetic", "global"])
def test_cluster_takes_a_search_beyond_its_sample(kk, write, solver):
    X = np.random.default_rng(0).normal(size=(12_000, 2)) + np.arange(12_000)[:, None] % 2 * 20
    write("table.csv", pd.DataFrame(X, columns=["a", "b"]).to_csv(index=False))
    assert kk(f"cluster table.csv k=2 kernel=linear solver={solver} sample=80 out=o").code == 0
    assert pd.read_csv("o/labels.csv")["cluster"].value_counts().tolist() == [6000, 6000]
