import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from methods import method_of
from sklearn.datasets import load_iris, make_blobs
from threadpoolctl import threadpool_limits

from kkexp.core import memory_budget
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.core.seeding import STARTS
from kkexp.core.spaces import Stored, Streamed
from kkexp.core.storage import streaming_pays
from kkexp.core.ties import earliest_least
from kkexp.data.generators import circles
from kkexp.errors import InputError

LINE = np.array([[0.0], [1], [10], [11]])

clouds = st.builds(
    lambda seed, n, d: np.random.default_rng(seed).normal(size=(n, d)),
    st.integers(0, 10**6),
    st.integers(6, 40),
    st.integers(1, 4),
)


def solve(X, seeds=range(1), memory=None, **options):
    return list(Problem(X, method_of(**options), memory=memory).solve(seeds))


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "polynomial", "linear", "cosine"])
@pytest.mark.parametrize("k", [1, 2, 5, 17])
def test_runs_are_the_oracles(kernel, init, k):
    X = np.random.default_rng(k).normal(1, 1, (45, 3))
    K = oracle.kernel_matrix(X, kernel, h=1.3)
    for seed, run in enumerate(solve(X, range(5), k=k, kernel=kernel, h=1.3, init=init)):
        labels, rounds, converged = oracle.kernel_kmeans(K, k, init, seed)
        assert run.labels.tolist() == labels.tolist()
        assert (run.rounds, run.converged) == (rounds, converged)
        assert run.objective == pytest.approx(oracle.objective(K, labels))


def test_a_run_cut_short_says_so():
    (run,) = solve(circles(400, 5, 0, 3).X, k=2, max_iter=1)
    assert (run.rounds, run.converged) == (1, False)


@given(clouds, st.integers(1, 5), st.sampled_from(STARTS), st.sampled_from(["lloyd", "refined"]))
def test_the_objective_never_rises(X, k, init, solver):
    rounds = range(6) if solver == "lloyd" else (0, 60)
    path = [solve(X, k=k, init=init, solver=solver, max_iter=i)[0].objective for i in rounds]
    assert (np.diff(path) <= 1e-9).all()


@given(clouds, st.integers(1, 5))
def test_a_linear_kernel_gives_the_k_means_objective(X, k):
    (run,) = solve(X, k=k, kernel="linear")
    clusters = [X[run.labels == c] for c in range(k)]
    assert run.objective == pytest.approx(sum(((C - C.mean(axis=0)) ** 2).sum() for C in clusters))


@given(clouds, st.integers(2, 4), st.floats(-1e6, 1e6))
def test_a_shift_changes_nothing_under_the_gaussian_kernel(X, k, shift):
    (near,), (far,) = solve(X, k=k, h=2.0), solve(X + shift, k=k, h=2.0)
    assert far.labels.tolist() == near.labels.tolist()
    assert far.objective == pytest.approx(near.objective, rel=1e-6)


@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_four_points_on_a_line(kernel, shift):
    best = Problem(LINE + shift, Method(k=2, kernel=kernel)).best(range(10))
    assert best.labels[0] == best.labels[1] != best.labels[2] == best.labels[3]
    assert best.objective == pytest.approx(1 if kernel == "linear" else 2 - 2 * np.exp(-0.5))


def test_iris():
    X = load_iris().data
    gaussian = Problem(X, Method(k=3))
    assert [round(gaussian.best(range(n)).objective, 2) for n in (10, 20)] == [50.78, 50.77]
    square = Problem(X, method_of(k=3, kernel="polynomial", degree=2))
    assert round(square.best(range(20)).objective, 1) == 16994.8


@pytest.mark.parametrize("h", [1e-6, 1e9])
def test_an_extreme_bandwidth_keeps_its_digits(h):
    objective = Problem(LINE, method_of(k=2, h=h)).objective(np.array([0, 0, 1, 1]))
    assert objective == pytest.approx(-2 * np.expm1(-0.5 / h / h), rel=1e-6, abs=0)


def test_an_emptied_cluster_takes_the_farthest_point():
    seed = next(s for s in range(99) if not np.random.default_rng(s).integers(2, size=4).any())
    X = np.array([[0.0], [1], [50], [2]])
    (run,) = solve(X, [seed], k=2, kernel="linear", init="random_labels", max_iter=0)
    assert run.labels.tolist() == [0, 0, 1, 0]


def test_seeds_are_drawn_uniformly_when_every_distance_is_zero():
    runs = list(Problem(np.ones((5, 5)), Method(k=3, kernel="precomputed")).solve(range(5)))
    assert [(run.objective, run.converged) for run in runs] == [(0, True)] * 5


def test_the_earliest_of_tied_objectives_is_selected():
    assert earliest_least([3.0, 2.0, 2.0 - 1e-14, 2.0]) == 1


def test_the_objective_of_labels_that_part_equal_rows():
    X, labels = np.array([[0.0]] * 4 + [[2.0]] * 4), np.array([0, 0, 0, 1, 1, 1, 1, 1])
    got = Problem(X, Method(k=2)).objective(labels)
    assert got == pytest.approx(oracle.objective(oracle.kernel_matrix(X), labels))


def test_a_kernel_that_overflows_is_refused():
    with pytest.raises(InputError, match="overflow"):
        solve(LINE * 1e9, k=2, kernel="polynomial", degree=30)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["lloyd", "refined"])
@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "polynomial"])
def test_the_memory_budget_and_the_threads_change_no_answer(kernel, solver):
    X = make_blobs(2700, 4, centers=6, cluster_std=2.5, random_state=1)[0]
    method = method_of(k=6, kernel=kernel, h=5.0, degree=2, solver=solver)
    stored, streamed = Problem(X, method, restarts=99), Problem(X, method, memory=0.001)
    assert (type(stored.space), type(streamed.space)) == (Stored, Streamed)
    runs = list(stored.solve(range(3)))
    with threadpool_limits(1):
        alone = list(Problem(X, method, restarts=99).solve(range(3)))
    for run, tiled, single in zip(runs, streamed.solve(range(3)), alone, strict=True):
        assert (run.labels == tiled.labels).all() and (run.labels == single.labels).all()
        assert tiled.objective == pytest.approx(run.objective, rel=1e-10)
        assert single.objective == run.objective


def test_a_run_does_not_depend_on_its_companions():
    X = circles(400, 5, 0, 3).X
    together = solve(X, range(30), k=4, solver="refined")
    assert (solve(X, [17], k=4, solver="refined")[0].labels == together[17].labels).all()


def test_nystrom_separates_the_rings_with_few_features():
    data = circles(5000, 5, 0, 3)
    problem = Problem(data.X, Method(k=2, n_landmarks=300))
    best = problem.best(range(10))
    assert problem.space.width < 80
    assert adjusted_rand_index(data.y, best.labels) == 1
    assert best.objective == pytest.approx(Problem(data.X, Method(k=2)).objective(data.y), rel=1e-5)


def test_skipping_settled_points_changes_no_label():
    X = np.random.default_rng(0).uniform(size=(25_000, 2))
    labels = solve(X, k=5, kernel="linear", max_iter=0)[0].labels
    (run,) = solve(X, k=5, kernel="linear", max_iter=40)
    for _ in range(run.rounds):
        centres = np.array([X[labels == c].mean(axis=0) for c in range(5)])
        labels = ((X[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    assert run.rounds > 10 and (run.labels == labels).all()


def test_of_runs_that_tie_the_earliest_is_kept():
    problem = Problem(LINE, Method(k=2, kernel="linear"))
    first, *later = problem.solve(range(6))
    last = max(seed for seed, run in enumerate(later, 1) if run.labels[0] != first.labels[0])
    assert problem.best(range(last + 1)).labels.tolist() == first.labels.tolist()


def test_the_default_budget_is_half_of_what_is_free(monkeypatch):
    monkeypatch.setattr(memory_budget, "free_bytes", lambda: 2e9)
    assert memory_budget.fits(0.99e9, None) and not memory_budget.fits(1.01e9, None)


@pytest.mark.parametrize(
    ("options", "n", "d", "restarts", "streams"),
    [
        ({}, 400, 2, 10, False),
        ({}, 8000, 16, 10, True),
        ({}, 8000, 16, 100, False),
        ({}, 8000, 500, 10, False),
        ({"solver": "refined"}, 8000, 16, 10, False),
    ],
)
def test_a_matrix_is_stored_where_its_rows_are_dear_or_often_read(options, n, d, restarts, streams):
    assert streaming_pays(method_of(k=2, **options), n, d, restarts) == streams


def test_one_far_centre_does_not_tie_the_others():
    X = np.array([[0], [0.1], [1], [1.1], [1000]])
    problem = Problem(X, Method(k=3, kernel="polynomial"))
    centres = problem.centres(problem.state(np.array([0, 0, 1, 1, 2])))
    assert centres.nearest(X).tolist() == [0, 0, 1, 1, 2]
