import ast
from pathlib import Path

import numpy as np
import pytest
from methods import method_of
from proof.brute import scores

from kkexp.core.kernels import KERNELS
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.proof import checker
from kkexp.proof.checker import verify
from kkexp.proof.prove import check, prove

LINE = np.array([[0.0], [1], [10], [11]])


def certificate(labels=(0, 0, 1, 1), **changes):
    n = len(labels)
    empty = {"triples": np.empty((0, 3), int), "multipliers": np.empty(0), "tau": np.array(0.0)}
    return {"labels": np.array(labels), "pairs": np.zeros((n, n))} | empty | changes


def test_the_checker_imports_only_numpy_and_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text(encoding="utf-8"))))
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert names == {"collections.abc", "typing", "numpy", "numpy.typing"}


def test_with_no_multipliers_the_bound_is_spectral():
    """Points on a line have one principal component, so all of their spread can be explained."""
    objective, bound, unique = verify(LINE, 2, certificate(), kernel="linear")
    assert objective == pytest.approx(1)
    assert -1e-9 < bound < 0
    assert not unique


def test_uniqueness_needs_tau():
    twins = np.array([[0.0], [0], [1], [1]])
    assert not verify(twins, 2, certificate(), kernel="linear").unique
    assert verify(twins, 2, certificate(tau=0.5), kernel="linear").unique


def test_a_triple_adds_its_form_to_the_matrix():
    """With k = 1 the bound is the objective less the sum of N's entries over n: a triple has 0."""
    triple = certificate([0] * 4, triples=np.array([[0, 1, 2]]), multipliers=np.array([3.0]))
    assert verify(LINE, 1, triple, kernel="linear").bound == pytest.approx(101)
    M = LINE @ LINE.T + 1.5 * np.array([[2, -1, -1, 0], [-1, 0, 1, 0], [-1, 1, 0, 0], [0] * 4])
    centre = np.eye(4) - 0.25
    by_hand = 101 - np.linalg.eigvalsh(centre @ M @ centre)[-1]
    found = verify(LINE, 2, triple | {"labels": np.array([0, 0, 1, 1])}, kernel="linear")
    assert found.bound == pytest.approx(by_hand)


@pytest.mark.parametrize(
    ("kernel", "cut"),
    [(name, "none") for name in KERNELS] + [(name, "normalized") for name in KERNELS],
)
def test_the_objective_is_the_one_that_kkexp_reports(kernel, cut):
    X = np.random.default_rng(0).random((30, 3))[np.r_[:30, :5]]
    labels = np.arange(35) % 3
    unlike_the_defaults = {"h": 0.7, "gamma": 0.3, "degree": 2, "coef0": 0.4}
    parameters = {name: unlike_the_defaults[name] for name in KERNELS[kernel].parameters}
    method = method_of(k=3, kernel=kernel, cut=cut, **parameters)
    objective = check(X, method, certificate(labels)).objective
    assert objective == pytest.approx(Problem(X, method).objective(labels), rel=1e-9)
    assert objective == pytest.approx(float(scores(X, method, labels[None])[0]), rel=1e-12)


def test_a_bound_from_another_kernel_is_refused(monkeypatch):
    values = checker._Formula.values
    monkeypatch.setattr(checker._Formula, "values", lambda *arguments: 2 * values(*arguments))
    with pytest.raises(ValueError, match="disagree"):
        prove(LINE, Method(k=1, kernel="linear"), np.zeros(4, int))


def test_the_local_kernel_has_kkexps_least_scale():
    X = np.r_[-4:0, np.arange(9) * 1e-13, 1:5][:, None]
    labels, method = np.arange(17) % 2, Method(k=2, kernel="local")
    reported = Problem(X, method).objective(labels)
    assert check(X, method, certificate(labels)).objective == pytest.approx(reported, rel=1e-5)


ONE = {"triples": np.array([[0, 1, 2]]), "multipliers": np.array([1.0])}


@pytest.mark.parametrize(
    "changes",
    [
        {"labels": np.array([0, 0, 0, 0])},
        {"labels": np.array([0, 0, 2, 2])},
        {"labels": np.array([0, 1, 2, 2])},
        {"labels": np.array([0, 0, -1, -1])},
        {"labels": np.array([0, 0, 1.5, 1])},
        {"labels": np.array([0, 0, 1])},
        {"pairs": np.zeros((3, 3))},
        {"pairs": np.zeros(4)},
        {"pairs": -1e-300 * np.eye(4)},
        {"pairs": np.tri(4)},
        {"pairs": np.full((4, 4), np.inf)},
        {"pairs": np.zeros((4, 4), complex)},
        {"pairs": np.zeros((4, 4), object)},
        ONE | {"triples": np.array([[0, 1, 4]])},
        ONE | {"triples": np.array([[0, 1, -1]])},
        ONE | {"triples": np.array([[0, 1, 2**64 - 1]], np.uint64)},
        ONE | {"triples": np.array([[0.0, 1, 2]])},
        ONE | {"triples": np.array([0, 1, 2])},
        ONE | {"multipliers": np.array([-1.0])},
        ONE | {"multipliers": np.array([np.nan])},
        ONE | {"multipliers": np.array([1.0, 1.0])},
        ONE | {"multipliers": np.array([[1.0]])},
        {"tau": np.array(-1.0)},
        {"tau": np.array(np.nan)},
        {"tau": np.array("1")},
        {"tau": np.ones(4)},
    ],
)
def test_a_malformed_certificate_is_rejected(changes):
    with pytest.raises(ValueError, match="|".join(changes)):
        verify(LINE, 2, certificate() | changes, kernel="linear")


@pytest.mark.parametrize("name", certificate())
def test_a_missing_array_is_rejected(name):
    rest = {key: value for key, value in certificate().items() if key != name}
    with pytest.raises(ValueError, match=f"{name} is missing"):
        verify(LINE, 2, rest, kernel="linear")


@pytest.mark.parametrize("settings", [{"kernel": "sigmoid"}, {"kernel": "linear", "cut": "ratio"}])
def test_unknown_settings_are_rejected(settings):
    with pytest.raises(ValueError, match="unknown"):
        verify(LINE, 2, certificate(), **settings)


def test_huge_multipliers_that_cancel_cannot_hide_small_ones():
    """The form of (a, b, a) is 0, but in floats it swallows what other triples put beside it."""
    for huge in (1e17, 1e20, 1e200, 1e308):
        triples, y = np.array([[0, 1, 2], [0, 0, 0]]), np.array([5.0, huge])
        changed = certificate([0] * 4, triples=triples, multipliers=y)
        assert verify(LINE, 1, changed, kernel="linear").bound <= 101
