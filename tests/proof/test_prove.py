import subprocess
import sys

import numpy as np
import pytest
from methods import method_of
from scipy.sparse import coo_matrix
from threadpoolctl import threadpool_limits

from kkexp.core.ari import adjusted_rand_index
from kkexp.core.method import Method
from kkexp.core.problem import Problem, Run
from kkexp.data.generators import circles, iris, moons
from kkexp.proof import incumbent
from kkexp.proof import prove as module
from kkexp.proof.prove import check, prove

RINGS = circles(400, 5, 0, 3)


def from_nothing(X, method, **options):
    return prove(X, method, np.zeros(X.shape[0], int), **options)


@pytest.mark.parametrize(("k", "optimum"), [(1, 681.3706), (2, 152.3480), (3, 78.8514)])
def test_iris_has_its_known_optima(k, optimum):
    proof = from_nothing(iris().X, Method(k=k, kernel="linear"))
    assert (proof.proved, proof.kind, round(proof.objective, 4)) == (True, "full", optimum)
    assert 0 < proof.gap < 1e-4


def test_the_rings_are_the_optimum_and_the_certificate_survives_a_file(tmp_path):
    proof = from_nothing(RINGS.X, Method(k=2))
    assert proof.proved and proof.steps <= 100
    assert adjusted_rand_index(RINGS.y, proof.labels) == 1
    np.savez(tmp_path / "proof.npz", **proof.certificate)
    with np.load(tmp_path / "proof.npz") as stored:
        assert set(stored) == {"labels", "pairs", "triples", "multipliers", "tau"}
        assert check(RINGS.X, Method(k=2), stored) == (pytest.approx(278.8969), proof.bound, True)
    assert not check(RINGS.X, method_of(k=2, h=3), proof.certificate).unique


def test_a_normalised_cut_is_bounded_on_its_reported_scale():
    X, method = moons(60, 0, 0.1).X, method_of(k=2, cut="normalized", h=0.4)
    proof = from_nothing(X, method)
    assert proof.proved and len(proof.certificate["triples"])
    assert proof.objective == Problem(X, method).objective(proof.labels)
    assert 0 < proof.gap < 1e-3


@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_merged_duplicates_keep_their_own_rows(cut):
    X = np.repeat(moons(12, 0, 0.1).X, np.arange(12) % 4 + 2, axis=0)
    assert Problem(X, Method(k=2)).point_of_row is not None
    proof = from_nothing(X, Method(k=2, cut=cut))
    assert proof.proved
    assert proof.certificate["pairs"].shape == (len(X), len(X))


def test_rounding_the_relaxation_replaces_a_poor_candidate(monkeypatch):
    monkeypatch.setattr(incumbent, "RESTARTS", 0)
    monkeypatch.setattr(Problem, "improve", lambda self, labels, seed: Run(labels, np.nan))
    X = circles(80, 5, 0, 3).X
    halves = (X[:, 0] > 0).astype(int)
    assert (prove(X, Method(k=2), halves, steps=0).labels == halves).all()
    proof = prove(X, Method(k=2), halves)
    assert proof.proved and adjusted_rand_index(np.arange(80) // 40, proof.labels) == 1


def test_the_search_stops_at_its_budget_and_more_steps_never_lower_the_bound():
    X, method, told = iris().X, Method(k=4, kernel="linear"), []
    proofs = [from_nothing(X, method, steps=steps) for steps in (0, 25, 50)]
    proofs.append(from_nothing(X, method, steps=60, progress=lambda *said: told.append(said)))
    assert [(proof.steps, proof.proved) for proof in proofs] == [
        (s, False) for s in (0, 25, 50, 60)
    ]
    assert proofs[0].gap > proofs[1].gap > proofs[2].gap >= proofs[3].gap > 0
    assert told[-1] == (60, 60, pytest.approx(proofs[3].gap))


@pytest.mark.parametrize(("k", "used"), [(4, 11 * 9), (20, 5 * 18)])
def test_an_iteration_on_a_large_problem_counts_as_several_steps(monkeypatch, k, used):
    monkeypatch.setattr(module, "STEP_ROWS", 50)
    assert from_nothing(iris().X, Method(k=k, kernel="linear"), steps=100).steps == used


def test_an_objective_of_zero_can_be_proved_and_has_no_relative_gap():
    proof = from_nothing(np.array([[0.0], [1], [2], [2]]), Method(k=3, kernel="linear"))
    assert proof.proved and proof.objective == 0 and np.isnan(proof.gap)


def test_results_do_not_depend_on_the_threads():
    X, proofs = moons(300, 0, 0.1).X, []
    for threads in (1, 2):
        with threadpool_limits(threads):
            proofs.append(from_nothing(X, Method(k=2), steps=80))
    assert proofs[0].bound == proofs[1].bound
    np.testing.assert_equal(proofs[0].certificate, proofs[1].certificate)


@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_too_little_memory_gives_the_block_bound(cut):
    method = Method(k=2, cut=cut)
    proof = prove(RINGS.X, method, RINGS.y, steps=100, memory=0.007)
    assert (proof.kind, proof.proved, proof.certificate) == ("blocks", False, None)
    assert 0 < proof.steps <= 100
    assert 0 < proof.objective - proof.bound < (3 if cut == "none" else 0.2)
    assert from_nothing(RINGS.X, method, steps=100, memory=0.007).bound == proof.bound


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        (Method(k=2, kernel="polynomial"), "blocks"),
        (method_of(k=2, kernel="polynomial", coef0=-1), "too_large_indefinite"),
        (Method(k=2, kernel="local"), "too_large_indefinite"),
        (Method(k=60), "too_large_blocks"),
    ],
)
def test_large_data_needs_a_definite_kernel_and_room_for_k_clusters(monkeypatch, method, kind):
    monkeypatch.setattr(module, "FULL_ROWS", 100)
    proof = from_nothing(iris().X, method, steps=0)
    assert (proof.kind, np.isnan(proof.bound)) == (kind, kind != "blocks")
    assert np.isfinite(proof.objective)


def test_importing_the_package_loads_no_scipy():
    code = "import sys, kkexp.proof.prove; sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_a_precomputed_matrix_is_proved_as_its_formula_is(cut):
    X, method = moons(40, 0, 0.1).X, method_of(k=2, cut=cut, h=0.4)
    K, given = Problem(X, method).kernel_matrix(), Method(k=2, cut=cut, kernel="precomputed")
    proof = from_nothing(K, given)
    assert proof.proved and proof.objective == pytest.approx(from_nothing(X, method).objective)
    assert check(K, given, proof.certificate)[1:] == (proof.bound, True)
    assert check(X, method, proof.certificate).unique
    assert not check(np.roll(K, 1, axis=(0, 1)), given, proof.certificate).unique


@pytest.mark.parametrize("memory", [None, 4e-5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cut": "normalized"},
        {"kernel": "linear"},
        {"kernel": "cosine"},
        {"kernel": "polynomial"},
    ],
)
def test_sparse_rows_get_the_dense_proof(options, memory):
    rng = np.random.default_rng(0)
    X = rng.random((24, 30)) * (rng.random((24, 30)) < 0.2)
    X[:12, :2] += 1
    X[5] = 0
    method = method_of(k=2, **options)
    wanted = from_nothing(X, method, steps=50, memory=memory)
    proof = from_nothing(coo_matrix(X), method, steps=50, memory=memory)
    assert (proof.kind, proof.proved) == ("blocks" if memory else "full", wanted.proved)
    assert (proof.objective, proof.bound) == pytest.approx((wanted.objective, wanted.bound), 1e-4)
    if proof.certificate:
        assert check(X, method, proof.certificate).bound == pytest.approx(proof.bound, rel=1e-10)
