from inspect import Parameter, signature
from itertools import product

import numpy as np
import oracle
import pytest
from methods import method_of
from scipy import sparse

from kkexp import KernelKMeans
from kkexp.core.kernels import KERNELS
from kkexp.core.method import METHOD_SETTINGS, Method
from kkexp.core.problem import Problem
from kkexp.core.similarity import checked_kernel_matrix
from kkexp.core.solvers import SOLVERS
from kkexp.errors import InputError
from kkexp.proof.checker import verify

X = np.random.default_rng(0).normal(2, 1, (30, 3))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_the_cosine_by_hand_with_a_row_of_zeros(unit, form):
    points = form(unit * np.array([[3.0, 4], [0, 0], [-2, 0]]))
    matrix = Problem(points, Method(k=2, kernel="cosine")).kernel_matrix()
    assert matrix == pytest.approx(np.array([[1, 0, -0.6], [0, 0, 0], [-0.6, 0, 1]]))


@pytest.mark.parametrize(
    ("kernel", "given", "completed"),
    [
        ("gaussian", {"h": 0.5}, {"h": 0.5, "gamma": 2}),
        ("gaussian", {"gamma": 2}, {"h": 0.5, "gamma": 2}),
        ("laplacian", {"gamma": 4}, {"h": 0.25, "gamma": 4}),
        ("gaussian", {"h": "auto"}, {"h": "auto"}),
        ("gaussian", {}, {}),
        ("polynomial", {"gamma": 2}, {"gamma": 2}),
    ],
)
def test_gamma_stands_for_h_where_there_is_a_bandwidth(kernel, given, completed):
    assert KERNELS[kernel].with_h_and_gamma(given) == completed


@pytest.mark.parametrize("rows", [np.arange(30), np.arange(30)[::-1] % 7])
@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        *[(name, {}) for name in KERNELS if name != "local"],
        ("gaussian", {"h": 1e4}),
        ("gaussian", {"cut": "normalized"}),
        ("gaussian", {"n_landmarks": 3}),
    ],
)
def test_the_kernel_matrix_is_the_formula_in_the_order_of_the_rows(kernel, options, rows):
    method = method_of(k=2, kernel=kernel, **options)
    matrix = Problem(X[rows], method).kernel_matrix()
    expected = oracle.kernel_matrix(X[rows], kernel, **method.kernel_parameters)
    assert matrix == pytest.approx(expected, rel=1e-12)
    assert (matrix == matrix.T).all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_that_says_it_is_definite_has_no_negative_eigenvalue(kernel):
    for seed, h, coef0 in product(range(5), (0.3, 1, 3), (-1, 0, 1)):
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(60, 3)) * rng.lognormal(size=(60, 1))
        problem = Problem(points, method_of(k=2, kernel=kernel, h=h, coef0=coef0))
        eigenvalues = np.linalg.eigvalsh(problem.kernel_matrix())
        is_definite = eigenvalues[0] > -1e-12 * np.abs(eigenvalues).max()
        assert is_definite or not problem.kernel.definite, (seed, h, coef0)


def test_the_estimator_and_the_checker_have_the_declared_defaults():
    defaults = {name: setting.default for name, setting in METHOD_SETTINGS.items()}
    of_checker = {name: entry.default for name, entry in signature(verify).parameters.items()}
    for others in (KernelKMeans().get_params(), of_checker):
        shared = [name for name in defaults if others.get(name) not in (None, Parameter.empty)]
        assert "degree" in shared
        assert {name: others[name] for name in shared} == {name: defaults[name] for name in shared}


@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_a_solver_may_overwrite_its_kernel_matrix(cut):
    K, labels = oracle.kernel_matrix(X), np.arange(30) % 2
    problem = Problem(K, Method(k=2, kernel="precomputed", cut=cut))
    before = problem.objective(labels)
    assert (problem.kernel_matrix() == K).all()
    problem.kernel_matrix().fill(0)
    assert problem.objective(labels) == before


def test_a_kernel_matrix_over_the_budget_is_refused():
    with pytest.raises(InputError, match=r"30 rows.*memory="):
        Problem(X, Method(k=2), memory=1e-9).kernel_matrix()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_a_precomputed_matrix_runs_as_its_formula_does(cut, solver):
    named = Problem(X, Method(k=4, cut=cut, solver=solver))
    given = Problem(
        named.kernel_matrix(), Method(k=4, kernel="precomputed", cut=cut, solver=solver)
    )
    for wanted, run in zip(named.solve(range(4)), given.solve(range(4)), strict=True):
        assert run.labels.tolist() == wanted.labels.tolist()
        assert run.objective == pytest.approx(wanted.objective)


def test_an_unknown_name_is_not_taken_for_a_precomputed_matrix():
    with pytest.raises(InputError, match="unknown kernel 'mine'"):
        Problem(np.eye(3), Method(k=2, kernel="mine"))


@pytest.mark.parametrize(
    ("K", "options", "words"),
    [
        (None, {}, "real numbers, not of NoneType"),
        (np.eye(2) * 1j, {}, "real numbers, not of complex"),
        ([[1, 0], [1]], {}, "square"),
        (np.ones((2, 3)), {}, r"square matrix, not of shape \(2, 3\)"),
        (np.ones(2), {}, "square"),
        (np.eye(2), {"n": 3}, "each of the 3 points"),
        ([[1, np.nan], [0, 1]], {}, r"finite, but K\[0, 1\] is nan"),
        ([[1, 0.5], [0, 1]], {}, r"symmetric, but K\[0, 1\] is 0.5 and K\[1, 0\] is 0"),
        ([[0, 1], [1, 0]], {}, "looks like distances"),
        ([[2, -1], [-1, 2]], {"cut": "normalized"}, r"negative.*K\[0, 1\] is -1"),
        ([[1, 0], [0, 0]], {"cut": "normalized"}, r"K\[1, :\] is all 0"),
    ],
)
def test_a_bad_matrix_is_refused_by_name(K, options, words):
    with pytest.raises(InputError, match=f"^my kernel .*{words}"):
        checked_kernel_matrix(K, "my kernel", **options)


@pytest.mark.parametrize("form", [list, np.int8, np.float32, sparse.csr_matrix])
def test_a_good_matrix_comes_back_as_floats(form):
    matrix = checked_kernel_matrix(form([[2, -1], [-1, 2]]), "my kernel", n=2)
    assert (matrix.dtype, matrix.tolist()) == (np.float64, [[2, -1], [-1, 2]])
