"""What every solver promises, and then what the searches do."""

from itertools import product

import numpy as np
import oracle
import pytest
from methods import method_of
from scipy import sparse
from threadpoolctl import threadpool_limits

from kkexp import KernelKMeans
from kkexp.core.global_kmeans import MAX_POINTS, far_points
from kkexp.core.problem import Problem
from kkexp.core.solvers import SOLVERS
from kkexp.errors import InputError

SEARCHES = ["memetic", "global", "global++"]
KINDS = {
    "gaussian": {"h": 0.8},
    "normalized": {"h": 0.8, "cut": "normalized"},
    "linear": {"kernel": "linear"},
    "cosine": {"kernel": "cosine"},
    "indefinite": {"kernel": "polynomial", "degree": 3, "coef0": -1.0},
}


def best(X, seed=0, weights=None, memory=None, **settings):
    return Problem(X, method_of(**settings), weights=weights, memory=memory).best([seed])


def objective_of(X, weights, settings):
    """The objective of any labels, from its definition."""
    K = oracle.kernel_matrix(X, **{key: settings[key] for key in settings if key != "cut"})
    if "cut" not in settings:
        return lambda labels: oracle.objective(K, labels, weights)
    links = K * np.outer(weights, weights)
    return lambda labels: sum(
        links[labels == c][:, labels != c].sum() / links[labels == c].sum() for c in set(labels)
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_has_k_clusters_and_reports_their_weighted_objective(kind, solver):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(30, 3)), rng.uniform(0.2, 4, 30)
    run = best(X, weights=weights, k=4, solver=solver, **KINDS[kind])
    assert len(set(run.labels)) == 4
    assert run.objective == pytest.approx(objective_of(X, weights, KINDS[kind])(run.labels))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_memetic_finds_the_optimum_of_small_problems(kind):
    labellings = [np.array([0, *rest]) for rest in product(range(3), repeat=7) if 2 in rest]
    labellings = [labels for labels in labellings if 1 in labels[: labels.argmax()]]
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, weights = rng.normal(size=(8, 2)), rng.uniform(0.2, 4, 8)
        optimum = min(map(objective_of(X, weights, KINDS[kind]), labellings))
        run = best(X, seed, weights, k=3, solver="memetic", **KINDS[kind])
        assert run.objective == pytest.approx(optimum)


@pytest.mark.slow
def test_one_memetic_run_mostly_beats_ten_refined_ones():
    wins = 0
    for seed in range(8):
        X = np.random.default_rng(seed).uniform(size=(300, 2))
        refined = Problem(X, method_of(k=25, kernel="linear", solver="refined")).best(range(10))
        wins += best(X, seed, k=25, kernel="linear", solver="memetic").objective < refined.objective
    assert wins >= 7


def test_a_larger_population_searches_longer():
    X = np.random.default_rng(0).uniform(size=(100, 2))
    small, large = (
        best(X, k=6, solver="memetic", **{"solver.population": size}).rounds for size in (3, 12)
    )
    assert 4 * small < large


def plain_global(K, k):
    labels = np.zeros(len(K), int)
    for new in range(1, k):
        trials = []
        for point in np.flatnonzero(np.bincount(labels)[labels] > 1):
            trial, before = np.where(np.arange(len(K)) == point, new, labels), None
            while not np.array_equal(trial, before):
                distances = [oracle.to_centre(K, trial == c) for c in range(new + 1)]
                trial, before = np.argmin(distances, axis=0), trial
            trials.append(trial)
        labels = min(trials, key=lambda trial: round(oracle.objective(K, trial), 9))
    return labels


@pytest.mark.parametrize("seed", range(4))
def test_global_is_the_plain_algorithm_and_so_is_global_plus_plus_with_every_point(seed):
    X = np.random.default_rng(seed).normal(size=(40, 2))
    K = oracle.kernel_matrix(X, h=0.9)
    wanted = plain_global(K, 5)
    assert best(X, seed, k=5, h=0.9, solver="global").labels.tolist() == wanted.tolist()
    all_tried = best(X, seed, k=5, h=0.9, solver="global++", **{"solver.candidates": 40})
    assert all_tried.objective == pytest.approx(oracle.objective(K, wanted))


def test_global_plus_plus_draws_distinct_points_by_their_squared_distance():
    X = np.array([[-3.0], [0], [1], [2]])
    state = Problem(X, method_of(k=2, kernel="linear")).state(np.zeros(4, int))
    draws = np.array([far_points(state, np.random.default_rng(seed), 2) for seed in range(2000)])
    assert (draws[:, 0] != draws[:, 1]).all()
    assert np.bincount(draws[:, 0]) / 2000 == pytest.approx(np.array([9, 0, 1, 4]) / 14, abs=0.04)


def test_global_refuses_more_points_than_it_could_finish():
    with pytest.raises(InputError, match=r"solver=global\+\+"):
        KernelKMeans(2, solver="global").fit(np.arange(MAX_POINTS + 1.0)[:, None])


@pytest.mark.parametrize("seed", range(4))
def test_hartigan_starts_where_lloyd_does_and_leaves_no_move_that_pays(seed):
    X = np.random.default_rng(seed).normal(size=(30, 2))
    starts = [best(X, seed, k=4, solver=name, max_iter=0).labels for name in ("lloyd", "hartigan")]
    assert np.array_equal(*starts)
    K, run = oracle.kernel_matrix(X), best(X, seed, k=4, solver="hartigan")
    for point, cluster in np.ndindex(30, 4):
        moved = np.where(np.arange(30) == point, cluster, run.labels)
        assert oracle.objective(K, moved) >= run.objective - 1e-9


@pytest.mark.parametrize("solver", SEARCHES)
@pytest.mark.parametrize(
    ("X", "k", "kernel"),
    [
        ([[0.0], [1], [5]], 1, "gaussian"),
        ([[0.0], [1], [5]], 3, "gaussian"),
        ([[0.0], [0], [0], [5]], 3, "linear"),
        ([[1.0, 0], [2, 0], [3, 0], [0, 1]], 3, "cosine"),  # two points in feature space
        ([[0.0], [0]], 2, "linear"),
    ],
)
def test_a_search_with_nothing_to_choose(X, k, kernel, solver):
    run, wanted = (best(np.array(X), k=k, kernel=kernel, solver=s) for s in (solver, "refined"))
    assert run.objective == pytest.approx(wanted.objective, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["hartigan", *SEARCHES])
@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
def test_threads_change_no_digit(kernel, solver):
    X = np.random.default_rng(0).normal(size=(1250, 2)) + np.arange(1250)[:, None] % 3 * 4
    method = method_of(k=3, kernel=kernel, solver=solver, **{"solver.population": 4})
    outcomes = []
    for count in (1, 2):
        with threadpool_limits(count):
            runs = Problem(X, method).solve(range(3))
            outcomes.append([(run.objective, run.rounds, run.labels.tolist()) for run in runs])
    assert outcomes[0] == outcomes[1]


@pytest.mark.slow
@pytest.mark.parametrize("solver", SEARCHES)
def test_a_search_among_ties_is_the_same_stored_streamed_and_sparse(solver):
    X = np.array(list(product(range(6), repeat=2)), float)
    for seed in range(3):
        stored, streamed, from_sparse = (
            best(points, seed, memory=memory, k=5, solver=solver).labels.tolist()
            for points, memory in ((X, None), (X, 1e-9), (sparse.csr_array(X), None))
        )
        assert stored == streamed == from_sparse


def test_a_seed_gives_the_same_search_alone_as_among_others():
    problem = Problem(
        np.random.default_rng(0).normal(size=(60, 2)),
        method_of(k=6, solver="memetic", **{"solver.population": 4}),
    )
    assert problem.best([2]).rounds == list(problem.solve(range(3)))[2].rounds


def test_the_estimator_takes_a_solvers_parameters():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = KernelKMeans(5, solver="memetic", solver_params={"population": 3}, n_init=1).fit(X)
    run = best(X, k=5, solver="memetic", **{"solver.population": 3})
    assert (model.n_iter_, model.labels_.tolist()) == (run.rounds, run.labels.tolist())


@pytest.mark.parametrize(
    ("solver", "parameters", "said"),
    [
        ("memetic", {"population": 1}, "solver.population=1"),
        ("memetic", {"size": 5}, "the keys .*population"),
        ("memetic", 5, "the keys .*population"),
        ("lloyd", {"population": 5}, "Leave it out"),
    ],
)
def test_the_estimator_refuses_other_parameters(solver, parameters, said):
    with pytest.raises(InputError, match=said):
        KernelKMeans(2, solver=solver, solver_params=parameters).fit(np.eye(3))
