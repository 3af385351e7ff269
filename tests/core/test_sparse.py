"""Sparse rows give the dense answer, and are never made dense."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from methods import method_of
from scipy import sparse

from kkexp.core.bandwidth import width_by_rule
from kkexp.core.method import Method
from kkexp.core.minibatch import minibatch
from kkexp.core.points import as_points
from kkexp.core.problem import Problem
from kkexp.core.repeats import distinct_rows, has_distinct
from kkexp.core.seeding import STARTS
from kkexp.errors import InputError

KERNELS_AND_CUTS = [
    ("gaussian", "none"),
    ("gaussian", "normalized"),
    ("polynomial", "none"),
    ("linear", "none"),
    ("cosine", "none"),
]


def documents(n=50, d=70, seed=0):
    """Mostly zeros, with one full column and one empty row."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, d)) * (rng.random((n, d)) < 0.3)
    X[:, 0] = 1 + rng.random(n)
    X[3] = 0
    return X


def wide(n, d, per_row):
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(n), per_row), rng.integers(d, size=n * per_row)
    return sparse.csr_array((rng.random(n * per_row), places), (n, d))


def assert_same_runs(X, method, **options):
    dense = Problem(X, method, **options)
    thin = Problem(sparse.csr_matrix(X), method, **options)
    for wanted, run in zip(dense.solve(range(2)), thin.solve(range(2)), strict=True):
        assert run.labels.tolist() == wanted.labels.tolist()
        assert run.objective == pytest.approx(wanted.objective, rel=1e-8, abs=0)
    labels = np.arange(len(X)) % 3
    assert thin.objective(labels) == pytest.approx(dense.objective(labels), rel=1e-8, abs=0)


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize(("kernel", "cut"), KERNELS_AND_CUTS)
def test_lloyd_from_every_start(kernel, cut, init):
    method = method_of(k=4, kernel=kernel, cut=cut, h=2.0, init=init)
    assert_same_runs(documents(), method)
    assert_same_runs(documents(d=20), method, memory=1e-9)


@pytest.mark.parametrize(("columns", "memory"), [(70, None), (20, 1e-9)])
@pytest.mark.parametrize(("kernel", "cut"), KERNELS_AND_CUTS)
def test_the_refined_solver_from_every_start(kernel, cut, columns, memory):
    """Rounding picks which point to split off a cluster of two, so a few runs may part ways."""
    X, same = documents(d=columns), []
    for init in STARTS:
        method = method_of(k=4, kernel=kernel, cut=cut, h=2.0, solver="refined", init=init)
        dense = Problem(X, method, memory=memory)
        runs = Problem(sparse.csr_array(X), method, memory=memory).solve(range(4))
        for wanted, run in zip(dense.solve(range(4)), runs, strict=True):
            assert run.objective == pytest.approx(dense.objective(run.labels), rel=1e-8)
            same.append((run.labels == wanted.labels).all())
    assert np.mean(same) >= 0.75


@pytest.mark.parametrize("init", STARTS)
def test_rows_that_share_no_column_tie_alike_under_the_cosine(init):
    assert_same_runs(wide(80, 300, 4).toarray(), Method(k=4, kernel="cosine", init=init))


@pytest.mark.parametrize(("kernel", "cut"), KERNELS_AND_CUTS)
def test_landmarks_weights_and_repeats(kernel, cut):
    X, method = documents(), method_of(k=4, kernel=kernel, cut=cut, h=2.0)
    assert_same_runs(X, method_of(k=4, kernel=kernel, cut=cut, h=2.0, n_landmarks=15))
    assert_same_runs(X, method, weights=np.arange(50) % 3 + 1.0, memory=1e-9)
    assert_same_runs(X[np.arange(50) % 20], method)


@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
def test_a_column_far_from_the_origin_costs_no_digits(kernel):
    X = documents()
    X[:, 0] += 1e9
    assert_same_runs(X, method_of(k=3, kernel=kernel, h=2.0))


@pytest.mark.parametrize("columns", [4, 60])
@pytest.mark.parametrize("kernel", ["gaussian", "linear"])
def test_tight_distant_clusters_cost_no_digits(kernel, columns):
    lengths = 1e7 + np.random.default_rng(0).random((30, 1))
    assert_same_runs(np.eye(columns)[np.arange(30) % 3] * lengths, Method(k=3, kernel=kernel))


@given(arrays(float, (12, 3), elements=st.sampled_from([-2.0, -1, 0, 0, 1, 2])))
def test_distinct_rows_come_in_the_dense_order(X):
    np.testing.assert_equal(distinct_rows(as_points(sparse.csr_array(X))), distinct_rows(X))
    count = len(np.unique(X, axis=0))
    assert has_distinct(sparse.csc_matrix(X), count)
    assert not has_distinct(sparse.csc_matrix(X), count + 1)


def test_how_a_row_is_stored_does_not_matter_and_is_left_alone():
    """The rows are all (2, 0): in two parts, with a stored zero, and plain."""
    X = sparse.csr_matrix(([1.0, 1, 0, 2, 2], [0, 0, 1, 0, 0], [0, 2, 4, 5]))
    assert not has_distinct(X, 2)
    assert X.data.tolist() == [1, 1, 0, 2, 2]


@pytest.mark.parametrize("form", [np.array, sparse.coo_matrix])
def test_small_integers_do_not_overflow(form):
    X = form(np.array([[200], [100]], np.uint8))
    assert Problem(X, Method(k=1, kernel="linear")).kernel_matrix()[0].tolist() == [40000, 20000]


@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_h_auto(cut):
    X, method = documents(d=12), Method(k=3, cut=cut)
    auto = {"h": "auto", "first_seed": 0}
    assert width_by_rule(sparse.coo_matrix(X), method, auto) == width_by_rule(X, method, auto)


def test_mini_batches():
    X, options = documents(), {"steps": 5, "batch_size": 20}
    wanted = minibatch(X, 3, 0, **options)
    assert minibatch(sparse.csr_array(X), 3, 0, **options).tolist() == wanted.tolist()


@pytest.mark.parametrize("kernel", ["laplacian", "local", "precomputed", np.dot])
def test_other_kernels_refuse(kernel):
    with pytest.raises(InputError, match=r"does not take sparse data.*gaussian"):
        Problem(sparse.csr_array(np.eye(4)), Method(k=2, kernel=kernel))


@pytest.mark.parametrize("n_landmarks", [None, 20])
@pytest.mark.parametrize(("kernel", "cut"), KERNELS_AND_CUTS)
def test_wide_rows_stay_sparse(kernel, cut, n_landmarks):
    """Dense, these rows would take 320 MB, and even 20 landmarks 32 MB."""
    X = wide(200, 200_000, 10)
    method = Method(k=3, kernel=kernel, cut=cut, solver="refined", n_landmarks=n_landmarks)
    tracemalloc.start()
    try:
        problem = Problem(X, method)
        problem.centres(problem.best(range(2)).state).distances(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 25e6
